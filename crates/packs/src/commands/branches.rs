//! Which patterns of branches a pull request's own branch may match.

use checkride_findings::pattern;

/// Its name is not known, so it may match any alternative but one for main lines, versions or bots.
pub(super) fn may_match_a_topic(branches: &str) -> bool {
    let named = pattern!(
        "(?i)(^|[^a-z])(main|master|trunk|develop(ment)?|next|stable|releases?|prod(uction)?|staging|deploy|publish|hotfix|renovate|dependabot|queue)([^a-z]|$)"
    );
    let version = pattern!(r"(?i)(^|[^a-z])v([^a-z]|$)|(\d|\\d|\]|\*)\+?\\?\.(x|\d|\\d|\[|\*$)");
    branches.split('|').any(|it| !named.is_match(it) && !version.is_match(it))
}
