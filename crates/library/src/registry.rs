//! The slots, packs, adapters and tools that this release knows. Later releases add rows.
//!
//! ```
//! let linters = checkride::registry::adapters().filter(|it| it.pack == "go" && it.slot == "lint");
//! assert_eq!(linters.map(|it| it.name).next(), Some("golangci-lint"));
//! ```

use checkride_model::{self as model, SlotScope};
use checkride_packs::registry;
use serde::Serialize;

/// A role in the gate, which an adapter fills.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Slot {
    /// Its key in a config.
    pub name: &'static str,
    /// Whether it stays out of a run that does not ask for it.
    pub opt_in: bool,
    /// Whether it runs once for each target, or else once for the repo.
    pub per_target: bool,
}

/// One language's tools. The pack `repo` holds those that check the repo as a whole.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Pack {
    /// A target's `lang`.
    pub name: &'static str,
    /// The files that mark a directory as its own. `*` starts an ending.
    pub markers: &'static [&'static str],
}

/// One tool in one slot.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Adapter {
    /// What a config's `use` names.
    pub name: &'static str,
    /// The slot that it fills.
    pub slot: &'static str,
    /// The pack that it belongs to.
    pub pack: &'static str,
    /// What a report calls it.
    pub description: &'static str,
    /// The executable that it starts, if any.
    pub tool: Option<&'static str>,
}

/// An executable that a pack can pin.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Tool {
    /// Its file name.
    pub name: &'static str,
    /// The pack that runs it.
    pub pack: &'static str,
    /// Its keys in mise's `[tools]`, the recommended one first.
    pub mise: &'static [&'static str],
}

/// Every slot, cheapest first.
pub fn slots() -> impl Iterator<Item = Slot> {
    model::SLOTS.into_iter().map(|model::Slot { name, scope, opt_in, .. }| Slot {
        name,
        opt_in,
        per_target: scope == SlotScope::Target,
    })
}

/// Every pack.
pub fn packs() -> impl Iterator<Item = Pack> {
    every_pack().map(|pack| Pack { name: pack.name(), markers: registry::markers(pack) })
}

/// Every adapter, by pack and, within a slot, in the order of detection.
pub fn adapters() -> impl Iterator<Item = Adapter> {
    registry::adapters().map(|registry::Listed { pack, name, slot, description, tool, .. }| {
        Adapter { name, slot, pack: pack.name(), description, tool }
    })
}

/// Every tool, by pack.
pub fn tools() -> impl Iterator<Item = Tool> {
    every_pack().flat_map(|pack| {
        registry::tools(pack).map(move |(name, mise)| Tool { name, pack: pack.name(), mise })
    })
}

fn every_pack() -> impl Iterator<Item = model::Pack> {
    model::Pack::LANGUAGES.into_iter().chain([model::Pack::Repo])
}
