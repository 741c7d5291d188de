//! Has a tool load code of ours, from a temporary directory.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use checkride_exec::Job;
use checkride_model::{Helper, Loading};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use tempfile::TempDir;

const IN_A_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.');

/// Writes the helper with `more` files, and adds it to `job`. On `None`, `job` is unchanged.
pub(crate) fn add(
    helper: &Helper,
    more: &[(&str, &str)],
    temp: &Path,
    job: &mut Job,
) -> Option<TempDir> {
    let mut builder = tempfile::Builder::new();
    let dir = builder.prefix(checkride_packs::PRIVATE_TEMP).tempdir_in(temp).ok()?;
    for (name, text) in helper.files.iter().chain(more) {
        let file = dir.path().join(name);
        fs::create_dir_all(file.parent()?).and_then(|()| fs::write(&file, text)).ok()?;
    }
    load(helper, &dir.path().canonicalize().ok()?, job)?;
    Some(dir)
}

fn load(helper: &Helper, dir: &Path, job: &mut Job) -> Option<()> {
    let file = dir.join(helper.files.first().map_or("", |(name, _)| name));
    match helper.loading {
        Loading::Argument { text, before } => {
            let url = format!("file://{}", percent_encode(file.as_os_str().as_bytes(), IN_A_URL));
            let text = text.replace("{url}", &url.replace('%', "%25"));
            let at = job.argv.iter().position(|word| word == before)?;
            job.argv.insert(at, text.replace("{path}", file.to_str()?).into());
        }
        Loading::SearchPath(variable) => add_to_path(variable, dir, job)?,
        Loading::Module { path, list } => {
            add_to_path(path, dir, job)?;
            let modules = Vec::from_iter(job.env.get(list).into_iter().chain(file.file_stem()));
            job.env.set(list, modules.join(",".as_ref()));
        }
        Loading::Runner(_) => {}
        Loading::NodeOptions => {
            let mut options = job.env.get("NODE_OPTIONS").map(OsString::from).unwrap_or_default();
            options.push(format!(" --require={}", serde_json::to_string(&file).ok()?));
            job.env.set("NODE_OPTIONS", options);
        }
    }
    Some(())
}

fn add_to_path(variable: &str, dir: &Path, job: &mut Job) -> Option<()> {
    let theirs = job.env.get(variable).into_iter().flat_map(std::env::split_paths);
    let all = std::env::join_paths(theirs.chain([dir.to_owned()])).ok()?;
    job.env.set(variable, all);
    Some(())
}
