//! The files that a command is given.

use super::*;

#[test]
fn biome_1_is_given_what_lies_beside_our_directory() {
    let files = [("biome.json", "{}"), ("src/a.js", ""), (".check/summary.json", "{}")];
    let line = |version: &str, script: &str| {
        let repo = package(json!({"scripts": {"lint": script}}), &files);
        repo.install(&["node_modules/.bin/biome"]);
        let manifest = json!({"version": version}).to_string();
        repo.write("node_modules/@biomejs/biome/package.json", manifest);
        argv(&repo.check("{}", "lint")).split_once("=json").unwrap().1.trim().to_owned()
    };
    let beside = "./biome.json ./checkride.config.json ./package-lock.json ./package.json ./src";
    assert_eq!([line("1.9.4", "biome ci ."), line("1.9.4", "biome ci")], [beside, beside]);
    assert_eq!([line("1.9.4", "biome ci src"), line("2.0.0", "biome ci .")], ["src", "."]);
}

#[test]
fn a_command_gets_the_files_that_git_or_find_would_list() {
    let make = "F := $(shell find . -name '*.js' | grep -v /gen/)\nlint:\n\tnpx eslint $(F)\n";
    let files = [
        ("a.js", ""),
        ("src/b.js", ""),
        ("src/c.ts", ""),
        ("src/gen/d.js", ""),
        ("Makefile", make),
    ];
    for (line, listed) in [
        ("npx eslint $(git ls-files '*.js')", "a.js src/b.js src/gen/d.js"),
        ("F=`git ls-files src ':!src/gen'`; npx eslint $F --quiet", "src/b.js src/c.ts"),
        ("git ls-files -z '*.ts' | xargs -0 npx eslint", "src/c.ts"),
        ("find . -name '*.js' -not -path '*/src/*' -exec npx eslint {} +", "a.js"),
        ("cd src; npx eslint $(find gen -type f -name '*.js')", "gen/d.js"),
        ("npx eslint $(find . -name '*.ts' -not -path 'src/*')", "src/c.ts"),
        ("npx eslint $(find src -name '*.js' -not -path 'src/gen/*')", "src/b.js"),
        ("git ls-files '*.ts' | xargs -n1 npx eslint", ""),
        ("git ls-files | grep 'b\\.js$' | sort | xargs npx eslint", "src/b.js"),
        ("npx eslint $(find . -name '*.js' | grep -vE '^./(a|src/gen)')", "src/b.js"),
        ("npx eslint $(find . -path ./src/gen -prune -o -name '*.js' -print)", "a.js src/b.js"),
        ("find . -name gen -prune -o -iname '*.JS' -exec npx eslint {} +", "a.js src/b.js"),
        ("npx eslint $(find ./src \\( -name 'b*' -o -name '*.ts' \\))", "src/b.js src/c.ts"),
        ("make lint", "a.js src/b.js"),
        ("npx eslint $(find src -type d -name '[bg]*' -prune -o -name '*.js' -print)", "src/b.js"),
        ("npx eslint $(find . -maxdepth 2 -name '*.js')", "a.js src/b.js"),
        ("npx eslint $(find src -maxdepth 1 -name '*.js')", "src/b.js"),
        ("npx eslint $(find src -type d -name gen -prune -o -name '*.js' -print)", "src/b.js"),
        ("git ls-files '*.ts' | xargs sh -c 'npx eslint \"$@\"' _", "src/c.ts"),
        ("npx eslint $(find . -name gen -prune -o -name '*.js')", ""),
        ("npx eslint $(find . -name gen -prune -o -print)", ""),
        ("npx eslint $(find src/gen a.js -name src -prune -o -name '*.js' -print)", ""),
        ("npx eslint $(find . -name '.*' -prune -o -name '*.js' -print)", ""),
        ("npx eslint $(find . -name '*.js' -o -name '*.ts')", ""),
        ("npx eslint $(git ls-files || sort)", ""),
        ("git ls-files | grep 'a\\|b' | xargs npx eslint", ""),
        ("git ls-files | head | xargs npx eslint", ""),
        ("F=$(git ls-files); cd src; npx eslint $F", ""),
        ("npx eslint $(git ls-files --modified)", ""),
    ] {
        let check = with_ci(package(json!({}), &files), &[&[line]]).check("{}", "lint");
        let given = check
            .command()
            .iter()
            .flat_map(|it| &it.files)
            .map(|it| it.to_string_lossy())
            .collect::<Vec<_>>();
        assert_eq!(given.join(" "), listed, "{line}");
    }
}

#[test]
fn an_empty_list_leaves_the_named_files_and_a_linter_can_take_its_list_one_by_one() {
    let check = |line: &str| {
        let repo = with_ci(package(json!({}), &[("a.js", ""), ("a.css", "")]), &[&[line]]);
        repo.install(&["node_modules/.bin/stylelint"]);
        repo.check("{}", "lint")
    };
    assert!(argv(&check("npx eslint a.js $(git ls-files '*.ts')")).contains("json a.js"));
    assert!(check("git ls-files '*.ts' | xargs -r npx eslint").command().is_none());
    for rest in [
        "-n 1 npx stylelint",
        "-I{} npx stylelint {}",
        "-I % sh -c 'echo %; npx stylelint %'",
        "-n1 sh -c 'npx stylelint \"$0\"'",
    ] {
        let check = check(&format!("git ls-files '*.css' | xargs {rest}"));
        assert!(command(&check).one_by_one && command(&check).files == ["a.css"], "{rest}");
        assert!(argv(&check).ends_with("stylelint --no-cache"), "{rest}");
    }
}
