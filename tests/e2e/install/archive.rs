//! The archive: by hand, and through mise.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::{fs, thread};

use serde_json::json;

use super::{Release, VERSION, gates, linted, platform};
use crate::sandbox::Output;

#[test]
fn the_archive_matches_its_checksum_and_unpacks_into_a_prefix() {
    let (release, mut gate) = (Release::shared(), linted());
    let mut verify = gate.command("shasum");
    Output::of(verify.args(["-a", "256", "-c", "SHA256SUMS"]).current_dir(release.0.path()))
        .exits(0)
        .says(".tar.gz: OK")
        .says(".tgz: OK");

    gate.add_to_path("prefix/bin");
    gate.set_env("ARCHIVE", release.archive());
    gate.sh(r#"tar -xzf "$ARCHIVE" -C ~/prefix --strip-components 1"#);
    gates(&gate, &["env", "checkride"]);
    assert_eq!(gate.sh("ck --version"), format!("ck {VERSION}"));
    for file in [
        "LICENSE",
        "schema/checkride.config.schema.json",
        "share/man/man1/checkride.1",
        "share/man/man1/ck.1",
        "share/bash-completion/completions/checkride",
        "share/fish/vendor_completions.d/checkride.fish",
        "share/zsh/site-functions/_checkride",
    ] {
        assert!(!gate.read(gate.home.join("prefix").join(file)).is_empty(), "{file}");
    }
}

/// The binaries under test are not static, so small ones that start them stand in.
#[cfg(target_os = "linux")]
#[test]
fn only_static_binaries_go_into_the_musl_archive() {
    let (gate, real) = (linted(), crate::sandbox::binary("checkride"));
    let source =
        format!("#include <unistd.h>\nint main(int n, char **v) {{ execv({real:?}, v); }}");
    gate.write("main.c", source);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/release.py");
    let release = || gate.run("python3", &[script, "--musl", "--binaries", ".", "--out", "out"]);
    gate.sh("cc -static main.c -o checkride; cc main.c -o ck");
    release().exits(2).says("ck needs a dynamic loader");
    gate.sh("cp checkride ck");
    release().exits(0);
    let name = format!("checkride-{VERSION}-{}-musl", platform());
    gate.run("tar", &["-tzf", &format!("out/{name}.tar.gz"), &format!("{name}/bin/ck")]).exits(0);
    assert!(gate.read("out/SHA256SUMS").contains(&name));
}

#[test]
fn mise_picks_this_platforms_archive_from_a_release() {
    let (release, mut gate) = (Release::shared(), linted());
    let server = serve(&release);
    // Whatever it asks of another host ends at this server too.
    gate.set_env("HTTPS_PROXY", &server);
    for setting in ["OFFLINE", "SLSA", "GITHUB_ATTESTATIONS", "USE_VERSIONS_HOST_TRACK"] {
        gate.set_env(&format!("MISE_{setting}"), "0");
    }
    let pin =
        format!(r#""github:owner/checkride" = {{ version = "{VERSION}", api_url = "{server}" }}"#);
    gate.write(gate.home.join(".config/mise/config.toml"), format!("[tools]\n{pin}\n"));
    gate.run("mise", &["install"]).exits(0);
    gates(&gate, &["mise", "exec", "--", "checkride"]);
    gate.run("mise", &["exec", "--", "ck", "--version"]).exits(0).says(VERSION);
}

/// Plays GitHub's releases API on loopback, and gives its address. Other platforms' files are only listed.
fn serve(release: &Release) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let platforms = [
        "darwin-arm64",
        "darwin-x64",
        "linux-arm64-musl",
        "linux-x64-musl",
        "linux-arm64",
        "linux-x64",
    ];
    assert!(platforms.contains(&&*platform()));
    let names = platforms.map(|it| format!("checkride-{VERSION}-{it}.tar.gz"));
    let names = [format!("checkride-{VERSION}.tgz"), "SHA256SUMS".into()].into_iter().chain(names);
    let asset = |name| {
        let url = format!("{address}/files/{name}");
        json!({ "name": name, "browser_download_url": url, "url": url })
    };
    let listing = json!({
        "tag_name": format!("v{VERSION}"), "draft": false, "prerelease": false,
        "created_at": "2020-01-01T00:00:00Z", "assets": Vec::from_iter(names.map(asset)),
    });
    let dir = release.0.path().to_owned();
    let answer = move |path: &str| match path.split('?').next()?.rsplit_once('/')? {
        ("/files", name) => fs::read(dir.join(name)).ok(),
        (_, "releases") => Some(json!([listing]).to_string().into_bytes()),
        (_, tag) => (listing["tag_name"] == tag).then(|| listing.to_string().into_bytes()),
    };
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let body = head.first().and_then(|line| answer(line.split(' ').nth(1)?));
            let status = if body.is_some() { "200 OK" } else { "404 Not Found" };
            let body = body.unwrap_or_default();
            let head = format!(
                "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
                body.len()
            );
            // A client that asked only for the head may have left.
            let _ = stream.write_all(&[head.into_bytes(), body].concat());
        }
    });
    address
}
