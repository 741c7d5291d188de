//! vue-tsc, which is tsc with a reader for Vue's components. It is open: it loads plugins.

use super::{components, tsc};
use crate::adapter::{Adapter, Run, Signal};
use crate::ck::Form;
use crate::node::{Place, Refined, SOURCES};
use crate::resolve::{Draft, Probe};

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "vue-tsc",
    description: "Type checking (vue-tsc)",
    detect: &[Signal::Own(by_its_components)],
    hints: &[],
    run: Run::Tool("vue-tsc --build"),
    closed: None,
    refine: Some(refine),
    walks: &[SOURCES],
    ck: Some(&Form { recognise: |call| tsc::recognise(call, "vue-tsc"), ..tsc::CK }),
    starters: &[],
    ..tsc::ADAPTER
};

fn refine(draft: &mut Draft<'_>) -> Refined {
    let place = Place::at(draft.info, draft.root);
    draft.command.compiler_version = place.version(draft.info, "typescript");
    tsc::refine(draft)
}

fn by_its_components(probe: Probe<'_>) -> Option<String> {
    probe
        .has("tsconfig.json")
        .then(|| components::need(probe, ".vue", "vue-tsc", &["vue", "nuxt"]))?
}
