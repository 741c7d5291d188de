//! Terraform and OpenTofu. Each check is open: they start providers, plugins and `diff`.

pub(super) mod parse;
mod parse_format;

use checkride_model::{Action, Verdict};

use crate::adapter::{Adapter, Executable, Home, MissingStep, Nested, Run, Signal};
use crate::context::follow;
use crate::footprint::{Footprint, Outside};
use crate::pins;
use crate::resolve::Draft;
use crate::static_only::StaticTool;
use crate::usage::Usage;

pub(crate) const FORMAT: Adapter = Adapter {
    name: "terraform-fmt",
    slot: "format",
    description: "Formatting (terraform fmt)",
    run: Run::Command("terraform fmt -check -recursive -diff"),
    fix: Some(Run::Command("terraform fmt -recursive")),
    findings_exit: &[3],
    walks: SOURCES,
    home: CLI_CONFIGS,
    refine: Some(format),
    parse: Some(parse_format::parse),
    when_static: Some(&StaticTool { keeps: &["fmt -check"], ..StaticTool::PLAIN }),
    nested_repos: Nested::EnteredUnlessHidden,
    usage: &FORMAT_USAGE,
    ..Adapter::PLAIN
};

const FORMAT_USAGE: Usage = Usage {
    names: &["terraform fmt", "tofu fmt"],
    drops: "-no-color -list -write",
    defaults: "-recursive",
    ..Usage::PLAIN
};

pub(crate) const VALIDATE: Adapter = Adapter {
    name: "terraform-validate",
    slot: "types",
    description: "Validation (terraform validate)",
    detect: &[Signal::File(LOCK_FILE)],
    run: Run::Command("terraform validate -json"),
    output_file: Some("types.json"),
    findings_exit: &[1],
    missing_step: Some(MissingStep {
        signs: &[
            "Module not installed",
            "Module source has changed",
            "Module version requirements have changed",
            "Missing required provider",
            "there is no package for",
            "missing or corrupted provider plugins",
        ],
        advice: "a module or provider is not installed. \
                 To install it, run: {program} init -backend=false",
    }),
    home: CLI_CONFIGS,
    refine: Some(validate),
    parse: Some(parse::parse),
    usage: &VALIDATE_USAGE,
    footprint: FOOTPRINT,
    ..Adapter::PLAIN
};

const FOOTPRINT: Footprint = Footprint {
    state: &[Outside::Below(
        "HOME",
        "",
        &[".terraform.d/checkpoint_cache", ".terraform.d/checkpoint_signature"],
    )],
    downloads: &[
        Outside::Below("HOME", "", &[".terraform.d"]),
        Outside::MovedBy("TF_PLUGIN_CACHE_DIR"),
    ],
    ..Footprint::NONE
};

const VALIDATE_USAGE: Usage =
    Usage { names: &["terraform validate", "tofu validate"], drops: "-no-color", ..Usage::PLAIN };

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "terraform",
    mise: &["terraform", "aqua:hashicorp/terraform"],
    install: "run: mise use terraform\nTo use OpenTofu instead, add a .opentofu-version file.",
};

pub(crate) const TOFU: Executable =
    Executable { name: "tofu", mise: pins::OPENTOFU_KEYS, install: "run: mise use opentofu" };

pub(crate) const LOCK_FILE: &str = ".terraform.lock.hcl";

pub(super) const SOURCES: &[&str] =
    &["**/*.tf", "**/*.tf.json", "**/*.tofu", "**/*.tofu.json", "**/*.tfvars", "**/*.hcl"];

const CLI_CONFIGS: &[Home] = &[
    Home::File(".terraformrc"),
    Home::File(".tofurc"),
    Home::Config("opentofu/tofurc"),
    Home::Under("TF_CLI_CONFIG_FILE", ""),
];

/// Each `*.tfrc` in `~/.terraform.d` is a config. The rest of it is the tool's own.
fn add_config_dir(draft: &mut Draft<'_>) {
    let dir = draft.info.cx.env.path("HOME").and_then(|it| it.join(".terraform.d").read_dir().ok());
    let mut files: Vec<_> = dir.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.retain(|file| {
        [".tfrc", ".tfrc.json"].iter().any(|it| file.to_string_lossy().ends_with(it))
    });
    files.sort();
    draft.inputs.outside.extend(files);
}

/// With `TF_CLI_ARGS=-help` it prints its usage and exits 0. A real pass prints nothing.
fn format(draft: &mut Draft<'_>) -> Result<(), Action> {
    add_config_dir(draft);
    if draft.as_shipped && draft.words.iter().any(|word| word == "-check") {
        draft.command.verdict = Verdict::Silence;
    }
    Ok(())
}

fn validate(draft: &mut Draft<'_>) -> Result<(), Action> {
    add_config_dir(draft);
    let cx = draft.info.cx;
    let root = cx.absolute(draft.root);
    if draft.entry.command.is_some() {
        return Ok(());
    }
    if !cx.is_file(&root.join(LOCK_FILE)) {
        return Err(Action::Skip(format!("no {LOCK_FILE} marks a root module here")));
    }
    let data = follow(&root, cx.env.path("TF_DATA_DIR").unwrap_or_else(|| ".terraform".into()));
    // With nothing to install, `init` makes no directory.
    let locks_providers =
        || cx.text(&root.join(LOCK_FILE)).is_ok_and(|it| it.contains("provider "));
    if !data.is_dir() && locks_providers() {
        return Err(Action::Refuse(format!(
            "its providers are not installed. To install them, run: {} init -backend=false",
            pins::terraform_cli(draft.info, draft.root)
        )));
    }
    if !data.starts_with(&root) {
        draft.inputs.outside.push(data.join("modules"));
        draft.inputs.tools.push(data.join("providers"));
    }
    if draft.as_shipped {
        draft.command.verdict = Verdict::Report;
    }
    Ok(())
}
