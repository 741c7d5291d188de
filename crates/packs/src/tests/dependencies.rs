//! What each ecosystem's manifests say. Every case also runs saved with a BOM and CRLF.

use super::Repo;

const TARGETS: &str = r#"{"targets": {"t": {"lang": "bash", "root": "."}}}"#;

/// The edges as `manifest > path`, with `>>` for an inherited one and `!` before a place outside.
fn edges(repo: &Repo, config: &str) -> Vec<String> {
    let edges = repo.resolve(config).dependencies.into_iter().map(|it| {
        let on = match it.on {
            Ok(path) => path.to_string(),
            Err(path) => format!("!{}", path.strip_prefix(repo.path("..")).unwrap().display()),
        };
        format!("{} {} {on}", it.manifest, if it.inherited { ">>" } else { ">" })
    });
    let mut edges: Vec<_> = edges.collect();
    edges.sort();
    edges
}

#[track_caller]
fn check(files: &[(&str, &str)], expected: &[&str]) {
    let repo = Repo::new(files);
    assert_eq!(edges(&repo, TARGETS), expected);
    for (path, text) in files {
        repo.write(path, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }
    assert_eq!(edges(&repo, TARGETS), expected);
}

#[test]
fn npm_follows_names_aliases_and_paths() {
    let a = r#"{"dependencies": {"@x/b": "^1", "left-pad": "1", "alias": "npm:@x/c@2"},
        "peerDependencies": {"d": "link:../d"}, "optionalDependencies": {"e": "file:../../../e"}}"#;
    check(
        &[
            (
                "package.json",
                r#"{"workspaces": {"packages": ["p/*"]}, "devDependencies": {"k": "workspace:@x/c@*"},
                "resolutions": {"z": "portal:./forks/z"}}"#,
            ),
            ("p/a/package.json", a),
            ("p/b/package.json", r#"{"name": "@x/b"}"#),
            ("q/c/package.json", r#"{"name": "@x/c"}"#),
        ],
        &[
            "p/a/package.json > !e",
            "p/a/package.json > p/b",
            "p/a/package.json > p/d",
            "p/a/package.json > q/c",
            "package.json > p/a",
            "package.json > p/b",
            "package.json >> forks/z",
            "package.json >> q/c",
        ],
    );
}

#[test]
fn pnpm_keeps_its_workspace_in_yaml() {
    check(
        &[
            (
                "pnpm-workspace.yaml",
                "packages:\n  - 'p/**' # all\n  - '!p/x'\noverrides:\n  z: link:z\n",
            ),
            ("package.json", r#"{"devDependencies": {"a": "catalog:"}}"#),
            ("p/deep/a/package.json", r#"{"name": "a"}"#),
        ],
        &["package.json >> p/deep/a", "pnpm-workspace.yaml > p/deep/a", "pnpm-workspace.yaml >> z"],
    );
}

#[test]
fn tsconfig_follows_references_bases_and_paths() {
    let a = r#"{ // a comment
        "extends": ["../tsconfig.base", "../conf/strict.json", "@tsconfig/node"],
        "references": [{"path": "../b"}, {"path": "../c/tsconfig.lib.json"}],
        "include": ["src", "../shared/**/*.ts",], }"#;
    check(
        &[
            ("a/tsconfig.json", a),
            ("b/tsconfig.json", r#"{"extends": "../tsconfig.base.json"}"#),
            ("conf/strict.json", r#"{"compilerOptions": {"paths": {"u": ["../util/index"]}}}"#),
            ("tsconfig.base.json", r#"{"compilerOptions": {"paths": {"@l/*": ["./lib/src/*"]}}}"#),
            ("lib/src/x.ts", ""),
        ],
        &[
            "a/tsconfig.json > b",
            "a/tsconfig.json > c",
            "a/tsconfig.json > conf/strict.json",
            "a/tsconfig.json > shared",
            "a/tsconfig.json > tsconfig.base.json",
            "a/tsconfig.json > util",
            "b/tsconfig.json > tsconfig.base.json",
            "tsconfig.base.json >> lib/src",
        ],
    );
}

#[test]
fn cargo_follows_every_table_and_the_files_that_leave_a_package() {
    let root = "[workspace]\nmembers = ['a']\npackage.readme = 'README.md'\n\
        dependencies = { b.path = 'b', unused.path = 'unused' }\n[patch.crates-io]\nz.path = 'z'\n";
    let a = "[package]\nname = 'a'\nreadme.workspace = true\nbuild = '../gen/build.rs'\n\
        [lib]\npath = 'src/x.rs'\n[dev-dependencies]\nb.workspace = true\n\
        [target.'cfg(unix)'.build-dependencies]\nc.path = '../../c'\n";
    check(
        &[
            ("Cargo.toml", root),
            ("a/Cargo.toml", a),
            ("a/.cargo/config.toml", "paths = ['../fork']\n"),
        ],
        &[
            "Cargo.toml > a",
            "Cargo.toml > b",
            "Cargo.toml >> z",
            "a/Cargo.toml > !c",
            "a/Cargo.toml > README.md",
            "a/Cargo.toml > b",
            "a/Cargo.toml > fork",
            "a/Cargo.toml > gen",
        ],
    );
}

#[test]
fn go_follows_replace_and_a_workspaces_modules() {
    let module = "module a // use ./no\nreplace (\n\tx v1.0.0 => ../x // why\n\ty => z v2.0.0\n)\n";
    check(
        &[
            ("a/go.mod", module),
            ("go.work", "go 1.26\nuse(\n\t./a\n\t\"./b c\"\n)\nreplace k => ./k\n"),
        ],
        &["a/go.mod > x", "go.work >> a", "go.work >> b c", "go.work >> k"],
    );
}

#[test]
fn uv_follows_members_names_and_sources() {
    let a = "[project]\nname = 'a'\ndependencies = ['My.Lib[x]>=1', 'requests']\n\
        [tool.uv.sources]\nc = [{ path = '../../c', marker = 'x' }]\n";
    check(
        &[
            (
                "pyproject.toml",
                "[tool.uv.workspace]\nmembers = ['p/*']\n[tool.uv.sources]\nz.path = 'z'\n",
            ),
            ("p/a/pyproject.toml", a),
            ("p/lib/pyproject.toml", "[project]\nname = 'my_lib'\n"),
        ],
        &[
            "p/a/pyproject.toml > c",
            "p/a/pyproject.toml > p/lib",
            "pyproject.toml > p/a",
            "pyproject.toml > p/lib",
            "pyproject.toml >> z",
        ],
    );
}

#[test]
fn a_requirements_file_follows_paths_names_and_other_lists() {
    let list = "# -e ../no\n-e ../b  # why\n--editable=../c[x] ; python_version > '3'\n-e .\n\
        -e \\\n ../d\n../e\nf @ file:../f\n-e file:../g#egg=g\n-r ../lists/base.txt\nMy.Lib>=1\n\
        -e git+https://x.invalid/h@v1#egg=h\ni @ https://x.invalid/i.whl\nj==1 --hash=sha256:0\n\
        --index-url https://x.invalid/simple\n-r requirements.txt\n-c gone.txt\n";
    let of_a = ["b", "c", "d", "e", "f", "g", "k", "lib", "lists/base.txt"];
    let mut expected = Vec::from(of_a.map(|it| format!("a/requirements.txt > {it}")));
    expected.push("z/setup.py > b".to_owned());
    check(
        &[
            ("a/requirements.txt", list),
            ("lists/base.txt", "-e ../k\n"),
            ("lib/setup.cfg", "[metadata]\nname = my_lib\n"),
            ("z/setup.py", ""),
            ("z/requirements/dev.txt", "-e ../b\n"),
        ],
        &Vec::from_iter(expected.iter().map(String::as_str)),
    );
}

#[test]
fn pythons_tools_follow_what_they_add_to_the_import_path() {
    for (name, text) in [
        ("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = ['src', '../b']\n"),
        ("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = 'src ../b'\n"),
        ("pyproject.toml", "[tool.pytest]\ntestpaths = ['../b/*']\n"),
        ("pyproject.toml", "[tool.mypy]\nmypy_path = 'src:$MYPY_CONFIG_FILE_DIR/../b'\n"),
        ("pyproject.toml", "[tool.pyright]\nextraPaths = ['../b']\n"),
        ("pyproject.toml", "[tool.setuptools.package-dir]\nb = '../b'\n"),
        ("pyproject.toml", "[tool.hatch.envs.x]\ndependencies = ['q @ {root:uri}/../b']\n"),
        (
            "pyproject.toml",
            "[tool.pdm.dev-dependencies]\nx = ['-e file:///${PROJECT_ROOT}/../b']\n",
        ),
        ("pytest.toml", "[pytest]\npythonpath = ['../b']\n"),
        ("pytest.ini", "[pytest]\npythonpath =\n  .\n  ../b\n"),
        ("setup.cfg", "[tool:pytest]\npythonpath = . '../b'\n"),
        ("tox.ini", "[testenv]\ndeps =\n  pytest\n  -e{toxinidir}/../b\n"),
        ("mypy.ini", "[mypy]\nmypy_path = src, ../b\n"),
        ("pyrightconfig.json", r#"{"executionEnvironments": [{"extraPaths": ["../b"]}]}"#),
        ("ty.toml", "[environment]\nextra-paths = ['../b']\n"),
        ("Pipfile", "[dev-packages]\nq = { path = '../b', editable = true }\n"),
    ] {
        check(&[(&format!("a/{name}"), text)], &[&format!("a/{name} > b")]);
    }
}

#[test]
fn terraform_follows_local_modules() {
    let hcl = "module \"a\" {\n  source = \"../mods/a\"\n}\nmodule \"b\" { source = \"org/b/aws\" }\n\
        locals { x = file(\"${path.module}/../data/${var.n}.json\") }\n";
    check(
        &[("env/main.tf", hcl), ("env/x.tf.json", r#"{"module": {"c": {"source": "../mods/c"}}}"#)],
        &["env/main.tf > data", "env/main.tf > mods/a", "env/x.tf.json > mods/c"],
    );
}

#[test]
fn a_manifest_that_cannot_be_parsed_depends_on_everything() {
    for (name, text) in [
        ("Cargo.toml", "[package"),
        ("go.mod", "replace (\n"),
        ("package.json", "{"),
        ("package.json", ""),
        ("pnpm-workspace.yaml", "packages: ["),
        ("pyproject.toml", "["),
        ("tsconfig.json", r#"{"extends": "./gone"}"#),
    ] {
        check(&[(&format!("a/{name}"), text)], &[&format!("a/{name} >> .")]);
    }
}

#[test]
fn a_dependency_through_a_link_reaches_the_real_package() {
    let repo = Repo::new(&[
        ("a/package.json", r#"{"dependencies": {"b": "file:../alias"}}"#),
        ("b/package.json", "{}"),
    ]);
    std::os::unix::fs::symlink("b", repo.path("alias")).unwrap();
    assert_eq!(edges(&repo, TARGETS), ["a/package.json > alias", "a/package.json > b"]);
}

#[test]
fn without_targets_only_what_the_root_reaches_is_read() {
    let repo = Repo::new(&[
        ("Cargo.toml", "[workspace]\nmembers = ['a']"),
        ("a/Cargo.toml", "[package]\nname = 'a'\n[dependencies]\nb.path = '../../b'"),
        ("fixture/Cargo.toml", "[package]\nname = 'f'\n[dependencies]\nc.path = '../../c'"),
    ]);
    assert_eq!(edges(&repo, "{}"), ["Cargo.toml > a", "a/Cargo.toml > !b"]);
}

#[test]
fn a_workspace_above_the_repo_lies_outside_it() {
    for (manifest, text, above, members) in [
        ("package.json", "{}", "../package.json", r#"{"workspaces": ["*"]}"#),
        ("package.json", "{}", "../pnpm-workspace.yaml", "packages: [repo]"),
        ("go.mod", "", "../go.work", ""),
        ("pyproject.toml", "", "../pyproject.toml", "[tool.uv.workspace]\nmembers = ['repo']"),
    ] {
        check(&[(manifest, text), (above, members)], &[&format!("{manifest} > !")]);
    }
    check(&[("package.json", "{}"), ("../package.json", r#"{"workspaces": ["other/*"]}"#)], &[]);
}
