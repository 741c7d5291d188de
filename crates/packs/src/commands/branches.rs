//! Which patterns of branches a pull request's own branch may match.

use checkride_findings::pattern;

/// Its name is not known, so it may match any alternative but one for main lines, versions or bots.
pub(super) fn may_match_a_topic(branches: &str) -> bool {
    let named = pattern!(
        "(?i)main|master|trunk|develop|next|stable|release|prod|staging|deploy|publish|hotfix|renovate|dependabot|queue"
    );
    let version = pattern!(r"(?i)(^|[^a-z])v([^a-z]|$)|(\d|\\d|\]|\*)\+?\\?\.(x|\d|\\d|\[|\*$)");
    branches.split('|').any(|it| !named.is_match(it) && !version.is_match(it))
}
