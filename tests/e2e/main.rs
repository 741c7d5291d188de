//! End-to-end tests of the real binaries.

mod agents;
mod baseline;
mod ck;
mod gate;
mod packs;
mod setup;
mod space;
