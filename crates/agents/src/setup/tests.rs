//! Set-up's edits of files as people really keep them.

use std::fs;

use tempfile::TempDir;

use super::*;
use crate::text::short_hash;

const SETTINGS: &str = ".claude/settings.json";

struct Repo(TempDir);

impl Repo {
    fn with(files: &[(&str, &str)]) -> Self {
        let repo = Self(TempDir::new().unwrap());
        files.iter().for_each(|(path, text)| repo.write(path, text));
        repo
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.0.path().join(path)).unwrap()
    }

    /// Gives how many files changed.
    fn run(&self, checks: &[&str], choice: &HookChoice, force: bool) -> Result<usize, String> {
        let checks = checks.iter().map(|it| (*it).to_owned()).collect();
        let project = Project { manager: "npm", pins_checkride: false, checks };
        let mut changes = Changes::new(self.0.path());
        plan_setup(&mut changes, &project, choice, force).map_err(|error| error.to_string())?;
        changes.apply().unwrap();
        Ok(changes.files.len())
    }

    fn set_up(&self) -> Result<usize, String> {
        self.run(&["lint"], &HookChoice { add: Hook::ALL.into(), ..<_>::default() }, false)
    }

    fn remove_hooks(&self) {
        self.run(&["lint"], &HookChoice { remove: Hook::ALL.into(), ..<_>::default() }, false)
            .unwrap();
    }
}

#[test]
fn adding_and_removing_hooks_gives_the_settings_back_byte_for_byte() {
    let theirs = "\u{feff}{\r\n\t// why\r\n\t\"z\": 1.50, /* kept */\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [\r\n\
                  \t\t\t{ \"hooks\": [{ \"type\": \"command\", \"command\": \"say done\" }] } // loud\r\n\
                  \t\t]\r\n\t},\r\n\t\"a\": \"\\u00e9\"\r\n}\r\n";
    let repo = Repo::with(&[(SETTINGS, theirs)]);
    repo.set_up().unwrap();
    let text = repo.read(SETTINGS);
    assert!(text.contains("checkride gate") && text.contains("Edit(**/.check/**)"), "{text}");
    assert_eq!(text.matches('\n').count(), text.matches("\r\n").count(), "{text}");
    assert_eq!(repo.set_up(), Ok(0));
    repo.remove_hooks();
    assert_eq!(repo.read(SETTINGS), theirs);
}

#[test]
fn a_comment_beside_our_entry_outlives_it() {
    let repo = Repo::with(&[]);
    repo.set_up().unwrap();
    let text = repo.read(SETTINGS).replacen("\"type\"", "// one\n\"type\"", 1);
    let text = text.replace("\"Stop\": [", "// two\n\"Stop\": [\n// three");
    repo.write(SETTINGS, &text.replace("/.check/**)\"", "/.check/**)\" // four\n"));
    repo.remove_hooks();
    let text = repo.read(SETTINGS);
    assert!(
        ["// one", "// two", "// three", "// four"].iter().all(|it| text.contains(it)),
        "{text}"
    );
    assert!(!text.contains("checkride") && Document::parse(SETTINGS, &text).is_ok(), "{text}");
}

