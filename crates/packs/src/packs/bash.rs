//! Shell scripts, which have no marker and no lockfile.

use super::Spec;

pub(super) static PACK: Spec = Spec::EMPTY;
