//! Go.

use super::Spec;

pub(super) static PACK: Spec = Spec {
    markers: &["go.mod", "go.work"],
    pinned_by: &["go.mod", "go.sum", "go.work", "go.work.sum", "vendor", ".go-version"],
    env: &[("GOTOOLCHAIN", "local")],
    offline: &[("GOPROXY", "off")],
    ..Spec::EMPTY
};
