//! Terraform and OpenTofu: modules and files that a configuration names by a relative path.

use super::Edges;
use crate::parsed::Form;

pub(super) fn is_source(name: &[u8]) -> bool {
    let name = name.strip_suffix(b".json").unwrap_or(name);
    name.ends_with(b".tf") || name.ends_with(b".tofu")
}

pub(super) fn read(edges: &mut Edges<'_>) -> Option<()> {
    let (info, file) = (edges.info, &edges.file);
    let parse = || Some(paths(&info.cx.text(file).ok()?));
    info.parsed(file, Form::TerraformPaths, parse)?.iter().for_each(|path| edges.own(path));
    Some(())
}

/// A local module's source is a string that starts with `./` or `../`. Taking every such string
/// needs no parser, covers the JSON syntax, and finds the arguments of `file` as well.
fn paths(text: &str) -> Vec<String> {
    let strings = text.split('"').skip(1);
    let paths = strings.map(|string| string.strip_prefix("${path.module}/").unwrap_or(string));
    // What follows an interpolation could be any name in that directory.
    let fixed = |path: &str| {
        let dir = path.split_once("${").and_then(|(before, _)| before.rsplit_once('/'));
        dir.map_or(path, |(dir, _)| dir).to_owned()
    };
    paths.filter(|path| path.starts_with("./") || path.starts_with("../")).map(fixed).collect()
}
