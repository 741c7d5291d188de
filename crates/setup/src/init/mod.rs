//! `init`: adopts the repo that is there, or scaffolds a project where there is none.

mod additions;
mod adopt;
mod names;
mod probe;
mod proposal;
mod scaffold;
mod splitting;
mod template;

use checkride_agents::{Changes, Hook, HookChoice};
use checkride_engine::{Error, Events, Repo, Request};
use checkride_model::{Pack, summary};
use checkride_report::RepoChecks;
use serde::Serialize;

pub use self::probe::{Probed, Standing};
pub use self::scaffold::Shape;

/// The config must stand on its own, whatever an outsider's runs add to it.
const IGNORED: [&str; 5] =
    ["CHECKRIDE_CONFIG", "CHECKRIDE_PINS", "CHECKRIDE_DEFAULTS", "CHECKRIDE_OUT", "CHECKRIDE_BASE"];

#[derive(Clone, Debug)]
pub struct Options {
    pub new: NewProject,
    /// Grandfathers the findings of a failing check, in place of turning it off.
    pub baseline: bool,
    /// Slots to give a tool's first config, or `publish`.
    pub add: Vec<String>,
    pub hooks: HookChoice,
    /// Replaces files in a new project's way, or an edited stanza.
    pub force: bool,
    pub dry_run: bool,
}

/// What describes a new project. Each has a default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewProject {
    pub lang: Option<Pack>,
    pub shape: Option<Shape>,
    pub name: Option<String>,
    pub scope: Option<String>,
    pub module: Option<String>,
    pub license: Option<String>,
    pub author: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Initialized {
    /// The new project's. `None` for a repo that was adopted.
    pub shape: Option<Shape>,
    pub dry_run: bool,
    /// What was written or, in a dry run, would be.
    pub files: Vec<File>,
    pub targets: Vec<summary::Target>,
    pub checks: Vec<Probed>,
    pub repo_checks: RepoChecks,
    /// Whether `checks` passed on the files as they were left. `None` if they did not run on those.
    pub green: Option<bool>,
    pub notes: Vec<String>,
    /// Commands for the user to run, in order.
    pub next_steps: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct File {
    /// From the repo root.
    pub path: String,
    pub is_new: bool,
}

impl Default for Options {
    fn default() -> Self {
        let hooks = HookChoice { add: Hook::ALL.into(), ..HookChoice::default() };
        let (new, add) = Default::default();
        Self { new, baseline: false, add, hooks, force: false, dry_run: false }
    }
}

/// Of the request it takes `cwd`, `env`, `concurrency` and `interrupts`. Every refusal comes before
/// the first write.
pub fn init(request: &Request, options: &Options, events: Events) -> Result<Initialized, Error> {
    let Request { cwd, mut env, concurrency, interrupts, build, .. } = request.clone();
    env.remove(&IGNORED);
    let request = Request { cwd, env, concurrency, interrupts, build, ..Request::default() };
    let shape = Shape::chosen(&options.new)?;
    let repo = Repo::open(&request, events)?;
    let mut done = Initialized { dry_run: options.dry_run, ..Initialized::default() };
    if !holds_a_project(&repo)? {
        refuse_inside_a_project(&repo.request, options)?;
        scaffold::scaffold(&repo.request, shape, options, &mut done)?;
        return Ok(done);
    }
    if let Some(lang) = options.new.lang.filter(|lang| *lang != Pack::Ts) {
        return Err(Error::Usage(format!(
            "--lang {lang} scaffolds a new project, and there is one here. Leave it out to adopt \
             this repo, or add a part with `checkride target add`"
        )));
    }
    if options.new != NewProject::default() {
        done.notes.push("there is a project here, so the flags for a new one are unused".into());
    }
    adopt::adopt(repo, options, &mut done, events)?;
    Ok(done)
}

fn holds_a_project(repo: &Repo) -> Result<bool, Error> {
    if !repo.config.files.is_empty() || checkride_packs::root_pack(&repo.snapshot).is_some() {
        return Ok(true);
    }
    let mut config = repo.config.clone();
    checkride_packs::discover(&mut config, &repo.context())?;
    Ok(!config.targets.is_empty())
}

/// There a scaffold needs a sign that it is meant: a flag for one, or an empty directory.
fn refuse_inside_a_project(request: &Request, options: &Options) -> Result<(), Error> {
    let has_files = request.cwd.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    let would_adopt = has_files || options.baseline || !options.add.is_empty();
    if !would_adopt || options.new != NewProject::default() {
        return Ok(());
    }
    let Some(root) = checkride_engine::root_above(request) else { return Ok(()) };
    Err(Error::Usage(format!(
        "this directory is part of the project in {}. Run `checkride init` there, or give --lang \
         to scaffold a new project here",
        root.display()
    )))
}

impl Initialized {
    /// Writes the changes, unless it is a dry run.
    fn carry_out(&mut self, changes: Changes) -> Result<(), Error> {
        if !self.dry_run {
            changes.apply()?;
        }
        for change in changes.files {
            self.note_file(&change.path, change.is_new);
        }
        self.notes.extend(changes.notes);
        Ok(())
    }

    fn note_file(&mut self, path: &str, is_new: bool) {
        if self.files.iter().all(|file| file.path != path) {
            self.files.push(File { path: path.to_owned(), is_new });
        }
    }
}
