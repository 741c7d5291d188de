//! Are the Types Wrong, which checks that published types resolve.

mod parse;

use crate::adapter::{Adapter, Run, Signal};
use crate::node::{PACKS_FILES, Refined, lock_tarball};
use crate::resolve::Draft;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "attw",
    slot: "attw",
    description: "Published types resolve (attw)",
    detect: &[Signal::Dependency],
    run: Run::Tool("attw --pack . --format json"),
    output_file: Some("attw.json"),
    refine: Some(refine),
    parse: Some(parse::parse),
    ..PACKS_FILES
};

fn refine(draft: &mut Draft<'_>) -> Refined {
    lock_tarball(draft);
    let profile = draft.entry.profile.iter();
    draft.words.extend(profile.flat_map(|name| ["--profile".to_owned(), name.clone()]));
    Ok(())
}
