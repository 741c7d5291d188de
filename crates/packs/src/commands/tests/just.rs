use super::of_command;

const JUSTFILE: &str = r#"
set shell := ["bash", "-euc"]
import 'more.just'
mod web
alias l := lint

# A comment: with a colon
flags := "-a " + if os() == "linux" { "-l" } else { "-m" }
export MODE := env("MODE", 'ci')

ci: lint (test "x" "y") && last
    @t ci

[group('a'), working-directory: 'web']
lint:
    lint {{ flags }} \
        end

    -maybe

[windows]
lint:
    no

test first='d' *rest:
    #!/usr/bin/env bash
    set -e
    if true; then
      t {{first}} {{rest}}
    fi

when:
    t {{ `date` }}
"#;

#[track_caller]
fn check(command: &str, expected: &[&str]) {
    let files = [("justfile", JUSTFILE), ("more.just", "last:\n\tz"), ("web/mod.just", "a:\n  w")];
    let found =
        Vec::from_iter(of_command(command, &files).iter().map(|it| it.replace("MODE=ci ", "")));
    assert_eq!(found, expected, "{command}");
}

#[test]
fn recipes_run_with_their_dependencies_and_arguments() {
    let lint = ["web$ lint -a -l end", "web$ maybe # Ignored"];
    check("just", &[lint[0], lint[1], "t x y", "t ci", "z"]);
    check("just l test", &[lint[0], lint[1], "t d"]);
    check("just flags=-x lint", &["web$ lint -x end", lint[1]]);
    check("MODE=own just test a b c", &["MODE=own t a b c"]);
    check("just web a; just web::a", &["web$ w"]);
}

#[test]
fn what_cannot_be_followed_says_so() {
    check("just when", &["t `date` # Unevaluated(`date`)"]);
    check(
        "just --list; just other",
        &["just --list", "just other", "? justfile: what `just other` runs cannot be told from it"],
    );
    let found = of_command("just", &[("justfile", "a: a\n  t\nwhat is this")]);
    assert_eq!(found, ["t", "? justfile: line 3 is no recipe, variable or setting"]);
}

#[test]
fn a_committed_dotenv_file_gives_its_variables_where_it_is_loaded() {
    let check = |command: &str, settings: &str, dotenv: &str, expected: &str| {
        let justfile = format!("{settings}\nt:\n    t\n");
        let files = [("justfile", &*justfile), (".env", dotenv), ("ci.env", "B=2\n")];
        assert_eq!(of_command(command, &files), [expected], "{command}; {settings}");
    };
    let dotenv = "# A comment\nexport A='1' # Another\n";
    check("just t", "", dotenv, "t");
    check("just t", "set dotenv-load", dotenv, "A=1 t");
    check("A=0 just t", "set dotenv-load", dotenv, "A=0 t");
    check("just --no-dotenv t", "set dotenv-load", dotenv, "t");
    check("just t", "set dotenv-filename := 'ci.env'", dotenv, "B=2 t");
    // `HOME` is set here too, but CI's is another.
    check("just t", "set dotenv-load", "A=$HOME/a\nB=\"$CI ${C:-c}\"\n", "B=true c t");
    check("just t", "set dotenv-load", "A='$CI'\nB=\\$CI$\n", "A=$CI B=$CI$ t");
    check("pipenv run t", "", "A=$CI-${CI}\n", "A=$CI-true pipenv run t");
    check("just t", "set dotenv-load", "A=\"open\n", "t # Unevaluated(.env)");
    check("just t", "set dotenv-load", "A=1\nB=${A}/2\n", "A=1 B=1/2 t");
    let copied = [("justfile", "set dotenv-load\nt:\n    t\n"), ("ci.env", "B=2\n")];
    assert_eq!(of_command("cp ci.env .env; just t", &copied), ["cp ci.env .env", "B=2 t"]);
    let mise = [("mise.toml", "[env]\nA = '1'\n_.path = ['bin']\n")];
    assert_eq!(of_command("mise x -- t", &mise), ["A=1 mise x -- t"]);
    let nested = [mise[0], ("web/.config/mise/mise.toml", "[env]\nB = 2\n")];
    assert_eq!(of_command("cd web; mise x -- t", &nested), ["web$ A=1 B=2 mise x -- t"]);
    let templates = "[env]\nA = '{{ config_root }}/a'\nC = true\nD = '{{ exec(command=\"x\") }}'\n_.file = 'ci.env'\n";
    let found = of_command("mise x -- t", &[("mise.toml", templates), copied[1]]).concat();
    assert!(found.starts_with("A=/") && found.ends_with("/a B=2 C=true mise x -- t"), "{found}");
    let job = "on: pull_request\njobs: {j: {steps: [uses: jdx/mise-action@v3, run: t]}}";
    assert_eq!(super::of_repo(&[(".github/workflows/a.yml", job), mise[0]]), ["A=1 t"]);
    let pythons = "A=My App # B\nH=[\"a\"]\nL=a:${L}\nQ=\"x\\ty\" # Z\n";
    check("pipenv run t", "", pythons, "A=My App H=[\"a\"] L=a: Q=x\ty pipenv run t");
    let extended = "export PYTHONPATH=$PYTHONPATH:a; GOFLAGS=\"$GOFLAGS -race\" t";
    assert_eq!(of_command(extended, &[]), ["GOFLAGS= -race PYTHONPATH=:a t"]);
    assert_eq!(of_command("t $TEST_PATH", &[]), ["t $TEST_PATH # Unevaluated($TEST_PATH)"]);
    let sourced = of_command("mise x -- t", &[("mise.toml", "[env]\n_.source = 'a.sh'\n")]);
    assert_eq!(sourced, ["mise x -- t # Unevaluated(mise.toml)"]);
    let broken = of_command("mise x -- t", &[("mise.toml", "[env\n")]);
    assert_eq!(broken, ["mise x -- t # Unevaluated(mise.toml)"]);
    check("pipenv run t", "", dotenv, "A=1 pipenv run t");
    check("uv run --env-file ci.env t", "", dotenv, "B=2 uv run --env-file ci.env t");
}
