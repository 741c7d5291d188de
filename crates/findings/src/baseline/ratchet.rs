//! Shrinks an entry, as far as a run proves that findings are gone.

use std::collections::HashSet;

use super::found::{Claim, Sighting, keys_for};
use super::keys::around_file;
use super::{ANY, Debt, Found, Grant, Keys, Sources};
use crate::mark::Mark;
use crate::pattern;
use crate::sites::Part;
use crate::source::Source;

/// How the work tree that was checked falls short of the repo.
pub trait WorkTree {
    /// Whether the tools could not see this file as the repo has it.
    fn withholds(&self, file: &str) -> bool;
    /// Whether some of the repo's files are absent, without having been deleted.
    fn is_partial(&self) -> bool;
    /// Whether an ignore rule covers it, so that a tool may skip it or a build may not have made it.
    fn ignores(&self, file: &str) -> bool;
    /// Whether a config beside or above it has an uncommitted change, which may hide its findings.
    fn is_reconfigured(&self, file: &str) -> bool;
}

/// What a run's silence on a finding is judged by.
pub struct Evidence<'a> {
    pub tree: &'a dyn WorkTree,
    pub sources: &'a Sources<'a>,
    /// Whether every check passed. Broken code can keep any tool from seeing an old finding.
    pub is_green: bool,
}

impl Debt {
    /// Drops what is proven gone. In a green run, it also brings the marks of the rest up to date.
    /// It adds no key and raises no count. `found` is against this entry. `None` if nothing changes.
    pub fn ratcheted(&self, found: &Found, evidence: &Evidence<'_>) -> Option<Self> {
        let mut claimed = vec![Vec::new(); self.keys.len()];
        for (sighting, claim) in found.sightings.iter().zip(&found.claims) {
            claim.inspect(|claim| claimed[claim.key].push((claim.mark, sighting)));
        }
        let proof = Proof::new(found, evidence);
        let changed = self.keys.iter().zip(claimed).filter_map(|((key, grant), claimed)| {
            let after = grant.ratcheted(key, &claimed, &proof);
            (after != *grant).then_some((key, after))
        });
        let changed = Vec::from_iter(changed);
        changed.first()?;
        let mut debt = self.clone();
        debt.keys.extend(changed.into_iter().map(|(key, grant)| (key.clone(), grant)));
        debt.keys.retain(|_, grant| grant.count > 0);
        Some(debt)
    }

    /// The keys that a capture writes: all that was found, and those of these that it could not see.
    pub fn recaptured(&self, found: &Found, evidence: &Evidence<'_>) -> Keys {
        let claims = found.against(&self.keys, evidence.sources).claims;
        let (grants, mut sightings) = (Vec::from_iter(self.keys.values()), found.sightings.clone());
        for (sighting, claim) in sightings.iter_mut().zip(&claims) {
            if let Some(Claim { key, mark: Some(nth) }) = *claim {
                sighting.mark = grants[key].marks[nth].updated(&sighting.mark);
            }
        }
        let mut keys = keys_for(sightings.iter());
        let claimed = HashSet::<_>::from_iter(claims.iter().flatten().map(|claim| claim.key));
        for (at, (key, grant)) in self.keys.iter().enumerate() {
            let file = around_file(key).1;
            let may_stand = || {
                grant.marks.is_empty()
                    || !grant.marks.iter().all(|it| is_rewritten(file, it, evidence))
            };
            if !claimed.contains(&at)
                && (evidence.tree.withholds(file) || evidence.tree.is_partial() && may_stand())
            {
                keys.entry(key.clone()).or_insert_with(|| grant.clone());
            }
        }
        let mut debt = Self { keys, captured_with: None };
        debt.settle();
        debt.keys
    }
}

impl Grant {
    fn ratcheted(
        &self,
        key: &str,
        claimed: &[(Option<usize>, &Sighting)],
        proof: &Proof<'_>,
    ) -> Self {
        let file = around_file(key).1;
        let may_update = || proof.evidence.is_green && !proof.evidence.tree.withholds(file);
        let (mut marks, mut is_seen) = (Vec::new(), vec![false; self.marks.len()]);
        let (mut count, mut unmarked) = (0, self.unmarked());
        for &(nth, sighting @ Sighting { mark, is_reported, .. }) in claimed {
            count += usize::from(*is_reported);
            match nth {
                Some(nth) => {
                    is_seen[nth] = true;
                    let was = &self.marks[nth];
                    let is_repeated = || sighting.equal_lines(proof.evidence.sources) > 1;
                    let is_updated = was.is_outdated_by(mark, is_repeated) && may_update();
                    marks.push(if is_updated { was.updated(mark) } else { was.clone() });
                }
                None if self.count == ANY => return self.clone(),
                None => {
                    unmarked -= usize::from(*is_reported);
                    marks.extend(may_update().then(|| mark.clone()));
                }
            }
        }
        for (mark, _) in self.marks.iter().zip(is_seen).filter(|(_, is_seen)| !is_seen) {
            if !proof.is_gone(file, Some(mark)) {
                count += 1;
                marks.push(mark.clone());
            }
        }
        if unmarked > 0 && !proof.is_gone(file, None) {
            count = count.saturating_add(unmarked);
        }
        marks.sort_unstable();
        Self { count: count.min(self.count), marks }
    }
}

