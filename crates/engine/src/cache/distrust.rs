//! A failure under `--no-cache` shows that a stored pass may be wrong, as when a test reads the clock.

use checkride_store::{Access, Kind, Store};

use super::history::History;
use super::upkeep::usable_location;
use super::witnesses::result_id;
use super::{Cache, tool_caches};
use crate::Request;

pub(super) const REASON: &str = "it failed under --no-cache, so no earlier pass counts";

impl Cache {
    /// Keeps later runs from replaying a pass of the checks that have failed in this uncached one.
    pub fn distrust_failed(&self, request: &Request) {
        let failed = if request.no_cache { self.failed_checks() } else { return };
        let location = usable_location(request).ok().filter(|it| it.exists());
        let Some(location) = location.filter(|_| !failed.is_empty()) else { return };
        let mut store = Store::open(&location, Access::ReadWrite, &request.build);
        let mut history: History = store.get(Kind::History, self.checkout).unwrap_or_default();
        for check in failed {
            let last = history.edit(&check);
            (last.has_failed, last.is_distrusted) = (true, true);
            // Other checkouts would replay it too.
            last.key.inspect(|key| store.remove(Kind::Result, result_id(*key, last.witness)));
            tool_caches::forget_passes(&check, self.checkout, &mut store);
        }
        store.put(Kind::History, self.checkout, &history);
        store.flush();
    }
}
