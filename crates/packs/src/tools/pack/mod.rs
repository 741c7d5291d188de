//! The built-in check of what a tarball holds.

mod parse;
pub(crate) mod run;

use checkride_model::{Action, Wrapper, is_older_than};

pub(super) use self::parse::{in_manifest, parse};
use crate::adapter::{Adapter, Run};
use crate::node::{Manager, PACKS_FILES, Place, Refined, lock_tarball};
use crate::resolve::Draft;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "pack",
    slot: "pack",
    description: "The tarball holds what it should",
    // Only recent releases of pnpm have `--dry-run`.
    run: Run::Command(
        "pnpm pack --json --config.ignore-scripts=true --pack-destination .check/pack",
    ),
    wrapper: Some(Wrapper::Pack),
    output_file: Some("pack.json"),
    refine: Some(refine),
    parse: Some(parse::parse),
    ..PACKS_FILES
};

fn refine(draft: &mut Draft<'_>) -> Refined {
    if !draft.as_shipped {
        return Ok(());
    }
    let place = Place::at(draft.info, draft.root);
    let manager = place.manager;
    let lacks_json =
        place.manager_version().and_then(|it| is_older_than(it, [9, 15])) == Some(true);
    match manager {
        Manager::Pnpm if !lacks_json => {}
        Manager::Npm | Manager::Pnpm => {
            replace_words(draft, "npm pack --dry-run --json --ignore-scripts")
        }
        _ => return Err(Action::Skip(format!("'pnpm pack' is unavailable under {manager}"))),
    }
    lock_tarball(draft);
    draft.command.env.extend(manager.environment());
    Ok(())
}

fn replace_words(draft: &mut Draft<'_>, line: &str) {
    *draft.words = line.split(' ').map(str::to_owned).collect();
}
