//! Programs that run several of a package's scripts: npm-run-all and concurrently.

use globset::GlobBuilder;

use super::package::Manifest;
use super::reader::Reader;
use super::scope::Scope;
use super::shell;
use super::text::{among, is_known, operands, plain};

const RUN_ALL_OPTIONS: &str = "--max-parallel --npm-path";
const CONCURRENTLY_OPTIONS: &str = "-n --names --name-separator -c --prefix-colors -p --prefix -l \
    --prefix-length -m --max-processes -t --timestamp-format --hide --restart-tries \
    --restart-after --kill-signal --default-input-target";

pub(super) fn run_all(reader: &mut Reader<'_>, scope: &Scope, args: &[String]) -> bool {
    let Some(manifest) = Manifest::nearest(reader, scope) else { return false };
    let (tasks, passed) = operands(args, RUN_ALL_OPTIONS);
    let mut calls = Vec::new();
    for task in tasks {
        let task = task.replace("{@}", &super::text::quoted(passed));
        let Some(words) = shell::words(reader, scope, &task) else { return false };
        let Some((pattern, args)) = words.split_first() else { continue };
        // Its patterns treat `:` as a path's separator.
        let as_path = |name: &str| name.replace('/', "\0").replace(':', "/");
        let glob = GlobBuilder::new(&as_path(plain(pattern))).literal_separator(true).build();
        let Ok(glob) = glob.map(|it| it.compile_matcher()) else { return false };
        let before = calls.len();
        let args = args.strip_prefix(&["--".to_owned()]).unwrap_or(args);
        let names = manifest.names().filter(|name| glob.is_match(as_path(name)));
        calls.extend(names.map(|name| (name, args.to_vec())));
        if calls.len() == before && !pattern.contains('*') || args.iter().any(|it| it.contains('{'))
        {
            return false;
        }
    }
    for (name, args) in calls {
        manifest.run(reader, scope, name, &args);
    }
    true
}

pub(super) fn concurrently(reader: &mut Reader<'_>, scope: &Scope, args: &[String]) -> bool {
    // These change what its exit code means, or what its commands are.
    let is_special = |word: &String| {
        among("-s --success -P --passthrough-arguments", word.split('=').next().unwrap_or(word))
    };
    if args.iter().any(|word| is_special(word) || !is_known(word)) {
        return false;
    }
    let (commands, after) = operands(args, CONCURRENTLY_OPTIONS);
    for command in commands.into_iter().chain(after.iter().map(|it| plain(it))) {
        for text in spelt_out(reader, scope, command) {
            shell::read(reader, scope, &text, shell::Options::default());
        }
    }
    true
}

/// `npm:lint:*(!fix)` stands for each script that matches.
fn spelt_out(reader: &mut Reader<'_>, scope: &Scope, command: &str) -> Vec<String> {
    let short = command.split_once(':').filter(|(manager, _)| among("npm pnpm yarn bun", manager));
    let long = || command.split_once(" run ").filter(|(it, _)| among("npm pnpm yarn bun", it));
    let Some((manager, rest)) = short.or_else(long) else { return vec![command.to_owned()] };
    let (name, args) = rest.split_once(' ').unwrap_or((rest, ""));
    let (name, omitted) =
        name.split_once("(!").map_or((name, None), |it| (it.0, it.1.strip_suffix(')')));
    let run = |name: &str| format!("{manager} run {name} {args}");
    let Some(((head, tail), manifest)) = name.split_once('*').zip(Manifest::nearest(reader, scope))
    else {
        return vec![run(name)];
    };
    let omitted = omitted.and_then(|pattern| regress::Regex::new(pattern).ok());
    let is_chosen = |name: &&str| {
        name.strip_prefix(head).is_some_and(|rest| rest.ends_with(tail))
            && omitted.as_ref().is_none_or(|it| it.find(name).is_none())
    };
    manifest.names().filter(is_chosen).map(run).collect()
}
