//! `links`: every relative link in the repo's Markdown leads to something on disk.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use checkride_model::{Digest, Files, Inputs, RelPath};
use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
use rayon::prelude::*;
use regress::Regex;
use serde::Serialize;

use crate::builtin::{BuiltinRun, to_json};
use crate::context::decode;

/// What it reads. Each negation names a directory that is never entered: its pages are another
/// project's, or broken on purpose.
pub(crate) const KINDS: &[&str] = &[
    "**/*.md",
    "!**/node_modules",
    "!**/.venv",
    "!**/.check",
    "!**/.git",
    "!**/vendor",
    "!**/fixtures",
];

/// In a directory of one of these names, a page that git ignores is a tool's copy.
const GENERATED: &[&str] =
    &["target", ".terraform", "dist", ".stryker-tmp", ".fallow", "coverage", ".pnpm-store"];

#[rustfmt::skip]
const GITHUB_PAGES: &[&str] = &[
    "actions", "activity", "archive", "blob", "branches", "commit", "commits", "compare",
    "contributors", "deployments", "discussions", "edit", "fork", "forks", "generate", "graphs", "issues",
    "labels", "milestone", "milestones", "network", "new", "packages", "pkgs", "projects", "pull", "pulls",
    "pulse", "raw", "releases", "security", "settings", "stargazers", "tags", "tree", "upload", "watchers",
    "wiki", "workflows",
];

#[derive(Serialize)]
struct Link {
    file: String,
    line: usize,
    link: String,
    /// From the repo root.
    #[serde(serialize_with = "as_text")]
    resolved: PathBuf,
}

pub(crate) fn run(files: &dyn Files, exclude: &[String], allowlist: &[String]) -> BuiltinRun {
    let links = match all_links(files, exclude, allowlist) {
        Ok(links) => links,
        Err(cause) => return BuiltinRun::unfinished("links", &cause),
    };
    let mut probes = BTreeMap::new();
    let mut exists = |path: &PathBuf| {
        *probes.entry(path.clone()).or_insert_with(|| files.root().join(path).exists())
    };
    let broken: Vec<_> = links.iter().filter(|link| !exists(&link.resolved)).collect();
    let run = match broken.len() {
        0 => BuiltinRun::finished(to_json(&serde_json::json!({ "ok": true })), None),
        count => BuiltinRun::finished(
            to_json(&broken),
            Some(format!("check-links: {count} broken link(s)")),
        ),
    };
    BuiltinRun { probes: probes.into_iter().collect(), ..run }
}

/// `Err` names the first pattern that is no JavaScript regular expression.
pub(crate) fn compile(allowlist: &[String]) -> Result<Vec<Regex>, String> {
    let compile = |pattern: &String| {
        Regex::new(pattern).map_err(|error| {
            format!("`allowlist` holds {pattern:?}, which is not a regular expression: {error}")
        })
    };
    allowlist.iter().map(compile).collect()
}

/// Puts in the key which pages it passes over, since no page's content says so.
pub(crate) fn add_inputs(files: &dyn Files, inputs: &mut Inputs) {
    let copies = Vec::from_iter(pages(files).into_iter().filter(|page| is_a_copy(files, page)));
    inputs.lists.extend((!copies.is_empty()).then(|| (RelPath::root(), Digest::of_value(copies))));
}

fn pages(files: &dyn Files) -> Vec<RelPath> {
    let mut pages = files.find(&RelPath::root(), &|name| name.ends_with(b".md"));
    pages.sort_unstable();
    pages
}

fn is_a_copy(files: &dyn Files, page: &RelPath) -> bool {
    page.components().any(|name| GENERATED.iter().any(|it| it.as_bytes() == name))
        && files.is_ignored(page)
}

