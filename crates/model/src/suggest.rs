//! Finds the name that a mistyped one was meant to be.

/// The nearest of `known`, if `typed` is within a slip or two of it. Case does not count.
pub fn suggest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let near = |name: &'a str| {
        let allowed = (typed.len().max(name.len()) / 3).max(1);
        (typed.len().abs_diff(name.len()) <= allowed)
            .then(|| (strsim::osa_distance(&typed, &name.to_lowercase()), name))
            .filter(|(distance, _)| *distance <= allowed)
    };
    known.into_iter().filter_map(near).min_by_key(|(distance, _)| *distance).map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_are_matched_and_other_words_are_not() {
        let known = ["lint", "links", "test", "changedBase", "optIn"];
        for (typed, meant) in [
            ("lnit", Some("lint")),
            ("tests", Some("test")),
            ("LINKS", Some("links")),
            ("changed_base", Some("changedBase")),
            ("opt-in", Some("optIn")),
            ("licenses", None),
            ("test:integration", None),
            ("", None),
        ] {
            assert_eq!(suggest(typed, known), meant, "{typed}");
        }
    }
}
