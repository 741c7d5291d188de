//! The packs' tables, as far as the library shows them.

use checkride_model::Pack;

use crate::packs::{self, spec};

pub struct Listed {
    pub pack: Pack,
    pub name: &'static str,
    pub slot: &'static str,
    pub description: &'static str,
    pub tool: Option<&'static str>,
    /// Its command, before a config or a pin has a say.
    pub words: Vec<&'static str>,
}

/// By pack and, within a slot, in the order of detection.
pub fn adapters() -> impl Iterator<Item = Listed> {
    packs::adapters().map(|(pack, adapter)| Listed {
        pack,
        name: adapter.name,
        slot: adapter.slot,
        description: adapter.description,
        tool: adapter.run.tool(),
        words: adapter.run.words(),
    })
}

/// The names of the files that mark a directory as the pack's. `*` starts an ending.
pub fn markers(pack: Pack) -> &'static [&'static str] {
    spec(pack).markers
}

pub fn is_marker(file_name: &[u8]) -> bool {
    packs::marked_by(file_name).is_some()
}

/// Each executable's name, and its keys in mise's `[tools]`.
pub fn tools(pack: Pack) -> impl Iterator<Item = (&'static str, &'static [&'static str])> {
    spec(pack).tools.iter().map(|tool| (tool.name, tool.mise))
}
