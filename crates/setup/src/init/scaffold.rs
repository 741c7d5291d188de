//! `init` where there is no project: the files of each shape.

use checkride_agents::{Changes, Project};
use checkride_engine::{Error, Repo, Request};
use checkride_model::{Pack, summary};
use serde::Serialize;
use tempfile::TempDir;

use super::adopt::{IGNORE_FILE, ignore};
use super::names::Names;
use super::template::{self as t, Template, Values};
use super::{Initialized, NewProject, Options};

const BOUNDARIES: &str = r#"

# An app may import a library, and never the other way round.
[[boundaries.zones]]
name = "apps"
patterns = ["apps/**"]

[[boundaries.zones]]
name = "libs"
patterns = ["libs/**"]

[[boundaries.rules]]
from = "libs"
allow = []"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    Flat,
    Monorepo,
    Hybrid,
    Module,
    Crate,
    /// Of Go modules, or of Rust crates.
    Workspace,
}

impl Shape {
    pub const ALL: [Self; 6] =
        [Self::Flat, Self::Monorepo, Self::Hybrid, Self::Module, Self::Crate, Self::Workspace];

    pub fn name(self) -> &'static str {
        match self {
            Self::Flat => "flat",
            Self::Monorepo => "monorepo",
            Self::Hybrid => "hybrid",
            Self::Module => "module",
            Self::Crate => "crate",
            Self::Workspace => "workspace",
        }
    }

    pub(super) fn chosen(new: &NewProject) -> Result<Self, Error> {
        let lang = new.lang.unwrap_or(Pack::Ts);
        let shapes: &[Self] = match lang {
            Pack::Ts => &[Self::Flat, Self::Monorepo, Self::Hybrid],
            Pack::Go => &[Self::Module, Self::Workspace],
            Pack::Rust => &[Self::Crate, Self::Workspace],
            _ => {
                return Err(Error::Usage(format!(
                    "--lang takes ts, go or rust. Start a {lang} project with its own tools, \
                     and then run init without --lang"
                )));
            }
        };
        match new.shape.unwrap_or(shapes[0]) {
            shape if shapes.contains(&shape) => Ok(shape),
            shape => {
                let names: Vec<_> = shapes.iter().map(|it| it.name()).collect();
                let (shape, names) = (shape.name(), names.join(", "));
                Err(Error::Usage(format!("--lang {lang} has no shape {shape}; it has {names}")))
            }
        }
    }
}

pub(super) fn scaffold(
    request: &Request,
    shape: Shape,
    options: &Options,
    done: &mut Initialized,
) -> Result<(), Error> {
    let (root, lang) = (&request.cwd, options.new.lang.unwrap_or(Pack::Ts));
    let steps: &[&str] = match lang {
        Pack::Ts => &["pnpm install", "pnpm check"],
        Pack::Rust => &["mise trust", "mise install", "cargo fetch", "checkride"],
        _ => &["mise trust", "mise install", "checkride"],
    };
    let files = files(lang, shape, &Names::new(&options.new, root)?, steps);
    let paths = files.iter().map(|(path, _)| path.as_str());
    let is_taken = |path: &str| root.join(path).symlink_metadata().is_ok();
    let taken: Vec<_> = paths.filter(|it| is_taken(it)).collect();
    if !taken.is_empty() && !options.force {
        return Err(Error::Usage(format!(
            "found no project to adopt, and a new one has its own {}. Move them away, or pass \
             --force. For a language without a pack, write a {} first",
            taken.join(", "),
            checkride_config::FILE_NAME
        )));
    }

    // Opened as a repo, the files say which checks the stanza lists.
    let scratch = TempDir::new().map_err(Error::io("write in", &std::env::temp_dir()))?;
    let (mut staged, mut changes) = (Changes::new(scratch.path()), Changes::new(root));
    for (path, text) in files {
        staged.write(&path, text.clone())?;
        match path.as_str() {
            IGNORE_FILE if is_taken(&path) => {
                let mut rules = text.lines().filter(|it| !it.is_empty() && !it.starts_with('#'));
                rules.try_for_each(|rule| ignore(&mut changes, rule))?;
            }
            "README.md" | "LICENSE" if is_taken(&path) => {
                done.notes.push(format!("kept your {path}"))
            }
            _ => changes.write(&path, text)?,
        }
    }
    staged.apply()?;
    let staged = Request { cwd: scratch.path().into(), no_cache: true, ..request.clone() };
    let repo = Repo::open(&staged, &mut |_| {})?;
    checkride_agents::plan_setup(&mut changes, &Project::of(&repo), &options.hooks, options.force)?;
    if options.baseline || !options.add.is_empty() {
        done.notes.push("a new project has no use for --baseline or --add".to_owned());
    }
    done.shape = Some(shape);
    done.targets = repo.graph.plan.project.targets.iter().map(summary::Target::from).collect();
    done.next_steps = steps.iter().map(|&step| step.to_owned()).collect();
    done.carry_out(changes)
}

