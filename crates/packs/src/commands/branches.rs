//! Which patterns of branches a pull request's own branch may match.

use checkride_findings::pattern;

/// Its name is not known, so it may match any pattern but one for main lines, releases or bots.
pub(super) fn may_match_a_topic(branches: &str) -> bool {
    !pattern!(
        r"(?i)main|master|trunk|develop|next|stable|release|prod|stag|deploy|publish|hotfix|renovate|dependabot|queue|\d|\\d|\.x|(^|[^a-z])(v|rel|rc|dev)([^a-z]|$)"
    )
    .is_match(&pattern!(r"(?i)[a-z]{2,}\\?[-_](\\d|\[0-9\])").replace_all(branches, "topic"))
}
