//! tsc's keys, and the builds that stop at an error.

use super::is_build_flag;
use checkride_findings::baseline::{Call, Keying, Run, spaced};
use checkride_findings::{Observation, Stage, pattern};
use checkride_model::is_older_than;

pub(crate) const KEYING: Keying = Keying {
    key: |it| spaced(format!("{}:{}:", it.file, it.rule), &elided(&it.message)),
    elides_messages: true,
    first_whole: Stage::Names,
    aliases: &["tsgo", "vue-tsc"],
    cut_off,
    ..Keying::PLAIN
};

fn cut_off(run: &Run<'_>, call: &Call, _: &Observation) -> Option<String> {
    let cx = &run.context_of(call);
    if cx.has_flag("--stopBuildOnErrors") {
        return Some(
            "it skips each project that depends on an error. Leave out --stopBuildOnErrors"
                .to_owned(),
        );
    }
    let cause = "before 5.6, a build skips each project that depends on an error";
    let cause = match run.tool_version.and_then(|it| is_older_than(it, [5, 6])) {
        Some(false) => return None,
        Some(true) => cause.to_owned(),
        None => format!(
            "{cause}, and this copy's version is unknown. Run the installed one, with \
                 \"use\": \"tsc\""
        ),
    };
    let has_references = |project: &str| {
        let named = cx.dir().join(project);
        let config = if named.is_dir() { named.join("tsconfig.json") } else { named };
        call.is_elsewhere
            || std::fs::read_to_string(config).map_or(true, |it| it.contains("\"references\""))
    };
    let words = Vec::from_iter(cx.argv.iter().map(|word| word.to_string_lossy()));
    let flag = words.iter().position(|word| is_build_flag(word))?;
    let is_project = |word: &&str| !word.starts_with('-') && !matches!(*word, "true" | "false");
    let projects = Vec::from_iter(words[flag..].iter().map(|it| &**it).filter(is_project));
    (projects.is_empty() && has_references(".") || projects.into_iter().any(has_references))
        .then_some(cause)
}

/// A tsc message less the names, types and numbers in it, which change on edits elsewhere.
fn elided(message: &str) -> String {
    let text = without_single_quoted(message);
    let text = pattern!(r#""[^"]*""#).replace_all(&text, "\"…\"");
    let text = pattern!(r"`[^`]*`").replace_all(&text, "`…`");
    let text = pattern!(r"(following [^:]*: ).*").replace(&text, "${1}…");
    pattern!(r"[0-9]+").replace_all(&text, "…").into_owned()
}

/// A quote with a letter or digit just outside it is an apostrophe.
fn without_single_quoted(message: &str) -> String {
    let is_apart = |beside: Option<char>| !beside.is_some_and(char::is_alphanumeric);
    let mut quotes = message.match_indices('\'').map(|(at, _)| at);
    let (mut text, mut copied) = (String::new(), 0);
    while let Some(open) = quotes.find(|at| is_apart(message[..*at].chars().next_back()))
        && let Some(close) = quotes.find(|at| is_apart(message[at + 1..].chars().next()))
    {
        text.extend([&message[copied..open], "'…'"]);
        copied = close + 1;
    }
    text + &message[copied..]
}
