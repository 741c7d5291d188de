//! Roots, `*`, nesting and `dependsOn`.

use super::{PACKAGE, Repo};

#[test]
fn a_star_root_makes_a_target_of_each_marked_directory() {
    let repo = Repo::new(&[
        ("libs/My_Core/package.json", "{}"),
        ("libs/notes/a.md", ""),
        ("libs/ui/package.json", "{}"),
        ("libs/util/package.json", "{}"),
        ("web/package.json", "{}"),
    ]);
    let project = repo.resolve(
        r#"{"targets": {
        "lib": {"lang": "ts", "root": "libs/*"},
        "ui": {"lang": "ts", "root": "libs/ui", "dependsOn": ["lib-util"]},
        "web": {"lang": "ts", "root": "web", "dependsOn": ["lib"]}
    }}"#,
    );
    let targets: Vec<_> = (project.targets.iter())
        .map(|it| format!("{} {} [{}]", it.name, it.root, it.depends_on.join(" ")))
        .collect();
    assert_eq!(
        targets,
        [
            "lib-my-core libs/My_Core []",
            "lib-util libs/util []",
            "ui libs/ui [lib-util]",
            "web web [lib-my-core ui lib-util]",
        ]
    );
}

#[test]
fn a_root_or_a_name_that_stands_for_nothing_is_an_error() {
    let repo = Repo::new(&[("p/a_b/go.mod", ""), ("p/a-b/go.mod", ""), ("q/core/go.mod", "")]);
    let refuses = |target, expected| {
        repo.assert_error(
            &format!(r#"{{"targets": {{"t": {{"lang": "go", {target}}}}}}}"#),
            expected,
        );
    };
    refuses(r#""root": "gone""#, "`gone` is not a directory");
    refuses(r#""root": "*""#, "matches no directory with go.mod or go.work");
    refuses(r#""root": "p/**""#, "holds `**`");
    refuses(r#""root": "p/*""#, "`t-a-b`, but that name is taken");
    refuses(r#""root": "q/*", "dependsOn": ["t-cor"]"#, "Did you mean `t-core`?");
}

#[test]
fn only_a_workspace_or_terraform_holds_targets_of_its_own_pack() {
    let config = |outer, inner| {
        format!(
            r#"{{"targets": {{"all": {{"lang": "{outer}", "root": "."}},
            "one": {{"lang": "{inner}", "root": "a"}}}}}}"#
        )
    };
    for (pack, manifest, plain, workspace) in [
        ("rust", "Cargo.toml", PACKAGE, "[workspace]"),
        ("ts", "package.json", "{}", r#"{"workspaces": ["a"]}"#),
        ("python", "pyproject.toml", "", "[tool.uv.workspace]"),
    ] {
        let repo = Repo::new(&[("a/x", ""), (manifest, plain)]);
        repo.assert_error(&config(pack, pack), "`one` lies inside `all`");
        assert_eq!(repo.resolve(&config(pack, "go")).targets.len(), 2);
        assert_eq!(repo.resolve(&config("terraform", "terraform")).targets.len(), 2);
        repo.write(manifest, workspace);
        assert_eq!(repo.resolve(&config(pack, pack)).targets.len(), 2);
    }
}
