//! Shell scripts, which have no marker and no lockfile.

use super::Spec;
use crate::pins::Source;
use crate::tools::{shellcheck, shfmt};

pub(super) static PACK: Spec = Spec {
    chain: &[Source::Mise, Source::Path],
    executables: &[shellcheck::EXECUTABLE, shfmt::EXECUTABLE],
    adapters: &[&shellcheck::ADAPTER, &shfmt::ADAPTER],
    ..Spec::EMPTY
};
