//! What the runners of JavaScript tests share: their signs in a file, and their failures.

use checkride_findings::{Context, Failure, Stage, captured, pattern};
use checkride_model::{Finding, RelPath};

use crate::node::is_module;
use crate::parsed::Form;
use crate::resolve::Probe;

/// What the runners' helpers for units share.
pub(super) const UNITS: (&str, &str) = ("units.cjs", include_str!("units.cjs"));
pub(super) const CHANGES: (&str, &str) =
    ("js_functions/changes.cjs", include_str!("js_functions/changes.cjs"));
pub(super) const MODULES: (&str, &str) =
    ("js_functions/modules.cjs", include_str!("js_functions/modules.cjs"));
pub(super) const WATCHER: (&str, &str) =
    ("js_functions/watcher.cjs", include_str!("js_functions/watcher.cjs"));

/// The first of the package's own `files` that imports a built-in runner, such as `node:test`.
pub(super) fn importing(
    probe: Probe<'_>,
    module: &str,
    mut files: impl Iterator<Item = RelPath>,
) -> Option<String> {
    let info = probe.info;
    let is_apart = |dir: RelPath| {
        dir.name().starts_with(b".") || info.cx.files.is_file(&dir.join("package.json"))
    };
    let imports = |file: &RelPath| {
        let path = info.cx.absolute(file);
        let import = pattern!(r#"\b(?:from|import|require)\s*\(?\s*["'](\w+:test)["']"#);
        let read = || {
            let text = info.cx.text(&path).ok()?;
            Some(import.captures(&text).map_or(String::new(), |it| it[1].to_owned()))
        };
        info.parsed(&path, Form::TestModule, read).is_some_and(|it| it == module)
    };
    let test = files.find(|file| !probe.dirs_down_to(file).any(is_apart) && imports(file))?;
    Some(format!("a test: {}", probe.below(&test)))
}

/// A module's name without its ending.
pub(super) fn stem(name: &[u8]) -> Option<&[u8]> {
    Some(&name[..name.iter().rposition(|byte| *byte == b'.').filter(|_| is_module(name))?])
}

/// Whether a `.only` in the source may leave other tests out.
pub(super) fn is_focused(source: &str) -> bool {
    pattern!(r"\.only\b|\bf(it|describe)\s*\(").is_match(source)
}

/// Whether a runner that names each test that it ran has named all those of a file.
pub(super) fn names_all(file: &str, cx: &Context<'_>) -> bool {
    std::fs::read_to_string(cx.repo_root.join(file)).is_ok_and(|source| !is_focused(&source))
}

/// The innermost line of `file` in a stack trace.
pub(super) fn frame_in(file: &str, text: &str, cx: &Context<'_>) -> Finding {
    let frame =
        pattern!(r"(?m)^\s+at (?:.* \()?(?:file://)?(?<file>.+):(?<line>\d+):(?<column>\d+)\)?$");
    let mut frames = frame.captures_iter(text).map(|found| captured(&found, cx));
    let at = frames.find(|at| at.file == file);
    at.unwrap_or_else(|| Finding { file: file.to_owned(), ..Finding::default() })
}

/// An error's text, less its stack trace.
pub(super) fn without_frames(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim_start().starts_with("at "))
}

/// A file that failed outside any test.
pub(super) fn load_failure(file: &str, message: &str, text: &str) -> Failure {
    let finding = Finding {
        file: file.to_owned(),
        rule: "load".to_owned(),
        message: message.to_owned(),
        gates: true,
        ..Finding::default()
    };
    let detail = format!("FAILED to load {file}\n{}", text.trim_matches('\n'));
    Failure { detail, ..Failure::diagnostic(finding, file, Stage::Syntax) }
}
