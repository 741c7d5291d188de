//! End-to-end tests of the real binaries.

#[cfg(target_os = "linux")]
mod against_strace;
mod agents;
mod audit;
mod baseline;
mod build_name;
mod ck;
mod cli_conventions;
mod contract;
mod gate;
mod hosts;
mod install;
mod machines;
mod manual;
mod packs;
mod reports;
mod sandbox;
mod setup;
mod watch;
