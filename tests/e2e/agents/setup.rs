//! `agent-setup` and `hooks`, from the command line.

use std::path::Path;

use serde_json::{Value, json};

use crate::gate::support::{Gate, cached};

const CLAUDE: &str = ".claude/settings.json";

fn untracked(gate: &Gate) -> String {
    gate.sh("git status --porcelain -uall | cut -c4- | tr '\\n' ' '")
}

#[test]
fn it_writes_for_the_harnesses_that_the_repo_shows_and_only_once() {
    let gate = Gate::probing("true");
    gate.sh("mkdir .cursor .gemini; echo '{}' >package.json");
    gate.commit();
    gate.check("agent-setup --dry-run")
        .green()
        .says("create AGENTS.md")
        .says("nothing was written");
    assert_eq!(untracked(&gate), "");
    gate.check("agent-setup").green();
    assert_eq!(
        untracked(&gate),
        "package.json .claude/settings.json .cursor/hooks.json \
         .cursor/skills/checkride-check/SKILL.md .cursor/skills/checkride-qa/SKILL.md \
         .gemini/settings.json AGENTS.md CLAUDE.md GEMINI.md"
    );
    let stanza = gate.read("AGENTS.md");
    assert!(stanza.contains("in this repo: `probe`.") && stanza.len() < 800, "{stanza}");
    assert!(gate.read(".cursor/skills/checkride-qa/SKILL.md").contains("\nname: checkride-qa\n"));
    gate.check("agent-setup").green().says("nothing to change");
}

#[test]
fn a_refusal_comes_before_any_write() {
    let gate = Gate::probing("true");
    gate.write(".cursor/hooks.json", "{\n  \"hooks\": oops\n}");
    gate.commit();
    gate.check("agent-setup").exits(2).says(".cursor/hooks.json").says("line 2");
    gate.check("agent-setup --hook gate --remove-hook gate").exits(2).says("both add and remove");
    gate.check("agent-setup --hook stop").exits(2).says("gate, dirty, protect");
    gate.check("hooks add --harness vim").exits(2).says("claude, cursor");
    gate.check("hooks remove").exits(2);
    assert_eq!(untracked(&gate), "");
}

#[test]
fn hooks_are_chosen_apart_from_the_stanza() {
    let gate = Gate::probing("true");
    let events = || Vec::from_iter(gate.json(CLAUDE)["hooks"].as_object().unwrap().keys().cloned());
    gate.check("agent-setup --no-hook").green();
    assert!(!gate.has(CLAUDE));
    gate.edit("AGENTS.md", "exits 0", "feels right");
    gate.check("agent-setup").exits(2).says("--force");
    gate.check("hooks add gate").green();
    assert_eq!(events(), ["Stop"]);
    assert!(gate.read("AGENTS.md").contains("feels right"));
    gate.check("agent-setup --force --remove-hook gate").green();
    assert_eq!(events(), ["PostToolUse"]);
    gate.check("hooks remove dirty,protect").green();
    assert_eq!(gate.json(CLAUDE), json!({}));
    gate.check("hooks remove gate --harness codex").green().says("nothing to change");
}

#[test]
fn what_it_writes_passes_the_repos_own_linters() {
    let tool = |command: &str, args: &[&str]| json!({ "command": command, "args": args });
    let gate = Gate::with(json!({
        "docs": tool("markdownlint-cli2", &["**/*.md", ".cursor/**/*.md"]),
        "spell": tool("cspell", &["*.md"]),
        "struct": cached("struct", "true"),
        "format": tool("prettier", &["--check", ".", "!checkride.config.json"]),
    }));
    gate.check("agent-setup --harness claude,cursor,codex,gemini,copilot").green();
    gate.check("--all --digest").green().selected("docs format spell struct");
}

#[test]
fn the_marketplace_leads_to_the_plugin_and_its_skills() {
    let project = Path::new(env!("CARGO_MANIFEST_DIR"));
    let read = |path: &Path| std::fs::read_to_string(path).unwrap();
    let json = |path: &Path| serde_json::from_str::<Value>(&read(path)).unwrap();
    let marketplace = json(&project.join(".claude-plugin/marketplace.json"));
    let listed = &marketplace["plugins"][0];
    let plugin = project.join(listed["source"].as_str().unwrap());
    assert!(marketplace["owner"]["name"].is_string());
    assert_eq!(json(&plugin.join(".claude-plugin/plugin.json"))["name"], listed["name"]);
    for skill in ["check", "qa"] {
        let text = read(&plugin.join(format!("skills/{skill}/SKILL.md")));
        assert!(text.starts_with(&format!("---\nname: {skill}\ndescription: ")), "{text}");
    }
}
