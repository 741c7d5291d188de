//! A job's clock, which stands still while this process does.
//!
//! Nothing announces a SIGSTOP or a frozen container, so it counts short steps, and takes a long one
//! for a pause.

use std::sync::Mutex;
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(20);
const LONGEST_STEP: Duration = Duration::from_millis(200);

/// What it has counted, and when it last did.
pub(crate) struct Clock(Mutex<(Duration, Instant)>);

impl Clock {
    pub fn start() -> Self {
        Self(Mutex::new((Duration::ZERO, Instant::now())))
    }

    /// Keeps it going while `work` does.
    pub async fn time<T>(&self, work: impl Future<Output = T>) -> T {
        tokio::select! {
            done = work => done,
            () = self.reach(Duration::MAX) => unreachable!("no job lasts so long"),
        }
    }

    pub fn elapsed(&self) -> Duration {
        let (counted, last) = &mut *self.0.lock().expect("not poisoned");
        let step = std::mem::replace(last, Instant::now()).elapsed();
        // A pause counts for a tick, so that a timeout comes even on a machine that crawls.
        *counted += if step > LONGEST_STEP { TICK } else { step };
        *counted
    }

    /// Waits until it shows `time`.
    pub async fn reach(&self, time: Duration) {
        while let Some(left) = time.checked_sub(self.elapsed()).filter(|it| !it.is_zero()) {
            tokio::time::sleep(left.min(TICK)).await;
        }
    }

    /// Whether `work` ends within `limit` from now.
    pub async fn allows(&self, limit: Duration, work: impl Future) -> bool {
        tokio::select! {
            biased;
            _ = work => true,
            () = self.reach(self.elapsed() + limit) => false,
        }
    }
}
