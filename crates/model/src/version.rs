//! Tools' versions, as their manifests and pins spell them.

/// Whether `version` comes before a major and minor release. `None` if it starts with no number.
pub fn is_older_than(version: &str, release: [u32; 2]) -> Option<bool> {
    let numbers: Vec<u32> = version.split('.').map_while(|it| it.parse().ok()).collect();
    (!numbers.is_empty()).then(|| numbers[..] < release[..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_by_number() {
        for (version, is_older) in [
            ("5.5.4", Some(true)),
            ("5", Some(true)),
            ("5.6.0-beta", Some(false)),
            ("5.10.1", Some(false)),
            ("latest", None),
        ] {
            assert_eq!(is_older_than(version, [5, 6]), is_older, "{version}");
        }
    }
}
