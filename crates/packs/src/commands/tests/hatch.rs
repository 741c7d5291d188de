use super::of_command;

const CONFIG: &str = r#"
[tool.hatch.envs.default.scripts]
style = ["- first", "ruff check {args:.}"]
deep = "mypy {args:{root}/tests}"

[tool.hatch.envs.replaced]
overrides.platform.linux.set-env-vars = ["MODE=other"]

[tool.hatch.envs.odd]
overrides.platform.linux.env-vars = ["MODE=other"]

[tool.hatch.envs.test.env-vars]
MODE = "strict"

[tool.hatch.envs.test.scripts]
pytest = "pytest -W error {args}"
all = ["pytest tests", "style src"]
"#;

#[test]
fn scripts_are_followed_with_their_arguments_and_templates() {
    let check = |command: &str, expected: &[&str]| {
        assert_eq!(of_command(command, &[("pyproject.toml", CONFIG)]), expected, "{command}");
    };
    check("hatch run +py=3.12 test:pytest -x", &["MODE=strict pytest -W error -x"]);
    check("hatch run style", &["first # Ignored", "ruff check ."]);
    check(
        "hatch -e test.py3.12 run all",
        &[
            "MODE=strict pytest -W error tests",
            "MODE=strict first # Ignored",
            "MODE=strict ruff check src",
        ],
    );
    check("hatch run deep", &["mypy ./tests"]);
    check("hatch run replaced:style", &["hatch run replaced:style"]);
    check("hatch run odd:style", &["hatch run odd:style"]);
    check("hatch run mypy src", &["mypy src"]);
    check("hatch run other:all", &["hatch run other:all"]);
}
