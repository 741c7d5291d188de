//! What a result must be to cross machines. One that arrives is held to this before any of it is
//! written, and so is one that leaves.

use std::path::Path;

use checkride_graph::Graph;
use checkride_model::{Digest, RelPath, raw_names};

use super::result::{RawFile, Stored};

impl Stored {
    /// Its files' blobs, once for each file.
    pub(super) fn blobs(&self) -> impl Iterator<Item = Digest> {
        let raw = self.stdout.iter().chain(&self.stderr).chain(&self.reports).map(|it| it.blob);
        raw.chain(self.outputs.files.iter().filter_map(|file| file.blob))
    }

    /// `Err` says what a replay would write, or go by, that the check does not declare.
    pub(super) fn may_cross(&self, step: usize, graph: &Graph) -> Result<(), String> {
        let check = graph.plan.check(step);
        let is_stream = |file: &RawFile| {
            let mut names = raw_names(&check.slot, check.output_file.as_deref());
            names.any(|name| file.name.as_os_str() == &*name)
        };
        let is_report = |file: &RawFile| {
            let mut names = check.command().into_iter().flat_map(|command| &command.reports);
            names.any(|name| file.name.as_os_str() == &**name)
        };
        if !self.stdout.iter().chain(&self.stderr).all(is_stream)
            || !self.reports.iter().all(is_report)
        {
            return Err("it names a raw file that is not the check's".to_owned());
        }
        if self.places.iter().any(|place| place.len() < 2 || !place.starts_with(b"/")) {
            return Err("its checkout has no usable path".to_owned());
        }
        if let Some((path, _)) = self.probes.iter().find(|(path, _)| Path::is_absolute(path)) {
            return Err(format!("it looked for {}, outside the repo", path.display()));
        }
        let is_declared = |path| is_declared_output(path, step, graph);
        for file in &self.outputs.files {
            if file.learned || !is_declared(&file.path) {
                return Err(undeclared(&file.path));
            } else if file.state.mode & !0o777 != 0 {
                return Err(format!("its output {} has a special mode", file.path));
            }
        }
        Ok(())
    }
}

pub(super) fn undeclared(path: &RelPath) -> String {
    format!(r#"it writes {path}, which its entry does not declare. Add that to "outputs""#)
}

/// Whether another machine may have us write at `path`.
fn is_declared_output(path: &RelPath, step: usize, graph: &Graph) -> bool {
    is_plain(path) && graph.scope(step).outputs.iter().any(|part| part.region.holds(path))
}

/// Whether it stays below where it starts, and out of git's own files.
pub(crate) fn is_plain(path: &RelPath) -> bool {
    let is_a_name = |name: &[u8]| {
        !matches!(name, b"" | b"." | b"..")
            && !name.eq_ignore_ascii_case(b".git")
            && !name.contains(&0)
    };
    path.as_bytes().split(|byte| *byte == b'/').all(is_a_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_path_of_ordinary_names_is_plain() {
        assert!(is_plain(&RelPath::new("dist/a..b/.gitkeep")));
        for path in ["", "/etc/x", "dist/../x", "dist//x", "./x", "dist/", "a/.GIT/config", "a\0"] {
            assert!(!is_plain(&RelPath::new(path)), "{path}");
        }
    }
}
