//! Hides our flags from the tests that run in their runner's process. A test of a command line
//! parser may read them as its own.

use std::ffi::OsString;
use std::path::Path;

use checkride_model::{ARGUMENTS_VARIABLE, Helper};

use crate::ck::Plugin;
use crate::command_line::Call;
use crate::node::NODE_OPTIONS;
use crate::resolve::Draft;

pub(super) const FOR_NODE: (&str, &str) = ("arguments.cjs", include_str!("arguments.cjs"));

pub(super) fn restore_with(helper: &'static Helper, draft: &mut Draft<'_>) {
    if draft.as_shipped {
        draft.command.helper = Some(helper);
        draft.set_env(ARGUMENTS_VARIABLE, as_json(draft.typed_args));
    }
}

/// What `ck` loads to that end. The runner loads the file by `flag`, or else by `NODE_OPTIONS`.
pub(super) fn plugin(call: &Call, scratch: &Path, flag: Option<&str>) -> Plugin {
    let file = scratch.join(FOR_NODE.0);
    let option = format!("--require={}", serde_json::Value::from(file.to_string_lossy()));
    Plugin {
        flag: flag.map(|flag| [flag.as_ref(), file.as_os_str()].join("=".as_ref())),
        appended: Vec::from_iter(flag.is_none().then(|| (NODE_OPTIONS, " ", option.into()))),
        files: vec![(file, FOR_NODE.1)],
        set: (ARGUMENTS_VARIABLE, as_json(&call.args)),
    }
}

fn as_json(words: &[String]) -> OsString {
    serde_json::Value::from(words).to_string().into()
}
