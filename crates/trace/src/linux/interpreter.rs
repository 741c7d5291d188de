//! The file that the kernel opens, with no call to see, in order to run another.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

pub struct Interpreter {
    pub path: Vec<u8>,
    /// Whether it loads an ELF program. If not, it runs a script.
    pub is_loader: bool,
}

pub fn of(program: &Path) -> Option<Interpreter> {
    let file = File::open(program).ok()?;
    // The kernel reads as much.
    let mut head = [0; 256];
    file.read_at(&mut head, 0).ok()?;
    let path = match head.strip_prefix(b"#!") {
        Some(line) => {
            let line = line.split(|byte| matches!(byte, b'\n' | 0)).next()?;
            line.split(|byte| matches!(byte, b' ' | b'\t')).find(|word| !word.is_empty())?.to_vec()
        }
        None => loader(&file, &head)?,
    };
    Some(Interpreter { path, is_loader: !head.starts_with(b"#!") })
}

fn loader(file: &File, head: &[u8]) -> Option<Vec<u8>> {
    const HEADER_SIZE: usize = 56;
    // 64 bits, little-endian. Any other is an obstacle at its first call.
    if !head.starts_with(b"\x7fELF\x02\x01") {
        return None;
    }
    let read = |offset, length| {
        let mut bytes = vec![0; length];
        file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
    };
    let headers = read(number(&head[32..40]), number(&head[56..58]) as usize * HEADER_SIZE)?;
    let is_loader = |header: &&[u8]| number(&header[..4]) == u64::from(libc::PT_INTERP);
    let header = headers.chunks_exact(HEADER_SIZE).find(is_loader)?;
    let name = read(number(&header[8..16]), number(&header[32..40]).min(4096) as usize)?;
    name.split(|byte| *byte == 0).next().map(<[u8]>::to_vec)
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |number, byte| number << 8 | u64::from(*byte))
}
