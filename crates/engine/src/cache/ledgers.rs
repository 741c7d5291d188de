//! The failures known on each branch, against which a run's delta is taken.

use checkride_graph::{Graph, Ledgers};
use checkride_model::summary::Delta;
use checkride_model::{CheckReport, Hasher};
use checkride_store::Kind;
use checkride_tree::Snapshot;

use super::Cache;

impl Cache {
    /// Compares this run with the last one here on this branch, and takes its place.
    pub fn delta(
        &mut self,
        reports: &[Option<CheckReport>],
        graph: &Graph,
        snapshot: &Snapshot,
    ) -> Delta {
        let branch = snapshot.checkout().branch().unwrap_or_default();
        let id = Hasher::new("ledgers").field(self.checkout.0).field(branch).finish();
        let store = self.ledger_store.as_mut().unwrap_or(&mut self.store);
        let stored = store.get_bytes(Kind::Ledgers, id);
        let mut ledgers: Ledgers =
            stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        let had_failures = !ledgers.is_empty();
        let delta = graph.delta(&mut ledgers, reports, &|check| self.history.of(check)?.witness);
        if had_failures || !ledgers.is_empty() {
            let bytes = serde_json::to_vec(&ledgers).expect("ledgers have only string keys");
            store.put_bytes(Kind::Ledgers, id, bytes);
        }
        delta
    }

    /// Whether failures are remembered from run to run.
    pub fn keeps_ledgers(&self) -> bool {
        self.ledger_store.as_ref().unwrap_or(&self.store).is_writable()
    }
}
