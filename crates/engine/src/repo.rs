//! A repo opened as a run would open it, for the commands that run no check.

use std::path::PathBuf;

use checkride_config::Config;
use checkride_graph::Graph;
use checkride_model::Files;
use checkride_model::summary::Base;
use checkride_packs::Context;
use checkride_store::Access;
use checkride_tree::Snapshot;
use checkride_tree::git::Changes;

use crate::masking::Masker;
use crate::workspace::Workspace;
use crate::{Error, Events, Request, base, planning};

pub struct Repo {
    /// With its variables applied, and its paths absolute.
    pub request: Request,
    pub config: Config,
    /// What the request would run.
    pub graph: Graph,
    /// The output directory.
    pub out: PathBuf,
    pub snapshot: Snapshot,
}

impl Repo {
    /// Writes nothing.
    pub fn open(request: &Request, events: Events) -> Result<Self, Error> {
        let request = request.settled()?;
        let Workspace { graph, world, .. } = Workspace::open(&request, Access::Read, events)?;
        let config =
            checkride_config::load(&request.cwd, request.config.as_deref(), &crate::read_whole)?;
        Ok(Self { out: request.out_dir(), request, config, graph, snapshot: world.snapshot })
    }

    /// A digest of HEAD and of each file that differs from it.
    pub fn fingerprint(&self) -> Option<checkride_model::Digest> {
        crate::shards::tree(&self.snapshot, &self.out).ok()
    }

    pub fn context(&self) -> Context<'_> {
        Context {
            files: &self.snapshot,
            env: &self.request.env,
            out: &self.out,
            out_given: self.request.out.is_some(),
        }
    }

    /// What the request would run under another config.
    pub fn graph_under(&self, config: &Config) -> Result<Graph, Error> {
        self.graph_on(config, &self.snapshot)
    }

    /// What it would run on other files too.
    pub fn graph_on(&self, config: &Config, files: &dyn Files) -> Result<Graph, Error> {
        planning::graph(&self.request, config, files, &Masker::default(), &Default::default())
    }

    /// The request's base, the CI host's or the default one; the merge base, and the changes since that.
    /// `asker` is the command, for errors.
    pub fn changes(&self, asker: &str) -> Result<(Base, String, Changes), Error> {
        let refuse = |cause| Error::Usage(format!("{asker} has nothing to compare with: {cause}"));
        let base = base::of_a_proposal(self.snapshot.checkout(), &self.request, asker)?;
        let base = base.map_err(refuse)?;
        let (fork, changes) = base::changes_since(&self.snapshot, &base).map_err(refuse)?;
        Ok((base, fork, changes))
    }

    /// As `graph`, with each check's fixer in its place.
    pub fn fixers(&self) -> Result<Graph, Error> {
        let project = checkride_packs::resolve_fixes(&self.config, &self.context())?;
        planning::plan(&self.request, &self.config, project, &<_>::default())
    }
}
