//! Which of Terraform and OpenTofu a directory uses, and the release that a version file asks for.

use checkride_model::summary::PinSource;
use checkride_model::{Precondition, RelPath};

use super::{Installed, is_exact, mise, on_path};
use crate::repo_info::RepoInfo;

pub(crate) const OPENTOFU_KEYS: &[&str] = &["opentofu", "aqua:opentofu/opentofu"];

/// Each with its command. The first wins in a directory that has both.
const FILES: [(&str, &str); 2] =
    [(".opentofu-version", "tofu"), (".terraform-version", "terraform")];

pub(super) struct VersionFile {
    pub cli: &'static str,
    path: RelPath,
    /// Its first line that is no comment. `Err` says why it cannot be read.
    wanted: Result<String, String>,
}

/// What the command `terraform` stands for in `dir`.
pub(crate) fn cli(info: &RepoInfo<'_>, dir: &RelPath) -> &'static str {
    let pins_tofu = |file: &mise::File| matches!(file.pin(OPENTOFU_KEYS), Some(Ok(_)));
    let is_given = |(key, _): &(String, String)| OPENTOFU_KEYS.contains(&key.as_str());
    match nearest(info, dir) {
        Some(file) => file.cli,
        None if info.consumer.pins.iter().any(is_given) => "tofu",
        None if mise::nearest(info, dir).is_some_and(|file| pins_tofu(&file)) => "tofu",
        None => "terraform",
    }
}

pub(super) fn nearest(info: &RepoInfo<'_>, dir: &RelPath) -> Option<VersionFile> {
    let cx = &info.cx;
    let mut places = dir.ancestors().flat_map(|dir| FILES.map(|(name, cli)| (dir.join(name), cli)));
    let (path, cli) = places.find(|(path, _)| cx.files.is_file(path))?;
    let first_line = |text: String| {
        let mut lines = text.lines().filter_map(|line| line.split('#').next()).map(str::trim);
        lines.find(|line| !line.is_empty()).unwrap_or_default().trim_start_matches('v').to_owned()
    };
    let wanted = cx.text(&cx.absolute(&path)).map(first_line).map_err(|error| error.to_string());
    Some(VersionFile { cli, path, wanted })
}

impl VersionFile {
    pub fn installed(&self, info: &RepoInfo<'_>) -> Result<Installed, String> {
        let Self { cli, path, wanted } = self;
        let wanted = wanted.as_ref().map_err(|cause| format!("{path} cannot be read: {cause}"))?;
        let program = on_path(info, cli).ok_or_else(|| {
            format!("{path} pins {cli} {wanted}, which is not on PATH. {}", self.advice())
        })?;
        let version = self.release().map(str::to_owned);
        Ok(Installed {
            source: PinSource::TfVersion,
            version,
            files: vec![program],
            environment: None,
        })
    }

    /// Only the program can tell its release, so it is asked before each real run. A replay need
    /// not ask: its key holds this file, and the program that answered.
    pub fn precondition(&self) -> Option<Precondition> {
        let (Self { cli, path, .. }, release) = (self, self.release()?);
        Some(Precondition {
            argv: [cli, "version", "-json"].map(Into::into).to_vec(),
            prints: format!(r#""terraform_version": "{release}""#),
            otherwise: format!(
                "{path} pins {cli} {release}, and the one on PATH does not report that release. {}",
                self.advice()
            ),
        })
    }

    /// `None` for a range, such as `latest:^1.5` or `min-required`.
    fn release(&self) -> Option<&str> {
        let wanted = self.wanted.as_deref().ok()?;
        is_exact(wanted.split(['-', '+']).next()?).then_some(wanted)
    }

    fn advice(&self) -> String {
        let manager = if self.cli == "tofu" { "tofuenv" } else { "tfenv" };
        format!("To install it, run: {manager} install")
    }
}
