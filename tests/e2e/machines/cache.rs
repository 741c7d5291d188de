//! The shared cache, when all goes well.

use serde_json::json;

use super::servers::Server;
use super::{clone_of, sealed};
use crate::gate::support::{Gate, NOTHING_BAD, cached, logging, plus};

pub fn published(server: &Server, checks: serde_json::Value) -> Gate {
    let mut writer = Gate::with(checks);
    writer.write("src.txt", "fine\n");
    writer.connect(&server.url());
    writer.check("--remote-write").green().warns(0);
    writer
}

#[test]
fn a_fresh_clone_replays_output_and_outputs_and_writes_nothing() {
    let server = Server::cache();
    let script =
        "pwd; echo note >&2; mkdir -p dist; seq 500000 >dist/big; echo >dist/x; chmod +x dist/x";
    let maker = plus(sealed("maker", script), json!({ "outputs": ["dist"] }));
    let mut writer = Gate::with(json!({ "maker": maker, "probe": sealed("probe", NOTHING_BAD) }));
    writer.write(".gitignore", ".check/\ndist/\n");
    writer.connect(&server.url());
    writer.check("--remote-write").green().ran("maker probe").says("0 fetched, 2 published");

    let (mut reader, proxy, kept) = (clone_of(&writer), server.behind(json!({})), server.files());
    reader.connect(&proxy.url());
    reader.check("why maker").says("maker would be replayed: the shared cache has it");
    reader.check("").green().ran("").warns(0).shows("maker", json!({ "cached": true }));
    assert_eq!(reader.read(".check/maker.stdout.txt").trim(), reader.repo.to_str().unwrap());
    assert_eq!(reader.read(".check/maker.stderr.txt"), "note\n");
    assert!(reader.read("dist/big") == writer.read("dist/big"));
    reader.sh("test -x dist/x");
    assert_eq!(proxy.calls("Read"), 1, "only the large blob is streamed");

    reader.after("echo more >src.txt").green().ran("probe");
    reader.after("echo BAD >src.txt").red("probe");
    for method in ["UpdateActionResult", "BatchUpdateBlobs", "Write"] {
        assert_eq!(proxy.calls(method), 0, "{method}");
    }
    assert_eq!(server.files(), kept);
}

#[test]
fn real_adapters_cross_machines_green_and_red() {
    let server = Server::cache();
    let mut writer = Gate::new();
    let target = |lang, root, checks| json!({ "lang": lang, "root": root, "checks": checks });
    let go = json!({ "types": false, "test": false, "lint": false, "format": "gofmt" });
    let targets = json!({
        "sh": target("bash", "sh", json!({ "lint": "shellcheck", "format": "shfmt" })),
        "py": target("python", "py", json!({ "lint": "ruff" })),
        "go": target("go", "go", go),
    });
    writer.configure(json!({ "targets": targets }));
    writer.write("README.md", "[script](sh/a.sh)\n");
    writer.write("sh/a.sh", "#!/bin/sh\necho fine\n");
    writer.write("py/pyproject.toml", "[tool.ruff]\n");
    writer.write("py/a.py", "import os\n");
    writer.write("go/go.mod", "module example.com/a\n");
    writer.write("go/a.go", "package a\n");
    writer.write(writer.home.join(".gitconfig"), "[user]\nname = writer\n");
    writer.connect(&server.url());
    let checks = ["links", "sh:lint", "sh:format", "py:lint", "go:format"];
    let only = format!("--only {}", checks.join(","));
    writer.check(&format!("{only} --remote-write")).red("py:lint").warns(0);

    // The same program, installed elsewhere.
    let mut reader = clone_of(&writer);
    let (shellcheck, dir) = (reader.tool("shellcheck"), reader.add_to_path("bin"));
    std::fs::copy(shellcheck, dir.join("shellcheck")).unwrap();
    reader.connect(&server.url());
    let run = reader.check(&only).red("py:lint").says("py/a.py").warns(0);
    checks.iter().fold(run, |run, check| run.shows(check, json!({ "cached": true })));
}

