//! cargo's command line, as a repo writes it.

use crate::command_line::Call;
use crate::flags;
use crate::usage::{Invocation, Usage};

/// What every subcommand that compiles shares.
pub(crate) const COMPILES: Usage = Usage {
    declines: "-h --no-run --list --unit-graph --explain",
    switches: "vqr",
    drops: "-v --verbose -q --quiet --color= --message-format= --timings --nocapture --no-capture \
            --show-output --config=build.target-dir* --config=build.build-dir*",
    defaults: "--workspace --all-targets",
    adds_only: "--locked --frozen",
    adjust: builds_here,
    ..Usage::PLAIN
};

pub(super) const CHECK: Usage = Usage {
    names: &["cargo check", "cargo c", "cargo build", "cargo b"],
    adjust: |it| {
        it.builds = it.name.starts_with("cargo b");
        // Some errors come only with code generation or linking.
        it.verb = it.builds.then_some("build");
        builds_here(it)
    },
    ..COMPILES
};

pub(super) const DOC: Usage = Usage {
    names: &["cargo doc", "cargo d"],
    declines: "-h --unit-graph --open",
    defaults: "--workspace --no-deps",
    ..COMPILES
};

/// The flags that choose which kinds of target are built.
pub(super) const TARGETS: &str = "--lib --bin= --bins --example= --examples --test= --tests \
    --bench= --benches --all-targets --doc";

pub(super) const TEST: Usage = Usage {
    names: &["cargo test", "cargo t"],
    widen: |args| {
        if flags::only(args, TARGETS) == ["--tests"] {
            args.retain(|word| word != "--tests");
        }
    },
    ..COMPILES
};

pub(super) const DOCTEST: Usage = Usage { only_with: "--doc", ..TEST };

/// Puts the subcommand first. `Err` names a toolchain that it asks for.
pub(crate) fn normalise(call: &mut Call) -> Result<(), String> {
    if let Some(name) = call.program.strip_prefix("cargo-") {
        if call.args.first().is_none_or(|first| first != name) {
            call.args.insert(0, name.to_owned());
        }
        call.program = "cargo".to_owned();
    }
    let Some(at) = super::ck::subcommand_at(call) else { return Ok(()) };
    let mut before = Vec::from_iter(call.args.drain(..at));
    let toolchain = before.extract_if(.., |word| word.starts_with('+')).next();
    let end = call.args.iter().position(|word| word == "--").unwrap_or(call.args.len());
    call.args.splice(end..end, before);
    super::llvm_cov::normalise(call);
    match toolchain.as_deref().map(|it| &it[1..]) {
        None | Some("stable") => Ok(()),
        Some(name) => Err(needs_toolchain(name)),
    }
}

pub(crate) fn needs_toolchain(name: &str) -> String {
    format!("it needs the {name} toolchain")
}

fn builds_here(it: &mut Invocation) -> Result<(), String> {
    let mut words = it.args.iter().flat_map(|word| word.splitn(2, '='));
    if let Some(manifest) = words.find(|word| *word == "--manifest-path").and_then(|_| words.next())
    {
        it.dir = Some(format!("{manifest}/.."));
        it.remove("--manifest-path=");
    }
    let ours = it.args.iter_mut().take_while(|word| *word != "--");
    ours.filter(|word| *word == "--all").for_each(|word| "--workspace".clone_into(word));
    let mut words = it.args.iter().flat_map(|word| word.split('='));
    let target = words.find(|word| *word == "--target").and_then(|_| words.next());
    let system = if cfg!(target_os = "macos") { "apple-darwin" } else { "unknown-linux-gnu" };
    match target {
        Some(target) if target != format!("{}-{system}", std::env::consts::ARCH) => {
            Err(format!("it builds for {target}"))
        }
        _ if it.has("-Z*") => Err(needs_toolchain("nightly")),
        _ => Ok(()),
    }
}
