use serde_json::json;

use super::{lines, script};

fn read(text: &str) -> Vec<String> {
    let text = format!("#!/usr/bin/env bash\n{text}\n");
    let files = [
        ("tools/check", &*text),
        ("tools/lib.sh", "FLAGS=-v\nrun() { \"$@\"; }"),
        ("a/x", ""),
        ("a/y", ""),
    ];
    lines(&script(json!({"check": "tools/check one 'two three'"}), &files).steps)
}

#[track_caller]
fn check(text: &str, expected: &[&str]) {
    assert_eq!(read(&format!("set -eu\n{text}")), expected, "{text}");
}

#[test]
fn words_are_expanded_as_a_shell_would() {
    check(r#"X="-a  -b"; t $X "$X" '$X' \$X "" a\ b"#, &["t -a -b '-a  -b' $X $X '' 'a b'"]);
    check(r#"t "$@" $1 "$3" $#; shift 2; u "$@""#, &["t one 'two three' one '' 2", "u"]);
    check(r#"A=(x "y z"); A+=(w); t "${A[@]}" ${B:-d} ${B:+e}"#, &["t x 'y z' w d"]);
    check("export A=1; B=2; C=3 t \\\n  x # no", &["A=1 C=3 t x"]);
    check("cat <<E\nnot a command\nE\nt", &["cat", "t"]);
}

#[test]
fn what_cannot_be_evaluated_is_an_obstacle() {
    check("t $X", &["t $X # Unevaluated($X)"]);
    check("X=$(u); t --x=$X", &["u # Captured", "t --x=$(u) # Unevaluated($(u))"]);
    check("cd $X; t", &["t # Unevaluated(cd $X)"]);
    check("ls | xargs -n 1 t", &["ls # Captured", "t $(xargs) # Unevaluated($(xargs))"]);
    check("go test $(go list ./... | grep -v /vendor/)", &["go test ./..."]);
}

#[test]
fn directories_are_followed() {
    check(r#"cd "$(dirname "$0")"; t; cd ..; u"#, &["tools$ t", "u"]);
    check(
        r#"R=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd); cd a; t "$R/b" $R/a/c"#,
        &["a$ t ../b ./c"],
    );
    check("(cd a; t); u; pushd a; v; popd; w", &["a$ t", "u", "a$ v", "w"]);
    check("for f in a/* z; do t $f; done", &["t a/x", "t a/y", "t z"]);
}

#[test]
fn a_failure_counts_unless_the_script_drops_it() {
    for text in ["t || true", "t || echo failed", "t || exit 0", "t &", "set +e; t; echo done"] {
        check(text, &["t # Ignored"]);
    }
    for text in [
        "t || exit 1",
        "t || { echo no; exit 2; }",
        "t || failed=1",
        "if ! t; then exit 1; fi",
        "if t; then echo ok; else exit 1; fi",
        "set +e; t; code=$?; exit $code",
        "set +e; t || exit; echo",
    ] {
        check(text, &["t"]);
    }
    check("t | tee log", &["t # Captured", "tee log"]);
    check(
        r#"test -z "$(gofmt -l .)"; diff <(echo) <(gofmt -d a) || exit 1"#,
        &["gofmt -l .", "gofmt -d a", "diff <(…) <(…) # Unevaluated(<(…))"],
    );
    check("!(gofmt -l . | grep .)", &["gofmt -l .", "grep . # Captured"]);
    check("set -o pipefail; t | tee log", &["t", "tee log"]);
    assert_eq!(read("t\nu"), ["t # Ignored", "u"]);
}

fn assertions(text: &str) -> Vec<String> {
    let lines = read(&format!("set -e\n{text}"));
    lines.iter().filter_map(|it| Some(it.strip_suffix(" # InShell")?.to_owned())).collect()
}

#[test]
fn a_test_of_the_repos_files_that_can_fail_the_script_is_a_step() {
    for text in [
        "! grep -rn TODO src",
        "! git ls-files | xargs grep -l x",
        "grep -q x a/x",
        "t --help | grep usage",
        "diff a/x a/y",
        "jq -re .a x.json",
        "test -f dist/a.js",
        "python3 -c 'import a; assert a.v'",
        r#"[ -z "$(git status --porcelain)" ]"#,
    ] {
        assert_eq!(assertions(text), [text]);
    }
    for (text, test) in [
        ("A=$(t); B=$(u); if [ $A != $B ]; then echo no; exit 1; fi", "[ $A != $B ]"),
        ("A=$(cat v); [ ${A#v} = 1 ] || { echo no; exit 2; }", "! [ ${A#v} = 1 ]"),
        ("die() { exit 1; }; [[ -s a/x ]] || die", "! [[ -s a/x ]]"),
        ("if grep -r x src; then exit 1; fi", "grep -r x src"),
        ("if ! cmp a b; then exit 1; fi", "! cmp a b"),
        ("grep x a && exit 1; t", "grep x a"),
        ("grep x a && exit 1 || true", "grep x a"),
        ("set +e; grep -q x a || exit 1; t", "! grep -q x a"),
        ("[ $(t) = 1 ] && exit 0; echo no; exit 1", "! [ $(t) = 1 ]"),
        ("case $(t) in ok) ;; *) false;; esac", "[[ $(t) == * ]]"),
        ("t | while read f; do if [ $f = x ]; then exit 1; fi; done", "[ $f = x ]"),
    ] {
        assert_eq!(assertions(text), [format!("if {test}; then exit 1; fi")], "{text}");
    }
    assert_eq!(assertions("bad=0; if grep x a; then bad=1; fi; exit $bad"), ["exit $bad"]);
    assert_eq!(assertions("node - <<E\nif (a) process.exit(1)\nE").len(), 1);
    assert_eq!(assertions("n=$(t); if (( n > 3 )); then exit 1; fi").len(), 1);
    assert_eq!(assertions("if grep -q x a; then t; else exit 1; fi"), ["grep -q x a"]);
    assert!(read("set -e; grep x a && exit 1; t").contains(&"t".to_owned()));
}

#[test]
fn a_test_that_only_steers_or_guards_the_script_is_none() {
    for text in [
        "if grep -q x a; then t; fi",
        "[ -f gone ] && t",
        "python -c 'print(1); exit(0)'; if python -c 'assert a'; then t; fi",
        "grep x a || true",
        "grep x a > b; A=$(grep x a); t | grep -v noise",
        "until grep -q ready log; do sleep 1; done",
        "if [ -d gone ]; then t || exit 1; fi",
        "for n in 1 2; do if t; then exit 0; fi; done; exit 1",
        "t || exit 1; u && exit $?",
        "[ -n $TOKEN ] || exit 1",
        "if [ $(id -u) != 0 ]; then exit 1; fi",
        "echo $TITLE | grep -q feat",
        "pip list | grep x; t --version | grep 3",
        "set +e; t; code=$?; [ $code = 0 ] || exit 1",
        "set +e; test -f gone; t",
        "A=$(gofmt -l .); if [ -n $A ]; then exit 1; fi",
    ] {
        assert_eq!(assertions(text), [""; 0], "{text}");
    }
}

#[test]
fn only_the_branch_that_is_taken_is_read() {
    check(r#"if [ "$1" = one ]; then t; else u; fi"#, &["t"]);
    check("case $1 in x|y) t;; o*) u;; *) v;; esac", &["u"]);
    check("[[ -f a/x && $1 != o* ]] || t; command -v x || u", &["t"]);
    check("t; exit 0; u", &["t"]);
    check(
        "if [ -n $X ]; then F=1; t; fi; u $F",
        &["t # Conditional([ -n $X ])", "u $F # Unevaluated($F)"],
    );
}

#[test]
fn functions_and_sourced_files_are_followed() {
    check(". tools/lib.sh; f() { run t $FLAGS $1; return; u; }; f x; v", &["t -v x", "v"]);
    check("bash -ec 'cd a; t $1' _ x", &["a$ t x"]);
}

#[test]
fn cycles_and_deep_nesting_end() {
    let deep = |open: &str, close: &str| format!("{}t{}", open.repeat(5000), close.repeat(5000));
    let doubling = format!("A=xx; {} t", "A=$A$A; ".repeat(64));
    for text in [
        "f() { f; f; }; f",
        ". tools/check",
        "tools/check; tools/check",
        &deep("$(", ")"),
        &deep("( ", " )"),
        &deep("{ ", "; }"),
        &deep("${a:-", "}"),
        &deep("if a; then ", "; fi"),
        &deep("env ", ""),
        &doubling,
        &deep("$(t \")\" ", ")"),
        &format!("[[ {} ]]", deep("! ", "")),
    ] {
        assert!(read(text).len() <= 2);
    }
}
