//! Terraform and OpenTofu: modules and files that a configuration names by a relative path.

use super::Edges;

pub(super) fn is_source(name: &[u8]) -> bool {
    let name = name.strip_suffix(b".json").unwrap_or(name);
    name.ends_with(b".tf") || name.ends_with(b".tofu")
}

/// A local module's source is a string that starts with `./` or `../`. Taking every such string
/// needs no parser, covers the JSON syntax, and finds the arguments of `file` as well.
pub(super) fn read(edges: &mut Edges<'_>) -> Option<()> {
    let text = edges.survey.cx.text(&edges.file).ok()?;
    for string in text.split('"').skip(1) {
        let path = string.strip_prefix("${path.module}/").unwrap_or(string);
        if path.starts_with("./") || path.starts_with("../") {
            // What follows an interpolation could be any name in that directory.
            let fixed = match path.split_once("${") {
                Some((before, _)) => before.rsplit_once('/')?.0,
                None => path,
            };
            edges.own(fixed);
        }
    }
    Some(())
}
