//! Checks that would leave their output in the same file.

use std::sync::Arc;

use checkride_model::{Action, Check, stream_names};
use rustc_hash::FxHashMap;

/// One could be stored with the other's findings, and a baseline would then mask the wrong ones.
pub(super) fn keep_out_of_cache(checks: &mut [Arc<Check>]) {
    let mut writers = FxHashMap::with_capacity_and_hasher(checks.len(), Default::default());
    let mut clashes = Vec::new();
    let runs = |(_, check): &(usize, &Arc<Check>)| !matches!(check.action, Action::Skip(_));
    for (at, check) in checks.iter().enumerate().filter(runs) {
        for file in stream_names(&check.slot, check.output_file.as_deref()) {
            // Some file systems ignore case.
            let earlier = writers.insert((check.target, file.to_lowercase()), at);
            if let Some(earlier) = earlier.filter(|earlier| *earlier != at) {
                let reason = |other: usize| {
                    format!("{} has {file} too; give one another outputFile", checks[other].name)
                };
                clashes.extend([(at, reason(earlier)), (earlier, reason(at))]);
            }
        }
    }
    for (at, reason) in clashes {
        Arc::make_mut(&mut Arc::make_mut(&mut checks[at]).inputs)
            .never_cached
            .get_or_insert(reason);
    }
}
