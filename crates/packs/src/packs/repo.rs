//! The checks that run once, on the repo as a whole.

use checkride_model::Reach;

use super::Spec;
use crate::adapter::{Adapter, Closed, Run};
use crate::builtin::{links, unclaimed};

pub(super) static PACK: Spec = Spec {
    adapters: &[
        Adapter {
            name: "links",
            slot: "links",
            description: "Relative Markdown links resolve",
            run: Run::Links,
            output_file: Some("links.json"),
            closed: Some(Closed { kinds: links::KINDS, reach: Reach::Root, env: &[] }),
            ..Adapter::PLAIN
        },
        Adapter {
            name: "unclaimed",
            slot: "unclaimed",
            description: "Every toolchain marker is in a target",
            run: Run::Unclaimed,
            output_file: Some("unclaimed.json"),
            closed: Some(Closed { kinds: unclaimed::KINDS, reach: Reach::Root, env: &[] }),
            ..Adapter::PLAIN
        },
    ],
    ..Spec::EMPTY
};
