//! The tracer, on real processes.
#![cfg(target_os = "linux")]

mod contacts;
mod daemons;
mod obstacles;
mod paths;
mod support;
mod unchanged;
