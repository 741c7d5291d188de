//! publint, which checks that a manifest suits publishing.

mod parse;

use crate::adapter::{Adapter, Run, Signal};
use crate::node::{PACKS_FILES, Refined, lock_tarball};
use crate::resolve::Draft;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "publint",
    slot: "publint",
    description: "The manifest suits publishing (publint)",
    detect: &[Signal::Dependency],
    run: Run::Tool("publint"),
    refine: Some(refine),
    parse: Some(parse::parse),
    ..PACKS_FILES
};

fn refine(draft: &mut Draft<'_>) -> Refined {
    lock_tarball(draft);
    Ok(())
}
