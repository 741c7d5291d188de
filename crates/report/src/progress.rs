//! The live line at the foot of a terminal.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use checkride_model::{Gauge, UnitsDone};
use indicatif::{ProgressBar, ProgressStyle};

const TICK: Duration = Duration::from_millis(100);
/// A check that has run for less is shown only by its name.
const LONG: Duration = Duration::from_secs(2);

/// Draws itself until it is dropped.
pub struct Progress {
    bar: ProgressBar,
    running: Arc<Mutex<Vec<Running>>>,
}

#[derive(Clone)]
pub struct Running {
    pub name: String,
    pub since: Instant,
    pub gauge: Gauge,
}

impl Progress {
    pub fn start(planned: usize) -> Self {
        let style = ProgressStyle::with_template("  {spinner} {pos}/{len}  {elapsed}  {wide_msg}")
            .expect("the template is valid");
        let bar = ProgressBar::new(planned as u64).with_style(style);
        let running = Arc::<Mutex<Vec<Running>>>::default();
        let (drawn, shared) = (bar.clone(), running.clone());
        std::thread::spawn(move || {
            while !drawn.is_finished() {
                let all = shared.lock().expect("nothing panics with it").clone();
                let text = Vec::from_iter(all.iter().map(Running::describe)).join(", ");
                drawn.set_message(crate::text::plain(&text));
                drawn.tick();
                std::thread::sleep(TICK);
            }
        });
        Self { bar, running }
    }

    pub fn show(&self, finished: usize, running: &[Running]) {
        self.bar.set_position(finished as u64);
        running.clone_into(&mut self.running.lock().expect("nothing panics with it"));
    }

    /// Lifts the line while `print` writes above it.
    pub fn print_above(&self, print: impl FnOnce()) {
        self.bar.suspend(print);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

impl Running {
    fn describe(&self) -> String {
        let elapsed = self.since.elapsed();
        let units = || self.gauge.units.as_ref().map(|count| count());
        match (elapsed >= LONG).then(|| outlook(elapsed, self.gauge.last_took, units())).flatten() {
            Some(outlook) => format!("{} ({outlook})", self.name),
            None => self.name.clone(),
        }
    }
}

/// "12 of 68 files, about 20s left".
fn outlook(elapsed: Duration, last_took: Duration, units: Option<UnitsDone>) -> Option<String> {
    let left = |time: Duration| format!("about {}s left", time.as_secs() + 1);
    let Some(UnitsDone { total, replayed, ended }) = units.filter(|it| *it != <_>::default())
    else {
        return last_took.checked_sub(elapsed).map(left);
    };
    let done = replayed + ended;
    Some(match total.filter(|total| *total >= done) {
        None => format!("{done} files done"),
        Some(total) if ended == 0 || total == done => format!("{done} of {total} files"),
        Some(total) => {
            let time = elapsed.mul_f64((total - done) as f64 / ended as f64);
            format!("{done} of {total} files, {}", left(time))
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_goes_by_the_files_that_ran_or_else_by_the_last_run() {
        let seconds = Duration::from_secs;
        let of = |total, replayed, ended| Some(UnitsDone { total, replayed, ended });
        for (last_took, units, text) in [
            (30, None, Some("about 21s left")),
            (30, of(None, 0, 0), Some("about 21s left")),
            (5, None, None),
            (30, of(Some(68), 60, 0), Some("60 of 68 files")),
            (30, of(Some(68), 60, 2), Some("62 of 68 files, about 31s left")),
            (30, of(None, 1, 2), Some("3 files done")),
        ] {
            assert_eq!(outlook(seconds(10), seconds(last_took), units).as_deref(), text);
        }
    }
}
