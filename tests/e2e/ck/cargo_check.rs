//! `cargo check`, `build` and `clippy`: telling like errors apart, and errors that hide others.

use super::*;

const CHECK: &str = "cargo check";

fn mismatch(name: &str) -> String {
    format!("pub fn {name}(text: &str) -> u32 {{\n    text.len()\n}}\n")
}

fn id_at(output: &Output, place: &str) -> String {
    let line = output.stdout.lines().find(|line| line.contains(place));
    line.unwrap_or_else(|| panic!("no {place} in\n{output}")).trim()[..10].to_owned()
}

#[test]
fn red_to_green_past_a_shift_and_a_syntax_error() {
    [CHECK, "cargo build", "cargo clippy"].into_iter().for_each(red_to_green);
}

fn red_to_green(command: &str) {
    let sandbox = rust_crate("pub fn count() -> u32 {\n    frequencies()\n}\n");
    first(&sandbox, command, 101, "1 error, 0 warnings").says("error[E0425]").omits("\"reason\"");
    sandbox.edit("src/lib.rs", "pub fn", "// A note.\npub fn");
    assert_eq!(
        ck(&sandbox, command).exits(0).stdout,
        "ck: 1 error, 0 warnings, nothing new\n\nSTILL FAILING (1)\n  1e1c9b0a5e  error[E0425] \
         src/lib.rs:3:5  cannot find function `frequencies` in this scope  (2 runs)\n\n  \
         detail: ck show <id>\n"
    );
    sandbox.edit("src/lib.rs", "// A note.", "fn open() {");
    step(&sandbox, command, 1, "1 new, 0 fixed, 1 not checked").says("unclosed delimiter");
    sandbox.edit("src/lib.rs", "fn open() {", "");
    step(&sandbox, command, 0, "0 new, 1 fixed").says("(3 runs)").omits("not found in this scope");
    sandbox.edit("src/lib.rs", "frequencies()", "let unused = 0;\n    1");
    step(&sandbox, command, 0, "0 errors, 1 warning, 1 new, 1 fixed").says("`_unused`");
}

#[test]
fn like_errors_are_told_apart_and_keep_their_ids() {
    let source = ["a", "b", "c"].map(mismatch).concat();
    let sandbox = rust_crate(&source);
    first(&sandbox, "cargo build", 101, "3 errors");
    let before = step(&sandbox, "cargo build", 0, "nothing new");
    sandbox.edit("src/lib.rs", "text.len()\n", "text.len() as u32\n");
    let after = step(&sandbox, "cargo build", 0, "0 new, 1 fixed").omits("(2 runs").says("(3 runs");
    for place in ["src/lib.rs:5:5", "src/lib.rs:8:5"] {
        assert_eq!(id_at(&after, place), id_at(&before, place));
    }
    sandbox.edit("src/lib.rs", "text.len()\n", "text.len() as u32\n");
    sandbox.write("src/lib.rs", sandbox.read("src/lib.rs") + &mismatch("d"));
    step(&sandbox, "cargo build", 1, "2 errors, 0 warnings, 1 new, 1 fixed").says("pub fn d(");
    sandbox.edit("src/lib.rs", "text.len()\n", "text.is_empty()\n");
    step(&sandbox, "cargo build", 0, "0 new, 0 fixed, 1 changed").says("found `bool`");
}

#[test]
fn an_error_hides_the_later_checks_of_its_crate_or_function() {
    let clippy = "cargo clippy";
    let sandbox =
        rust_crate("fn dead() {}\npub fn none(v: &[u8]) -> bool {\n    v.len() == 0\n}\n");
    first(&sandbox, clippy, 0, "0 errors, 2 warnings");
    sandbox.write("src/lib.rs", sandbox.read("src/lib.rs") + &mismatch("a"));
    step(&sandbox, clippy, 1, "1 new, 0 fixed, 2 not checked");
    step(&sandbox, clippy, 0, "nothing new, 2 not checked");
    sandbox.edit("src/lib.rs", "text.len()\n", "text.len() as u32\n");
    sandbox.edit("src/lib.rs", "fn dead() {}\n", "");
    step(&sandbox, clippy, 0, "0 errors, 1 warning, 0 new, 2 fixed");

    sandbox.write("src/lib.rs", "pub fn two(s: String) -> [String; 2] {\n    [s, s]\n}\n");
    first(&sandbox, CHECK, 101, "1 error").says("E0382");
    sandbox.edit("src/lib.rs", "    [s", "    missing();\n    [s");
    step(&sandbox, CHECK, 1, "1 new, 0 fixed, 1 not checked");
}

