//! Tasks that a runner starts across a workspace.

use super::*;

#[test]
fn each_runners_tasks_become_its_packages_checks() {
    let members =
        [("a", json!({"test": "vitest"})), ("b", json!({"test": "ava"})), ("c", json!({}))];
    let both = ["a:test vitest", "b:test script"];
    for (runner, expected) in [
        ("turbo run test --concurrency 2", &both[..]),
        ("turbo test --filter=@x/a", &both[..1]),
        ("turbo run test --filter !./packages/a", &both[1..]),
        ("nx affected -t lint test --parallel 3", &both),
        ("nx run-many --target=test --exclude @x/b", &both[..1]),
        ("lerna run test --stream --scope @x/b", &both[1..]),
        ("pnpm -r --if-present run test", &both),
        ("pnpm --filter './packages/*' test", &both),
        ("npm test --workspaces --if-present", &both),
        ("npm run test -w packages/b", &both[1..]),
        ("yarn workspaces foreach -Ap run test", &both),
        ("yarn workspace @x/a test", &both[..1]),
        ("bun run --filter '*' test", &both),
    ] {
        let repo = workspace(json!({"test": runner}), None, &members);
        let project = without_config(&repo, &Consumer::default());
        let Fate::Checks(names) = &project.commands[0].fate else { panic!("{runner}") };
        let names_of = expected.iter().map(|it| it.split(' ').next().unwrap());
        assert!(names.iter().eq(names_of), "{runner}: {names:?}");
        assert!(expected.iter().all(|it| started(&project).contains(&it.to_string())), "{runner}");
    }
}

#[test]
fn with_no_config_a_package_is_checked_for_what_its_workspaces_root_lacks() {
    let repo = workspace(json!({}), None, &[("a", json!({})), ("b", json!({}))]);
    for file in ["eslint.config.js", "packages/a/eslint.config.js", "packages/b/eslint.config.js"] {
        repo.write(file, "");
    }
    repo.write("packages/a/vitest.config.js", "");
    assert_eq!(plan(&repo), ["lint eslint", "a:test vitest"]);
}

#[test]
fn nx_runs_the_targets_that_are_no_scripts() {
    let nx = r#"{"targetDefaults": {"test": {"cache": true}}}"#;
    let files = [("nx.json", nx), ("libs/a/project.json", "{}")];
    let repo = package(json!({"devDependencies": {"nx": "*"}}), &files);
    assert_eq!(argv(&repo.check("{}", "test")), "npx --no-install nx run-many -t test");
}

#[test]
fn turbos_config_gives_needs_and_outputs() {
    let tasks = json!({
        "build": {"dependsOn": ["^build"], "outputs": ["ignored/**", "!ignored/cache/**", "src/**"]},
        "transit": {"dependsOn": ["^build"]},
        "test": {"dependsOn": ["transit"]},
        "@x/b#test": {"dependsOn": ["build"]},
    });
    let scripts = json!({"test": "vitest", "build": "rollup"});
    let repo = workspace(json!({}), Some(tasks), &[("a", scripts.clone()), ("b", scripts)]);
    let uses_a = json!({"dependencies": {"@x/a": "*"}, "scripts": {"build": "next build"}});
    repo.write("packages/app/package.json", uses_a.to_string());
    let project = without_config(&repo, &Consumer::default());
    assert_eq!(started(&project), ["a:test vitest", "b:test vitest"]);
    let tuning = |name: &str| &project.checks.iter().find(|it| it.name == name).unwrap().tuning;
    assert_eq!(tuning("a:test").needs.as_ref().unwrap(), &["^build"]);
    assert_eq!(tuning("b:test").needs.as_ref().unwrap(), &["b:build", "^build"]);
    assert_eq!(tuning("a:build").outputs.as_ref().unwrap(), &["ignored/**"]);
}

