use super::of_command;

const CONFIG: &str = r#"
[tool.pdm.scripts]
_.env = {SHARED = "1"}
style = "ruff check {args:.}"
pre_unit = {cmd = ["echo", "a b"]}
unit = {cmd = "pytest -k ${WHICH}", env = {WHICH = "own"}, env_file = "ci.env", working_dir = "lib"}
piped = {shell = "mypy src && black --check ."}
all = {composite = ["style", "unit -x", "pyright"], env = {WHICH = "outer"}}
again = "{pdm} run style src"
install = "mypy"
verify = {call = "tools.checks:main"}
"#;

#[test]
fn scripts_are_followed_with_their_options_and_arguments() {
    let files = [("pyproject.toml", CONFIG), ("ci.env", "P=pa$s\n"), ("lib/a.py", "")];
    let check = |command: &str, expected: &[&str]| {
        assert_eq!(of_command(command, &files), expected, "{command}");
    };
    check("pdm run style", &["SHARED=1 ruff check ."]);
    check("cd lib; pdm -v style 'a b'", &["SHARED=1 ruff check 'a b'"]);
    check("pdm run -s piped -q", &["SHARED=1 mypy src", "SHARED=1 black --check . -q"]);
    check("pdm run again", &["SHARED=1 ruff check src"]);
    check("cd lib; pdm run mypy .", &["lib$ SHARED=1 mypy ."]);
    check(
        "pdm run all",
        &[
            "SHARED=1 WHICH=outer ruff check .",
            "SHARED=1 WHICH=outer echo 'a b'",
            "lib$ P=pa$s SHARED=1 WHICH=outer pytest -k outer -x",
            "SHARED=1 WHICH=outer pyright",
        ],
    );
    check("pdm run t 'a$b'", &["SHARED=1 t a$b"]);
    check("pdm install", &["pdm install"]);
    check("pdm run verify", &["? pyproject.toml: verify: it calls a Python function"]);
    check(
        "pdm run --skip pre all",
        &[
            "pdm run --skip pre all",
            "? pyproject.toml: what `pdm run --skip pre all` runs cannot be told from it",
        ],
    );
}
