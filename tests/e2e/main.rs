//! End-to-end tests of the real binaries.

mod ck;
mod space;
