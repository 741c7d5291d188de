//! A package's `build` script.

use checkride_model::Action;

use crate::adapter::{Adapter, Run, Signal};
use crate::node::{Place, Refined};
use crate::resolve::Draft;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "build",
    slot: "build",
    description: "The package's build script",
    detect: &[Signal::Script("build")],
    run: Run::Command("pnpm run build"),
    writes_ignored: true,
    refine: Some(refine),
    ..Adapter::PLAIN
};

fn refine(draft: &mut Draft<'_>) -> Refined {
    let place = Place::at(draft.info, draft.root);
    if place.is_unreadable() {
        let file = draft.root.join("package.json");
        return Err(Action::Refuse(format!("{file} cannot be read as a JSON object")));
    }
    if draft.as_shipped && !place.has_script("build") {
        return Err(Action::Skip("no 'build' script in package.json".to_owned()));
    }
    Ok(())
}