#[test]
fn a_generated_entry_is_updated_in_place_and_a_reworded_one_is_kept() {
    let with = |command: &str| {
        let entry = serde_json::json!({ "command": command, "timeout": 77 });
        serde_json::json!({ "hooks": { "Stop": [{ "hooks": [entry] }] } }).to_string()
    };
    let repo = Repo::with(&[(SETTINGS, &with("sh \"$D/.claude/hooks/checkride-gate.sh\""))]);
    repo.set_up().unwrap();
    repo.write("package.json", r#"{"devDependencies": {"checkride": "1"}}"#);
    repo.set_up().unwrap();
    let text = repo.read(SETTINGS);
    assert_eq!(text.matches("checkride gate").count(), 1, "{text}");
    assert!(text.contains("node_modules") && text.contains("77") && !text.contains("gate.sh"));

    repo.write(SETTINGS, &with("nice ./bin/checkride gate"));
    repo.set_up().unwrap();
    let text = repo.read(SETTINGS);
    assert!(text.contains("nice ./bin/") && text.matches("checkride gate").count() == 1, "{text}");
}

fn with_hook(event: &str, command: &str) -> Repo {
    let settings =
        serde_json::json!({ "hooks": { event: [{ "hooks": [{ "command": command }] }] } });
    Repo::with(&[(SETTINGS, &settings.to_string())])
}

#[test]
fn a_hook_that_only_speaks_of_the_gate_is_not_taken_for_it() {
    for command in ["say 'checkride gate is on'", "echo checkride gate", "true # checkride gate"] {
        let repo = with_hook("Stop", command);
        repo.set_up().unwrap();
        assert!(repo.read(SETTINGS).contains("checkride gate --harness"), "{command}");
        repo.remove_hooks();
        assert!(repo.read(SETTINGS).contains(command), "{command}");
    }
}

#[test]
fn a_users_command_in_the_same_entry_is_never_dropped() {
    for (event, command) in [
        ("Stop", "./notify.sh && checkride gate"),
        ("Stop", "bash -lc 'checkride gate; ./notify.sh'"),
        ("Stop", "sh .claude/hooks/checkride-gate.sh; ./notify.sh"),
        ("PostToolUse", "./notify.sh; touch .check/.dirty"),
    ] {
        let repo = with_hook(event, command);
        repo.set_up().unwrap();
        let removal = HookChoice { remove: Hook::ALL.into(), ..<_>::default() };
        let error = repo.run(&["lint"], &removal, false).unwrap_err();
        assert!(error.contains("also runs `./notify.sh`"), "{error}");
        assert!(repo.read(SETTINGS).contains(command), "{command}");
    }
}

#[test]
fn every_command_that_we_write_is_ours_alone() {
    for (launcher, harness) in Launcher::ALL.iter().flat_map(|it| Harness::ALL.map(|of| (it, of))) {
        for hook in Hook::ALL {
            let command = launcher.command(harness, hook);
            assert_eq!(crate::installed::other_work(&command, hook), None, "{command}");
        }
    }
}

#[test]
fn settings_of_the_wrong_shape_are_refused_by_name() {
    for (text, cause) in [
        ("{\"a\": 1\n \"b\": 2}", "line"),
        ("[]", "must hold a JSON object"),
        (r#"{"hooks": []}"#, "\"hooks\" must be an object"),
        (r#"{"hooks": {"Stop": {}}}"#, "\"Stop\" must be an array"),
        (r#"{"hooks": {}, "hooks": {}}"#, "twice"),
        (r#"{"permissions": {"deny": "x"}}"#, "\"deny\" must be an array"),
        ("{\0}\0", "UTF-8"),
    ] {
        let error = Repo::with(&[(SETTINGS, text)]).set_up().unwrap_err();
        assert!(error.contains(SETTINGS) && error.contains(cause), "{error}");
    }
}

#[test]
fn the_stanza_is_refreshed_in_place_until_it_is_edited() {
    let example = "# Ours\r\n\r\n```md\r\n<!-- checkride:begin -->\r\n```\r\nno last break";
    let repo = Repo::with(&[("AGENTS.md", example)]);
    repo.set_up().unwrap();
    repo.write("AGENTS.md", &(repo.read("AGENTS.md").replace("often.", "often.  ") + "After\r\n"));
    assert_eq!(repo.set_up(), Ok(0));
    let refresh = |force| repo.run(&["a`b\n<!-- checkride:end -->"], &<_>::default(), force);
    assert_eq!((refresh(false), refresh(false)), (Ok(1), Ok(0)));
    let text = repo.read("AGENTS.md");
    assert!(text.starts_with(example) && text.ends_with("-->\r\nAfter\r\n"), "{text}");
    assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());

    repo.write("AGENTS.md", &text.replace("often", "never"));
    assert!(refresh(false).unwrap_err().contains("was edited"));
    refresh(true).unwrap();
    assert_eq!(repo.read("AGENTS.md"), text);
}

#[test]
fn a_stanza_with_no_end_never_takes_the_text_below_it() {
    let repo = Repo::with(&[("AGENTS.md", "<!-- checkride:begin -->\nmine\n")]);
    assert!(repo.set_up().unwrap_err().contains("has no `<!-- checkride:end -->`"));
    repo.run(&[], &<_>::default(), true).unwrap();
    assert!(repo.read("AGENTS.md").ends_with("<!-- checkride:end -->\nmine\n"));
    repo.write("AGENTS.md", &repo.read("AGENTS.md").repeat(2));
    assert!(repo.set_up().unwrap_err().contains("several"));
    repo.write("AGENTS.md", "```\nopen");
    assert!(repo.set_up().unwrap_err().contains("ends inside a code block"));
}

#[test]
fn other_line_endings_are_no_edit() {
    let repo = Repo::with(&[]);
    repo.set_up().unwrap();
    let text = repo.read("AGENTS.md");
    for ending in ["\r\n", "\r"] {
        repo.write("AGENTS.md", &format!("\u{feff}{}", text.replace('\n', ending)));
        assert_eq!(repo.set_up(), Ok(0));
    }
}

#[test]
fn the_hash_is_the_start_of_the_sha_256() {
    assert_eq!(short_hash("abc"), "ba7816bf8f01cfea");
}

#[test]
fn the_import_is_added_only_where_nothing_loads_the_stanza() {
    for (before, after) in [
        ("Mine\r\n", "Mine\r\n\r\n@AGENTS.md\r\n"),
        ("`@AGENTS.md`\n\n    @AGENTS.md", "`@AGENTS.md`\n\n    @AGENTS.md\n\n@AGENTS.md\n"),
        ("See @./AGENTS.md first", "See @./AGENTS.md first"),
        ("\u{feff}@AGENTS.md", "\u{feff}@AGENTS.md"),
    ] {
        let repo = Repo::with(&[("CLAUDE.md", before)]);
        repo.set_up().unwrap();
        assert_eq!(repo.read("CLAUDE.md"), after);
    }
    for (link, file) in [("CLAUDE.md", "AGENTS.md"), ("AGENTS.md", "CLAUDE.md")] {
        let repo = Repo::with(&[(file, "Mine\n")]);
        std::os::unix::fs::symlink(file, repo.0.path().join(link)).unwrap();
        repo.set_up().unwrap();
        let text = repo.read(file);
        assert!(repo.0.path().join(link).is_symlink() && stanza::is_in(&text), "{text}");
        assert!(!text.contains("@AGENTS.md"), "{text}");
    }
}

#[test]
fn only_a_check_script_that_calls_checkride_is_named_as_the_gate() {
    let repo = Repo::with(&[("package.json", "{\n    \"name\": \"x\"\n}")]);
    repo.set_up().unwrap();
    let aliased =
        "{\n    \"name\": \"x\",\n    \"scripts\": {\n        \"check\": \"checkride\"\n    }\n}";
    assert_eq!(repo.read("package.json"), aliased);
    assert!(repo.read("AGENTS.md").contains("`npm run check` exits 0"));
    for (names, then) in [("b t", "b check t"), ("t b", "t b check")] {
        let scripts = serde_json::Value::from_iter(names.split(' ').map(|it| (it, "x")));
        repo.write("package.json", &serde_json::json!({ "scripts": scripts }).to_string());
        repo.set_up().unwrap();
        let manifest: serde_json::Value = serde_json::from_str(&repo.read("package.json")).unwrap();
        assert!(manifest["scripts"].as_object().unwrap().keys().eq(then.split(' ')));
    }
    repo.write("package.json", r#"{"scripts": {"check": "tsc"}}"#);
    assert_eq!(repo.set_up(), Ok(1));
    assert!(repo.read("AGENTS.md").contains("`checkride` exits 0"));
}
