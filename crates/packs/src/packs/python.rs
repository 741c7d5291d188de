//! Python.

use super::Spec;
use crate::pins::Source;
use crate::python;
use crate::tools::{
    basedpyright, black, flake8, isort, linters, locks, mkdocs, mypy, pyright, pytest, ruff,
    sphinx, ty, unittest,
};

pub(super) static PACK: Spec = Spec {
    markers: &["pyproject.toml", "setup.cfg", "setup.py"],
    is_weak_marker: Some(|name| {
        matches!(name, b"Pipfile" | b"tox.ini" | b"manage.py")
            || pytest::OWN_CONFIGS.iter().any(|config| config.as_bytes() == name)
            || python::is_requirements_file(name)
    }),
    pinned_by: &[".venv", "uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", ".python-version"],
    env: &[],
    offline: &[],
    chain: &[Source::UvLock, Source::Mise, Source::Venv, Source::Path],
    toolchain: &[],
    executables: &[
        ruff::EXECUTABLE,
        mypy::EXECUTABLE,
        basedpyright::EXECUTABLE,
        pytest::EXECUTABLE,
        flake8::EXECUTABLE,
        black::EXECUTABLE,
        isort::EXECUTABLE,
        pyright::EXECUTABLE,
        ty::EXECUTABLE,
        unittest::EXECUTABLE,
        mkdocs::EXECUTABLE,
        locks::UV_EXECUTABLE,
        locks::POETRY_EXECUTABLE,
    ],
    adapters: &[
        &ruff::LINT,
        &flake8::ADAPTER,
        &locks::UV,
        &locks::POETRY,
        &pyright::VERIFY_TYPES,
        &mkdocs::ADAPTER,
        &sphinx::ADAPTER,
        &ruff::FORMAT,
        &black::ADAPTER,
        &isort::ADAPTER,
        &mypy::ADAPTER,
        &pyright::ADAPTER,
        &basedpyright::ADAPTER,
        &ty::ADAPTER,
        &pytest::ADAPTER,
        &unittest::django::ADAPTER,
        &unittest::runtests::ADAPTER,
        &unittest::ADAPTER,
    ],
    linters: linters::PYTHON,
};

pub(crate) const SOURCES: &[&str] = &["**/*.py", "**/*.pyi"];
