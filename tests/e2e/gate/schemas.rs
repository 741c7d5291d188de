//! The built-in `schema` check.

use serde_json::{Value, json};

use super::support::{CONFIG, Gate, Run, logging, plus};

const SCHEMA: &str = "schemas/service.json";

/// `conf/a.json` is valid. The type of its port comes from a sibling of the schema.
fn services() -> Gate {
    let gate = Gate::with(json!({}));
    set_rules(&gate, json!([{ "files": ["conf/**"], "schema": SCHEMA }]));
    let schema = json!({
        "required": ["name"],
        "properties": { "name": { "type": "string" }, "port": { "$ref": "parts.json#/$defs/port" } },
        "additionalProperties": false,
    });
    gate.write(SCHEMA, schema.to_string());
    gate.write("schemas/parts.json", r#"{"$defs": {"port": {"$ref": "port.yaml"}}}"#);
    gate.write("schemas/port.yaml", "type: integer\n");
    gate.write("conf/a.json", r#"{"name": "a", "port": 80}"#);
    gate
}

fn set_rules(gate: &Gate, rules: Value) {
    gate.tune("", json!({ "schemas": rules }));
}

/// Each as `file:line:column keyword instancePath param`, less what it lacks.
fn errors(gate: &Gate) -> Vec<String> {
    let line = |it: &Value| {
        let text = |key| it[key].as_str().unwrap_or_default();
        let place =
            format!("{}:{}:{}", text("file"), it["line"], it["column"]).replace(":null", "");
        let words = [&place, text("keyword"), text("instancePath"), text("param")];
        Vec::from_iter(words.into_iter().filter(|it| !it.is_empty())).join(" ")
    };
    gate.json(".check/schema.json")["errors"].as_array().unwrap().iter().map(line).collect()
}

#[track_caller]
fn replays(run: Run) {
    run.green().shows("schema", json!({ "cached": true }));
}

#[test]
fn each_format_is_validated_with_positions() {
    let gate = services();
    gate.check("--strict").green().warns(0);
    gate.write("conf/b.json", "\u{feff}{\r\n  \"name\": \"é\", \"port\": \"SECRET\"\r\n}\r\n");
    gate.write("conf/c.jsonc", "// why\n{\"name\": \"c\", \"x\": 1, \"a/b\": 2,}");
    gate.write("conf/d.yml", "name: d\n---\n# why\nport: '80'\n---\n");
    gate.write("conf/e.md", "---\r\nname: e\rport: 1.5\r--- \r# Page\n\n---\nport: no\n");
    gate.write("conf/f.mdx", "# No frontmatter\n");
    gate.write("conf/g.yaml", "<<: [{name: g, port: x}, {name: 1}]\nport: 0x50\n");
    let run = gate.check("").red("schema").omits("SECRET");
    run.says(r#"conf/b.json:2:16  value is not of type "integer" (at #/port)"#);
    let expected = [
        "conf/b.json:2:16 type /port",
        "conf/c.jsonc:2:15 additionalProperties x",
        "conf/c.jsonc:2:23 additionalProperties a/b",
        "conf/d.yml:4:1 required name",
        "conf/d.yml:4:1 type /port",
        "conf/e.md:3:1 type /port",
        "conf/f.mdx:1:1 required name",
    ];
    assert_eq!(errors(&gate), expected);
}

#[test]
fn a_file_that_does_not_parse_is_red_with_its_cause() {
    let laughs = (1..30).map(|it| format!("a{it}: &a{it} [*a{0}, *a{0}, *a{0}]\n", it - 1));
    for (name, text, cause) in [
        ("b.json", "{\"name\": \"b\"} // why".to_owned(), r#""format": "jsonc""#),
        ("b.json", String::new(), "it is empty"),
        ("b.json", "[".repeat(100_000), "depth"),
        ("b.json", r#"{"name": 1, "name": "b"}"#.to_owned(), r#"b.json:1:13  "name" is set twice"#),
        ("b.jsonc", r#"{"name": "b", "x": [{"a": 1, "\u0061": 1}]}"#.to_owned(), "set twice"),
        ("b.toml", "name = 'b'".to_owned(), r#"a "format""#),
        ("b.yaml", "name: a\nname: b\n".to_owned(), "set twice"),
        ("b.yaml", "name: [\n".to_owned(), "conf/b.yaml:2:1"),
        ("b.yaml", "&a [*a]".to_owned(), "inside the value"),
        ("b.yaml", format!("a0: &a0 x\n{}", String::from_iter(laughs)), "aliases"),
        ("b.md", "---\nname: b\n".to_owned(), "not closed"),
    ] {
        let gate = services();
        gate.write(format!("conf/{name}"), text);
        gate.check("").red("schema").says(cause).says("[parse]");
    }
}

#[test]
fn a_change_to_anything_that_it_reads_is_seen() {
    let gate = services();
    gate.sh("echo {} >conf/hidden.json; echo conf/hidden.json >.git/info/exclude");
    gate.publish();
    gate.check("").green();
    replays(gate.after("echo text >unrelated.json"));
    replays(gate.check("--changed"));
    for change in [
        "echo {} >conf/a.json",
        "mkdir conf/new; echo {} >conf/new/b.json",
        "rm conf/a.json",
        "echo false >schemas/service.json",
        "echo 'type: string' >schemas/port.yaml",
        "rm schemas/parts.json",
        "git add -f conf/hidden.json",
    ] {
        gate.after(change).red("schema");
        gate.check("--changed").red("schema");
        replays(gate.after("git rm -q --cached --ignore-unmatch conf/hidden.json; git checkout -q .; git clean -qfd"));
    }
    set_rules(&gate, json!([{ "files": ["conf/**"], "schema": "schemas/port.yaml" }]));
    gate.check("").red("schema");
}

#[test]
fn what_an_earlier_check_makes_is_validated() {
    let gate = services();
    let make = plus(logging("make", "cp ~/made conf/made.json"), json!({ "order": "first" }));
    gate.tune("/checks", json!({ "make": make }));
    gate.write("../home/made", "{}");
    gate.check("").red("schema");
    gate.write("../home/made", r#"{"name": "made"}"#);
    gate.check("").green();
}

#[test]
fn a_plain_path_names_a_file_even_in_an_ignored_cache() {
    let gate = services();
    gate.sh("mkdir cache; cp conf/a.json schemas/* cache; echo cache >>.gitignore
        echo 'Signature: 8a477f597d28d172789f06886806bc55' >cache/CACHEDIR.TAG");
    set_rules(&gate, json!([{ "files": ["cache/a.json"], "schema": "cache/service.json" }]));
    gate.warm();
    gate.after("echo {} >cache/a.json").red("schema");
    gate.after("cp conf/a.json cache").green();
    gate.after("echo false >cache/port.yaml").red("schema");
}

#[test]
fn drafts_ids_and_formats_are_obeyed() {
    let draft_7 = "http://json-schema.org/draft-07/schema#";
    let id = "https://example.invalid/v1/service.json";
    for (schema, keyword) in [
        (json!({ "dependentRequired": { "name": ["other"] } }), "required"),
        (json!({ "$schema": draft_7, "dependencies": { "name": ["other"] } }), "required"),
        (json!({ "$id": id, "properties": { "name": { "$ref": "port.yaml" } } }), "type"),
        (json!({ "properties": { "name": { "format": "date" } } }), "format"),
        (json!({ "propertyNames": { "pattern": "^(?!port)" } }), "propertyNames"),
    ] {
        let gate = services();
        gate.write(SCHEMA, schema.to_string());
        gate.check("").red("schema").says(&format!("[{keyword}]"));
    }
}

#[test]
fn a_rule_that_cannot_be_checked_fails_the_run_and_doctor() {
    for (change, cause) in [
        ("rm conf/a.json", "matches no file"),
        ("rm schemas/service.json", "cannot read it"),
        ("echo '{\"type\": 1}' >schemas/service.json", "cannot be used at /type"),
        (
            "echo '{\"$ref\": \"https://example.invalid/port.yaml\"}' >schemas/service.json",
            "file in the repo",
        ),
        (
            "echo {} >../x.json; echo '{\"$ref\": \"../../x.json\"}' >schemas/service.json",
            "file in the repo",
        ),
        ("echo '[' >schemas/port.yaml", "schemas/port.yaml"),
    ] {
        let gate = services();
        gate.check("doctor").green();
        gate.after(change).red("schema");
        assert!(gate.read(".check/schema.json").contains(cause), "{change}");
        gate.check("doctor").exits(1).says(cause);
    }
}

#[test]
fn the_built_in_schemas_accept_and_refuse() {
    for (schema, file, good, bad) in [
        ("agent-skill", "SKILL.md", "---\nname: a-b\ndescription: c\n---\n", ("a-b", "a--b")),
        ("checkride-config", "preset.json", "// why\n{\"timeout\": 1}", ("1", "-1")),
        ("checkride-local", "local.json", r#"{"lang": "go", "timeout": 1}"#, ("timeout", "gate")),
    ] {
        let gate = Gate::with(json!({}));
        set_rules(
            &gate,
            json!([
                { "files": [file], "schema": format!("checkride:{schema}") },
                { "files": [CONFIG], "schema": "checkride:checkride-config" },
            ]),
        );
        gate.write(file, good);
        gate.check("").green();
        gate.edit(file, bad.0, bad.1);
        gate.check("").red("schema");
    }
}

#[test]
fn the_baseline_keys_each_error_and_masks_no_unchecked_file() {
    let gate = services();
    gate.write("conf/b.json", r#"{"port": "x", "old": 1}"#);
    gate.check("baseline").green();
    let keys = json!([
        "conf/b.json:additionalProperties::old",
        "conf/b.json:required::name",
        "conf/b.json:type:/port"
    ]);
    assert_eq!(gate.json("checkride.baseline.json")["slots"]["schema"], keys);
    gate.edit("conf/b.json", "{", "\n\n{");
    gate.check("").green().shows("schema", json!({ "baselined": 3 }));
    gate.edit("conf/b.json", "{", r#"{"new": 1, "#);
    gate.check("")
        .red("schema")
        .shows("schema", json!({ "new": ["conf/b.json:additionalProperties::new"] }));
    gate.write("conf/b.json", "{");
    gate.check("").red("schema").says("masks nothing");
    assert_eq!(gate.json("checkride.baseline.json")["slots"]["schema"], keys);
}

#[test]
fn a_grandfathered_error_follows_its_item_and_its_document() {
    let gate = services();
    gate.write("schemas/list.json", r#"{"items": {"$ref": "service.json"}}"#);
    set_rules(&gate, json!([{ "files": ["*.yaml"], "schema": "schemas/list.json" }]));
    let documents = |[a, b]: [&str; 2]| format!("- port: 80\n{a}---\n- port: 80\n{b}");
    gate.write("all.yaml", documents(["", "  name: b\n"]));
    gate.check("baseline").green().says("with 1 grandfathered");
    gate.write("all.yaml", documents(["  name: a\n", ""]));
    gate.check("").red("schema");
    gate.write("all.yaml", format!("- name: z\n{}", documents(["", "  name: b\n"])));
    gate.check("").green();
}

#[test]
fn a_grandfathered_choice_hides_no_new_error_below_it() {
    let gate = services();
    gate.write("schemas/choice.json", r#"{"anyOf": [{"$ref": "service.json"}, {"type": "null"}]}"#);
    set_rules(&gate, json!([{ "files": ["conf/*.json"], "schema": "schemas/choice.json" }]));
    gate.write("conf/a.json", r#"{"port": 80}"#);
    gate.check("baseline").green();
    gate.check("").green();
    gate.edit("conf/a.json", "80", "true");
    gate.check("").red("schema");
}

#[test]
fn guard_judges_the_rules() {
    let gate = services();
    gate.write("conf/b.json", r#"{"name": "b"}"#);
    gate.publish();
    let rule = |keys| json!([plus(json!({ "files": ["conf/**"], "schema": SCHEMA }), keys)]);
    for (rules, cause) in [
        (json!([]), "switched off"),
        (rule(json!({ "files": ["conf/a.json"] })), "conf/b.json"),
        (rule(json!({ "files": ["conf/**", "!**/b.json"] })), "conf/b.json"),
        (rule(json!({ "schema": "schemas/parts.json" })), "another schema"),
        (rule(json!({ "format": "frontmatter" })), "format"),
    ] {
        set_rules(&gate, rules);
        gate.check("guard").exits(1).says(cause);
    }
    set_rules(&gate, rule(json!({ "files": ["**/conf/*"] })));
    gate.check("guard").green().says("still match");
    set_rules(&gate, rule(json!({ "files": ["more/*", "conf/**"] })));
    gate.check("guard").green().omits("schema");
    gate.write("schemas/port.yaml", "{}");
    gate.check("guard").green().says("schemas/port.yaml").says("a JSON Schema");
}

#[test]
fn an_outsider_can_run_it_and_bring_rules() {
    let gate = services();
    gate.check("--static-only --out ../home/out --strict").green();
    gate.sh("echo '{\"name\": \"x\", \"PRIVATE\": 1}' >~/x.json; ln -s ~/x.json conf/b.json");
    gate.check("").red("schema").says("PRIVATE");
    gate.check("--static-only --out ../home/out").exits(1).says("links out").omits("PRIVATE");

    gate.write(
        "../home/defaults.json",
        json!({ "schemas": gate.json(CONFIG)["schemas"] }).to_string(),
    );
    set_rules(&gate, json!([]));
    assert!(gate.check("--all").green().names(|it| it["name"] == "schema").is_empty());
    gate.check("--defaults ../home/defaults.json").red("schema");
}

#[test]
fn without_rules_a_custom_check_may_have_its_name() {
    let gate = Gate::with_targets("ts", &["web"]);
    gate.tune("/targets/web/checks", json!({ "schema": logging("own", "true") }));
    gate.tune(
        "/checks",
        json!({ "first": logging("first", "true"), "schema": logging("top", "true") }),
    );
    gate.check("--concurrency 1").green().logged("first top web own");
    set_rules(&gate, json!([{ "files": ["a.json"], "schema": "b.json" }]));
    gate.check("").exits(2).says("rename this one");
}
