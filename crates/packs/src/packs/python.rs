//! Python.

use super::Spec;

pub(super) static PACK: Spec = Spec {
    markers: &["pyproject.toml", "setup.cfg", "setup.py"],
    pinned_by: &[".venv", "uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", ".python-version"],
    env: &[("PYTHONDONTWRITEBYTECODE", "1")],
    offline: &[("PIP_NO_INDEX", "1"), ("UV_OFFLINE", "1")],
    ..Spec::EMPTY
};
