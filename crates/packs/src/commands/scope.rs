//! What a command inherits from those that lead to it.

use std::collections::BTreeMap;
use std::rc::Rc;

use checkride_model::RelPath;

use super::step::{Obstacle, Origin};
use super::text::{MAX_VALUE, absolute, among, locate};

/// What a CI machine sets, besides names with such a prefix.
const MACHINE: &str = "HOME PATH GOPATH USER SHELL TERM OSTYPE HOSTNAME UID EUID RANDOM LANG";
const MACHINE_PREFIXES: [&str; 6] = ["GITHUB_", "RUNNER_", "CI_", "GITLAB_", "BASH", "npm_"];

#[derive(Clone, Default)]
pub(super) struct Scope {
    pub origin: Rc<Origin>,
    pub dir: RelPath,
    /// The path of a directory that could not be followed. `dir` is then the last that could.
    pub lost_in: Option<String>,
    pub variables: Rc<BTreeMap<String, Variable>>,
    pub obstacle: Option<Obstacle>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Variable {
    pub value: String,
    pub reach: Reach,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// The shell's own.
    Local,
    Exported,
    /// CI sets it. It decides conditions, but is no part of a step.
    Ambient,
}

impl Scope {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(|it| it.value.as_str())
    }

    /// Whether CI runs the command, and neither its machine nor a source sets the variable.
    pub fn is_surely_unset(&self, name: &str) -> bool {
        self.origin.in_ci
            && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_')
            && self.get(name).is_none()
            && !among(MACHINE, name)
            && !MACHINE_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    }

    /// What a reference to the variable gives in `text`, if that is known and not too long.
    pub fn expanded(&self, name: &str, text: &str) -> Option<String> {
        match self.get(name) {
            Some(value) => (value.len() * text.len() <= MAX_VALUE * 16).then(|| value.to_owned()),
            None if name == "PWD" => self.cwd(),
            None => self.is_surely_unset(name).then(String::new),
        }
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>, reach: Reach) {
        let variable = Variable { value: value.into(), reach };
        Rc::make_mut(&mut self.variables).insert(name.to_owned(), variable);
    }

    pub fn export(&mut self, name: &str, value: impl Into<String>) {
        self.set(name, value, Reach::Exported);
    }

    pub fn unset(&mut self, name: &str) {
        Rc::make_mut(&mut self.variables).remove(name);
    }

    /// As a program that it starts gets it.
    pub fn inherited(&self) -> Self {
        let mut child = self.clone();
        if self.variables.values().any(|it| it.reach == Reach::Local) {
            Rc::make_mut(&mut child.variables).retain(|_, it| it.reach != Reach::Local);
        }
        child
    }

    pub fn hinder(&mut self, obstacle: Obstacle) {
        self.obstacle = self.obstacle.take().max(Some(obstacle));
    }

    pub fn hindered(&self, obstacle: Obstacle) -> Self {
        let mut scope = self.clone();
        scope.hinder(obstacle);
        scope
    }

    /// Where `path` leads. `None` if that is unknown, or outside the repo.
    pub fn locate(&self, path: &str) -> Option<RelPath> {
        let is_lost = self.lost_in.is_some() && !path.starts_with(super::text::ROOT);
        locate(&self.dir, path).filter(|_| !is_lost)
    }

    pub fn change_dir(&mut self, path: &str) {
        match self.locate(path) {
            Some(dir) => self.move_to(dir),
            None => drop(self.lost_in.get_or_insert_with(|| path.to_owned())),
        }
    }

    pub fn move_to(&mut self, dir: RelPath) {
        (self.dir, self.lost_in) = (dir, None);
    }

    /// The working directory's absolute path.
    pub fn cwd(&self) -> Option<String> {
        self.lost_in.is_none().then(|| absolute(&self.dir))
    }
}
