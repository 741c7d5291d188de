//! A check's result: putting it in the store, and bringing it back.

use std::io;
use std::path::{Path, PathBuf};

use bstr::io::BufReadExt;
use checkride_graph::Graph;
use checkride_model::{Digest, Judgement, RawFiles, split_at_place};
use checkride_store::Kind;
use checkride_tree::Snapshot;
use checkride_witness::Witness;
use serde::{Deserialize, Serialize};

use super::Cache;
use super::history::History;
use super::outputs::{OutputFile, Outputs};
use super::witnesses::result_id;
use crate::disk;
use crate::out::OutDir;

/// A check that ran to a verdict.
pub(crate) struct Ran {
    pub judgement: Judgement,
    pub raw: RawFiles,
    pub probes: Probes,
}

/// The paths whose existence a built-in looked up, and the answers.
pub(crate) type Probes = Vec<(PathBuf, bool)>;

pub(crate) fn overturned_probe<'a>(
    probes: &'a Probes,
    snapshot: &Snapshot,
) -> Option<&'a (PathBuf, bool)> {
    probes.iter().find(|(path, was_there)| snapshot.root().join(path).exists() != *was_there)
}

#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    pub ok: bool,
    pub exit_code: i32,
    pub reason: Option<String>,
    pub stdout: Option<RawFile>,
    pub stderr: Option<RawFile>,
    pub reports: Vec<RawFile>,
    /// The output directory and the checkout, as the raw files may name them.
    pub places: [Vec<u8>; 2],
    pub probes: Probes,
    pub outputs: Outputs,
    /// A closed check's result from the server has no facts about its tools, so it holds only for
    /// the install that it was fetched for. This is that key's `outside_stamps`.
    pub install: Option<Digest>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RawFile {
    /// From the check's output directory.
    pub name: PathBuf,
    pub blob: Digest,
}

/// A stored result that holds for the tree as it is, once `to_restore` is put back.
pub(crate) struct Hit {
    pub(super) stored: Stored,
    /// With its id.
    pub witness: Option<(Witness, Digest)>,
    to_restore: Vec<OutputFile>,
}

impl Hit {
    /// `Err` says why the result does not hold.
    pub(super) fn check(
        stored: Stored,
        witness: Option<(Witness, Digest)>,
        step: usize,
        graph: &Graph,
        snapshot: &Snapshot,
        history: &History,
    ) -> Result<Self, String> {
        if let Some((path, was_there)) = overturned_probe(&stored.probes, snapshot) {
            return Err(format!(
                "{} was {}",
                path.display(),
                if *was_there { "removed" } else { "added" }
            ));
        }
        let to_restore = stored.outputs.to_restore(step, graph, snapshot, history)?;
        Ok(Self { stored, witness, to_restore })
    }

    /// Whether the outputs are now as the check left them.
    pub fn is_restored(&self, step: usize, graph: &Graph, snapshot: &Snapshot) -> bool {
        self.stored.outputs.have_shape(step, graph, snapshot)
    }

    pub fn raw_names(&self) -> Vec<&Path> {
        let Stored { stdout, stderr, reports, .. } = &self.stored;
        stdout.iter().chain(stderr).chain(reports).map(|file| &*file.name).collect()
    }

    /// Whether replaying it writes in the repo.
    pub fn restores(&self) -> bool {
        !self.to_restore.is_empty()
    }
}

impl Cache {
    pub const TOO_LARGE: &str = "its output is over half of cache.maxSize; raise that limit";

    /// Why the last result of `check` was not stored, though it passed.
    pub fn unstored_pass(&self, check: &str) -> Option<&str> {
        self.history.of(check).filter(|last| !last.has_failed)?.unstored.as_deref()
    }

