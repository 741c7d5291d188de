//! End-to-end tests of the real binaries.

mod ck;
mod gate;
mod packs;
mod setup;
mod space;
