//! Writes the lines that the last run's `undeclared` asked for.

use std::io::ErrorKind;

use checkride_engine::{Error, Layout, rewrite};
use checkride_packs::undeclared::{REPORT_FILE, Report};

use super::Draft;

impl Draft {
    /// Gives a line for each edit that it wrote to the config.
    pub fn declare_reads(&mut self) -> Result<Vec<String>, Error> {
        let file = self.repo.out.join(REPORT_FILE);
        let report: Report = match checkride_engine::read_whole(&file) {
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|error| {
                Error::Usage(format!(
                    "{} is damaged ({error}); run checkride again",
                    file.display()
                ))
            })?,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            Err(error) => return Err(Error::io("read", &file)(error)),
        };
        let mut edits = Vec::new();
        for addition in report.undeclared {
            let (target, entry) = (addition.target.as_deref(), addition.entry.as_deref());
            if target.is_none_or(|name| self.repo.config.targets.contains_key(name))
                && self.document.extend_list(target, entry, &addition.key, &addition.values)
            {
                edits.push(addition.to_string());
            }
        }
        if !edits.is_empty() {
            self.apply()?;
            let name = self.path.to_string_lossy();
            rewrite(&self.path, &Layout::of(&self.repo).edited(&name, &self.document.text()))?;
        }
        Ok(edits)
    }
}
