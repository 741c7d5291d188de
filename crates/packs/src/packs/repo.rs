//! The checks that run once, on the repo as a whole.

use super::Spec;
use crate::pins::Source;
use crate::tools::{
    ast_grep, codespell, cspell, links, linters, markdownlint, pre_commit, rumdl, schema, typos,
    unclaimed, undeclared, vale,
};

pub(super) static PACK: Spec = Spec {
    chain: &[Source::JsLockfile, Source::Mise, Source::Venv, Source::Path],
    executables: &[
        ast_grep::EXECUTABLE,
        codespell::EXECUTABLE,
        cspell::EXECUTABLE,
        markdownlint::EXECUTABLE,
        pre_commit::EXECUTABLE,
        pre_commit::PREK_EXECUTABLE,
        rumdl::EXECUTABLE,
        typos::EXECUTABLE,
        vale::EXECUTABLE,
    ],
    adapters: &[
        &pre_commit::ADAPTER,
        &pre_commit::PREK,
        &ast_grep::ADAPTER,
        &markdownlint::ADAPTER,
        &rumdl::ADAPTER,
        &links::ADAPTER,
        &cspell::ADAPTER,
        &typos::ADAPTER,
        &codespell::ADAPTER,
        &vale::ADAPTER,
        &unclaimed::ADAPTER,
        &schema::ADAPTER,
        &undeclared::ADAPTER,
    ],
    linters: linters::REPO,
    ..Spec::EMPTY
};
