//! `links` and `unclaimed`.

use serde_json::json;

use super::support::Gate;

#[test]
fn links_runs_with_no_config_and_names_the_broken_link() {
    let gate = Gate::new();
    gate.write("docs/a b.md", "[up](../README.md)\n");
    gate.write("README.md", "[fine](docs/a%20b.md#top)\n\n`[code](no.md)`\n\n[gone](absent.md)\n");
    gate.check("").red("links").says("README.md:5").says("absent.md").omits("no.md");
    assert_eq!(gate.json(".check/links.json")[0]["link"], "absent.md");
    gate.after("touch absent.md").green().shows("links", json!({ "origin": "built-in" }));
    assert_eq!(gate.json(".check/links.json"), json!({ "ok": true }));
}

#[test]
fn links_depends_on_pages_and_on_whether_their_targets_exist() {
    let gate = Gate::new();
    gate.write("README.md", "[code](src/code.txt) [built](target/x) [out](../home/beside)\n");
    gate.sh("mkdir src target; touch src/code.txt target/x ../home/beside");
    gate.write("target/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55");
    gate.check("").green();
    gate.sh("echo edited >src/code.txt");
    gate.check_with(&[("ANY", "thing")], "").green().shows("links", json!({ "cached": true }));
    for target in ["src/code.txt", "target/x", "../home/beside"] {
        gate.after(&format!("rm {target}")).red("links");
        gate.after(&format!("touch {target}")).green();
    }
    gate.after("echo '[new](nowhere)' >src/new.md").red("links").says("src/new.md:1");
}

#[test]
fn changed_selects_links_when_a_links_target_is_deleted() {
    let gate = Gate::monorepo();
    gate.tune("/checks", json!({ "links": "links" }));
    gate.write("README.md", "[code](lone/src.txt)\n");
    gate.publish();
    gate.remove("lone/src.txt");
    gate.check("--changed").red("links");
}

#[test]
fn unclaimed_fails_on_a_marker_that_no_target_holds() {
    let gate = Gate::with_targets("ts", &["web"]);
    gate.tune("/checks", json!({ "unclaimed": "unclaimed" }));
    gate.write("web/package.json", "{}");
    gate.warm();
    gate.after("mkdir api; echo 'module api' >api/go.mod").red("unclaimed").says("api/go.mod");
    let suggestion = &gate.json(".check/unclaimed.json")["unclaimed"][0]["suggest"];
    assert_eq!(suggestion, &json!({ "name": "api", "lang": "go", "root": "api" }));
    gate.after("echo api >.git/info/exclude").green();
    gate.after(": >.git/info/exclude").red("unclaimed");
    gate.tune("/unclaimed", json!({ "ignore": ["api"] }));
    gate.check("").green();
}

#[test]
fn changed_selects_unclaimed_when_an_ignore_rule_is_dropped() {
    let gate = Gate::with_targets("ts", &["web"]);
    gate.tune("/checks", json!({ "unclaimed": "unclaimed" }));
    gate.sh("mkdir api; echo 'module api' >api/go.mod; echo api >>.gitignore");
    gate.publish();
    gate.edit(".gitignore", "api", "");
    gate.check("--changed").red("unclaimed");
}

#[test]
fn unclaimed_stays_out_of_a_repo_without_targets() {
    let gate = Gate::with(json!({}));
    gate.write("api/go.mod", "module api\n");
    assert!(gate.check("--all").green().names(|entry| entry["name"] == "unclaimed").is_empty());
    gate.check("--only unclaimed").green().shows("unclaimed", json!({ "skipped": true }));
}

#[test]
fn a_directory_that_cannot_be_searched_is_red_for_each_check_that_searches() {
    let gate = Gate::new();
    gate.configure(json!({ "targets": { "scripts": { "lang": "bash", "root": "." } } }));
    gate.write("run.sh", "#!/bin/sh\ntrue\n");
    gate.write(".shellcheckrc", "");
    gate.write(format!("{}hidden.md", "d/".repeat(130)), "[gone](absent.md)\n");
    let only = "--only links,unclaimed,lint";
    gate.check(only).red("links unclaimed scripts:lint").says("cannot be read");
    gate.write(".gitignore", ".check\n/d\n");
    gate.check(only).green();
}

#[test]
fn links_accepts_the_pages_that_github_has_above_a_repos_files() {
    let gate = Gate::new();
    let badge = "[![CI](../../actions/workflows/ci.yml/badge.svg)](../../actions?query=ci)\n";
    gate.write("README.md", badge);
    gate.write(
        "docs/help.md",
        "[Ask](../../../issues/new) or [get it](../../../releases/latest)\n",
    );
    gate.check("").green();
    for link in ["../../issues", "../../../nowhere", "../../../../issues"] {
        gate.write("docs/broken.md", format!("[a]({link})\n"));
        gate.check("").red("links").says(link);
    }
    gate.write("apps/web/README.md", "[a sibling](../../packages/gone)\n");
    gate.write("apps/web/checkride.config.json", "{}");
    gate.check_in("apps/web", "").red("links");
}

#[test]
fn a_directorys_name_hides_from_links_only_what_git_ignores() {
    let gate = Gate::new();
    for dir in ["docs/coverage", "docs/target", "dist"] {
        let page = format!("{dir}/a.md");
        gate.write(".gitignore", format!(".check/\n/{dir}\n"));
        gate.write(&page, "[x](nope.md)\n");
        gate.check("--only links").green();
        gate.write(".gitignore", ".check/\n");
        gate.check("--only links").red("links").says(&page);
        gate.write(&page, "[x](a.md)\n");
        gate.check("--only links").green();
    }
}
