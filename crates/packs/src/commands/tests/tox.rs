use super::of_command;

const INI: &str = "
[tox]
envlist = py{312,313}{,-cov}, lint

[base]
flags = -q

[testenv]
setenv =
    cov: COVER = 1
commands =
    # A comment
    !cov: {envpython} -m pytest {[base]flags} \\
        {posargs:tests}
    cov: pytest --cov {env:UNSET:src}

[testenv:{lint,style}]
labels = static
changedir = {toxinidir}/web
commands =
    - first
    ruff check 'a b'  # why
";

#[track_caller]
fn check_ini(command: &str, expected: &[&str]) {
    let legacy = format!("[tool.tox]\nlegacy_tox_ini = '''{INI}'''");
    for file in [
        ("tox.ini", INI),
        ("setup.cfg", &INI.replace("[tox]", "[tox:tox]")),
        ("pyproject.toml", &legacy),
    ] {
        assert_eq!(
            of_command(command, &[file, ("web/x", "")]),
            expected,
            "{command} with {}",
            file.0
        );
    }
}

#[test]
fn an_environment_takes_the_lines_that_its_name_matches() {
    let (plain, cov) = ("python -m pytest -q tests", "COVER=1 pytest --cov src");
    let lint = ["web$ first # Ignored", "web$ ruff check 'a b'"];
    check_ini("tox", &[plain, cov, lint[0], lint[1]]);
    check_ini("uv run tox run -e py -- -x", &["python -m pytest -q -x"]);
    check_ini("python -m tox -epy$V", &[plain]);
    check_ini("tox run -f cov", &[cov]);
    for command in
        ["TOXENV=style tox", "TOX_ENV=lint tox run", "tox -m static", "tox -e lint,style"]
    {
        check_ini(command, &lint);
    }
    check_ini("tox --notest", &["tox --notest"]);
}

#[test]
fn the_toml_form_reads_the_same() {
    let toml = r#"
[tool.tox]
env_list = ["3.13", "type"]
[tool.tox.env_run_base]
set_env = { A = "b" }
commands = [["pytest", "a b", "--basetemp={env_tmp_dir}", { replace = "posargs", default = ["tests"], extend = true }]]
[tool.tox.env.type]
commands = [["mypy"], ["pyright", "{tox_root}/src"]]"#;
    let expected = ["A=b pytest 'a b' tests", "A=b mypy", "A=b pyright ./src"];
    assert_eq!(of_command("tox", &[("pyproject.toml", toml)]), expected);
}

#[test]
fn a_config_that_does_not_parse_is_named() {
    assert!(of_command("tox", &[("tox.ini", "[tox")])[1].starts_with("? tox.ini: line 1"));
}
