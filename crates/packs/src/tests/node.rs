//! How Node's tools are found, started and judged.

use checkride_model::{Action, Check, RawFiles, Reads};

use super::{Repo, always_counts, argv, assert_refused, command, variable};
use crate::{Context, judge};

const PNPM: &str = "pnpm --config.verify-deps-before-run=false exec";

/// With this, even a linter starts through the manager.
const OPTIONS: (&str, &str) = (".npmrc", "node-options=--no-warnings\n");

/// With every manager on `PATH`, and these commands installed at the root.
fn with_tools(tools: &[&str], files: &[(&str, &str)]) -> Repo {
    let repo = Repo::new(&[("package.json", "{}")]);
    files.iter().for_each(|(path, text)| repo.write(path, text));
    repo.install(&["../bin/pnpm", "../bin/npm", "../bin/npx", "../bin/yarn", "../bin/bunx"]);
    tools.iter().for_each(|tool| repo.install(&[&format!("node_modules/.bin/{tool}")]));
    repo
}

#[test]
fn the_nearest_field_or_lockfile_picks_the_manager() {
    let config = r#"{"targets": {"a": {"lang": "ts", "root": "a"}}}"#;
    let launch = |files: &[(&str, &str)]| {
        let repo =
            with_tools(&["tsc"], &[("a/tsconfig.json", "{}"), ("pnpm-lock.yaml", ""), OPTIONS]);
        files.iter().for_each(|(path, text)| repo.write(path, text));
        argv(&repo.check(config, "a:types")).split(" tsc ").next().unwrap().to_owned()
    };
    assert_eq!(launch(&[]), PNPM);
    assert_eq!(launch(&[("a/bun.lock", ""), ("a/yarn.lock", "")]), "bunx --no-install");
    let field = "\u{feff}{\"packageManager\": \"npm@11.0.0\"}\r\n";
    assert_eq!(launch(&[("package.json", field)]), "npx --no-install");
    let plugged = r#"{"packageManager": "yarn@4.0.0", "devDependencies": {"typescript": "*"}}"#;
    let files = [("package.json", plugged), (".pnp.cjs", ""), ("a/package.json", "{}")];
    let repo = with_tools(&[], &files);
    repo.write("a/tsconfig.json", "{}");
    assert!(argv(&repo.check(config, "a:types")).starts_with("yarn run -T -B tsc -p "));
}

