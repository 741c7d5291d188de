//! The packs, slots and waves that a config can name.

use std::cmp::Ordering;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One language's tools. `repo` holds those that check the repo as a whole.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Pack {
    Ts,
    Go,
    Rust,
    Python,
    Terraform,
    Bash,
    Repo,
}

impl Pack {
    /// The packs that a target can have, in the order in which a root's markers are tried.
    pub const LANGUAGES: [Self; 6] =
        [Self::Ts, Self::Go, Self::Rust, Self::Python, Self::Terraform, Self::Bash];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ts => "ts",
            Self::Go => "go",
            Self::Rust => "rust",
            Self::Python => "python",
            Self::Terraform => "terraform",
            Self::Bash => "bash",
            Self::Repo => "repo",
        }
    }
}

impl fmt::Display for Pack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A role in the pipeline, which an adapter fills.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slot {
    pub name: &'static str,
    pub scope: SlotScope,
    pub opt_in: bool,
    pub order: Order,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotScope {
    /// Runs once for each target whose pack fills it.
    Target,
    /// Runs once.
    Repo,
}

/// The catalogue, cheapest first. Its order breaks ties within a wave.
pub const SLOTS: [Slot; 23] = [
    Slot::target("types"),
    Slot::target("format").opt_in(),
    Slot::target("lint"),
    Slot::repo("struct"),
    Slot::target("dead"),
    Slot::target("dupes").opt_in(),
    Slot::target("health").opt_in(),
    Slot::target("test"),
    Slot::repo("docs"),
    Slot::repo("links"),
    Slot::repo("spell"),
    Slot::repo("prose").opt_in(),
    Slot::target("mutation").opt_in().at(Order::Single),
    Slot::target("security").opt_in(),
    Slot::target("build").opt_in().at(Order::Wave(10.0)),
    Slot::target("publint").opt_in().at(Order::Wave(20.0)),
    Slot::target("attw").opt_in().at(Order::Wave(20.0)),
    Slot::target("pack").opt_in().at(Order::Wave(20.0)),
    Slot::target("smoke").opt_in().at(Order::Wave(20.0)),
    Slot::target("snippets").opt_in(),
    Slot::repo("unclaimed"),
    Slot::repo("schema"),
    Slot::repo("undeclared").at(Order::Last),
];

impl Slot {
    pub fn named(name: &str) -> Option<Self> {
        SLOTS.into_iter().find(|slot| slot.name == name)
    }

    const fn target(name: &'static str) -> Self {
        Self { name, scope: SlotScope::Target, opt_in: false, order: Order::ANY }
    }

    const fn repo(name: &'static str) -> Self {
        Self { scope: SlotScope::Repo, ..Self::target(name) }
    }

    const fn opt_in(self) -> Self {
        Self { opt_in: true, ..self }
    }

    const fn at(self, order: Order) -> Self {
        Self { order, ..self }
    }
}

/// The wave that a check runs in. A barrier stands between two waves.
#[derive(Clone, Copy, Debug)]
pub enum Order {
    First,
    /// A finite number.
    Wave(f64),
    /// After the numbered waves, one check at a time.
    Single,
    Last,
}

impl Order {
    /// What `any` and `middle` mean.
    pub const ANY: Self = Self::Wave(0.0);

    fn rank(self) -> (u8, f64) {
        match self {
            Self::First => (0, 0.0),
            // Adding zero turns -0 into 0, which `total_cmp` would tell apart.
            Self::Wave(number) => (1, number + 0.0),
            Self::Single => (2, 0.0),
            Self::Last => (3, 0.0),
        }
    }
}

impl Ord for Order {
    fn cmp(&self, other: &Self) -> Ordering {
        let (ours, theirs) = (self.rank(), other.rank());
        ours.0.cmp(&theirs.0).then(ours.1.total_cmp(&theirs.1))
    }
}

impl PartialOrd for Order {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Order {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Order {}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::First => f.pad("first"),
            Self::Wave(number) => number.fmt(f),
            Self::Single => f.pad("single"),
            Self::Last => f.pad("last"),
        }
    }
}
