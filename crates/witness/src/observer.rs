//! Holds the sections of a run's witnesses, and says which of their facts are broken.

use std::sync::Arc;

use checkride_model::Digest;
use checkride_tree::{Disk, Found};
use rustc_hash::FxHashMap;

use crate::db::Database;
use crate::facts::{Base, Broken, Fact, State};
use crate::places::{Places, canonical};
use crate::sections::{Sections, Witness};
use crate::tester::{Tester, View};

pub struct Observer {
    pub places: Arc<Places>,
    /// Those that were made in this run, or came from a server.
    pub(crate) sections: FxHashMap<Digest, Arc<[u8]>>,
    pub(crate) db: Database,
}

impl Observer {
    pub fn new(places: Places, disk: Disk) -> Self {
        let places = Arc::new(places);
        let db = Database::new(Tester::new(places.clone(), disk));
        Self { places, sections: FxHashMap::default(), db }
    }

    pub fn disk(&mut self) -> &mut Disk {
        &mut self.db.tester().disk
    }

    /// Takes over the sections that `earlier` holds, which may be in no store.
    pub fn inherit(&mut self, earlier: &mut Self) {
        self.sections.extend(earlier.sections.drain());
    }

    /// Lets go of the sections that are in the store, and seldom read.
    pub fn release(&mut self, witness: &Witness) {
        witness.within_scope.iter().for_each(|digest| _ = self.sections.remove(digest));
    }

    pub fn section(&mut self, digest: Digest, store: &mut dyn Sections) -> Option<Arc<[u8]>> {
        self.sections.get(&digest).cloned().or_else(|| Some(store.get(digest)?.into()))
    }

    /// Takes in a section from another machine, if it is well formed.
    pub fn admit(&mut self, bytes: Vec<u8>) {
        let facts = postcard::from_bytes::<Vec<Fact>>(&bytes);
        if facts.is_ok_and(|facts| facts.iter().all(Fact::is_well_formed)) {
            self.sections.insert(Digest::of(&bytes), bytes.into());
        }
    }

    /// The part of `witness` that is about the repo. A section has facts of one base.
    pub fn in_repo(&mut self, witness: &Witness, store: &mut dyn Sections) -> Witness {
        let mut witness = witness.clone();
        witness.beyond_scope.retain(|digest| {
            self.decode(*digest, store).is_none_or(|all| all.iter().any(|it| it.base == Base::Repo))
        });
        witness
    }

    /// Whether the check followed a link of the repo that leads out of it.
    pub fn links_out(&mut self, witness: &Witness, store: &mut dyn Sections) -> bool {
        let root = self.places.root.clone();
        let leads_out = |fact: &Fact| {
            fact.base == Base::Repo
                && matches!(fact.state, State::Kind(Found::Link(_)))
                && !canonical(&fact.path.under(&root)).starts_with(&root)
        };
        witness.inline.iter().any(leads_out)
            || (witness.sections())
                .any(|it| self.decode(it, store).is_none_or(|all| all.iter().any(leads_out)))
    }

    /// The facts that no longer hold: all of them, or at least `enough`.
    pub fn broken(
        &mut self,
        witness: &Witness,
        is_scope_same: bool,
        enough: usize,
        view: View,
        store: &mut dyn Sections,
    ) -> Vec<Broken> {
        self.db.catch_up(view);
        let mut broken = self.db.tester().test_all(&witness.inline, view);
        for digest in witness.to_test(is_scope_same) {
            if broken.len() >= enough {
                break;
            }
            let load =
                || self.sections.get(&digest).cloned().or_else(|| Some(store.get(digest)?.into()));
            match self.db.broken_in(digest, view.search_path, load) {
                Some(facts) => broken.extend_from_slice(facts),
                None => broken.push(Broken {
                    in_repo: None,
                    name: "the record of what it read".to_owned(),
                    what: "is lost",
                    program: String::new(),
                    unsettles: true,
                }),
            }
        }
        broken
    }

    pub(crate) fn decode(&mut self, digest: Digest, store: &mut dyn Sections) -> Option<Vec<Fact>> {
        postcard::from_bytes(&self.section(digest, store)?).ok()
    }
}
