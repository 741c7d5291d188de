//! A witness as it is stored: its facts in sections, which witnesses share.

use std::sync::Arc;

use checkride_model::Digest;
use serde::{Deserialize, Serialize};

use crate::facts::{Base, Fact};

/// A directory with this many facts below it gets a section of its own.
const SECTION: usize = 32;
/// Fewer facts than this are not worth a look-up in the store.
const INLINE: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Witness {
    /// The digest of the check's declared scope when the facts were taken. While that is the same,
    /// the facts within it hold, and need not be read.
    pub scope: Option<Digest>,
    /// Whether a process that we did not see may have read for it, so that `scope` must be the same.
    pub rests_on_scope: bool,
    pub(crate) within_scope: Vec<Digest>,
    pub(crate) beyond_scope: Vec<Digest>,
    /// Further facts beyond the scope.
    pub(crate) inline: Vec<Fact>,
}

/// Where sections are kept, each under the digest of its bytes.
pub trait Sections {
    fn get(&mut self, digest: Digest) -> Option<Vec<u8>>;
}

pub(crate) type Encoded = (Digest, Arc<[u8]>);

impl Witness {
    /// Also gives its sections.
    pub(crate) fn new(within_scope: Vec<Fact>, beyond_scope: Vec<Fact>) -> (Self, Vec<Encoded>) {
        let (mut within, mut beyond) = (split(within_scope), split(beyond_scope));
        let is_small = |facts: &Vec<Fact>| facts.len() < INLINE && facts[0].base == Base::Repo;
        let inline = beyond.extract_if(.., |facts| is_small(facts)).flatten().collect();
        let mut sections = Vec::new();
        let mut digests = |all: &mut Vec<Vec<Fact>>| {
            let start = sections.len();
            sections.extend(all.drain(..).map(|facts| encode(&facts)));
            sections[start..].iter().map(|(digest, _)| *digest).collect()
        };
        let (within_scope, beyond_scope) = (digests(&mut within), digests(&mut beyond));
        (Self { within_scope, beyond_scope, inline, ..Self::default() }, sections)
    }

    /// Adds the facts of `others`, as beyond its scope.
    pub fn add<'a>(&mut self, others: impl IntoIterator<Item = &'a Self>) {
        for other in others {
            self.beyond_scope.extend(other.sections());
            self.inline.extend(other.inline.iter().cloned());
        }
        self.beyond_scope.sort_unstable();
        self.beyond_scope.dedup();
        self.inline.sort_by_cached_key(|fact| encode(std::slice::from_ref(fact)).0);
        self.inline.dedup();
    }

    pub fn id(&self) -> Digest {
        Digest::of(postcard::to_stdvec(self).expect("a witness always serialises"))
    }

    /// For one from another machine. Its sections are judged as they are admitted.
    pub fn is_well_formed(&self) -> bool {
        self.inline.iter().all(Fact::is_well_formed)
    }

    /// Those within the scope come first, since they are the likeliest to have changed.
    pub(crate) fn to_test(&self, is_scope_same: bool) -> impl Iterator<Item = Digest> {
        self.sections().skip(if is_scope_same { self.within_scope.len() } else { 0 })
    }

    pub fn sections(&self) -> impl Iterator<Item = Digest> {
        self.within_scope.iter().chain(&self.beyond_scope).copied()
    }
}

fn encode(facts: &[Fact]) -> Encoded {
    let bytes = postcard::to_stdvec(facts).expect("facts always serialise");
    (Digest::of(&bytes), bytes.into())
}

/// Cuts at directories, so that two checks which read one package alike share its section.
fn split(mut facts: Vec<Fact>) -> Vec<Vec<Fact>> {
    let order = |one: &Fact, other: &Fact| {
        let paths = || one.path.components().cmp(other.path.components());
        one.base.cmp(&other.base).then_with(paths)
    };
    facts.sort_by(order);
    facts.dedup_by(|one, other| order(one, other).is_eq() && one.state == other.state);
    let mut sections = Vec::new();
    for facts in facts.chunk_by(|one, other| one.base == other.base) {
        let rest = cut(facts, 0, &mut sections);
        sections.extend((!rest.is_empty()).then_some(rest));
    }
    sections
}

/// `facts` agree in the first `depth` names of their paths. Gives those that are in no section yet.
fn cut(facts: &[Fact], depth: usize, sections: &mut Vec<Vec<Fact>>) -> Vec<Fact> {
    if facts.len() < SECTION {
        return facts.to_vec();
    }
    let mut rest = Vec::new();
    let name = |fact: &'_ Fact| fact.path.components().nth(depth).map(<[u8]>::to_vec);
    for below in facts.chunk_by(|one, other| name(one).is_some() && name(one) == name(other)) {
        rest.extend(cut(below, depth + 1, sections));
    }
    if rest.len() >= SECTION {
        sections.push(std::mem::take(&mut rest));
    }
    rest
}

#[cfg(test)]
mod tests {
    use checkride_model::RelPath;
    use checkride_tree::Found;

    use super::*;
    use crate::facts::State;

    fn facts(dir: &str, count: usize) -> impl Iterator<Item = Fact> {
        let path = move |number| RelPath::new(format!("{dir}/{number}"));
        let fact = |path| Fact::new(Base::Repo, path, State::Kind(Found::Absent), "sh".to_owned());
        (0..count).map(path).map(fact)
    }

    #[test]
    fn witnesses_share_the_section_of_a_directory_that_they_read_alike() {
        let with = |own: &str| {
            let all = facts(own, 3).chain(facts("modules/lib", 50)).collect();
            Witness::new(Vec::new(), all).0
        };
        let (one, other) = (with("a"), with("z"));
        assert_eq!((one.beyond_scope.len(), one.inline.len()), (1, 3));
        assert_eq!(one.beyond_scope, other.beyond_scope);
        assert_ne!(one.id(), other.id());
    }

    #[test]
    fn each_fact_is_in_one_section() {
        let dirs = [("a", 31), ("a/0", 40), ("a-b", 5), ("a/b/c", 20), ("a/b/d", 20), ("e", 100)];
        let all = Vec::from_iter(dirs.iter().flat_map(|(dir, count)| facts(dir, *count)));
        let sorted = |facts: Vec<Fact>| {
            let mut paths = Vec::from_iter(facts.into_iter().map(|fact| fact.path));
            paths.sort();
            paths
        };
        assert_eq!(sorted(split(all.clone()).concat()), sorted(all));
    }
}
