//! YAML within limits. The loader recurses for each level, and copies what an alias names.

use rustc_hash::FxHashMap;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::{Yaml, YamlLoader};

const MAX_DEPTH: usize = 128;
/// With every alias spelt out.
const MAX_BYTES: usize = 64 << 20;

/// The documents in `text`. `None` if it does not parse, or is past a limit.
pub(crate) fn load(text: &str) -> Option<Vec<Yaml>> {
    measure(text)?;
    YamlLoader::load_from_str(text).ok()
}

/// What a value takes once it is loaded.
#[derive(Clone, Copy, Default)]
struct Size {
    bytes: usize,
    depth: usize,
}

/// `None` if it does not parse, or is past a limit.
pub(crate) fn measure(text: &str) -> Option<()> {
    let mut parser = Parser::new_from_str(text);
    let mut anchored: FxHashMap<usize, Size> = FxHashMap::default();
    // Each open list or table, with its anchor.
    let mut open: Vec<(usize, Size)> = Vec::new();
    let mut total = 0;
    let plain = |bytes: usize| Size { bytes: size_of::<Yaml>() + bytes, depth: 1 };
    loop {
        let (anchor, size, is_new) = match parser.next_token().ok()?.0 {
            Event::StreamEnd => return Some(()),
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push((anchor, plain(0)));
                total += plain(0).bytes;
                (open.len() <= MAX_DEPTH).then_some(())?;
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => open.pop().map(|it| (it.0, it.1, false))?,
            Event::Scalar(text, _, anchor, _) => (anchor, plain(text.len()), true),
            Event::Alias(name) => (0, anchored.get(&name).copied().unwrap_or(plain(0)), true),
            _ => continue,
        };
        // An anchored value is kept a second time.
        total += size.bytes * (usize::from(is_new) + usize::from(anchor != 0));
        (total <= MAX_BYTES && open.len() + size.depth <= MAX_DEPTH).then_some(())?;
        anchored.insert(anchor, size);
        if let Some((_, outer)) = open.last_mut() {
            *outer =
                Size { bytes: outer.bytes + size.bytes, depth: outer.depth.max(size.depth + 1) };
        }
    }
}
