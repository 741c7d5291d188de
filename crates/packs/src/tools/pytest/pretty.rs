//! pytest-pretty, which prints a table in place of pytest's summary, and cuts the names in it.

use std::collections::{BTreeMap, VecDeque};

use checkride_findings::pattern;

/// What the summary would have said.
#[derive(Default)]
pub(super) struct Pretty {
    /// As a closing line has them.
    pub counts: Option<String>,
    /// Each section's part and node id, and no message.
    pub ids: Vec<(&'static str, String, String)>,
    /// The files of the tests that failed, by their names.
    files: BTreeMap<String, VecDeque<String>>,
}

impl Pretty {
    /// Whether the line, which is in this part of pytest's output, is one of the plugin's closing ones.
    pub fn takes(&mut self, line: &str, part: &str) -> bool {
        let failed = pattern!(r"(?:^|%\])([^\s\]]+\.py):\d+ (\w+(?:\.\w+)*)");
        let is_progress = !matches!(part, "ERRORS" | "FAILURES");
        for found in failed.captures_iter(if is_progress { line } else { "" }) {
            self.files.entry(found[2].to_owned()).or_default().push_back(found[1].to_owned());
        }
        if pattern!(r"^Results \([\d.]+s\):$").is_match(line) {
            self.counts = Some(String::new());
        } else if let Some(counts) = &mut self.counts
            && pattern!(r"^ +\d+ \w+$").is_match(line)
        {
            counts.push_str(line);
        } else {
            return pattern!(r"^([┏┃┡│└]| +Summary of Failures *$)").is_match(line);
        }
        true
    }

    pub fn note_section(&mut self, title: &str, part: &str) {
        let Some(part) = ["ERRORS", "FAILURES"].into_iter().find(|it| *it == part) else { return };
        let title = title.trim_matches('_').trim();
        let id = title.strip_prefix("ERROR collecting ").map(str::to_owned).or_else(|| {
            let name = pattern!(r"^ERROR at \w+ of ").replace(title, "");
            let (path, parameters) = name.split_at(name.find('[').unwrap_or(name.len()));
            let file = self.files.get_mut(path)?.pop_front()?;
            Some(format!("{file}::{}{parameters}", path.replace('.', "::")))
        });
        self.ids.extend(id.map(|id| (part, id, String::new())));
    }
}
