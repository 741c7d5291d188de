//! The repo's formatters, as filters for the files that we write.

use checkride_config::Config;
use checkride_model::{Check, Command};

use crate::{Context, flags, globs, resolve_fixes, tools};

/// How a formatter prints its stdin as it would lay out a file.
pub(crate) struct Filter {
    /// What follows the program. The file's name is added to the last.
    pub args: &'static [&'static str],
    /// The flags of the repo's own command that choose a layout.
    pub keeps: &'static str,
}

/// Those at the repo's root, the one whose layout must prevail last. Each lacks the file's name.
pub fn formatters(config: &Config, cx: &Context<'_>) -> Vec<Command> {
    let Ok(project) = resolve_fixes(config, cx) else { return Vec::new() };
    let mut checks = Vec::from_iter(project.checks.iter().filter(|it| it.root.is_root()));
    checks.sort_by_key(|it| (!it.opt_in, it.role() == "format"));
    let mut all = Vec::from_iter(checks.into_iter().filter_map(|it| as_filter(it)));
    all.dedup_by(|one, other| one.argv == other.argv);
    all
}

fn as_filter(check: &Check) -> Option<Command> {
    let adapter = tools::named(check.adapter.as_ref()?)?;
    let (filter, tool, fixer) = (adapter.filter?, adapter.run.tool()?, check.command()?);
    let is_the_tool = |word: &_| std::path::Path::new(word).ends_with(tool);
    let (start, args) = fixer.argv.split_at(fixer.argv.iter().position(is_the_tool)? + 1);
    let args = Vec::from_iter(args.iter().map(|it| it.to_string_lossy().into_owned()));
    let (last, first) = filter.args.split_last()?;
    let mut argv = start.to_vec();
    argv.extend(first.iter().map(Into::into));
    argv.extend(flags::only(&args, filter.keeps).into_iter().map(Into::into));
    argv.push(last.into());
    Some(Command { argv, env: fixer.env.clone(), ..Command::default() })
}

/// One level of indentation, if the text of the root's `.editorconfig` sets it for `path`.
pub fn editor_indent(text: &str, path: &str) -> Option<String> {
    let (mut applies, mut style, mut size) = (false, None, None);
    for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
        if let Some(glob) = line.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            let glob = match glob.contains('/') {
                true => glob.trim_start_matches('/').to_owned(),
                false => format!("**/{glob}"),
            };
            applies = globs::compile(&[glob]).is_ok_and(|it| it.is_match(path));
        } else if let Some((key, value)) = line.split_once('=').filter(|_| applies) {
            match &*key.trim().to_lowercase() {
                "indent_style" => style = Some(value.trim().to_lowercase()),
                "indent_size" => {
                    size = value.trim().parse().ok().filter(|it| (1..=16).contains(it))
                }
                _ => {}
            }
        }
    }
    if style.as_deref() == Some("tab") { Some("\t".to_owned()) } else { Some(" ".repeat(size?)) }
}
