//! Globs anchored at a directory of the repo.

use std::ffi::OsStr;
use std::hash::{BuildHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use checkride_model::RelPath;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// The paths below `base` that a glob matches, or all of them. A match includes all below it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    base: RelPath,
    globs: Option<Arc<Compiled>>,
}

#[derive(Debug)]
struct Compiled {
    text: Vec<String>,
    set: GlobSet,
    /// The most components that a match can have.
    depth: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatternError {
    /// Holds the glob's leading plain components.
    #[error("'{0}' leaves the repo")]
    Outside(String),
    #[error("'{0}' has `..` after a wildcard")]
    BackOut(String),
    #[error("{0}")]
    Invalid(#[from] globset::Error),
}

/// Makes patterns, compiling each list of globs once however many targets use it.
#[derive(Default)]
pub struct Patterns(FxHashMap<u64, Arc<Compiled>>);

impl Patterns {
    /// One glob from `dir`. Its leading plain components, `..` included, become the base.
    pub fn parse(&mut self, dir: &RelPath, glob: &str) -> Result<Pattern, PatternError> {
        let (plain, rest) = split(glob);
        if rest.split('/').any(|part| part == "..") {
            return Err(PatternError::BackOut(glob.to_owned()));
        }
        let base = dir.resolve(plain).ok_or_else(|| PatternError::Outside(plain.to_owned()))?;
        match rest.trim_end_matches('/') {
            "" | "**" | "**/*" => Ok(Pattern::all(base)),
            rest => self.any(base, &[rest]),
        }
    }

    /// Any of `globs`, from `base` exactly.
    pub fn any(&mut self, base: RelPath, globs: &[&str]) -> Result<Pattern, PatternError> {
        let trimmed = globs.iter().map(|glob| without_tail(glob));
        let hash = FxBuildHasher.hash_one(globs);
        if let Some(known) = self.0.get(&hash).filter(|it| it.text.iter().eq(trimmed.clone())) {
            return Ok(Pattern { base, globs: Some(known.clone()) });
        }
        let text: Vec<String> = trimmed.map(str::to_owned).collect();
        let mut set = GlobSetBuilder::new();
        for glob in &text {
            set.add(GlobBuilder::new(glob).literal_separator(true).build()?);
        }
        let depth_of =
            |glob: &String| if glob.contains("**") { usize::MAX } else { glob.split('/').count() };
        let depth = text.iter().map(depth_of).max().unwrap_or(0);
        let compiled = Arc::new(Compiled { text, set: set.build()?, depth });
        self.0.insert(hash, compiled.clone());
        Ok(Pattern { base, globs: Some(compiled) })
    }
}

/// `dir/**` then takes in `dir` itself, so a whole directory is settled in one step.
fn without_tail(glob: &str) -> &str {
    let mut glob = glob.trim_end_matches('/');
    while let Some(dir) = glob.strip_suffix("/**") {
        glob = dir;
    }
    glob
}

fn split(glob: &str) -> (&str, &str) {
    match glob.find(['*', '?', '[', '{', '\\']) {
        Some(special) => glob.split_at(glob[..special].rfind('/').map_or(0, |slash| slash + 1)),
        None => (glob, ""),
    }
}

impl Pattern {
    pub fn all(base: RelPath) -> Self {
        Self { base, globs: None }
    }

    pub fn base(&self) -> &RelPath {
        &self.base
    }

    pub fn is_all(&self) -> bool {
        self.globs.is_none()
    }

    /// Whether a glob has `**`.
    pub(crate) fn has_any_depth(&self) -> bool {
        self.globs.as_ref().is_some_and(|globs| globs.depth == usize::MAX)
    }

    /// Whether `path`, or a directory above it, matches.
    pub fn holds(&self, path: &RelPath) -> bool {
        let Some(rest) = path.below(&self.base) else { return false };
        let Some(globs) = &self.globs else { return true };
        let ends = (0..rest.len()).filter(|&at| rest[at] == b'/').chain([rest.len()]);
        ends.take(globs.depth).any(|end| globs.matches(&rest[..end]))
    }

    /// `holds`, for a walk that has already asked about each directory above `path`.
    pub(crate) fn holds_next(&self, path: &RelPath) -> bool {
        path.below(&self.base)
            .is_some_and(|rest| self.globs.as_ref().is_none_or(|globs| globs.matches(rest)))
    }

    /// Whether a path below `dir` could match where `dir` itself does not.
    pub fn may_match_below(&self, dir: &RelPath) -> bool {
        match (dir.below(&self.base), &self.globs) {
            (None, _) => self.base.is_in(dir),
            (Some(_), None) => true,
            (Some(rest), Some(globs)) => {
                let slashes = rest.iter().filter(|byte| **byte == b'/').count();
                slashes + usize::from(!rest.is_empty()) < globs.depth
            }
        }
    }

    /// The name of each outermost path that it holds ends in one of these.
    pub(crate) fn endings(&self) -> impl Iterator<Item = &[u8]> {
        let plain_ends = self.globs().iter().map(|glob| {
            let special = glob.rfind(['*', '?', ']', '}', '\\', '/']);
            &glob.as_bytes()[special.map_or(0, |at| at + 1)..]
        });
        plain_ends.chain(self.is_all().then(|| self.base.name()))
    }

    /// The globs as they were written, without the base.
    pub fn globs(&self) -> &[String] {
        self.globs.as_ref().map_or(&[], |globs| &globs.text)
    }
}

impl Compiled {
    fn matches(&self, rest: &[u8]) -> bool {
        !rest.is_empty() && self.set.is_match(OsStr::from_bytes(rest))
    }
}

impl PartialEq for Compiled {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Compiled {}

impl Hash for Compiled {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(glob: &str, path: &str) -> bool {
        let pattern = Patterns::default().parse(&RelPath::new("apps/web"), glob).unwrap();
        pattern.holds(&RelPath::new(path))
    }

    #[test]
    fn a_directory_stands_for_all_below_it() {
        for glob in ["src", "src/", "./src/**", "s*", "**/src", "s*/**", "../*/src"] {
            assert!(holds(glob, "apps/web/src/deep/a.ts"), "{glob}");
            assert!(!holds(glob, "apps/web/lib/a.ts"), "{glob}");
        }
    }

    #[test]
    fn a_star_stays_within_one_name_and_matches_dotfiles() {
        assert!(holds("*.ts", "apps/web/.hidden.ts"));
        assert!(!holds("*.ts", "apps/web/src/a.ts"));
        assert!(holds("**/*.{ts,js}", "apps/web/src/a.js"));
    }

    #[test]
    fn a_glob_cannot_leave_the_repo() {
        let parse = |glob| Patterns::default().parse(&RelPath::new("apps/web"), glob);
        assert_eq!(parse("../../../x"), Err(PatternError::Outside("../../../x".to_owned())));
        assert_eq!(parse("/etc/*"), Err(PatternError::Outside("/etc/".to_owned())));
        assert_eq!(parse("*/../x"), Err(PatternError::BackOut("*/../x".to_owned())));
    }
}