#[test]
fn whatever_differs_on_the_reader_makes_it_run() {
    let server = Server::cache();
    let probe = plus(sealed("probe", ""), json!({ "inputs": ["**", "../settings"] }));
    let mut writer = Gate::with(json!({ "probe": probe }));
    writer.write("../settings", "one");
    writer.connect(&server.url());
    writer.check("--remote-write").green();
    let after = |change: &dyn Fn(&mut Gate)| {
        let mut reader = clone_of(&writer);
        reader.write("../settings", "one");
        reader.connect(&server.url());
        change(&mut reader);
        reader.check("").green()
    };
    after(&|reader| reader.set_env("UNNAMED", "1")).ran("");
    after(&|reader| reader.set_env("FLAVOUR", "mint")).ran("probe");
    after(&|reader| reader.write("../settings", "two")).ran("probe");
    after(&|reader| reader.write("new.txt", "")).ran("probe");
    after(&|reader| reader.set_env("CHECKRIDE_NO_CACHE", "1")).ran("probe");
    after(&|reader| {
        reader.add_to_path("bin");
        reader.sh(r#"cp /bin/sh "$HOME/bin/sh"; echo >>"$HOME/bin/sh""#);
    })
    .ran("probe");
}

#[test]
fn failures_and_unsealed_checks_stay_on_their_machine() {
    let server = Server::cache();
    let mut writer = Gate::with(json!({
        "open": cached("open", ""),
        "half": plus(cached("half", ""), json!({ "env": [] })),
        "never": logging("never", ""),
        "red": sealed("red", "exit 1"),
    }));
    writer.connect(&server.url());
    writer
        .check("--remote-write")
        .red("red")
        .says("1 published")
        .says("1 check(s) cannot be shared");
    writer.check("why open").says(r#"To seal it, give its entry "env""#).omits("tools");
    writer.check("why red").omits("not shared");
    writer.check_clone(&server.url(), "").ran("open never red");

    // With no trace, nothing says which programs it starts.
    let writer = writer.by_scope();
    writer.check("--remote-write").says("0 published").says("2 check(s) cannot be shared");
    writer.check("why open").says(r#"and "tools""#);
    writer.check("why half").says(r#"give its entry "tools""#);
}

#[test]
fn a_build_is_shared_once_it_declares_its_outputs() {
    let server = Server::cache();
    let mut writer = Gate::new();
    let build = json!({ "use": "build", "env": [], "tools": ["sh"] });
    writer.configure(json!({ "checks": { "build": build } }));
    writer.write(".gitignore", ".check/\ndist/\n");
    let manifest = json!({ "packageManager": "npm@11.0.0", "scripts": { "build": "mkdir -p dist; echo 1 >dist/a" } });
    writer.write("package.json", manifest.to_string());
    writer.connect(&server.url());
    writer.check("--only build --remote-write").green().says("0 published");
    writer.check("why build").says(r#"it writes dist/a, which its entry does not declare"#);
    writer.tune("/checks/build", json!({ "outputs": ["dist"] }));
    writer.remove("dist");
    writer.check("--only build --remote-write").green().says("1 published");
    writer.check_clone(&server.url(), "--only build").shows("build", json!({ "cached": true }));
}

#[test]
fn a_writer_publishes_what_it_had_already_and_only_once() {
    let server = Server::cache();
    let mut writer = Gate::with(json!({ "probe": sealed("probe", "") }));
    writer.warm();
    writer.connect(&server.url());
    writer.check("--remote-write").ran("").says("1 published");
    writer.check("--remote-write").ran("").says("0 published");
    writer.check_clone(&server.url(), "").green().ran("");
}

#[test]
fn a_shared_result_counts_only_where_all_that_it_read_is_the_same() {
    let server = Server::cache();
    let probe = plus(cached("probe", r#"grep -q fine "$HOME/setting""#), json!({ "env": [] }));
    let mut writer = Gate::with(json!({ "probe": probe }));
    writer.write("../home/setting", "fine");
    writer.connect(&server.url());
    writer.check("--remote-write").green().says("1 published");
    let reader_with = |setting| {
        let mut reader = clone_of(&writer);
        reader.write("../home/setting", setting);
        reader.connect(&server.url());
        reader
    };
    reader_with("other").check("").red("probe");
    let reader = reader_with("fine");
    reader.check("").green().ran("");
    reader.after(r#"echo other >"$HOME/setting""#).red("probe");
}

#[test]
fn many_keys_share_their_requests() {
    let server = Server::cache();
    let check = |at| {
        (format!("c{at}"), plus(sealed("c", &format!("echo {at}")), json!({ "order": "any" })))
    };
    let writer = published(&server, serde_json::Value::Object((0..40).map(check).collect()));
    let proxy = server.behind(json!({}));
    writer
        .check_clone(&proxy.url(), "")
        .green()
        .ran("")
        .says("40 fetched, 0 published, 45 request(s)");
    writer.write("src.txt", "new");
    writer.check_clone(&proxy.url(), "").green().says("0 fetched, 0 published, 2 request(s)");
}

#[test]
fn tls_with_a_token_and_a_certificate_leaks_neither() {
    let server = Server::cache();
    let mut gate =
        Gate::with(json!({ "probe": sealed("probe", ""), "env": logging("env", "env") }));
    gate.sh(r#"cd "$HOME"; new="openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        for ca in ca other; do $new -subj /CN=$ca -keyout $ca.key -out $ca.pem; done
        for end in server client; do $new -subj /CN=$end -keyout $end.key -out $end.pem -CA ca.pem \
            -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE; done
        cat client.key >>client.pem"#);
    let [key, cert, ca, other, client] =
        ["server.key", "server.pem", "ca.pem", "other.pem", "client.pem"]
            .map(|it| gate.home.join(it));
    let tls = json!({ "key": key, "cert": cert, "ca": ca });
    let proxy = server.behind(json!({ "tls": tls, "token": "Bearer s3cret" }));
    gate.connect(&format!("grpcs://127.0.0.1:{}", proxy.port));
    gate.set_env("CHECKRIDE_REMOTE_HEADERS", "Authorization: Bearer s3cret\r\n");
    gate.set_env("CHECKRIDE_REMOTE_CERT", client);
    gate.set_env("CHECKRIDE_REMOTE_CA", other);
    gate.check("--remote-write").green().warns(1).says("certificate");
    assert_eq!(proxy.calls("GetCapabilities"), 0);

    gate.set_env("CHECKRIDE_REMOTE_CA", ca);
    gate.check("--remote-write").green().warns(0).says("1 published").omits("s3cret");
    assert!(gate.read(".check/env.stdout.txt").contains("HOME="));
    gate.sh(r#"! grep -rE 's3cret|CHECKRIDE_REMOTE' .check "$HOME/.cache""#);
    gate.remove(gate.store());
    gate.check("").green().ran("env").says("1 fetched");
}

#[test]
fn bad_settings_are_refused_without_being_shown() {
    let gate = Gate::probing("");
    gate.check("--remote-write").exits(2).says("--remote-write needs a server");
    gate.check("--remote-exec").exits(2).says("--remote-exec needs a server");
    gate.check("--remote https://127.0.0.1:1").exits(2).says("grpcs://HOST");
    gate.check("--remote grpc://me:s3cret@127.0.0.1:1").exits(2).omits("s3cret");
    for name in ["CHECKRIDE_REMOTE_HEADERS", "CHECKRIDE_REMOTE_CERT", "CHECKRIDE_REMOTE_TIMEOUT"] {
        let run = gate.check_with(&[(name, "s3cret")], "--remote grpcs://127.0.0.1:1");
        run.exits(2).says(name).omits("s3cret").ran("");
    }
}

#[test]
fn a_second_server_shares_small_and_large_results_and_resumes_a_download() {
    let server = Server::buildgrid();
    let checks =
        json!({ "big": sealed("big", "seq 900000"), "probe": sealed("probe", NOTHING_BAD) });
    let mut writer = Gate::with(checks);
    writer.connect(&format!("{}/main", server.url()));
    writer.check("--remote-write").green().warns(0).says("2 published");

    let proxy = server.behind(json!({ "cut": "Read" }));
    let url = format!("{}/main", proxy.url());
    writer.check_clone(&url, "").green().ran("").warns(0);
    assert_eq!(proxy.calls("Read"), 2);
    writer.write("src.txt", "BAD");
    writer.check_clone(&url, "").red("probe").warns(0);
    writer.check_clone(&server.url(), "").red("probe").warns(1);
}
