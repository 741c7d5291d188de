//! The built-in check that a built package loads.

pub(crate) mod run;

use checkride_model::Wrapper;

use crate::adapter::{Adapter, Run};
use crate::node::{GLOBAL_MODULES, Manager, Place, Refined, lock_tarball};
use crate::resolve::Draft;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "smoke",
    slot: "smoke",
    description: "The built package loads",
    run: Run::Command("node .check/smoke-probe.mjs"),
    wrapper: Some(Wrapper::Smoke),
    output_file: Some("smoke.json"),
    home: GLOBAL_MODULES,
    refine: Some(refine),
    parse: Some(super::pack::parse),
    ..Adapter::PLAIN
};

fn refine(draft: &mut Draft<'_>) -> Refined {
    lock_tarball(draft);
    if draft.as_shipped && Place::at(draft.info, draft.root).is_plugged {
        draft.words.insert(0, "yarn".to_owned());
        draft.command.env.extend(Manager::Berry.environment());
    }
    Ok(())
}
