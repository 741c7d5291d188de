//! Python.

use super::Spec;
use crate::pins::Source;
use crate::stale;
use crate::tools::{basedpyright, mypy, pytest, ruff};

pub(super) static PACK: Spec = Spec {
    markers: &["pyproject.toml", "setup.cfg", "setup.py"],
    pinned_by: &[".venv", "uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", ".python-version"],
    env: stale::PYTHON,
    offline: &[],
    chain: &[Source::UvLock, Source::Mise, Source::Path],
    toolchain: &[],
    executables: &[
        ruff::EXECUTABLE,
        mypy::EXECUTABLE,
        basedpyright::EXECUTABLE,
        pytest::EXECUTABLE,
    ],
    adapters: &[
        &ruff::LINT,
        &ruff::FORMAT,
        &mypy::ADAPTER,
        &basedpyright::ADAPTER,
        &pytest::ADAPTER,
    ],
};

pub(crate) const SOURCES: &[&str] = &["**/*.py", "**/*.pyi"];