#[test]
fn a_task_brings_the_checks_that_it_depends_on() {
    let both = ["a:lint eslint", "lint oxlint"];
    for (line, root_task, expected) in [
        ("turbo run lint", "check-root", &both[..]),
        ("turbo run ci", "check-root", &both),
        ("turbo ci", "check-root", &both),
        ("turbo run check", "check-root", &both),
        // Only Turborepo knows what that one is for.
        ("turbo run ci", "codegen", &["lint script"]),
    ] {
        let tasks = json!({
            "lint": {"dependsOn": [format!("//#{root_task}")]},
            "ci": {"dependsOn": ["lint"]},
            "check": {"dependsOn": ["lint"]},
            format!("//#{root_task}"): {},
        });
        let root = json!({root_task: if root_task == "codegen" { "node a.js" } else { "oxlint" }});
        let repo = workspace(root, Some(tasks), &[("a", json!({"lint": "eslint ."}))]);
        let mut plan = plan(&with_ci(repo, &[&[&format!("npx {line}")]]));
        plan.sort();
        assert_eq!(plan, expected, "{line}");
    }
}

#[test]
fn a_root_task_brings_the_checks_of_packages_that_it_depends_on() {
    for task in ["lint", "ci"] {
        let tasks = json!({format!("//#{task}"): {"dependsOn": ["@x/a#lint:js"]}});
        let repo = workspace(json!({}), Some(tasks), &[("a", json!({"lint:js": "eslint ."}))]);
        let line = format!("npx turbo run {task}");
        let project = without_config(&with_ci(repo, &[&[&line]]), &Consumer::default());
        assert_eq!(fate(&project, &line), Fate::Checks(vec!["a:lint".to_owned()]));
    }
}

#[test]
fn a_build_does_not_stand_for_the_task_that_needs_it() {
    let tasks = json!({"e2e": {"dependsOn": ["build"]}});
    let repo = workspace(json!({}), Some(tasks), &[("a", json!({"build": "tsup"}))]);
    let project = without_config(&with_ci(repo, &[&["npx turbo run e2e"]]), &Consumer::default());
    assert!(matches!(fate(&project, "npx turbo run e2e"), Fate::Lacking(_)));
}

#[test]
fn a_runner_runs_as_it_is_where_we_cannot_take_it_apart() {
    let root = json!({"test": "turbo run test --filter=...[main]"});
    let tasks = json!({"test": {"dependsOn": ["codegen"]}});
    let members = [("a", json!({"test": "vitest", "codegen": "node a.js"}))];
    let repo = workspace(root.clone(), Some(tasks), &members);
    assert!(plan(&repo).contains(&"test script".to_owned()));

    // This config declares no targets.
    let check = workspace(root, Some(json!({})), &members).check("{}", "test");
    assert_eq!(argv(&check), "npx --no-install turbo run test");
    assert_eq!(variable(&check, "TURBO_FORCE"), Some("true"));
}

#[test]
fn turbo_may_have_its_config_elsewhere() {
    let members = [("a", json!({"test": "vitest run", "build": "tsup"}))];
    let repo =
        workspace(json!({"test": "turbo --root-turbo-json c/turbo.json run test"}), None, &members);
    repo.write("c/turbo.json", json!({"tasks": {"test": {"dependsOn": ["build"]}}}).to_string());
    let project = without_config(&repo, &Consumer::default());
    let test = project.checks.iter().find(|it| it.name == "a:test").unwrap();
    assert_eq!(test.adapter.as_deref(), Some("vitest"));
    assert!(!test.tuning.needs.clone().unwrap_or_default().is_empty());
}

#[test]
fn what_a_runner_runs_as_it_is_does_not_run_again_in_its_packages() {
    let scripts = json!({"test:eslint": "eslint src", "test:types": "tsc"});
    let repo = workspace(json!({}), None, &[("a", scripts)]);
    for file in ["project.json", "tsconfig.json", "eslint.config.js"] {
        repo.write(&format!("packages/a/{file}"), "{}");
    }
    let repo = with_ci(repo, &[&["npx nx affected -t test:eslint,test:types"]]);
    assert_eq!(plan(&repo), ["types script", "test script"]);
    assert_eq!(lacking(&repo), [""; 0]);
}
