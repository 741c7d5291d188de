//! fallow's keys, which name a thing and hold no message.

use checkride_findings::Observation;
use checkride_findings::baseline::{Call, Keying, Run, before_position};
use checkride_model::Finding;

pub(super) const KEYING: Keying =
    Keying { key, has_own_line, message_is_key: true, cut_off, ..Keying::PLAIN };

fn key(Finding { file, rule, message, .. }: &Finding) -> String {
    match rule.as_str() {
        "code-duplication" => format!("dupes:{message}"),
        "complexity" => format!("health:{file}:{message}"),
        _ => format!("dead-code:{rule}:{message}"),
    }
}

fn has_own_line(Finding { rule, message, .. }: &Finding) -> bool {
    match rule.as_str() {
        "complexity" => !message.starts_with("<file>"),
        // Its other keys name just one thing, unless they need a position for that.
        "code-duplication" => false,
        _ => before_position(message).is_some(),
    }
}

fn cut_off(run: &Run<'_>, call: &Call, seen: &Observation) -> Option<String> {
    run.capped_by("--top", call, seen).filter(|_| call.argv.iter().all(|word| word != "dead-code"))
}
