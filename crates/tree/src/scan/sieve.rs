//! Tells by a name's ending that no rule is about it, so that most files need no path made.

use crate::hiding::Rules;

pub(super) struct Sieve<'a> {
    by_last_byte: Vec<Vec<&'a [u8]>>,
    /// Whether a rule ends in a wildcard.
    catches_all: bool,
}

impl<'a> Sieve<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        let mut sieve = Self { by_last_byte: vec![Vec::new(); 256], catches_all: false };
        for ending in rules.endings().chain([&b".git"[..]]) {
            match ending.last() {
                Some(last) => sieve.by_last_byte[usize::from(*last)].push(ending),
                None => sieve.catches_all = true,
            }
        }
        sieve
    }

    /// Whether a rule may hide an entry by this name alone, in a directory that none hides.
    pub fn catches(&self, name: &[u8]) -> bool {
        let endings = name.last().map(|last| &self.by_last_byte[usize::from(*last)]);
        // Most differ within two bytes, sooner than `memcmp` can be called.
        let ends_in = |it: &&[u8]| it.iter().rev().eq(name.iter().rev().take(it.len()));
        self.catches_all || endings.is_some_and(|all| all.iter().any(ends_in))
    }
}