struct Proof<'a> {
    evidence: &'a Evidence<'a>,
    checked: Option<&'a HashSet<String>>,
    /// The files that have findings, and those that have new ones.
    reported: HashSet<&'a str>,
    with_news: HashSet<&'a str>,
    /// The heads of the lines of the new findings.
    new_heads: HashSet<u32>,
}

impl<'a> Proof<'a> {
    fn new(found: &'a Found, evidence: &'a Evidence<'a>) -> Self {
        let file = |it: &'a Sighting| around_file(&it.key).1;
        Self {
            evidence,
            checked: found.checked.as_ref(),
            reported: found.sightings.iter().map(file).collect(),
            with_news: found.news().map(file).collect(),
            new_heads: found.news().map(|it| it.mark.site.head).collect(),
        }
    }

    /// Whether a finding that the run did not report is fixed.
    fn is_gone(&self, file: &str, mark: Option<&Mark>) -> bool {
        let Evidence { tree, sources, is_green } = *self.evidence;
        if tree.withholds(file) {
            return false;
        }
        let is_missing = matches!(sources.outline(file).source, Source::Missing);
        // A new finding may be this one, reworded, moved or in a renamed file.
        let may_be_new = is_missing && !self.with_news.is_empty()
            || self.with_news.contains(file)
            || mark.is_some_and(|it| self.new_heads.contains(&it.site.head));
        if may_be_new || is_missing && tree.ignores(file) {
            return false;
        }
        let may_be_skipped = !is_missing
            && (tree.ignores(file) && !self.reported.contains(file)
                || self.checked.is_some_and(|all| !all.contains(file))
                || is_for_one_platform(file, sources)
                || tree.is_reconfigured(file));
        is_green && !may_be_skipped && !tree.is_partial()
            || mark.is_some_and(|mark| is_rewritten(file, mark, self.evidence))
    }
}

/// Whether the line of a finding is no longer in its file.
fn is_rewritten(file: &str, mark: &Mark, evidence: &Evidence<'_>) -> bool {
    mark.site.text != 0 && !evidence.sources.outline(file).holds(&Part::Text(mark.site.text))
}

/// Whether a compiler may leave out some of the file on this system, and not on another.
fn is_for_one_platform(file: &str, sources: &Sources<'_>) -> bool {
    let has = |file: &str, pattern: &regex::Regex| pattern.is_match(sources.outline(file).text());
    if file.ends_with(".go") {
        let suffix = pattern!(concat!(
            r"_(aix|android|darwin|dragonfly|freebsd|illumos|ios|js|linux|netbsd|openbsd|plan9",
            r"|solaris|wasip1|windows|zos|386|amd64|arm|arm64|loong64|mips(64)?(le)?|ppc64(le)?",
            r"|riscv64|s390x|wasm)(_test)?\.go$",
        ));
        return suffix.is_match(file) || has(file, pattern!(r"(?m)^//go:build "));
    }
    let Some(module) = file.strip_suffix(".rs") else { return false };
    if has(file, pattern!(r"cfg\([^\]]*(unix|windows|target_)")) {
        return true;
    }
    let gated = pattern!(r"cfg\([^\]]*(?:unix|windows|target_)[^;{]*mod (\w+);");
    let mut modules =
        std::iter::successors(module.rsplit_once('/'), |(dir, _)| dir.rsplit_once('/'));
    modules.any(|(dir, name)| {
        ["/lib.rs", "/main.rs", "/mod.rs", ".rs"].iter().any(|end| {
            let parent = sources.outline(&format!("{dir}{end}"));
            gated.captures_iter(parent.text()).any(|it| it[1] == *name)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rust_module_is_for_one_platform_by_its_own_text_or_by_any_mod_line_above_it() {
        let dir = tempfile::tempdir().unwrap();
        std::fs::create_dir(dir.path().join("src")).unwrap();
        let lib = "#[cfg(windows)]\npub mod win;\n#[cfg(test)]\nmod tests;\nmod plain;\n";
        std::fs::write(dir.path().join("src/lib.rs"), lib).unwrap();
        for (file, expected) in [
            ("src/lib.rs", true),
            ("src/win.rs", true),
            ("src/win/deep/mod.rs", true),
            ("src/tests.rs", false),
            ("src/plain.rs", false),
        ] {
            assert_eq!(is_for_one_platform(file, &Sources::new(dir.path())), expected, "{file}");
        }
    }
}
