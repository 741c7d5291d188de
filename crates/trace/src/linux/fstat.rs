//! glibc 2.33 to 2.38 makes `fstat` a `newfstatat` of the empty path. It names no file, and is half of
//! the calls of a program that reads many. A filter cannot read a path, but it can know this call by
//! the distance from the instruction to the constant, which is the same wherever the library is loaded.

use std::os::fd::{AsFd, AsRawFd};
use std::sync::OnceLock;

use super::sys::{self, Listener, Notification};

static DISTANCE: OnceLock<u32> = OnceLock::new();

/// The low half of the path's address less the instruction's, once a call has shown it.
pub fn distance() -> Option<u32> {
    DISTANCE.get().copied()
}

/// Makes the call, from a thread that is under `listener`'s filter.
pub fn demonstrate(listener: i32) {
    if distance().is_none() {
        let _ = sys::fstat(listener);
    }
}

/// Takes a call of that thread's.
pub fn learn(listener: &Listener, Notification { call, instruction, .. }: &Notification) {
    let [fd, path, _, flags, ..] = call.args;
    if call.number == libc::SYS_newfstatat
        && (fd as i32, flags as i32) == (listener.as_fd().as_raw_fd(), libc::AT_EMPTY_PATH)
    {
        let _ = DISTANCE.set(path.wrapping_sub(*instruction) as u32);
    }
}

#[cfg(test)]
mod tests {
    use rustix::fs::{AtFlags, statat};

    use super::super::filter;
    use super::*;

    #[test]
    fn the_filter_lets_fstat_through_but_no_name_with_the_same_flag() {
        crate::can_trace().unwrap();
        let root = std::fs::File::open("/").unwrap();
        let under_filter = || {
            // With no listener, a call that is held back fails.
            drop(Listener::install(&filter::program()).unwrap());
            (sys::fstat(root.as_raw_fd()), statat(&root, "proc", AtFlags::EMPTY_PATH).err())
        };
        let (own, named) = std::thread::scope(|it| it.spawn(under_filter).join().unwrap());
        own.unwrap();
        assert_eq!(named, Some(rustix::io::Errno::NOSYS));
    }
}
