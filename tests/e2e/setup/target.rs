//! `target add` edits the config as a person would, or not at all.

use serde_json::json;

use crate::gate::support::{CONFIG, Gate};

const BEFORE: &str = r#"{
	// top
	"checks": {
		"links": false, // stays
		// why lint
		"lint": {
			"use": "ruff", /* inner */
			"timeout": 5
		}, // after lint
		"test": false,
		"spell": false
	},
	"timeout": 60
}
"#;

const AFTER: &str = r#"{
	// top
	"checks": {
		"links": false, // stays
		"spell": false
	},
	"timeout": 60,
	"targets": {
		"core": {
			"lang": "python",
			"root": ".",
			"checks": {
				// why lint
				// after lint
				"lint": {
					"use": "ruff", /* inner */
					"timeout": 5
				},
				"test": false
			}
		},
		"api": {
			"lang": "go",
			"root": "api",
			"checks": {
				"types": "go-build",
				"test": "go-test"
			}
		}
	}
}
"#;

fn python_with_go() -> Gate {
    let gate = Gate::new();
    gate.write("pyproject.toml", "");
    gate.write("api/go.mod", "module api\n");
    gate
}

#[test]
fn converting_keeps_comments_order_bom_and_line_endings() {
    let gate = python_with_go();
    let as_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for saved in [&str::to_owned as &dyn Fn(&str) -> String, &as_windows] {
        gate.write(CONFIG, saved(BEFORE));
        let args = "target add api --lang go --root ./api/ --root-name core";
        gate.check(&format!("{args} --dry-run")).green().says("move `lint` into core");
        assert_eq!(gate.read(CONFIG), saved(BEFORE));
        gate.check(args).green();
        assert_eq!(gate.read(CONFIG), saved(AFTER));
    }
    gate.check("plan").green().says("core:lint").says("api:types");
}

#[test]
fn a_broken_rule_writes_nothing() {
    let gate = python_with_go();
    gate.write(CONFIG, BEFORE);
    for (args, cause) in [
        (r#"a"b --lang go --root api"#, "must be at most 32"),
        ("lint --lang go --root api", "is also a check's"),
        ("app --lang go --root api", "--root-name"),
        ("api --lang go --root nowhere", "is not a directory"),
        ("api --lang go --root api/../api", "lies inside the repo"),
        ("api --lang python --root api --add types", "lies inside `app`"),
        ("api --lang cobol --root api", "choose from"),
        ("api --lang go --root api --add lnit", "go fills types"),
    ] {
        gate.check(&format!("target add {args}")).exits(2).says(cause);
        assert_eq!(gate.read(CONFIG), BEFORE);
    }
    assert_eq!(gate.sh("ls api"), "go.mod");
    gate.check("target add whole --lang python --root .").green();
    gate.check("target add whole --lang go --root api").exits(2).says("is a target already");
    gate.check("plan").green().says("whole:lint").omits("app:");
}

#[test]
fn an_odd_root_stays_text_and_an_unmarked_repo_is_not_converted() {
    let gate = Gate::new();
    let root = "-a \"b\",\n$(c) \u{1b}é";
    gate.write(format!("{root}/x.sh"), "");
    let args = ["target", "add", "odd", "--lang=bash", &format!("--root={root}")];
    gate.run("checkride", &args).exits(0).omits("\u{1b}");
    assert_eq!(
        gate.json(CONFIG),
        json!({ "targets": { "odd": { "lang": "bash", "root": root } } })
    );
}

#[test]
fn added_tools_get_configs_that_they_accept_and_never_lose_their_own() {
    let gate = Gate::new();
    gate.write("py/mypy.ini", "[mypy]\n");
    gate.write("py/a.py", "x = 1\n");
    gate.write("infra/net/main.tf", "terraform {\n  required_version = \">= 1\"\n}\n");
    gate.check("target add py --lang python --root py --add lint,format,types").green();
    gate.check("target add infra --lang terraform --root infra --add lint").green();
    gate.check("target add net --lang terraform --root infra/net").green();

    let targets = &gate.json(CONFIG)["targets"];
    let tools = json!({ "types": "mypy", "format": "ruff-format", "lint": "ruff" });
    assert_eq!(targets["py"]["checks"], tools);
    assert_eq!(
        targets["net"]["checks"],
        json!({ "format": false, "lint": false, "security": false })
    );
    assert_eq!(gate.read("py/mypy.ini"), "[mypy]\n");
    assert!(gate.has("py/ruff.toml") && gate.has("infra/.tflint.hcl"));
    gate.check("--only lint,py:format").green().selected("infra:lint py:format py:lint");
}
