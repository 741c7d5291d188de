//! The terraform pack.

use serde_json::json;

use super::{Case, File, fresh, replayed, write_all};
use crate::gate::support::Gate;

const TOFU: File = (".opentofu-version", "1.11.5\n");
const LOCK: File = (".terraform.lock.hcl", "");
const MAIN: File = ("main.tf", "terraform {\n  required_version = \">= 1.0\"\n}\n");
const TFLINT: &str = "config {\n  call_module_type = \"local\"\n}\n";

#[test]
fn terraform_fmt() {
    let gate = Gate::new();
    Case {
        adapter: "terraform-fmt",
        check: "format",
        files: &[MAIN],
        configs: &[
            ("~/.terraformrc", "disable_checkpoint = true\n"),
            ("~/.terraform.d/more.tfrc", ""),
        ],
        fault: ("sub/a b.tf", "locals {\n a   = 1\n}\n"),
        ..Case::EMPTY
    }
    .prove(&gate)
    .shows("format", json!({ "pin_source": "path" }));
    gate.check_with(&[("TF_CLI_ARGS", "-help")], "--only format").red("format");
}

#[test]
fn validate_needs_init_and_a_report() {
    let gate = Gate::new();
    gate.configure(json!({ "targets": { "infra": { "lang": "terraform", "root": "infra" } } }));
    write_all(
        &gate,
        &[
            TOFU,
            ("infra/.terraform.lock.hcl", LOCK.1),
            ("infra/main.tf", "module \"shared\" {\n  source = \"../shared\"\n}\n"),
            ("shared/main.tf", MAIN.1),
        ],
    );
    for _ in 0..2 {
        fresh(&gate, "infra:types").red("infra:types").says("run: tofu init -backend=false");
    }
    gate.run("tofu", &["-chdir=infra", "init", "-backend=false"]).exits(0);
    Case {
        adapter: "terraform-validate",
        check: "infra:types",
        configs: &[("~/.tofurc", "disable_checkpoint = true\n")],
        fault: ("shared/bad.tf", "output \"a\" {\n  value = var.missing\n}\n"),
        ..Case::EMPTY
    }
    .prove(&gate);
    for (name, cause) in [("TF_CLI_ARGS", "Usage:"), ("TF_CLI_ARGS_validate", "no report")] {
        gate.check_with(&[(name, "-help")], "--only infra:types").red("infra:types").says(cause);
    }
}

#[test]
fn tflint() {
    let gate = Gate::new();
    Case {
        adapter: "tflint",
        check: "lint",
        files: &[MAIN, (".tflint.hcl", TFLINT)],
        configs: &[("~/.tflint.hcl", TFLINT)],
        fault: ("bad.tf", "variable \"unused\" {}\n"),
        ..Case::EMPTY
    }
    .prove(&gate);
    gate.write(".tflint.hcl", "config {");
    fresh(&gate, "lint").red("lint").because("lint", "not stored");
}

#[test]
fn trivy_is_never_replayed_and_fails_on_a_file_that_it_cannot_parse() {
    let gate = Gate::with(json!({ "security": "trivy-config" }));
    write_all(&gate, &[MAIN]);
    fresh(&gate, "security").green().because("security", "network");
    gate.write("bad.tf", "resource \"aws_s3_bucket\" \"b\" {\n  acl = \"public-read\"\n}\n");
    fresh(&gate, "security").red("security").says("AWS-0086");
    gate.write("bad.tf", "resource {");
    fresh(&gate, "security").red("security").says("Error parsing file");
}

#[test]
fn an_exact_pin_is_asked_of_the_program_only_when_a_check_really_runs() {
    let mut gate = Gate::new();
    let real = gate.tool("tofu");
    let script = format!("echo $1 >>\"$HOME/ran\"; exec '{}' \"$@\"", real.display());
    let dir = gate.add_to_path("bin");
    gate.write_script(dir.join("tofu"), &script);
    write_all(&gate, &[TOFU, MAIN]);
    let pin = json!({ "pin_source": "tf-version", "tool_version": "1.11.5" });
    fresh(&gate, "format").green().logged("version fmt").shows("format", pin.clone());
    replayed(&gate, "format").logged("").shows("format", pin);

    gate.write(TOFU.0, "1.11.4\n");
    let run = fresh(&gate, "format").red("format").logged("version");
    run.says(".opentofu-version pins tofu 1.11.4").says("1.11.5");
    gate.remove(TOFU.0);
    gate.write(".terraform-version", "1.15.5\n");
    fresh(&gate, "format").green().logged("").shows("format", json!({ "tool_version": "1.15.5" }));
}
