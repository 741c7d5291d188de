//! A tool's output as findings, read by the parsers that the baseline and the reports use.
//!
//! A finding is never a verdict: a check's `ok` is. Where output cannot be read as findings, the
//! answer is `None`, and its raw files are the authority.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use checkride_engine::{self as engine, Repo};
use checkride_findings::Context;
use checkride_model::{self as model, Pack, RawFiles, RelPath, summary};
use serde::Serialize;

use crate::{Entry, Error, Gate};

/// One thing that a tool reported.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// From the repo root; absolute if outside it; empty if the tool named no file.
    pub file: String,
    /// From 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// From 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    /// A rule's id or a test's name. Empty if the tool has none.
    pub rule: String,
    /// The tool's own words.
    pub message: String,
    /// The tool's own word for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<String>,
    /// Whether it can fail its check. The baseline may still grandfather it.
    pub gates: bool,
}

/// How a tool ran, which its output alone does not say.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Invocation {
    /// Absolute paths below this become relative to it.
    pub repo_root: Option<PathBuf>,
    /// The directory that relative paths in the output start from, itself from the repo root.
    pub root: Option<String>,
    /// Its command, whose flags can decide which findings gate. By default, the adapter's.
    pub argv: Option<Vec<String>>,
}

/// Whether the adapter's output has a parser.
pub fn is_parseable(adapter: &str) -> bool {
    checkride_packs::is_parseable(adapter)
}

/// The findings in what an adapter's tool printed, by file and line. An empty list is no verdict:
/// a tool that prints free text, as tsc does, gives one for a crash too.
///
/// ```
/// use checkride::findings::{Invocation, parse};
///
/// let printed = "a.ts(3,7): error TS2304: Cannot find name 'x'.\n";
/// let mut how = Invocation::default();
/// how.root = Some("web".into());
/// let found = parse("tsc", printed, &how)?.unwrap();
/// assert_eq!((&*found[0].file, found[0].line, &*found[0].rule), ("web/a.ts", Some(3), "TS2304"));
/// assert_eq!(parse("ruff", "not its JSON", &how)?, None);
/// # Ok::<(), checkride::Error>(())
/// ```
pub fn parse(adapter: &str, output: &str, how: &Invocation) -> Result<Option<Vec<Finding>>, Error> {
    let temp = std::env::temp_dir();
    let spooled = tempfile::NamedTempFile::new_in(&temp)
        .and_then(|file| std::fs::write(&file, output).map(|()| file));
    let spooled = spooled.map_err(engine::Error::io("write in", &temp)).map_err(Error)?;
    let argv: Vec<OsString> = match &how.argv {
        Some(argv) => argv.iter().map(Into::into).collect(),
        None => {
            let listed = checkride_packs::registry::adapters().find(|it| it.name == adapter);
            listed.into_iter().flat_map(|it| it.words).map(Into::into).collect()
        }
    };
    // Nothing lies below this path, so every absolute one stays as it is.
    let repo_root = how.repo_root.as_deref().unwrap_or(Path::new("/dev/null"));
    let cx = Context { repo_root, paths_from: &inside(how.root.as_deref())?, argv: &argv };
    let file = || Some(spooled.path().to_owned());
    let on_stdout = read(adapter, &RawFiles { stdout: file(), ..RawFiles::default() }, &cx);
    if on_stdout.as_ref().is_some_and(|found| !found.is_empty()) {
        return Ok(on_stdout);
    }
    let on_stderr = read(adapter, &RawFiles { stderr: file(), ..RawFiles::default() }, &cx);
    Ok(on_stderr.filter(|found| !found.is_empty()).or(on_stdout))
}

/// The findings of one check of a run, from its raw files in `out`. A skipped check has `None`, and
/// so has a red one whose output shows no finding.
///
/// ```
/// # let repo = tempfile::tempdir()?;
/// std::fs::write(repo.path().join("README.md"), "See [the guide](guide.md).")?;
/// let run = checkride::Gate::new(repo.path()).only(["links"]).no_cache(true).run()?;
/// let links = run.summary.checks().find(|check| check.name() == "links").unwrap();
/// let found = checkride::findings::of(links, &run.out, &run.root)?.unwrap();
/// assert_eq!((&*found[0].file, found[0].line), ("README.md", Some(1)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn of(check: Entry<'_>, out: &Path, repo_root: &Path) -> Result<Option<Vec<Finding>>, Error> {
    let entry = check.0;
    let Some(adapter) = entry.adapter.as_deref().filter(|it| !entry.skipped && is_parseable(it))
    else {
        return Ok(None);
    };
    let real =
        |dir: &Path| dir.canonicalize().map_err(engine::Error::io("read", dir)).map_err(Error);
    let (out, repo_root) = (&real(out)?, &real(repo_root)?);
    let argv: Vec<OsString> = entry.argv.iter().map(Into::into).collect();
    let cx = Context { repo_root, paths_from: &paths_from(entry, repo_root)?, argv: &argv };
    let found = read(adapter, &raw_files(entry, out)?, &cx);
    Ok(found.filter(|found| entry.ok || !found.is_empty()))
}

fn read(adapter: &str, raw: &RawFiles, cx: &Context<'_>) -> Option<Vec<Finding>> {
    let checkride_packs::Reading { findings, complete } = checkride_packs::parse(adapter, raw, cx)?;
    let public = |model::Finding { file, line, column, rule, message, severity, gates }| Finding {
        file,
        line,
        column,
        rule,
        message,
        severity,
        gates,
    };
    (complete || !findings.is_empty()).then(|| findings.into_iter().map(public).collect())
}

fn raw_files(entry: &summary::Entry, out: &Path) -> Result<RawFiles, Error> {
    let slot = entry.slot.as_ref().unwrap_or(&entry.name);
    let dir = entry.target.as_deref().unwrap_or(".");
    let file = |name: &str| inside(Some(name)).map(|path| path.under(out));
    let own = |ending| Ok(Some(file(&format!("{dir}/{slot}.{ending}"))?).filter(|it| it.is_file()));
    let json = entry.output_file.as_deref().map(file).transpose()?;
    Ok(RawFiles {
        reports: Vec::from_iter(own("json")?.filter(|report| Some(report) != json.as_ref())),
        stdout: json.or(own("stdout.txt")?),
        stderr: own("stderr.txt")?,
    })
}

/// Cargo names files from its workspace's root, wherever it runs.
fn paths_from(entry: &summary::Entry, repo_root: &Path) -> Result<RelPath, Error> {
    let dir = inside(entry.cwd.as_deref())?;
    if entry.pack != Some(Pack::Rust) || dir.is_root() {
        return Ok(dir);
    }
    let repo = Repo::open(Gate::new(repo_root).in_place(), &mut |_| {}).map_err(Error)?;
    Ok(checkride_packs::cargo_workspace(&repo.context(), &dir).unwrap_or(dir))
}

fn inside(path: Option<&str>) -> Result<RelPath, Error> {
    let path = path.unwrap_or(".");
    RelPath::root().resolve(path).ok_or_else(|| {
        Error(engine::Error::Usage(format!("'{path}' must be a relative path that stays inside")))
    })
}
