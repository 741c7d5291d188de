//! Terraform and OpenTofu. Every check is open: they start providers, plugins and `diff`.

use checkride_model::{Action, Verdict};

use super::{Spec, Tool};
use crate::adapter::{Adapter, Home, MissingStep, Run, Signal};
use crate::context::follow;
use crate::pins::{self, Source};
use crate::resolve::Draft;

pub(super) static PACK: Spec = Spec {
    markers: &[LOCK_FILE, "*.tf"],
    pinned_by: &[LOCK_FILE, ".terraform-version", ".opentofu-version"],
    env: &[
        ("CHECKPOINT_DISABLE", "1"),
        ("TFENV_AUTO_INSTALL", "false"),
        ("TOFUENV_AUTO_INSTALL", "false"),
        ("TRIVY_SKIP_CHECK_UPDATE", "true"),
        ("TRIVY_SKIP_VERSION_CHECK", "true"),
        ("TRIVY_DISABLE_TELEMETRY", "true"),
    ],
    offline: &[],
    chain: &[Source::TfVersion, Source::Mise, Source::Path],
    toolchain: &["terraform", "tofu"],
    tools: TOOLS,
    adapters: ADAPTERS,
};

const LOCK_FILE: &str = ".terraform.lock.hcl";

const SOURCES: &[&str] =
    &["**/*.tf", "**/*.tf.json", "**/*.tofu", "**/*.tofu.json", "**/*.tfvars", "**/*.hcl"];

const CLI_CONFIGS: &[Home] = &[
    Home::File(".terraformrc"),
    Home::File(".tofurc"),
    Home::Config("opentofu/tofurc"),
    Home::Under("TF_CLI_CONFIG_FILE", ""),
];

const ADAPTERS: &[Adapter] = &[
    Adapter {
        name: "terraform-fmt",
        slot: "format",
        description: "Formatting (terraform fmt)",
        run: Run::Command("terraform fmt -check -recursive -diff"),
        fix: Some(Run::Command("terraform fmt -recursive")),
        findings_exit: &[3],
        walks: SOURCES,
        home: CLI_CONFIGS,
        refine: Some(format),
        ..Adapter::PLAIN
    },
    Adapter {
        name: "tflint",
        slot: "lint",
        description: "Linting (tflint)",
        detect: &[Signal::File(".tflint.hcl"), Signal::Pin],
        run: Run::Tool("tflint --recursive --format=json"),
        output_file: Some("lint.json"),
        findings_exit: &[2],
        walks: SOURCES,
        home: &[
            Home::File(".tflint.hcl"),
            Home::File(".tflint.json"),
            Home::Under("TFLINT_CONFIG_FILE", ""),
        ],
        refine: Some(tflint),
        ..Adapter::PLAIN
    },
    Adapter {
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
        ..Adapter::PLAIN
    },
    Adapter {
        name: "trivy-config",
        slot: "security",
        description: "Misconfigurations (trivy)",
        detect: &[Signal::Pin],
        run: Run::Tool(
            "trivy config --format json --exit-code 1 --skip-check-update \
             --cache-dir {out}/trivy-cache .",
        ),
        output_file: Some("security.json"),
        omissions: &["Error parsing file"],
        // It fetches the remote modules that `init` has not installed.
        network: true,
        configs: &["trivy.yaml", ".trivyignore"],
        ..Adapter::PLAIN
    },
];

const TOOLS: &[Tool] = &[
    Tool {
        name: "terraform",
        mise: &["terraform", "aqua:hashicorp/terraform"],
        install: "run: mise use terraform\nTo use OpenTofu instead, add a .opentofu-version file.",
    },
    Tool { name: "tofu", mise: pins::OPENTOFU_KEYS, install: "run: mise use opentofu" },
    Tool {
        name: "tflint",
        mise: &["tflint", "aqua:terraform-linters/tflint"],
        install: "run: mise use tflint",
    },
    Tool {
        name: "trivy",
        mise: &["trivy", "aqua:aquasecurity/trivy"],
        install: "run: mise use trivy",
    },
];

/// Each `*.tfrc` in `~/.terraform.d` is a config. The rest of it is the tool's own.
fn add_config_dir(draft: &mut Draft<'_>) {
    let dir =
        draft.survey.cx.env.path("HOME").and_then(|it| it.join(".terraform.d").read_dir().ok());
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

fn tflint(draft: &mut Draft<'_>) -> Result<(), Action> {
    let cx = draft.survey.cx;
    let plugins = cx.env.dir_or_home("TFLINT_PLUGIN_DIR", ".tflint.d/plugins");
    draft.inputs.tools.extend(plugins.map(|dir| follow(&cx.absolute(draft.root), dir)));
    Ok(())
}

fn validate(draft: &mut Draft<'_>) -> Result<(), Action> {
    add_config_dir(draft);
    let cx = draft.survey.cx;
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
            pins::terraform_cli(draft.survey, draft.root)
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
