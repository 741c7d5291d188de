//! The `protect` hook: denies a tool call that would write the baseline or the output directory.

mod writes;

use std::path::{Component, Path, PathBuf};

use checkride_engine::baseline;
use checkride_report::short;
use serde_json::Value;

use crate::{Harness, Payload};

const PATH_KEYS: [&str; 7] = [
    "file_path",
    "notebook_path",
    "path",
    "target_file",
    "filePath",
    "dirPath",
    "relative_workspace_path",
];
/// Each lists paths, or objects that hold one.
const LIST_KEYS: [&str; 2] = ["files", "replacements"];

/// `cwd` stands in for a payload that names no directory.
pub fn protect(harness: Harness, payload: Result<Payload, String>, cwd: &Path) -> Value {
    match payload.and_then(|payload| written(payload, cwd)) {
        Ok(paths) => match paths.iter().find(|path| is_protected(path)) {
            Some(path) => harness.deny_tool(&format!(
                "Only checkride writes {}. Fix the code and run checkride again; \
                 ask the user if the baseline has to change.",
                short(&path.to_string_lossy())
            )),
            None => harness.allow_tool(),
        },
        Err(cause) => harness.deny_tool(&format!("checkride cannot vet this call: {cause}")),
    }
}

fn written(payload: Payload, fallback: &Path) -> Result<Vec<PathBuf>, String> {
    let may_edit = payload.may_edit();
    let input = match payload.tool_input {
        // Copilot gives its arguments as JSON in a string, and a patch as it is.
        Value::String(text) => serde_json::from_str(&text).unwrap_or(Value::String(text)),
        Value::Null => payload.command.ok_or("the hook's payload names no tool call")?.into(),
        input => input,
    };
    let text = |key: &&str| input[*key].as_str();
    let mut cwd = fallback.to_owned();
    cwd.extend(payload.workspace_roots.first().into_iter().chain(&payload.cwd));
    cwd.extend(["working_directory", "workdir", "dir_path"].iter().find_map(text));
    let listed = LIST_KEYS.iter().filter_map(|key| input[*key].as_array()).flatten();
    let values = listed.clone().chain([&input]).flat_map(|it| PATH_KEYS.map(|key| &it[key]));
    let named = values.chain(listed).filter_map(Value::as_str).filter(|_| may_edit);
    let mut paths: Vec<_> = named.map(|it| cwd.join(it)).collect();
    for script in ["command", "input", "patch"].iter().filter_map(text).chain(input.as_str()) {
        paths.extend(writes::of(script, &cwd));
    }
    Ok(paths)
}

/// By its own name, or by that of the file that links lead to.
fn is_protected(path: &Path) -> bool {
    let mut real = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(real.pop()),
            _ => real.push(part),
        }
        if is_ours(&real) && real.is_symlink() {
            return true;
        }
        real = real.canonicalize().unwrap_or(real);
    }
    is_ours(&real)
}

fn is_ours(path: &Path) -> bool {
    path.ends_with(baseline::FILE_NAME) || path.iter().any(|name| name == ".check")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn denies(cwd: &Path, input: Value) -> bool {
        let payload = serde_json::from_value(json!({ "cwd": cwd, "tool_input": input })).unwrap();
        protect(Harness::Gemini, Ok(payload), cwd)["decision"] == "deny"
    }

    #[test]
    fn shell_writes_are_denied_and_reads_are_not() {
        let dir = tempfile::tempdir().unwrap();
        for command in [
            "echo {} >checkride.baseline.json",
            "jq . x 2>/dev/null >> './checkride.baseline.json'",
            "true && rm -rf .check",
            "cd .check; echo > summary.json",
            "cat x | sudo tee -a sub/.check/x",
            "A=1 /bin/cp x checkride.baseline.json 2>&1",
            "cp -t .check x",
            "cp /tmp/checkride.baseline.json .",
            "mv checkride.baseline.json /tmp",
            "sed -i.bak s/a/b/ checkride.baseline.json",
            "perl -pi -e 1 checkride.baseline.json",
            "dd if=x of=.check/summary.json",
            "bash -lc 'rm checkride.baseline.json'",
            "git rm checkride.baseline.json",
            "for f in a; do rm .check/x; done",
            "cat <<'EOF' > a\ndon't\nEOF\nrm .check/x",
            "apply_patch <<EOF\n*** Begin Patch\n*** Delete File: .check/x\n*** End Patch\nEOF",
            "*** Begin Patch\n*** Update File: a\n*** Move to: checkride.baseline.json\n",
        ] {
            assert!(denies(dir.path(), json!({ "command": command })), "{command}");
        }
        for command in [
            "cat .check/summary.json > /tmp/copy 2>&1",
            "cd .check && cat summary.json 2>&1 | head",
            "cp checkride.baseline.json /tmp/copy",
            "sed -n 1p checkride.baseline.json",
            "perl -Mstrict -ne 1 checkride.baseline.json",
            "tee copy < .check/digest.md",
            "echo 'rm .check/x' # > .check/x",
            "cat <<EOF > notes\nrm -r .check\nEOF",
            "rm .check/../a .checkers/b checkride.baseline.json.bak",
            "checkride baseline && git add checkride.baseline.json",
            "*** Begin Patch\n*** Add File: a.sh\n+x; rm .check/x\n*** End Patch",
        ] {
            assert!(!denies(dir.path(), json!({ "command": command })), "{command}");
        }
    }

    #[test]
    fn a_link_leads_to_the_file_that_it_names() {
        let dir = tempfile::tempdir().unwrap();
        std::fs::create_dir(dir.path().join(".check")).unwrap();
        std::os::unix::fs::symlink(".check", dir.path().join("out")).unwrap();
        assert!(denies(dir.path(), json!({ "file_path": "out/new.json" })));
        assert!(!denies(dir.path(), json!({ "file_path": "src/new.json" })));
    }
}
