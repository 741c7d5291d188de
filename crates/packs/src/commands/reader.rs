//! Gathers steps from the sources, within limits.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use checkride_model::RelPath;

use super::job::Job;
use super::listing::Listing;
use super::scope::{Reach, Scope};
use super::shell::Assertions;
use super::sources::Sources;
use super::step::{Files, Given, Link, Obstacle, Step, Unread};
use super::text::{self, GLOB, ROOT, Unknowns, among};

use super::tool_runs::Search;

const MAX_DEPTH: usize = 40;
/// How many commands, calls and expansions one workflow may take.
const FUEL: usize = 200_000;
const MAX_STEPS: usize = 20_000;
/// Of variables, and of a shell's functions. Each branch that changes one copies them all.
pub(super) const MAX_NAMES: usize = 500;

/// They describe CI's machine, or only colour the output.
const NOT_PASSED_ON: &str = "PATH HOME TMPDIR SHELL TERM CI GOPATH GOBIN GOCACHE GOMODCACHE \
    CARGO_HOME RUSTUP_HOME VIRTUAL_ENV FORCE_COLOR NO_COLOR CLICOLOR CLICOLOR_FORCE PY_COLORS \
    CARGO_TERM_COLOR";

pub(super) struct Reader<'a> {
    pub sources: Sources<'a>,
    pub steps: Vec<Step>,
    pub unread: Vec<Unread>,
    /// False once the steps no longer say all that the sources do.
    pub is_whole: bool,
    pub unknowns: Unknowns,
    /// Those of the unknowns that are lists of files.
    pub listings: HashMap<String, Listing>,
    /// What is piped into the command that is being read.
    pub input: Option<Listing>,
    pub job: Job,
    pub assertions: Assertions,
    /// How many commands have had their failure passed on by `||` or `if`.
    pub handled: usize,
    /// Set where only the runs of one tool are wanted.
    pub search: Option<Search<'a>>,
    /// All that `unread` has held.
    named: BTreeSet<(RelPath, String)>,
    fuel: usize,
    depth: usize,
}

impl<'a> Reader<'a> {
    pub fn new(sources: Sources<'a>) -> Self {
        Self {
            sources,
            steps: Vec::new(),
            unread: Vec::new(),
            is_whole: true,
            unknowns: Unknowns::default(),
            listings: HashMap::new(),
            input: None,
            job: Job::default(),
            assertions: Assertions::default(),
            handled: 0,
            search: None,
            named: BTreeSet::new(),
            fuel: FUEL,
            depth: 0,
        }
    }

    /// Stands for a value that is known only when the command runs.
    pub fn unknown(&mut self, written: &str) -> String {
        self.is_whole = false;
        self.unknowns.add(written)
    }

    pub fn cannot_read(&mut self, file: &RelPath, why: impl Into<String>) {
        self.is_whole = false;
        let unread = Unread { file: file.clone(), why: why.into() };
        self.cannot_follow(&String::from_utf8_lossy(file.name()));
        if self.named.insert((unread.file.clone(), unread.why.clone())) {
            self.unread.push(unread);
        }
    }

    /// Reads without naming what cannot be read.
    pub fn quietly(&mut self, read: impl FnOnce(&mut Self)) {
        let first = self.unread.len();
        read(self);
        for Unread { file, why } in self.unread.drain(first..) {
            self.named.remove(&(file, why));
        }
    }

    /// Names the innermost source of `scope`.
    pub fn cannot_read_in(&mut self, scope: &Scope, why: &str) {
        match scope.origin.chain.last() {
            Some(Link { file, name, .. }) if name.is_empty() => self.cannot_read(file, why),
            Some(Link { file, name, .. }) => self.cannot_read(file, format!("{name}: {why}")),
            None => self.cannot_read(&RelPath::new("sh"), why),
        }
    }

    /// A call of `file` names nothing that was found in it.
    pub fn cannot_tell(&mut self, file: &RelPath, program: &str, args: &[String]) {
        let line = text::brief(&self.unknowns.shown(&format!("{program} {}", args.join(" "))));
        self.cannot_read(file, format!("what `{line}` runs cannot be told from it"));
    }

    pub fn text(&mut self, file: &RelPath) -> Option<String> {
        self.sources.text(file).map_err(|why| self.cannot_read(file, why)).ok()
    }

    /// So that one source's cycle leaves the next its share.
    pub fn refuel(&mut self) {
        self.fuel = FUEL;
    }

    /// False once the reading has taken too long.
    pub fn spend(&mut self, scope: &Scope) -> bool {
        self.fuel = self.fuel.saturating_sub(1);
        let has_fuel =
            self.fuel > 0 && self.steps.len() < MAX_STEPS && scope.variables.len() <= MAX_NAMES;
        if !has_fuel {
            self.cannot_follow("a long script");
        }
        if let Some(link) = scope.origin.chain.first().filter(|_| !has_fuel) {
            self.cannot_read(&link.file, "there are too many commands or variables to follow");
        }
        has_fuel
    }