fn all_links(
    files: &dyn Files,
    exclude: &[String],
    allowlist: &[String],
) -> Result<Vec<Link>, String> {
    let allowed = compile(allowlist)?;
    let built_in = KINDS.iter().filter_map(|kind| kind.strip_prefix("!**/"));
    let skipped: Vec<_> =
        built_in.chain(exclude.iter().map(String::as_str)).map(str::as_bytes).collect();
    let mut pages = pages(files);
    let counts = |dir: &RelPath| !dir.components().any(|name| skipped.contains(&name));
    crate::context::all_readable(files, &RelPath::root(), counts)?;
    pages.retain(|page| {
        counts(&page.parent().unwrap_or_default())
            && files.nested_repo_of(page).is_none()
            && !is_a_copy(files, page)
    });
    let read: Vec<_> = pages.par_iter().map(|page| links_of(files, page)).collect();
    let links = read.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten();
    let depth = files.root().ancestors().position(|dir| dir.join(".git").exists()).unwrap_or(0);
    let is_allowed = |link: &Link| allowed.iter().any(|regex| regex.find(&link.link).is_some());
    Ok(links.filter(|link| !is_allowed(link) && !is_on_github(&link.resolved, depth)).collect())
}

/// GitHub shows a page below `OWNER/REPO/blob/BRANCH`, so two steps above the top of the work tree,
/// which is `depth` above the checked repo, lie the repo's own pages.
fn is_on_github(resolved: &Path, depth: usize) -> bool {
    let top = PathBuf::from_iter(std::iter::repeat_n("..", depth + 2));
    let page = resolved.strip_prefix(top).ok().map(|rest| rest.iter().next());
    page.is_some_and(|page| page.is_none_or(|page| GITHUB_PAGES.iter().any(|it| page == *it)))
}

fn links_of(files: &dyn Files, page: &RelPath) -> Result<Vec<Link>, String> {
    // A linked page's links are written from where the page itself lives.
    if page.under(files.root()).is_symlink() {
        return Ok(Vec::new());
    }
    let text = files.read(page).and_then(|bytes| decode(&bytes));
    let text = text.map_err(|error| format!("cannot read {page}: {error}"))?;
    let dir = page.parent().unwrap_or_default();
    let line_ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_TASKLISTS;
    let link = |(event, span): (Event<'_>, std::ops::Range<usize>)| {
        let link = destination(event)?;
        let line = line_ends.partition_point(|&end| end < span.start) + 1;
        Some(Link { file: page.to_string(), line, resolved: resolve(&dir, &link)?, link })
    };
    Ok(Parser::new_ext(&text, options).into_offset_iter().filter_map(link).collect())
}

fn destination(event: Event<'_>) -> Option<String> {
    match event {
        Event::Start(Tag::Link { link_type: LinkType::Email, .. }) => None,
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            Some(dest_url.into_string())
        }
        _ => None,
    }
}

/// The path that a link in `dir` leads to. `None` for a URL or a place in the same page.
fn resolve(dir: &RelPath, link: &str) -> Option<PathBuf> {
    let path = link.split(['#', '?']).next()?.trim();
    if path.is_empty() || path.starts_with("//") || has_scheme(path) {
        return None;
    }
    let decoded: Vec<u8> = percent_decode_str(path).collect();
    let mut reached = if path.starts_with('/') { PathBuf::new() } else { dir.as_path().to_owned() };
    for part in Path::new(OsStr::from_bytes(&decoded)).components() {
        match part {
            Component::ParentDir if reached.file_name().is_some() => drop(reached.pop()),
            Component::ParentDir | Component::Normal(_) => reached.push(part),
            _ => {}
        }
    }
    Some(if reached.as_os_str().is_empty() { PathBuf::from(".") } else { reached })
}

fn has_scheme(link: &str) -> bool {
    link.split_once(':').is_some_and(|(scheme, _)| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '+' | '-' | '.'))
            // `main.rs:12` is a mistaken path, not a URL.
            && (!scheme.contains('.') || link[scheme.len()..].starts_with(":/"))
    })
}

fn as_text<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
