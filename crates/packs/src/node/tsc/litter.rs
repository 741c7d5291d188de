//! Projects that name no place for what they emit, and would leave it among their sources.

use std::path::Path;
use std::sync::Arc;

use checkride_findings::is_build_flag;
use checkride_model::is_older_than;

use super::{Chain, Project};
use crate::json::strings;
use crate::node::Place;
use crate::resolve::Draft;

/// Checks one project afresh. A composite one cannot drop `--incremental`, and unlike a build, an
/// old `-p` obeys a config's `pretty`.
const ALONE: &str = "--incremental --tsBuildInfoFile /dev/null --pretty false -p";

/// Tools whose configs a project's sources have no cause to import, as they do Tailwind's.
const TOOLS: [&str; 6] = ["vite", "vitest", "cypress", "playwright", "eslint", "postcss"];

/// How a project's sources stand to the configs of [`TOOLS`] beside it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Sources {
    OnlyToolConfigs,
    NoToolConfigs,
    #[default]
    Any,
}

impl Sources {
    pub(super) fn of(chain: &Chain) -> Self {
        let lists = Vec::from_iter(["files", "include"].iter().filter_map(|it| chain.nearest(it)));
        let entries = lists.iter().flat_map(|(_, list)| strings(list));
        let entries = Vec::from_iter(entries.map(|entry| entry.trim_start_matches("./")));
        let is_config = |entry: &str| {
            entry.split_once(".config.").is_some_and(|(tool, _)| TOOLS.contains(&tool))
        };
        let may_hold_one = |entry: &&str| {
            let first = entry.split('/').next().unwrap_or_default();
            is_config(entry) || matches!(first, "" | "." | "..") || first.contains(['*', '?', '$'])
        };
        if lists.is_empty() || lists.iter().any(|(dir, _)| *dir != chain.dir) {
            Self::Any
        } else if !entries.iter().any(may_hold_one) {
            Self::NoToolConfigs
        } else if entries.iter().all(|entry| is_config(entry) || *entry == "package.json") {
            Self::OnlyToolConfigs
        } else {
            Self::Any
        }
    }
}

pub(in crate::node) fn avoid_litter(draft: &mut Draft<'_>) {
    let file = draft.survey.cx.absolute(&draft.root.join("tsconfig.json"));
    let root = Project::at(draft.survey, &file);
    if root.litters && root.references.is_empty() && !root.is_composite {
        // As when a bundler builds it, and scripts pass this flag.
        if has_sound_no_emit(draft) != Some(false) {
            draft.words.push("--noEmit".to_owned());
        }
    } else if is_split_for_tool_configs(draft, &file, &root) {
        let discard = match has_sound_no_emit(draft) {
            Some(true) => "--noEmit",
            Some(false) => "--outDir {out}/tsc-scratch",
            // Neither suits every version, and a build hides nothing in any.
            None => return,
        };
        draft.words.retain(|word| !is_build_flag(word));
        draft.words.extend(discard.split(' ').chain(ALONE.split(' ')).map(str::to_owned));
        let names = [&file].into_iter().chain(&root.references).filter_map(|it| it.file_name());
        draft.command.files = names.map(|name| Path::new(".").join(name).into()).collect();
        draft.command.one_by_one = true;
    }
}

/// Vite's layout: one project beside the root's holds only `vite.config.ts`. A build would leave
/// `vite.config.js`, which Vite then prefers, and tsc refuses `--noEmit` for a build with references.
fn is_split_for_tool_configs(draft: &Draft<'_>, file: &Path, root: &Project) -> bool {
    let others = Vec::from_iter(root.references.iter().map(|it| Project::at(draft.survey, it)));
    let is_for_configs = |it: &Arc<Project>| {
        it.litters && !it.has_declaration_dir && it.sources == Sources::OnlyToolConfigs
    };
    // An import would be checked against this old output, unless a build renews it.
    let was_built = || {
        let names = draft.survey.cx.files.children(draft.root);
        names.iter().any(|path| String::from_utf8_lossy(path.name()).contains(".config.d."))
    };
    root.emits_nothing
        && root.sources == Sources::NoToolConfigs
        && root.references.iter().all(|other| other.parent() == file.parent())
        && others.iter().any(is_for_configs)
        && others.iter().all(|it| it.references.is_empty())
        && others.iter().all(|it| is_for_configs(it) || it.emits_nothing && root.is_solution)
        && !was_built()
}

/// Before 5.6, `--build` refuses `--noEmit`, and under `-p` it hides errors in declarations.
/// `None` if the version is unknown.
fn has_sound_no_emit(draft: &Draft<'_>) -> Option<bool> {
    let survey = draft.survey;
    let version = Place::at(survey, draft.root).version(survey, "typescript")?;
    Some(is_older_than(&version, [5, 6]) == Some(false))
}