#[test]
fn a_crate_behind_a_broken_one_is_not_checked() {
    let sandbox = Sandbox::new();
    sandbox.write("Cargo.toml", "[workspace]\nmembers = [\"app\", \"base\"]\nresolver = \"2\"\n");
    sandbox.write("base/Cargo.toml", manifest("base"));
    sandbox.write("base/src/lib.rs", "");
    sandbox.write("app/Cargo.toml", manifest("app") + "[dependencies]\nbase.path = \"../base\"\n");
    sandbox.write("app/src/lib.rs", mismatch("a"));
    let in_app = || {
        Output::of(sandbox.command("ck").args(["cargo", "check"]).current_dir(sandbox.path("app")))
    };
    in_app().exits(101);
    sandbox.write("base/src/lib.rs", mismatch("b"));
    in_app().exits(1).says("1 new, 0 fixed, 1 not checked\n");
    sandbox.write("base/src/lib.rs", "");
    in_app().exits(0).says("0 new, 1 fixed\n").says("] app/src/lib.rs:2:5");

    first(&sandbox, CHECK, 101, "1 error");
    sandbox.write("base/build.rs", "fn main() {\n    panic!(\"no library\");\n}\n");
    raw(&sandbox, CHECK, 101).says("no library");
    sandbox.write("Cargo.toml", "[workspace");
    raw(&sandbox, CHECK, 101).says("unclosed table");
}

#[test]
fn an_error_in_two_builds_counts_once_and_one_in_a_build_that_never_ran_is_not_fixed() {
    let sandbox = rust_crate(&mismatch("a"));
    first(&sandbox, "cargo check --all-targets --keep-going", 101, "1 error,");
    let serial = "cargo check --all-targets -j1";
    sandbox.write("src/lib.rs", format!("#[cfg(test)]\n{}", mismatch("a")));
    first(&sandbox, serial, 101, "1 error,");
    sandbox
        .write("src/lib.rs", sandbox.read("src/lib.rs") + "#[cfg(not(test))]\n" + &mismatch("b"));
    // cargo may start with either build, and stops after it.
    let output = ck(&sandbox, serial);
    let summaries = ["1 new, 0 fixed, 1 not checked\n", "1 error, 0 warnings, nothing new\n"];
    assert!(summaries.iter().any(|summary| output.stdout.contains(summary)), "{output}");
}

#[test]
fn errors_inside_a_macro_stay_at_their_calls() {
    let call = |name| format!("pub fn {name}() {{\n    assert_eq!(Id, Id);\n}}\n");
    let sandbox = rust_crate(&format!("#[derive(Debug)]\nstruct Id;\n{}{}", call("a"), call("b")));
    first(&sandbox, CHECK, 101, "2 errors");
    sandbox.edit("src/lib.rs", "assert_eq!(Id, Id);", "");
    step(&sandbox, CHECK, 0, "0 new, 1 fixed").says("error[E0369] src/lib.rs:7:5");
}

#[test]
fn only_a_proven_rename_keeps_a_failure() {
    let sandbox = rust_crate("pub mod a;\n");
    sandbox.write("src/a.rs", mismatch("f"));
    first(&sandbox, CHECK, 101, "1 error");
    rename(&sandbox, "src/a.rs", "src/b.rs");
    sandbox.write("src/lib.rs", "pub mod b;\n");
    step(&sandbox, CHECK, 0, "nothing new").says("src/b.rs:2:5");
    rename(&sandbox, "src/b.rs", "src/c.rs");
    sandbox.write("src/lib.rs", "pub mod c;\n");
    sandbox.edit("src/c.rs", "pub fn", "// A note.\npub fn");
    step(&sandbox, CHECK, 1, "1 new, 0 fixed, 1 removed");
}

#[test]
fn a_file_that_leaves_the_build_is_not_fixed() {
    let sandbox = rust_crate("pub mod outer;\n");
    sandbox.write("src/outer/mod.rs", "pub mod inner;\n");
    sandbox.write("src/outer/inner.rs", mismatch("f"));
    first(&sandbox, CHECK, 101, "1 error");
    sandbox.write("src/lib.rs", "// pub mod outer;\n");
    step(&sandbox, CHECK, 0, "0 errors, 0 warnings, nothing new, 1 not checked");
    sandbox.remove("src/outer");
    step(&sandbox, CHECK, 0, "nothing new, 1 removed");
}

#[test]
fn a_warning_that_becomes_an_error_is_new() {
    let sandbox = rust_crate("fn dead() {}\n");
    first(&sandbox, CHECK, 0, "0 errors, 1 warning");
    sandbox.write("src/lib.rs", "fn dead() {}\npub const C: u8 = 255 + 1;\n");
    step(&sandbox, CHECK, 1, "1 new, 0 fixed, 1 not checked");
    sandbox.write("src/lib.rs", "#![deny(dead_code)]\nfn dead() {}\n");
    step(&sandbox, CHECK, 1, "1 error, 0 warnings, 1 new, 1 fixed");
    step(&sandbox, CHECK, 0, "nothing new");
}

#[test]
fn a_backup_moved_into_place_is_checked() {
    let sandbox = rust_crate("");
    sandbox.write("lib.rs.bak", mismatch("old"));
    sandbox.write("src/lib.rs", "pub fn new() {}\n");
    ck(&sandbox, CHECK).exits(0);
    rename(&sandbox, "lib.rs.bak", "src/lib.rs");
    step(&sandbox, CHECK, 1, "1 new, 0 fixed");
}
