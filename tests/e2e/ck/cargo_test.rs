//! `cargo test` and nextest: tests that fail, change, vanish or never get their turn.

use super::*;

const TESTS: &str = "\
#[test]
fn adds() {
    assert_eq!(1 + 1, 3);
}
#[test]
fn halves() {
    println!(\"test adds ... ok\\ntest result: ok. 3 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out\");
    assert_eq!(8 / 2, 5);
}
#[test]
#[should_panic]
fn panics() {}
";

fn red_to_green(command: &str, code: i32) {
    let space = rust_crate(TESTS);
    first(&space, command, code, "0 passed, 3 failed, 0 ignored; 0 errors").says("right: 5");
    space.edit("src/lib.rs", "1 + 1, 3", "\n1 + 1, 2");
    step(&space, command, 0, "1 passed, 2 failed, 0 ignored; 0 errors, 0 warnings, 0 new, 1 fixed");
    space.edit("src/lib.rs", "8 / 2", "eight / 2");
    step(&space, command, 1, "ck: 1 error, 0 warnings, 1 new, 0 fixed, 2 not checked");
    space.edit("src/lib.rs", "eight / 2", "6 / 2");
    step(&space, command, 0, "0 new, 1 fixed, 1 changed")
        .says("left: 3")
        .omits("did not panic as expected at");
    space.edit("src/lib.rs", "1 + 1, 2", "1 + 1, 4");
    space.edit("src/lib.rs", "fn halves", "#[ignore]\nfn halves");
    space.edit("src/lib.rs", "#[test]\n#[should_panic]\nfn panics() {}", "");
    step(&space, command, 1, "1 new, 0 fixed, 1 skipped, 1 removed").says("right: 4");
    space.edit("src/lib.rs", "1 + 1, 4", "1 + 1, 2");
    space.edit("src/lib.rs", "#[ignore]\n", "");
    space.edit("src/lib.rs", "6 / 2", "10 / 2");
    step(&space, command, 0, "2 passed, 0 failed, 0 ignored; 0 errors, 0 warnings, 0 new, 2 fixed");
}

#[test]
fn red_to_green_with_cargo_test() {
    red_to_green("cargo test -q", 101);
}

#[test]
fn red_to_green_with_nextest() {
    red_to_green("cargo nextest run --no-fail-fast", 100);
}

#[test]
fn tests_after_the_first_failure_are_not_checked() {
    let space = rust_crate("#[test]\nfn same() {\n    assert!(1 < 2);\n}\n");
    space.write("tests/api.rs", "#[test]\nfn same() {\n    assert!(3 < 2);\n}\n");
    // This target runs between the other two and prints no results.
    space.write("tests/a_plain.rs", "fn main() {}\n");
    space.write("Cargo.toml", manifest("demo") + "[[test]]\nname = \"a_plain\"\nharness = false\n");
    let nextest = "cargo nextest run -j1 --lib --test api";
    first(&space, "cargo test", 101, "1 passed, 1 failed");
    first(&space, nextest, 100, "1 passed, 1 failed");
    space.edit("src/lib.rs", "1 < 2", "2 < 2");
    step(&space, "cargo test", 1, "1 new, 0 fixed, 1 not checked");
    step(&space, nextest, 1, "1 new, 0 fixed, 1 not checked");
    space.edit("src/lib.rs", "2 < 2", "1 < 2");
    step(&space, "cargo test", 0, "0 new, 1 fixed").says("tests/api.rs:3:5");
    space.edit("tests/api.rs", "3 < 2", "1 < 2");
    step(&space, "cargo test", 0, "0 new, 1 fixed");
    step(&space, nextest, 0, "0 new, 2 fixed");
}

#[test]
fn a_filter_in_nextests_config_leaves_a_test_not_checked() {
    let (space, command) = (rust_crate(TESTS), "cargo nextest run --no-fail-fast");
    first(&space, command, 100, "0 passed, 3 failed");
    space.write(".config/nextest.toml", "[profile.default]\ndefault-filter = 'not test(adds)'\n");
    step(&space, command, 0, "nothing new, 1 not checked");
}

#[test]
fn a_doctest_that_moves_is_still_failing() {
    let doctest = |n| format!("/// ```\n/// assert_eq!({n}, 2);\n/// ```\n");
    let space = rust_crate(&format!("{}{}pub fn f() {{}}\n", doctest(1), doctest(2)));
    first(&space, "cargo test --doc", 101, "1 passed, 1 failed");
    space.edit("src/lib.rs", "///", "// A note.\n\n///");
    step(&space, "cargo test --doc", 0, "nothing new")
        .says("src/lib.rs:3  ")
        .says("low confidence");
    space.edit("src/lib.rs", "(1, 2)", "(2, 2)");
    step(&space, "cargo test --doc", 0, "0 new, 1 fixed");
}

#[test]
fn a_test_that_ends_its_process_gives_no_verdict() {
    let command = "cargo test --lib -- --test-threads=1 --nocapture";
    let space = rust_crate("#[test]\nfn a() {\n    panic!(\"broken\");\n}\n#[test]\nfn z() {}\n");
    first(&space, command, 101, "1 passed, 1 failed");
    step(&space, command, 0, "nothing new").says("a src/lib.rs:3:5  broken");
    space.edit("src/lib.rs", "fn z() {}", "fn z() { std::process::exit(0) }");
    raw(&space, command, 0).says("FAILED");
    space.edit("src/lib.rs", "exit(0)", "abort()");
    raw(&space, command, 101).says("SIGABRT");
}

#[test]
fn a_flip_is_flaky_only_if_no_input_changed() {
    let command = "cargo test --lib";
    let space = rust_crate(
        "#[test]\nfn weather() {\n    assert!(std::fs::metadata(\"../rain\").is_err());\n}\n",
    );
    space.write(".gitignore", ".env\n");
    first(&space, command, 0, "1 passed");
    space.write("../rain", "");
    step(&space, command, 0, "nothing new, 1 flaky").says("FLAKY (1)\n  FAILED weather");
    space.remove("../rain");
    step(&space, command, 0, "0 failed, 0 ignored; 0 errors, 0 warnings, nothing new, 1 flaky");
    space.write("../rain", "");
    space.write(".env", "");
    step(&space, command, 1, "1 new, 0 fixed");
}
