//! `snippets`: the TypeScript examples that the docs mark for checking compile.

use std::path::Path;

use checkride_model::{RawFiles, Wrapper};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use serde_json::{Value, json};

use crate::builtin::{BuiltinRun, Scratch, read_json, read_text, text_of, to_json};
use crate::json::strings;

const DIR: &str = ".check/doc-snippets";
const MARK: &str = "<!-- snippet: check -->";

struct Snippet {
    page: String,
    /// The line of its opening fence.
    line: usize,
    /// The name of its scratch file.
    file: String,
    code: String,
    is_marked: bool,
}

pub(crate) fn prepare(root: &Path, mode: Wrapper) -> Result<Vec<Scratch>, String> {
    let mut snippets = find(root)?;
    snippets.retain(|snippet| snippet.is_marked);
    if snippets.is_empty() {
        return Err(format!("no ts code block in README.md or docs/*.md has {MARK} above it"));
    }
    let project = read_json(root, "tsconfig.json")?;
    let paths =
        if mode == Wrapper::Snippets { paths_to_sources(root, &project)? } else { json!({}) };
    let config = json!({
        "extends": "../../tsconfig.json",
        "compilerOptions": {
            "noEmit": true, "rootDir": "../..", "paths": paths, "moduleDetection": "force",
            "verbatimModuleSyntax": false, "isolatedModules": false, "isolatedDeclarations": false,
            "noPropertyAccessFromIndexSignature": false, "composite": false, "incremental": false,
            "declaration": false, "declarationMap": false, "emitDeclarationOnly": false,
            "outDir": null, "declarationDir": null, "tsBuildInfoFile": null,
        },
        // By name, so that the files of examples which have since been removed stay out.
        "files": snippets.iter().map(|snippet| &snippet.file).collect::<Vec<_>>(),
        "include": [],
    });
    let files = snippets.into_iter().map(|snippet| (snippet.file, snippet.code));
    let files = files.chain([("tsconfig.json".to_owned(), to_json(&config))]);
    Ok(files.map(|(name, text)| Scratch { path: root.join(DIR).join(name), text }).collect())
}

pub(crate) fn conclude(
    root: &Path,
    mode: Wrapper,
    exit_code: i32,
    raw: &RawFiles,
) -> Result<BuiltinRun, String> {
    let snippets = find(root)?;
    let checked = snippets.iter().filter(|snippet| snippet.is_marked).count();
    let report = json!({
        "ok": exit_code == 0,
        "checked": checked,
        "skipped": snippets.len() - checked,
        "mode": if mode == Wrapper::Snippets { "src" } else { "dist" },
    });
    let complaint = (exit_code != 0).then(|| {
        let printed = text_of(&raw.stdout) + &text_of(&raw.stderr);
        let lines = printed.lines().map(|it| in_its_page(it, &snippets).unwrap_or(it.to_owned()));
        let headline = "check-snippets: the examples do not compile".to_owned();
        [headline].into_iter().chain(lines).collect::<Vec<_>>().join("\n")
    });
    Ok(BuiltinRun::finished(to_json(&report), complaint))
}

/// A diagnostic in a scratch file, moved to the page that holds the example.
fn in_its_page(diagnostic: &str, snippets: &[Snippet]) -> Option<String> {
    let rest = diagnostic.strip_prefix(DIR)?.strip_prefix('/')?;
    snippets.iter().find_map(|snippet| {
        let (line, rest) = rest.strip_prefix(&snippet.file)?.strip_prefix('(')?.split_once(',')?;
        Some(format!("{}({},{rest}", snippet.page, snippet.line + line.parse::<usize>().ok()?))
    })
}

/// What lets an example import the package by its name before it is built.
fn paths_to_sources(root: &Path, project: &Value) -> Result<Value, String> {
    let options = &project["compilerOptions"];
    if let Some(paths) = options["paths"].as_object() {
        let up = if options["baseUrl"].is_string() { "" } else { "../../" };
        let moved = |to: &Value| -> Value { strings(to).map(|it| format!("{up}{it}")).collect() };
        return Ok(paths.iter().map(|(from, to)| (from.clone(), moved(to))).collect());
    }
    match read_json(root, "package.json")?["name"].as_str() {
        Some(name) if root.join("src/index.ts").is_file() => {
            Ok(json!({ name: ["../../src/index.ts"] }))
        }
        _ => {
            Err("cannot find the package's sources. Give tsconfig.json `paths`, give the package \
                  a name and a src/index.ts, or use `snippets-dist`."
                .to_owned())
        }
    }
}

fn find(root: &Path) -> Result<Vec<Snippet>, String> {
    let mut pages = Vec::new();
    if root.join("docs").is_dir() {
        let listed = std::fs::read_dir(root.join("docs")).and_then(Iterator::collect);
        let entries: Vec<_> = listed.map_err(|error| format!("cannot list docs: {error}"))?;
        pages.extend(entries.iter().map(|it| format!("docs/{}", it.file_name().display())));
    }
    pages.retain(|page| page.ends_with(".md") && !root.join(page).is_dir());
    pages.extend(root.join("README.md").exists().then(|| "README.md".to_owned()));
    pages.sort_unstable();
    let mut snippets: Vec<Snippet> = Vec::new();
    for page in pages {
        let mut slug = page.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        while snippets.iter().any(|other| other.file.eq_ignore_ascii_case(&format!("{slug}__1.ts")))
        {
            slug.push('_');
        }
        snippets.extend(in_page(&page, &slug, &read_text(root, &page)?));
    }
    Ok(snippets)
}

fn in_page(page: &str, slug: &str, text: &str) -> Vec<Snippet> {
    let mut snippets: Vec<Snippet> = Vec::new();
    let mut is_inside = false;
    for (event, range) in Parser::new(text).into_offset_iter() {
        match (event, snippets.last_mut()) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), _)
                if matches!(info.split_whitespace().next(), Some("ts" | "typescript")) =>
            {
                let before = &text[..range.start];
                is_inside = true;
                snippets.push(Snippet {
                    page: page.to_owned(),
                    line: before.matches('\n').count() + 1,
                    file: format!("{slug}__{}.ts", snippets.len() + 1),
                    code: String::new(),
                    // Formatters put a blank line between the two.
                    is_marked: before.trim_end().ends_with(MARK),
                });
            }
            (Event::Text(code), Some(snippet)) if is_inside => snippet.code.push_str(&code),
            (Event::End(TagEnd::CodeBlock), _) => is_inside = false,
            _ => {}
        }
    }
    snippets
}