    /// Runs `read` one level deeper, if the limits allow.
    pub fn nested<T>(&mut self, scope: &Scope, read: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth == MAX_DEPTH {
            // A cycle that forks would reach this depth by every path.
            self.fuel = self.fuel.saturating_sub(FUEL / 1000);
            if !scope.origin.chain.is_empty() || self.search.is_some() {
                self.cannot_read_in(scope, "its calls are nested too deeply to follow");
            }
            return None;
        }
        self.spend(scope).then(|| {
            self.depth += 1;
            let value = read(self);
            self.depth -= 1;
            value
        })
    }

    /// Reads what `scope` calls. A source may call itself once, as with other arguments.
    pub fn enter(&mut self, scope: &Scope, link: Link, read: impl FnOnce(&mut Self, Scope)) {
        if scope.origin.chain.iter().filter(|it| it.is_same_source(&link)).count() > 1 {
            return self.cannot_read_in(scope, "it calls itself");
        }
        let mut inner = scope.inherited();
        Rc::make_mut(&mut inner.origin).chain.push(link);
        self.nested(scope, |reader| read(reader, inner));
    }

    /// The literal variables that a program gets.
    pub fn env(&self, scope: &Scope) -> Vec<(String, String)> {
        let root = self.sources.info.cx.files.root().to_string_lossy();
        let passed_on = scope.variables.iter().filter(|(name, it)| {
            it.reach == Reach::Exported && text::is_known(&it.value) && !among(NOT_PASSED_ON, name)
        });
        // A test may change its directory, so a variable's path stays absolute.
        let value = |value: &str| self.unknowns.shown(&value.replace(ROOT, &root));
        passed_on.map(|(name, it)| (name.clone(), value(&it.value))).collect()
    }

    /// As a program in `dir` gets them.
    pub fn shown(&self, dir: &RelPath, words: &[String]) -> Vec<String> {
        words.iter().map(|word| self.unknowns.shown(&text::relative(word, dir))).collect()
    }

    pub fn push(&mut self, scope: &Scope, argv: &[String]) {
        let mut step = Step {
            origin: (*scope.origin).clone(),
            dir: scope.dir.clone(),
            env: self.env(scope),
            argv: self.shown(&scope.dir, argv),
            globs: (0..argv.len()).filter(|at| argv[*at].ends_with(GLOB)).collect(),
            files: None,
            obstacle: scope.obstacle.clone(),
        };
        let listing = |word: &String| self.listings.get(word).filter(|it| it.dir == scope.dir);
        let listed = argv.iter().enumerate().skip(1).find_map(|(at, it)| Some((at, listing(it)?)));
        step.files = listed.map(|(at, Listing { files, given, .. })| {
            let given = Given { word: step.argv[at].clone(), ..given.clone() };
            Files { given: Some(given), ..files.clone() }
        });
        let others = (0..argv.len()).filter(|at| listed.is_none_or(|it| it.0 != *at));
        if let Some(written) = { others }.find_map(|at| self.unknowns.first_in(&argv[at])) {
            step.hinder(Obstacle::Unevaluated(written.to_owned()));
        }
        let is_missing = !scope.dir.is_root() && !self.sources.is_dir(&scope.dir);
        if let Some(path) = &scope.lost_in.clone().or(is_missing.then(|| scope.dir.to_string())) {
            step.hinder(Obstacle::Unevaluated(format!("cd {}", self.unknowns.shown(path))));
        }
        if let Some(service) = &self.job.service {
            step.hinder(Obstacle::Service(service.clone()));
        }
        let names_its_own = argv.get(1).is_some_and(|it| it.starts_with('+'));
        if let Some(name) =
            self.job.toolchain.as_ref().filter(|_| argv[0] == "cargo" && !names_its_own)
        {
            step.hinder(Obstacle::Platform(format!("Rust {name}")));
        }
        self.is_whole &= step.obstacle.is_none();
        self.steps.push(step);
    }

    /// A job makes this its default Rust toolchain, which the repo's own pin overrides.
    pub fn choose_toolchain(&mut self, name: &str) {
        let pins = ["rust-toolchain.toml", "rust-toolchain"];
        let is_pinned = self.sources.first(&RelPath::root(), &pins).is_some();
        let is_unstable = name.starts_with("nightly");
        self.job.toolchain = (is_unstable && !is_pinned).then(|| self.unknowns.shown(name));
    }

    /// Lists once the steps from `first` on that run the same, each with its least obstacle.
    pub fn drop_repeats(&mut self, first: usize) {
        let mut places: BTreeMap<_, usize> = BTreeMap::new();
        for step in self.steps.split_off(first) {
            let id = (step.dir.clone(), step.env.clone(), step.argv.clone(), step.files.clone());
            let at = *places.entry(id).or_insert(self.steps.len());
            match self.steps.get_mut(at) {
                Some(earlier) if step.obstacle < earlier.obstacle => *earlier = step,
                Some(_) => {}
                None => self.steps.push(step),
            }
        }
    }

    /// Of each step from this index on.
    pub fn hinder_from(&mut self, first: usize, obstacle: &Obstacle) {
        // A test whose answer is dropped checks nothing.
        if matches!(obstacle, Obstacle::Captured | Obstacle::Ignored) {
            self.steps.extract_if(first.., |it| it.obstacle == Some(Obstacle::InShell)).count();
        }
        for step in &mut self.steps[first..] {
            step.hinder(obstacle.clone());
            self.is_whole = false;
        }
    }
}