#[test]
fn a_linter_starts_without_its_manager_unless_that_sets_up_node() {
    let config = r#"{"checks": {"types": "tsc", "test": "vitest"}}"#;
    let is_direct = |files: &[(&str, &str)], check: &str| {
        let repo = with_tools(&["tsc", "vitest"], &[&[("tsconfig.json", "{}")], files].concat());
        let (check, commands) = (repo.check(config, check), repo.root.join("node_modules/.bin"));
        let has_path =
            variable(&check, "PATH").is_some_and(|it| it.starts_with(commands.to_str().unwrap()));
        assert_eq!(has_path, argv(&check).starts_with(commands.to_str().unwrap()));
        has_path
    };
    assert!(is_direct(&[], "types") && is_direct(&[(".npmrc", "save-exact=true")], "types"));
    assert!(!is_direct(&[], "test"));
    for file in [
        OPTIONS,
        ("pnpm-workspace.yaml", "useNodeVersion: 22.0.0"),
        ("package.json", r#"{"devEngines": {"runtime": {}}}"#),
        ("bun.lock", ""),
    ] {
        assert!(!is_direct(&[file], "types"), "{file:?}");
    }
}

#[test]
fn a_package_that_names_no_manager_does_without_pnpm() {
    let repo = Repo::new(&[("package.json", "{}"), ("tsconfig.json", "{}"), OPTIONS]);
    repo.install(&["../bin/npm", "../bin/npx", "node_modules/.bin/tsc"]);
    assert!(argv(&repo.check("{}", "types")).starts_with("npx --no-install tsc"));
    repo.install(&["../bin/pnpm"]);
    assert!(argv(&repo.check("{}", "types")).starts_with(PNPM));
}

#[test]
fn a_listed_tool_never_comes_from_path_and_an_unlisted_one_only_under_pnpm() {
    let repo = with_tools(&[], &[("tsconfig.json", "{}")]);
    assert_refused(&repo.check("{}", "types"), "run: pnpm add -D typescript");
    repo.install(&["../bin/tsc"]);
    assert_eq!(format!("{:?}", command(&repo.check("{}", "types")).pin_source), "Some(Path)");
    assert_refused(&repo.check(r#"{"requirePins": true}"#, "types"), "pnpm add -D typescript");
    repo.write("package-lock.json", "{}");
    assert_refused(&repo.check("{}", "types"), "run: npm install -D typescript");
    repo.write("package.json", r#"{"dependencies": {"typescript": "*"}}"#);
    assert_refused(&repo.check("{}", "types"), "lists typescript, which is not installed");
}

#[test]
fn a_ts_repo_has_no_source_for_the_tools_that_npm_lacks() {
    let repo = with_tools(&[], &[("_typos.toml", "")]);
    repo.install(&["../bin/typos"]);
    assert_eq!(repo.check("{}", "spell").adapter, None);
    assert_refused(&repo.check(r#"{"checks": {"spell": "typos"}}"#, "spell"), "not come from npm");
    let targets = r#"{"targets": {"a": {"lang": "ts", "root": "."}}}"#;
    assert_eq!(argv(&repo.check(targets, "spell")), "typos --format brief");
}

#[test]
fn a_fixer_resolves_as_its_check_does() {
    let repo = with_tools(
        &["oxlint", "tsc"],
        &[(".oxlintrc.json", "{}"), ("tsconfig.json", "{}"), OPTIONS],
    );
    let own = r#"{"checks": {"own": {"command": "x", "args": ["look"], "fixArgs": ["mend"]}}}"#;
    repo.write(checkride_config::FILE_NAME, own);
    let config = checkride_config::load(&repo.root, None, &|path| std::fs::read(path)).unwrap();
    let cx = Context { files: &repo, env: &repo.env, out: &repo.root, out_given: false };
    let mut checks = crate::resolve_fixes(&config, &cx).unwrap().checks;
    checks.retain(|check| !matches!(check.action, Action::Skip(_)));
    assert_eq!(
        Vec::from_iter(checks.iter().map(|it| argv(it))),
        [&format!("{PNPM} oxlint --fix"), "x mend"]
    );
}

#[test]
fn a_config_that_loads_more_opens_its_check_wherever_it_lies() {
    let listed = r#"{"devDependencies": {"prettier": "*", "oxlint": "*", "cspell": "*"}}"#;
    let is_open = |slot, file: (&str, &str)| {
        let repo = with_tools(&["prettier", "oxlint", "cspell"], &[("package.json", listed), file]);
        repo.check("{}", slot).inputs.reads == Reads::Open
    };
    assert!(!is_open("format", (".prettierrc", "semi: false\n")));
    assert!(is_open("format", ("a/b/.prettierrc.json", r#"{"plugins": ["x"]}"#)));
    assert!(is_open("format", ("a/package.json", r#"{"prettier": "shared-config"}"#)));
    assert!(is_open("format", ("../prettier.config.mjs", "")));
    assert!(!is_open("lint", ("tsconfig.json", r#"{"extends": "./base.json"}"#)));
    assert!(is_open("lint", ("a/.oxlintrc.json", r#"{"jsPlugins": []}"#)));
    assert!(is_open("spell", ("../home/.config/cspell/cspell.json", r#"{"import": ["x"]}"#)));
}

#[test]
fn tscs_outputs_follow_extends_and_projects_that_share_them_take_turns() {
    let base = r#"{"compilerOptions": {"outDir": "${configDir}/out", "declarationDir": "types"}}"#;
    let files = [
        ("tsconfig.json", r#"{"files": [], "references": [{"path": "a"}]}"#),
        ("a/tsconfig.json", r#"{"extends": "shared/base", /* comment */}"#),
        ("node_modules/shared/base.json", base),
    ];
    let repo = with_tools(&["tsc"], &files);
    let own = r#"{"checks": {"types": {"use": "tsc", "args": ["exec", "tsc", "-b"]}}}"#;
    let types = repo.check(own, "types");
    let dirs: Vec<_> = types.inputs.outputs.iter().map(|globs| globs.dir.to_string()).collect();
    assert_eq!(dirs, ["a/out", "node_modules/shared/types"]);
    assert!(command(&types).lock.is_some() && !types.inputs.writes_ignored);

    repo.write("tsconfig.json", r#"{"compilerOptions": {"noEmit": true, "outDir": "dist"}}"#);
    let types = repo.check("{}", "types");
    assert!(types.inputs.outputs.is_empty() && command(&types).lock.is_none());
}

#[test]
fn a_test_runner_counts_the_sources_in_another_packs_target_below_it() {
    let repo = with_tools(&["vitest"], &[("vitest.config.ts", ""), ("api/go.mod", "")]);
    let config = r#"{"targets": {"web": {"lang": "ts", "root": "."}, "api": {"lang": "go", "root": "api"}}}"#;
    let sources = "**/*.{ts,tsx,mts,cts,js,jsx,mjs,cjs,vue,svelte,astro}";
    assert!(always_counts(&repo.check(config, "web:test"), sources));
}

#[test]
fn options_belong_to_their_own_adapters() {
    let repo = with_tools(&[], &[]);
    repo.assert_error(r#"{"checks": {"lint": {"use": "oxlint", "profile": "x"}}}"#, "`attw` alone");
    repo.assert_error(r#"{"checks": {"smoke": {"use": "smoke", "args": []}}}"#, "takes no `args`");
}

/// Whether it passes, and its exit code.
fn verdict(repo: &Repo, check: &Check, exit_code: i32, stdout: &str) -> (bool, i32) {
    repo.write("../out", stdout);
    let raw = RawFiles { stdout: Some(repo.path("../out")), ..RawFiles::default() };
    let judgement = judge(check, exit_code, &raw, &repo.root);
    (judgement.ok, judgement.exit_code)
}

#[test]
fn fallow_passes_only_on_a_whole_report_of_nothing() {
    let repo = Repo::new(&[]);
    let check = repo.check(r#"{"checks": {"x": {"command": "x", "name": "fallow"}}}"#, "x");
    let of = |exit_code, keys: &str| {
        verdict(&repo, &check, exit_code, &format!("banner\n{{\"schema_version\": 7, {keys}}}"))
    };
    let clean = r#""kind": "dupes", "clone_groups": []"#;
    assert_eq!(of(0, clean), (true, 0));
    assert_eq!(of(1, clean), (false, 1));
    assert_eq!(of(101, clean), (false, 101));
    let gates = r#""gate_outcomes": {"score": {"status": "fail", "enforced": true}}"#;
    assert_eq!(of(0, &format!("{clean}, {gates}")), (false, 0));
    assert_eq!(of(0, r#""kind": "dead-code", "total_issues": 1"#), (false, 0));
    for doubtful in [r#""kind": "health""#, r#""kind": "new""#, r#""error": true"#, "\"kind"] {
        assert_eq!(of(0, doubtful), (false, -1), "{doubtful}");
    }
    assert_eq!(verdict(&repo, &check, 0, &format!("{{{clean}}}")), (false, -1));
}

#[test]
fn an_audit_goes_by_its_advisories_and_else_by_its_totals() {
    let repo = with_tools(&[], &[]);
    let check = repo.check("{}", "security");
    assert_eq!(variable(&check, "pnpm_config_fetch_retries"), Some("1"));
    let totals = r#""metadata": {"vulnerabilities": {"low": 2, "high": 0, "critical": 1}}"#;
    assert_eq!(verdict(&repo, &check, 0, &format!("{{{totals}}}")), (false, 0));
    assert_eq!(
        verdict(&repo, &check, 1, &format!("{{\"advisories\": {{}}, {totals}}}")),
        (true, 1)
    );
    assert_eq!(verdict(&repo, &check, 0, r#"{"advisories": {}}"#), (false, -1));
}

#[test]
fn an_audit_may_exit_1_only_for_an_advisory() {
    let repo = with_tools(&[], &[]);
    let check = repo.check("{}", "security");
    for (low, code, ok) in [(0, 0, true), (0, 1, false), (1, 1, true), (1, 2, false)] {
        let report = format!(r#"{{"metadata": {{"vulnerabilities": {{"low": {low}}}}}}}"#);
        assert_eq!(verdict(&repo, &check, code, &report), (ok, code), "{report}");
    }
}

#[test]
fn every_report_that_a_script_prints_counts() {
    let repo = with_tools(&[], &[]);
    let fallow = repo.check(r#"{"checks": {"x": {"command": "x", "name": "fallow"}}}"#, "x");
    for (check, report) in [
        (fallow, r#"{"schema_version": 7, "kind": "dead-code", "total_issues": N}"#),
        (repo.check("{}", "security"), r#"{"metadata": {"vulnerabilities": {"high": N}}}"#),
    ] {
        let [clean, dirty] = ["0", "1"].map(|count| report.replace('N', count));
        for (stdout, expected) in [
            (format!("{clean}\n[next] app\n{clean}\ndone\n"), (true, 0)),
            (format!("{clean}\n{dirty}\n"), (false, 0)),
            (format!("{dirty}\n{clean}\n"), (false, 0)),
            (format!("{clean}{dirty}"), (false, 0)),
            (format!("{clean}\napp: {dirty}\n"), (false, -1)),
            (format!("{clean}\n{}", &dirty[..9]), (false, -1)),
        ] {
            assert_eq!(verdict(&repo, &check, 0, &stdout), expected, "{stdout}");
        }
    }
}
