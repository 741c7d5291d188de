//! Tools on `PATH` that the repo's Nix shell put there.

use std::path::Path;

use checkride_model::RelPath;
use checkride_model::summary::PinSource;

use super::Installed;
use crate::Context;

const MARKERS: [&str; 7] =
    ["flake.nix", "flake.lock", "shell.nix", "default.nix", "devenv.nix", "devbox.json", ".flox"];

/// `None` unless `program`, as found on `PATH`, is such a tool. One from a user's profile is not.
pub(super) fn provided(cx: &Context<'_>, dir: &RelPath, program: &Path) -> Option<Installed> {
    let store = cx.env.path("NIX_STORE").unwrap_or_else(|| "/nix/store".into());
    if !program.starts_with(&store) && !program.starts_with(cx.files.root()) {
        return None;
    }
    let real = program.canonicalize().ok()?;
    let package = real.strip_prefix(&store).ok()?.iter().next()?.to_str()?;
    let mut markers = dir.ancestors().flat_map(|dir| MARKERS.map(|name| dir.join(name)));
    markers.find(|path| cx.files.is_file(path) || cx.files.is_dir(path))?;
    // A store path is a hash, a name, a version and perhaps an output, with dashes between them.
    let is_version = |part: &&str| part.starts_with(|c: char| c.is_ascii_digit());
    let version = package.split('-').skip(2).find(is_version).map(str::to_owned);
    Some(Installed {
        source: PinSource::Nix,
        version,
        files: vec![program.to_owned()],
        environment: None,
    })
}
