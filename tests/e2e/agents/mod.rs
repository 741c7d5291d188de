//! Hooks, the stop gate and the reports for coding agents.

mod harnesses;
mod reports;
mod setup;
mod stop;
mod vendor;
mod vs_code;
