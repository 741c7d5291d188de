//! The config's top-level keys. The patterns name them all, so a new key must be judged here.

use checkride_config::{CacheConfig, Config, GateConfig};

use super::side::{Defined, Side};
use super::{Remarks, changed, lacking, listed};

const SUBJECT: &str = "config";

pub(super) fn compare(before: &Side, after: &Side, remarks: &mut Remarks) {
    let Config {
        timeout,
        changed_base,
        require_pins,
        ignores_commands,
        unclaimed_ignore,
        cache: CacheConfig { exclude, ignore_env, env, max_size: _ },
        gate: GateConfig { changed: only_changed, preflight, only: _, skip: _ },
        // The resolved checks show these.
        checks: _,
        targets: _,
        packs: _,
        schemas: _,
        has_custom_schema: _,
        defaults: _,
        files: _,
        warnings: _,
    } = &after.config;
    let old = &before.config;
    let mut weakens = |cause: String| remarks.weakens(SUBJECT, cause);
    for (key, old, new) in [
        ("unclaimed.ignore", &old.unclaimed_ignore, unclaimed_ignore),
        ("cache.exclude", &old.cache.exclude, exclude),
        ("cache.ignoreEnv", &old.cache.ignore_env, ignore_env),
    ] {
        lacking(new, old).into_iter().for_each(|items| weakens(format!("`{key}` gains {items}")));
    }
    if old.cache.env != *env {
        weakens(changed("cache.env", &old.cache.env, env));
    }
    if !old.ignores_commands && *ignores_commands {
        weakens("`repoCommands` is off".to_owned());
    }
    if old.require_pins && !require_pins {
        weakens("`requirePins` is off".to_owned());
    }
    if old.changed_base != *changed_base {
        weakens(changed("changedBase", &old.changed_base, changed_base));
    }
    if *only_changed && !old.gate.changed {
        weakens("`gate.changed` narrows the stop gate".to_owned());
    }
    if old.gate.preflight != *preflight {
        weakens(changed("gate.preflight", &old.gate.preflight, preflight));
    }
    let is_left_out = |was: &Defined<'_>| {
        stops(&old.gate, *was)
            && after.twin(*was).is_some_and(|is| is.can_run() && !stops(&after.config.gate, is))
            && (!was.gates() || after.twin(*was).is_some_and(Defined::gates))
    };
    if let Some(names) = listed(before.checks().filter(is_left_out).map(|it| &it.check.name)) {
        weakens(format!("`gate.only` or `gate.skip` leaves {names} out of the stop gate"));
    }
    if old.timeout != *timeout {
        remarks.review(SUBJECT, changed("timeout", &old.timeout, timeout));
    }
}

/// Whether the stop gate runs it.
fn stops(profile: &GateConfig, it: Defined<'_>) -> bool {
    let is_named = |token: &String| *token == it.check.slot || *token == it.check.name;
    let answers =
        |token: &String| is_named(token) || it.target.is_some_and(|it| it.0.name == *token);
    let is_wanted = it.gates() || it.can_run() && profile.only.iter().any(is_named);
    is_wanted
        && (profile.only.is_empty() || profile.only.iter().any(answers))
        && !profile.skip.iter().any(answers)
}
