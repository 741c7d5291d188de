use super::*;
use crate::source::Source;

/// Each `@` in the code stands before a finding, and all are under one key.
fn with_findings<T>(file: &str, code: &str, then: impl Fn(&[Mark], &Sources<'_>) -> T) -> T {
    let sources = Sources::reading(|_| Source::Text(code.replace('@', "")));
    let marks = code.lines().zip(1..).filter_map(|(text, line)| {
        let site = sources.outline(file).site(line, text.find('@')? as u32 + 1);
        Some(Mark::parse(&Mark::new(site, 1, Vec::new()).to_string()))
    });
    then(&Vec::from_iter(marks), &sources)
}

fn count_new(file: &str, before: &str, after: &str) -> usize {
    assert_ne!(before, after);
    let old = with_findings(file, before, |marks, _| marks.to_vec());
    with_findings(file, after, |new, sources| {
        let member = |(mark, has_twin)| Member { group: "", file, mark, has_twin };
        let twins = twins(&Vec::from_iter(new.iter().map(|it| ("", file, it.site))), sources);
        let old = Vec::from_iter(old.iter().map(|it| member((it, false))));
        let new = Vec::from_iter(new.iter().zip(twins).map(member));
        pair(&old, &new, sources).iter().filter(|it| it.is_none()).count()
    })
}

/// Puts each of `added` in the place of the `^`, and takes it out again.
fn assert_outlasts(file: &str, code: &str, added: &[&str]) {
    for added in added {
        let (before, after) = (code.replace('^', ""), code.replace('^', added));
        assert_eq!(count_new(file, &before, &after), 0, "added to:\n{after}");
        assert_eq!(count_new(file, &after, &before), 0, "removed from:\n{after}");
    }
}

fn switch(name: &str, cases: &str) -> String {
    format!("  switch ({name}) {{\n{cases}  }}\n")
}

#[test]
fn a_label_that_shares_a_body_leaves_its_findings() {
    let labels = ["    case 2:\n", "    case 2: // too\n\n    case 3:\n", "    default:\n"];
    for line in ["@log(x);", "@console.log('got one', x.value);"] {
        for cases in ["    case 1:\n^", "^    case 1:\n", "    case 0:\n    case 1:\n^"] {
            let own = switch("x", &format!("{cases}      {line}\n      break;\n"));
            let code = format!("function f(x) {{\n{own}}}\n");
            assert_outlasts("a.js", &code, &labels);
            assert_outlasts("a.js", &code.replace('\n', "\r\n"), &labels);
            let flat = |it: &str| it.replace("    case", "  case");
            assert_outlasts("a.js", &flat(&code), &[&flat(labels[0])]);
        }
    }
}

#[test]
fn a_label_may_be_added_beside_a_like_switch_or_get_its_own_body() {
    let code = |cases: &str| {
        let other = switch("y", "    case 1:\n      go();\n      break;\n");
        format!("function f(x) {{\n{}{other}}}\n", switch("x", cases))
    };
    let body = "      @log(x);\n      break;\n";
    let shared = code(&format!("    case 1:\n    case 2:\n{body}"));
    assert_eq!(count_new("a.js", &code(&format!("    case 1:\n{body}")), &shared), 0);
    let split = code(&format!("    case 1:\n      return;\n    case 2:\n{body}"));
    assert_eq!(count_new("a.js", &shared, &split), 0);
}

#[test]
fn a_handler_leaves_the_findings_beside_it() {
    let attempt = |body: &str, handler: &str| {
        format!("    try:\n        {body}\n{handler}\n        d = None\n")
    };
    let added =
        ["    except KeyError:\n        raise\n", "    except KeyError:\n        d = None\n"];
    for (own, other) in [
        (attempt("d = read(p)", "^    @except:"), attempt("d = read(p)", "    except OSError:")),
        (attempt("d = read(p)", "^    @except:"), attempt("d = read(p)", "    @except:")),
        (attempt("@print(p)", "^    except:"), attempt("d = read(p)", "    except:")),
    ] {
        for code in [format!("def f(p):\n{own}{other}"), format!("def f(p):\n{other}{own}")] {
            assert_outlasts("a.py", &code, &added);
        }
    }
}

#[test]
fn a_branch_leaves_the_findings_beside_it() {
    let start = "def f(n):\n    if n is None:\n        pass\n^";
    for rest in ["    elif @n == None:\n        pass\n", "    elif n > 0:\n        @print(n)\n"] {
        let added = ["    elif n < 0:\n        pass\n", "    elif f(n):\n        return\n"];
        assert_outlasts("a.py", &format!("{start}{rest}"), &added);
    }
    let first = "def f(n):\n    ^if n > 0:\n        @print(n)\n        return\n";
    assert_outlasts("a.py", first, &["if n < 0:\n        pass\n    el"]);
    let label =
        "func f() {\n\tswitch x {\n\tcase 1:\n\t\tgo1()\n^\tcase @old:\n\t\tgo1()\n\t}\n}\n";
    assert_outlasts("a.go", label, &["\tcase 2:\n\t\tgo1()\n"]);
}

#[test]
fn a_copy_in_another_case_is_new() {
    let bad = "      @console.log('got one', x.value);\n";
    let js = |one: &str, other: &str| {
        let end = "      break;\n";
        let cases =
            format!("    case 1:\n    case 2:\n{one}{end}    case 3:\n    case 4:\n{other}{end}");
        format!("function f(x) {{\n{}}}\n", switch("x", &cases))
    };
    assert_eq!(count_new("a.js", &js(bad, ""), &js("", bad)), 1);
    assert_eq!(count_new("a.js", &js("", bad), &js(bad, "")), 1);
    // An empty case of Go's does not fall through.
    let go = |one: &str, other: &str| {
        format!("func f() {{\n  switch x {{\n  case 1:\n{one}  case 2:\n{other}  }}\n}}\n")
    };
    assert_eq!(count_new("a.go", &go(bad, ""), &go("", bad)), 1);
}

#[test]
fn a_handler_of_another_try_is_new() {
    let attempt = |body: &str, handlers: &[&str]| {
        let handlers = handlers.iter().map(|it| format!("    {it}:\n        d = None\n"));
        format!("    try:\n        {body}\n{}", String::from_iter(handlers))
    };
    let (bare, named) = ("@except", "except OSError");
    let code = |one, other| format!("def f(p):\n{}{}", attempt("a()", one), attempt("b()", other));
    let (before, after) = ([bare], [named]);
    assert_eq!(count_new("a.py", &code(&before, &after), &code(&after, &before)), 1);
    let both = [named, bare];
    assert_eq!(count_new("a.py", &code(&before, &after), &code(&after, &both)), 1);
    let elsewhere = "def f(p):\n    a()\n    try:\n        b()\n    @except:\n        c()\n";
    assert_eq!(count_new("a.py", &format!("def f(p):\n{}", attempt("a()", &before)), elsewhere), 1);
}
