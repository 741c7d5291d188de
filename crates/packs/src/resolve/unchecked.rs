//! What keeps a green run from meaning that the repo's code was checked.

use checkride_config::Config;
use checkride_model::{Action, Check, Pack, Project, RelPath};

use super::{discover, root_pack};
use crate::repo_info::RepoInfo;
use crate::{Context, packs};

/// The cause, and how to mend it. `selected` are the run's checks, which may include opt-in ones.
pub fn unchecked<'c>(
    config: &Config,
    project: &'c Project,
    selected: impl Iterator<Item = &'c Check>,
    cx: &Context<'_>,
) -> Option<String> {
    let by_default = project.checks.iter().map(AsRef::as_ref).filter(|it: &&Check| !it.opt_in);
    let reads_code = |it: &&Check| {
        !matches!(it.action, Action::Skip(_))
            && !matches!(it.role(), "links" | "unclaimed" | "undeclared")
    };
    let mut on = by_default.chain(selected).filter(reads_code).peekable();
    if on.peek().is_none() {
        let has_markers = |pack: &Pack| !packs::spec(*pack).markers.is_empty();
        let of_targets = project.targets.iter().map(|it| it.pack).find(has_markers);
        let pack = root_pack(cx.files).or(of_targets)?;
        return Some(format!(
            "no check reads the {pack} code here. Set up a tool for it; `checkride doctor` lists them"
        ));
    }
    if config.files.is_empty() || !project.has_implicit_root {
        return None;
    }
    let on = Vec::from_iter(on);
    let is_read = |pack: Pack, root: &RelPath| {
        on.iter().any(|it| it.pack == Some(pack) && !it.custom && it.root.overlaps(root))
    };
    let roots = discover::other_roots(config, &RepoInfo::new(*cx));
    let (pack, root) = roots.iter().find(|(pack, root)| !is_read(*pack, root))?;
    Some(format!(
        "no check reads the {pack} project in {root}. Declare targets with `checkride init`, or \
         list its directory or manifest in `unclaimed.ignore`"
    ))
}
