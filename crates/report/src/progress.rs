//! The live line at the foot of a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Draws itself until it is dropped.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn start(planned: usize) -> Self {
        let style = ProgressStyle::with_template("  {spinner} {pos}/{len}  {elapsed}  {wide_msg}")
            .expect("the template is valid");
        let bar = ProgressBar::new(planned as u64)
            .with_style(style)
            .with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(100));
        Self(bar)
    }

    pub fn show(&self, finished: usize, running: &[String]) {
        self.0.set_position(finished as u64);
        self.0.set_message(crate::text::plain(&running.join(", ")));
    }

    /// Lifts the line while `print` writes above it.
    pub fn print_above(&self, print: impl FnOnce()) {
        self.0.suspend(print);
    }
}
