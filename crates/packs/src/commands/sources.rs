//! The repo's files as the readers see them. Each answer is noted, so that what was read from them
//! can be kept for as long as the answers stay the same.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use checkride_model::{Digest, RelPath};
use serde::{Deserialize, Serialize};

use crate::node::Package;
use crate::repo_info::RepoInfo;

const MAX_BYTES: usize = 1 << 20;

pub(super) struct Sources<'a> {
    pub info: &'a RepoInfo<'a>,
    /// `None` if nobody will ask.
    answers: Option<RefCell<BTreeMap<Question, Answer>>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Question {
    Version(RelPath),
    IsFile(RelPath),
    IsDir(RelPath),
    IsIgnored(RelPath),
    Children(RelPath),
}

#[derive(PartialEq, Serialize, Deserialize)]
enum Answer {
    Version(Option<Digest>),
    Is(bool),
    Paths(Vec<RelPath>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Answers(Vec<(Question, Answer)>);

impl Question {
    fn ask(&self, info: &RepoInfo<'_>) -> Answer {
        let files = info.cx.files;
        match self {
            Self::Version(path) => Answer::Version(files.version(path)),
            Self::IsFile(path) => Answer::Is(files.is_file(path)),
            Self::IsDir(path) => Answer::Is(files.is_dir(path)),
            Self::IsIgnored(path) if files.is_dir(path) => Answer::Is(files.is_ignored_dir(path)),
            Self::IsIgnored(path) => Answer::Is(files.is_ignored(path)),
            Self::Children(dir) if files.is_dir(dir) => Answer::Paths(files.children(dir)),
            Self::Children(_) => Answer::Paths(Vec::new()),
        }
    }
}

impl Answers {
    /// A file that has no version may have changed.
    pub fn hold(&self, info: &RepoInfo<'_>) -> bool {
        (self.0.iter())
            .all(|(asked, answer)| *answer != Answer::Version(None) && asked.ask(info) == *answer)
    }
}

impl<'a> Sources<'a> {
    pub fn new(info: &'a RepoInfo<'a>) -> Self {
        Self { info, answers: None }
    }

    pub fn noting(info: &'a RepoInfo<'a>) -> Self {
        Self { info, answers: Some(RefCell::default()) }
    }

    pub fn into_answers(self) -> Answers {
        Answers(Vec::from_iter(self.answers.unwrap_or_default().into_inner()))
    }

    pub fn is_file(&self, path: &RelPath) -> bool {
        self.is(Question::IsFile(path.clone()))
    }

    pub fn is_dir(&self, path: &RelPath) -> bool {
        self.is(Question::IsDir(path.clone()))
    }

    pub fn is_ignored(&self, path: &RelPath) -> bool {
        self.is(Question::IsIgnored(path.clone()))
    }

    pub fn children(&self, dir: &RelPath) -> Vec<RelPath> {
        let question = Question::Children(dir.clone());
        let Answer::Paths(paths) = question.ask(self.info) else { return Vec::new() };
        self.note(question, || Answer::Paths(paths.clone()));
        paths
    }

    /// The first of these files that `dir` has.
    pub fn first(&self, dir: &RelPath, names: &[&str]) -> Option<RelPath> {
        names.iter().map(|name| dir.join(name)).find(|path| self.is_file(path))
    }

    /// The same in `dir`, or else in the nearest directory above it.
    pub fn nearest(&self, dir: &RelPath, names: &[&str]) -> Option<RelPath> {
        dir.ancestors().find_map(|dir| self.first(&dir, names))
    }

    /// With `\n` for each line's end.
    pub fn text(&self, file: &RelPath) -> Result<String, String> {
        if !self.is_file(file) {
            return Err("there is no such file".to_owned());
        }
        self.note_version(file);
        let cx = &self.info.cx;
        let text = cx.text(&cx.absolute(file)).map_err(|error| error.to_string())?;
        match text.len() {
            ..=MAX_BYTES if !text.contains('\n') => Ok(text.replace('\r', "\n")),
            ..=MAX_BYTES => Ok(text.replace("\r\n", "\n")),
            _ => Err("it is over 1 MiB".to_owned()),
        }
    }

    pub fn package(&self, file: &RelPath) -> Option<Arc<Package>> {
        let absolute = self.info.cx.absolute(file);
        if self.answers.is_none() {
            return self.info.package(&absolute);
        }
        // The `RepoInfo`'s own copy may be older than the version that is noted.
        self.note_version(file);
        Package::read(&self.info.cx, &absolute).map(Arc::new)
    }

    fn is(&self, question: Question) -> bool {
        let is_so = question.ask(self.info) == Answer::Is(true);
        self.note(question, || Answer::Is(is_so));
        is_so
    }

    /// Before the read, so that a write during it leaves a version that is never seen again.
    fn note_version(&self, file: &RelPath) {
        let version = || Answer::Version(self.info.cx.files.version(file));
        self.note(Question::Version(file.clone()), version);
    }

    fn note(&self, question: Question, answer: impl FnOnce() -> Answer) {
        if let Some(answers) = &self.answers {
            answers.borrow_mut().entry(question).or_insert_with(answer);
        }
    }
}
