use super::of_command;

#[track_caller]
fn check(command: &str, makefile: &str, expected: &[&str]) {
    let files =
        [("Makefile", makefile), ("lib.mk", "FROM = lib"), ("web/Makefile", "all:\n\tw $(V)")];
    assert_eq!(of_command(command, &files), expected, "{makefile}");
}

#[test]
fn prerequisites_come_first_and_once() {
    let makefile = ".PHONY: ci\nci: a b | c\n\t@t $@ $<\na b: c\n\tt $@\nc: ; t c\ndeploy:\n\tno";
    for command in ["make", "make -j 4 ci", "make -s c ci"] {
        check(command, makefile, &["t c", "t a", "t b", "t ci a"]);
    }
    check(
        "make other",
        makefile,
        &["make other", "? Makefile: what `make other` runs cannot be told from it"],
    );
    check("make -n ci", makefile, &["make -n ci"]);
}

#[test]
fn automatic_variables_have_their_values() {
    let makefile = "d/t: b\nd/t: e/a | c\n\tt $< / $? / $+ / $(@D) $(@F) $(<D) $(^F)";
    check("make", makefile, &["t e/a / e/a b / e/a b / d t e a b"]);
}

#[test]
fn a_recipe_for_targets_that_are_not_known_is_not_lost() {
    for (rules, expected) in [
        ("all: $(patsubst %,t-%,$(F))\nt-%:\n\tt $*", "t '$(shell ls)' # Unevaluated"),
        ("all: $(F:.a=.b)\n%.b: %.a\n\tt $<", "t '$(patsubst %.a,%,$(shell ls)).a' # Unevaluated"),
        ("all: $(F)\n$(F): %.b: %\n\tt $<", "t $* # Unevaluated"),
        ("all: $(F)\n%.b: %.a\n\tt $<", "? Makefile: what `make $(shell ls)` runs cannot be told"),
    ] {
        let steps = of_command("make", &[("Makefile", &format!("F := $(shell ls)\n{rules}"))]);
        assert!(matches!(&steps[..], [it] if it.starts_with(expected)), "{rules}: {steps:?}");
    }
}

#[test]
fn variables_follow_makes_rules() {
    let makefile = "include lib.mk\n-include no.mk\nA = $(B)\nS := $(B)\nB ?= b\nB += c\nexport E = e\n\
                    t: OWN = o\nt:\n\tt $(A) $(S) ${FROM} $(UNSET) $(OWN) $$E \\\n\t  end";
    check("make t", makefile, &["E=e t b c lib o e end"]);
    check("B=env make t", makefile, &["B=env c E=e t env c env lib o e end"]);
    check("make t B=given", makefile, &["B=given E=e t given given lib o e end"]);
}

#[test]
fn functions_patterns_and_conditionals_are_evaluated() {
    check("make a", "%: own-% ;\nown-a:\n\tt", &["t"]);
    check("make test-x", "F_x = -a\ntest-%:\n\tt $* $(F_${@:test-%=%})", &["t x -a"]);
    check(
        "make",
        "f = u $(1)\nt:\n\t$(foreach d,a b,$(call f,$(addprefix ./,$d)) &&) true",
        &["u ./a", "u ./b"],
    );
    check(
        "make",
        "ifeq ($(shell uname),Linux)\nF = -l\nelse\nF = -m\nendif\nt:\nifdef CI\n\tt $(F)\nelse\n\tu\nendif",
        &["t -l"],
    );
    check("make", "define two\na\nb\nendef\nt:\n\t$(two)", &["a", "b"]);
    check("make", "t:\n\t$(shell go env GOPATH)/bin/t $(shell go list ./...)", &["t ./..."]);
    check("make", "t:\n\tt $(shell ls)", &["t '$(shell ls)' # Unevaluated($(shell ls))"]);
}

#[test]
fn each_line_has_its_own_shell() {
    check(
        "make",
        "t:\n\tcd web && a\n\t-b\n\tc; d",
        &["web$ a", "b # Ignored", "c # Ignored", "d"],
    );
    check("make", ".ONESHELL:\n.SHELLFLAGS = -ec\nt:\n\tcd web\n\ta\n\tb", &["web$ a", "web$ b"]);
    check("make V=1", "t:\n\t$(MAKE) -C web", &["web$ V=1 w 1"]);
}

#[test]
fn cycles_end_and_are_named() {
    check("make", "a: b\nb: a\n\tt", &["t"]);
    for makefile in ["t:\n\t$(MAKE) t", "A = $(A)$(A)\nt:\n\t$(A)", "include gone.mk\nt:"] {
        let found = of_command("make", &[("Makefile", makefile)]);
        assert!(found.iter().any(|it| it.starts_with("? ")), "{found:?}");
    }
}
