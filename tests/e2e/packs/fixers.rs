//! Each adapter's fixer mends what its check found.

use super::node::project;
use super::{File, write_all};
use crate::gate::support::Gate;

const GO_MODULE: File = ("go.mod", "module example.com/app\n\ngo 1.24\n");
const UNUSED_EXPORT: [File; 2] = [
    ("src/index.ts", "import { one } from './lib';\nconsole.log(one);\n"),
    ("src/lib.ts", "export const one = 1;\nexport const two = 2;\n"),
];

#[track_caller]
fn mends(gate: &Gate, checks: &str, files: &[File]) {
    write_all(gate, files);
    let only = format!("--only {}", checks.replace(' ', ","));
    gate.check(&only).red(checks);
    gate.check(&format!("fix {only}")).green();
    gate.check(&only).green();
}

#[test]
fn eslint_and_prettier() {
    let config = "export default [{ rules: { 'prefer-const': 'error' } }];\n";
    let files = [("eslint.config.js", config), ("-a b.js", "let   a = 1;\nconsole.log(a);\n")];
    mends(&project(&["eslint", "prettier"]), "format lint", &files);
}

#[test]
fn oxlint() {
    let rules = (".oxlintrc.json", r#"{"rules": {"prefer-const": "error"}}"#);
    mends(&project(&["oxlint"]), "lint", &[rules, ("a.js", "let a = 1;\nexport { a };\n")]);
}

#[test]
fn biome_and_its_formatter() {
    let gate = project(&["@biomejs/biome"]);
    let config = ("biome.json", r#"{ "files": { "includes": ["src/**"] } }"#);
    mends(&gate, "format", &[config, ("src/a.ts", "export   const two = 2\n")]);
    mends(&gate, "lint", &[("src/a.ts", "export { b } from './b';\nexport { c } from './a';\n")]);
}

#[test]
fn knip() {
    let gate = project(&["knip"]);
    mends(&gate, "dead", &UNUSED_EXPORT);
}

#[test]
fn fallow() {
    let gate = project(&["fallow"]);
    gate.write("fallow.toml", "entry = ['src/index.ts']\nignoreDependencies = ['fallow']\n");
    mends(&gate, "dead", &UNUSED_EXPORT);
}

#[test]
fn gofmt_and_golangci_lint() {
    let gate = Gate::new();
    let config = "version: '2'\nlinters:\n  default: none\n  enable: [whitespace]\n";
    mends(&gate, "format", &[GO_MODULE, ("a b.go", "package   app\n")]);
    let source = "package app\n\nfunc F() {\n\n\tprintln()\n\n}\n";
    mends(&gate, "lint", &[(".golangci.yml", config), ("f.go", source)]);
}

#[test]
fn terraform_fmt() {
    mends(&Gate::new(), "format", &[("main.tf", "locals {\na=1\n}\n")]);
}

#[test]
fn markdown_and_spelling() {
    let gate = Gate::new();
    let page = ("README.md", concat!("#Title\n\nIt is t", "eh end.\n"));
    mends(&gate, "docs spell", &[GO_MODULE, (".rumdl.toml", ""), ("_typos.toml", ""), page]);
    mends(&gate, "docs", &[(".markdownlint-cli2.jsonc", r#"{"globs": ["*.md"]}"#), page]);
}

#[test]
fn rustfmt_and_clippy() {
    let manifest = ("Cargo.toml", "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2024'\n");
    let gate = Gate::new();
    mends(&gate, "lint", &[manifest, ("src/lib.rs", "pub fn one()->u8{return 1;}\n")]);
    mends(&gate, "format", &[]);
}

#[test]
fn oxfmt() {
    mends(&project(&["oxfmt"]), "format", &[("a.ts", "export   const a = 1\n")]);
}

#[test]
fn black_and_codespell() {
    let config = ("pyproject.toml", "[tool.black]\n[tool.codespell]\n");
    mends(&Gate::new(), "format spell", &[config, ("a.py", "x  =  1  # teh\n")]);
}