    /// Stores a result under `key` and `witness`, and gives its id. `Err` says why it was not stored.
    pub fn keep(
        &mut self,
        key: Digest,
        witness: Option<&Witness>,
        ran: &Ran,
        outputs: Outputs,
        dir: &Path,
        graph: &Graph,
    ) -> Result<Digest, String> {
        let raw = &ran.raw;
        let written = outputs.written().map(|file| file.path.under(&graph.settings.root));
        let size = |file: PathBuf| file.metadata().map_or(0, |metadata| metadata.len());
        if raw.all().cloned().chain(written).map(size).sum::<u64>() > self.max_size / 2 {
            return Err(Self::TOO_LARGE.to_owned());
        }
        let outputs = self.keep_outputs(outputs, &graph.settings.root).ok_or(UNWRITABLE)?;
        let mut keep = |file: &PathBuf| {
            let name = file.strip_prefix(dir).unwrap_or(file).to_owned();
            self.store.put_blob(file).map(|blob| RawFile { name, blob }).ok_or(UNWRITABLE)
        };
        let stored = Stored {
            ok: ran.judgement.ok,
            exit_code: ran.judgement.exit_code,
            reason: ran.judgement.reason.clone(),
            stdout: raw.stdout.as_ref().map(&mut keep).transpose()?,
            stderr: raw.stderr.as_ref().map(&mut keep).transpose()?,
            reports: raw.reports.iter().map(&mut keep).collect::<Result<_, _>>()?,
            places: places(graph),
            probes: ran.probes.clone(),
            outputs,
            install: None,
        };
        if !self.store.is_writable() {
            return Err(UNWRITABLE.to_owned());
        }
        Ok(self.put_result(key, witness, &stored))
    }

    pub(super) fn put_result(
        &mut self,
        key: Digest,
        witness: Option<&Witness>,
        stored: &Stored,
    ) -> Digest {
        let id = result_id(key, witness.map(Witness::id));
        self.store.put(Kind::Result, id, stored);
        witness.inspect(|witness| self.add_witness(key, witness));
        id
    }

    /// Puts a result's raw files in `out` and its outputs in the repo. `Err` says what failed.
    pub fn replay(
        &mut self,
        hit: &Hit,
        step: usize,
        out: &OutDir,
        graph: &mut Graph,
    ) -> Result<Ran, String> {
        let Hit { stored, to_restore, .. } = hit;
        let mut put_back = |file: &RawFile| {
            let path = out.dir_of(&graph.plan.project, graph.plan.check(step)).join(&file.name);
            let now = places(graph);
            if stored.places == now && disk::touch_and_hash(&path) == Some(file.blob) {
                return Ok(path);
            }
            let mut bytes =
                self.store.blob(file.blob).ok_or("its stored output is damaged or gone")?;
            disk::replace(&path, |copy| {
                if stored.places == now {
                    io::copy(&mut bytes, copy).map(drop)
                } else {
                    relocate(bytes, io::BufWriter::new(copy), &stored.places, &now)
                }
            })
            .map_err(|error| format!("{} cannot be written ({error})", path.display()))?;
            Ok::<_, String>(path)
        };
        let raw = RawFiles {
            stdout: stored.stdout.as_ref().map(&mut put_back).transpose()?,
            stderr: stored.stderr.as_ref().map(&mut put_back).transpose()?,
            reports: stored.reports.iter().map(&mut put_back).collect::<Result<_, _>>()?,
        };
        self.restore(to_restore, &graph.settings.root)?;
        self.adopt_outputs(step, &stored.outputs, graph);
        let Stored { ok, exit_code, reason, .. } = stored;
        let judgement =
            Judgement { ok: *ok, exit_code: *exit_code, reason: reason.clone(), repeatable: true };
        Ok(Ran { judgement, raw, probes: stored.probes.clone() })
    }
}

const UNWRITABLE: &str = "the cache cannot be written";

fn places(graph: &Graph) -> [Vec<u8>; 2] {
    [&graph.settings.out, &graph.settings.root]
        .map(|path| path.as_os_str().as_encoded_bytes().to_vec())
}

/// Copies output from another checkout, naming this one in its place.
fn relocate(
    bytes: impl io::Read,
    mut copy: impl io::Write,
    [old_out, old_root]: &[Vec<u8>; 2],
    [out, root]: &[Vec<u8>; 2],
) -> io::Result<()> {
    io::BufReader::new(bytes).for_byte_line_with_terminator(|line| {
        let with_root = |piece| split_at_place(piece, old_root).join(&root[..]);
        let pieces: Vec<_> = split_at_place(line, old_out).into_iter().map(with_root).collect();
        copy.write_all(&pieces.join(&out[..])).map(|()| true)
    })?;
    copy.flush()
}
