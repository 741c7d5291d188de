//! Terraform and OpenTofu.

use super::Spec;

pub(super) static PACK: Spec = Spec {
    markers: &[".terraform.lock.hcl", "*.tf"],
    pinned_by: &[".terraform.lock.hcl", ".terraform-version", ".opentofu-version"],
    env: &[
        ("CHECKPOINT_DISABLE", "1"),
        ("TF_IN_AUTOMATION", "1"),
        ("TF_INPUT", "0"),
        ("TFENV_AUTO_INSTALL", "false"),
        ("TOFUENV_AUTO_INSTALL", "false"),
        ("TRIVY_SKIP_CHECK_UPDATE", "true"),
    ],
    ..Spec::EMPTY
};