fn files(lang: Pack, shape: Shape, names: &Names, steps: &[&str]) -> Vec<(String, String)> {
    let mut values = names.values();
    values.insert("steps", steps.join("\n"));
    let app = format!("apps/{}/", names.stem);
    // Each template, and the directory that it goes in.
    let parts: &[(Template, &str)] = match (lang, shape) {
        (Pack::Go, Shape::Workspace) => &[(t::GO_WORKSPACE, ""), (t::GO_GREET, "core/")],
        (Pack::Go, _) => &[(t::GO_MODULE, ""), (t::GO_GREET, "internal/")],
        (Pack::Rust, Shape::Workspace) => {
            values.insert("library", format!("{}_core", values["library"]));
            &[(t::RUST_WORKSPACE, ""), (t::RUST_LIB, "crates/core/"), (t::RUST_MAIN, "crates/cli/")]
        }
        (Pack::Rust, _) => &[(t::RUST_CRATE, ""), (t::RUST_LIB, ""), (t::RUST_MAIN, "")],
        (_, Shape::Monorepo) => &[
            (t::TS_MONOREPO, ""),
            (t::TS_APP, &app),
            (t::TS_CORE, "libs/core/"),
            (t::TS_STARTER, "libs/core/"),
        ],
        (_, Shape::Hybrid) => &[
            (t::TS_HYBRID, ""),
            (t::TS_APP, ""),
            (t::TS_CORE, "packages/core/"),
            (t::TS_STARTER, "packages/core/"),
        ],
        _ => &[(t::TS_FLAT, ""), (t::TS_STARTER, "")],
    };
    let shared: &[Template] = match lang {
        Pack::Go => &[t::GO, t::NATIVE],
        Pack::Rust => &[t::RUST, t::NATIVE],
        _ => &[t::TS],
    };
    values.extend(ts_layout(shape, &names.package()));
    let at_root = shared.iter().copied().chain([t::COMMON, t::rules(lang)]).map(|it| (it, ""));
    let mut files = Vec::new();
    for (template, dir) in at_root.chain(parts.iter().copied()) {
        let filled = template.files(&values).into_iter();
        files.extend(filled.map(|(path, text)| (format!("{dir}{path}"), text)));
    }
    let licence = t::LICENCES.files(&values).into_iter();
    let mut licence = licence.filter(|(id, _)| *id == names.license || id == "other");
    files.extend(licence.next().map(|(_, text)| ("LICENSE".to_owned(), text)));
    files.sort();
    files
}

/// What the ts shapes' shared files say differently.
fn ts_layout(shape: Shape, package: &str) -> Values {
    let exports = ("exports", "\n  \"exports\": \"./dist/index.js\",".to_owned());
    let core = format!("\n  \"dependencies\": {{\n    \"{package}-core\": \"workspace:*\"\n  }},");
    match shape {
        Shape::Monorepo => {
            [("members", r#""apps/*", "libs/*""#.into()), ("boundaries", BOUNDARIES.into())].into()
        }
        Shape::Hybrid => {
            [exports, ("members", r#""packages/*""#.into()), ("dependencies", core)].into()
        }
        _ => [exports].into(),
    }
}
