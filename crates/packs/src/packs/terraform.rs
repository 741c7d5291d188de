//! Terraform and OpenTofu.

use super::Spec;
use crate::pins::Source;
use crate::tools::{terraform, tflint, trivy};

pub(super) static PACK: Spec = Spec {
    markers: &[terraform::LOCK_FILE, "*.tf"],
    is_weak_marker: None,
    pinned_by: &[terraform::LOCK_FILE, ".terraform-version", ".opentofu-version"],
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
    executables: &[terraform::EXECUTABLE, terraform::TOFU, tflint::EXECUTABLE, trivy::EXECUTABLE],
    adapters: &[&terraform::FORMAT, &tflint::ADAPTER, &terraform::VALIDATE, &trivy::ADAPTER],
    linters: &[],
};
