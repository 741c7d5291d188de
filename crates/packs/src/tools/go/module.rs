//! What go's output leaves out and a module's sources tell: where packages are, and their imports.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use checkride_findings::{Context, pattern};

pub(super) struct Module {
    root: PathBuf,
    name: String,
}

impl Module {
    /// The module that the tool ran in.
    pub fn find(cx: &Context<'_>) -> Option<Self> {
        cx.dir().ancestors().find_map(|root| {
            let manifest = fs::read_to_string(root.join("go.mod")).ok()?;
            let name = pattern!(r#"(?m)^module\s+"?([^\s"]+)"#).captures(&manifest)?[1].to_owned();
            Some(Self { root: root.to_owned(), name })
        })
    }

    pub fn dir_of(&self, package: &str) -> Option<PathBuf> {
        Some(self.root.join(Path::new(package).strip_prefix(&self.name).ok()?))
    }

    /// The packages that do not import one of `failed`, even through others. `None` if unsure.
    pub fn independent_of(&self, mut failed: Vec<String>) -> Option<Vec<String>> {
        let mut imports = HashMap::new();
        read_imports(&self.root, &self.name, &mut imports).ok()?;
        if !failed.iter().all(|package| imports.contains_key(package)) {
            return None;
        }
        while let Some(package) = failed.pop() {
            let waiting = imports.extract_if(|_, imported| imported.contains(&package));
            failed.extend(waiting.map(|(name, _)| name));
        }
        Some(imports.into_keys().collect())
    }
}

/// The top-level tests that a package's sources declare.
pub(super) fn declared_tests(dir: &Path) -> io::Result<Vec<String>> {
    let declaration = pattern!(r"(?m)^func (Test\w*)\(\w+ \*testing\.T\)");
    let mut tests = Vec::new();
    for entry in fs::read_dir(dir)? {
        let path = entry?.path();
        if path.to_string_lossy().ends_with("_test.go") {
            let source = fs::read_to_string(path)?;
            tests.extend(declaration.captures_iter(&source).map(|found| found[1].to_owned()));
        }
    }
    Ok(tests)
}

/// Takes every string above a file's first function for an import, which errs towards waiting.
fn read_imports(
    dir: &Path,
    package: &str,
    imports: &mut HashMap<String, Vec<String>>,
) -> io::Result<()> {
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with(['.', '_']) || matches!(&*name, "vendor" | "testdata" | "node_modules")
        {
            continue;
        }
        if entry.file_type()?.is_dir() {
            read_imports(&entry.path(), &format!("{package}/{name}"), imports)?;
        } else if name.ends_with(".go") && !name.ends_with("_test.go") {
            let source = fs::read_to_string(entry.path())?;
            let head = pattern!(r"(?m)^func .*\{$").split(&source).next().unwrap_or_default();
            let strings = pattern!(r#""([\w./~+-]+)""#).captures_iter(head);
            let imported = imports.entry(package.to_owned()).or_default();
            imported.extend(strings.map(|found| found[1].to_owned()));
        }
    }
    Ok(())
}
