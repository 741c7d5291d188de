//! Go: `replace` directives with a directory, and the modules of a `go.work`.

use std::path::Path;

use checkride_model::Pack;

use super::Edges;
use crate::parsed::Form;
use crate::repo_info::RepoInfo;

pub(super) fn read_module(edges: &mut Edges<'_>) -> Option<()> {
    let (info, cx) = (edges.info, edges.info.cx);
    match cx.env.path("GOWORK") {
        Some(off) if off == Path::new("off") => {}
        Some(file) if file.is_absolute() => edges.own(file.parent()?),
        // The go command obeys the nearest `go.work`, whether or not it lists this module.
        _ => {
            let find = || {
                let mut above = cx.files.root().ancestors().skip(1);
                above.find(|dir| dir.join("go.work").is_file()).map(Path::to_owned)
            };
            let mut inside = edges.manifest.ancestors().skip(1);
            if !inside.any(|dir| cx.files.is_file(&dir.join("go.work"))) {
                info.workspaces_above.get(&Pack::Go, find).into_iter().for_each(|it| edges.own(it));
            }
        }
    }
    let directives = directives_in(info, &edges.file)?;
    directives.iter().filter_map(|words| replacement(words)).for_each(|dir| edges.own(dir));
    Some(())
}

/// In a workspace a module can import any other without requiring it, so each depends on all.
pub(super) fn read_workspace(edges: &mut Edges<'_>) -> Option<()> {
    for words in directives_in(edges.info, &edges.file)? {
        match &words[..] {
            [verb, dir] if verb == "use" => edges.inherited(dir),
            _ => replacement(&words).into_iter().for_each(|dir| edges.inherited(dir)),
        }
    }
    Some(())
}

/// The directories that a `go.work` uses, as written.
pub(crate) fn modules(info: &RepoInfo<'_>, file: &Path) -> Option<Vec<String>> {
    let used = directives_in(info, file)?.into_iter().filter(|words| words[0] == "use");
    Some(used.filter_map(|words| words.into_iter().nth(1)).collect())
}

fn replacement(words: &[String]) -> Option<&String> {
    match words {
        [verb, .., arrow, dir] if verb == "replace" && arrow == "=>" => Some(dir),
        _ => None,
    }
}

pub(crate) fn directives_in(info: &RepoInfo<'_>, file: &Path) -> Option<Vec<Vec<String>>> {
    info.parsed(file, Form::GoDirectives, || directives(&info.cx.text(file).ok()?))
}

/// Each directive's words, with its block's verb in front. `None` if a quote or block stays open.
fn directives(text: &str) -> Option<Vec<Vec<String>>> {
    let mut all = Vec::new();
    let mut block: Option<String> = None;
    for line in text.lines() {
        let words = words(line)?;
        match &words[..] {
            [] => {}
            [verb, open] if open == "(" => block = Some(verb.clone()),
            [close] if close == ")" => block = None,
            _ => all.push(block.iter().cloned().chain(words).collect()),
        }
    }
    block.is_none().then_some(all)
}

fn words(line: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut rest = line.trim_start();
    while !rest.is_empty() && !rest.starts_with("//") {
        let (word, after) = if rest.starts_with(['"', '`']) {
            rest[1..].split_once(&rest[..1])?
        } else if rest.starts_with(['(', ')']) {
            rest.split_at(1)
        } else {
            let end = rest.find(|c: char| c.is_whitespace() || c == '(' || c == ')');
            rest.split_at(end.into_iter().chain(rest.find("//")).min().unwrap_or(rest.len()))
        };
        words.push(word.to_owned());
        rest = after.trim_start();
    }
    Some(words)
}
