//! Permissions, by how they differ from those that git would give. Checkouts that were made under
//! different umasks then still agree.

use std::sync::LazyLock;

use rustix::fs::{FileType, Mode};
use serde::{Deserialize, Serialize};

use crate::stamp::Stamp;

/// The bits that differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Permissions(u16);

impl Permissions {
    pub(crate) fn of(stamp: Stamp) -> Self {
        let is_dir = stamp.file_type() == FileType::Directory;
        let usual = if is_dir || stamp.is_executable() { 0o777 } else { 0o666 } & !umask();
        // A directory inherits its setgid bit.
        Self(((stamp.mode ^ usual) & if is_dir { 0o1777 } else { 0o7777 }) as u16)
    }

    /// Installers choose who may write, whatever the umask.
    pub(crate) fn as_installed(self) -> Self {
        Self(self.0 & !0o022)
    }
}

/// That of this process, and so of its checks.
// The mode's type differs between platforms.
#[allow(clippy::useless_conversion)]
pub fn umask() -> u32 {
    static UMASK: LazyLock<Mode> = LazyLock::new(|| {
        // It can only be read by setting it, so for that moment it is the commonest.
        let mask = rustix::process::umask(Mode::WGRP | Mode::WOTH);
        rustix::process::umask(mask);
        mask
    });
    UMASK.bits().into()
}
