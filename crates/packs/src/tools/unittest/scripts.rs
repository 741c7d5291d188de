//! The scripts with which Django's projects start their tests. One may lie in any directory.

use checkride_model::Action;

use crate::command_line::{Call, file_name, is_python};
use crate::resolve::Draft;

pub(super) const MANAGE: &str = "manage.py";
pub(super) const RUN_TESTS: &str = "runtests.py";

pub(super) fn name_of(path: &str) -> Option<&'static str> {
    [MANAGE, RUN_TESTS].into_iter().find(|name| file_name(path) == *name)
}

pub(crate) fn is_one(path: &str) -> bool {
    name_of(path).is_some()
}

/// Takes the script for the program. One in another directory becomes the last argument, for
/// [`refine`] to put back.
pub(crate) fn normalise(call: &mut Call) {
    if is_python(&call.program) && call.args.first().is_some_and(|it| is_one(it)) {
        call.path = call.args.remove(0);
    }
    if let Some(name) = name_of(&call.path) {
        call.args.extend(Some(call.path.clone()).filter(|it| it.trim_start_matches("./") != name));
        call.program = name.to_owned();
    }
}

pub(super) fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    if let Some(at) = draft.words.iter().position(|word| is_one(word)).filter(|_| draft.as_shipped)
        && at + 1 < draft.words.len()
        && let Some(script) = draft.words.pop_if(|last| is_one(last))
    {
        draft.words[at] = script;
    }
    Ok(())
}
