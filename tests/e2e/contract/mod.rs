//! What a release may never take back; docs/contract.md states it. Add to the lists and samples
//! here, and never edit or remove what they hold.

mod commands;
mod exports;
mod schemas;
mod stored;
