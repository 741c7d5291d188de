//! No fault of the server changes a verdict. Each gives one warning, and the checks run here.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;

use super::cache::published;
use super::servers::Server;
use super::{clone_of, sealed};
use crate::gate::support::{Gate, HOLD, NOTHING_BAD};

/// Three checks that run one after another, so that each asks the server by itself.
fn chain(server: &Server) -> Gate {
    let (one, two) = (sealed("one", "echo first words"), sealed("two", ""));
    published(server, json!({ "one": one, "two": two, "three": sealed("three", NOTHING_BAD) }))
}

#[test]
fn a_server_that_is_down() {
    let writer = chain(&Server::cache());
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let url = format!("grpc://{closed}");
    let run = writer.check_clone(&url, "--remote-write").green().ran("one two three").warns(1);
    run.says("Connection refused").says("3 request(s)");
    writer.write("src.txt", "BAD");
    writer.check_clone(&url, "").red("three").warns(1);
}

#[test]
fn a_server_that_is_frozen_is_waited_for_once() {
    let server = Server::cache();
    let reader = clone_of(&chain(&server));
    server.signal(Signal::STOP);
    let run = reader.check(&format!("--remote {} --remote-write", server.url()));
    // One question, and one more to see whether it lives.
    run.green().ran("one two three").warns(1).says("silent for 1.5s").says(" 2 request(s)");
}

#[test]
fn a_server_that_lives_but_is_slow() {
    let server = Server::cache();
    let mut reader = clone_of(&chain(&server));
    let proxy = server.behind(json!({ "at": "GetActionResult", "fault": "hang" }));
    reader.connect(&proxy.url());
    reader.set_env("CHECKRIDE_REMOTE_TIMEOUT", "2");
    reader.check("").green().ran("one two three").warns(1);
    assert!(proxy.calls("GetActionResult") <= 1);

    // No one answer is late enough, but they add up.
    let proxy = server.behind(json!({ "delay": 700 }));
    let mut reader = clone_of(&reader);
    reader.connect(&proxy.url());
    reader.set_env("CHECKRIDE_REMOTE_TIMEOUT", "1");
    let run = reader.check("").green().warns(1);
    assert!(run.log.contains(&"three".to_owned()), "{run}");
}

#[test]
fn a_server_that_dies_at_any_call() {
    let server = Server::cache();
    let writer = chain(&server);
    for at in ["GetCapabilities", "FindMissingBlobs", "GetActionResult", "BatchReadBlobs"] {
        let proxy = server.behind(json!({ "at": at, "fault": "die" }));
        writer.check_clone(&proxy.url(), "").green().ran("one two three").warns(1);
    }
    for at in ["BatchUpdateBlobs", "UpdateActionResult"] {
        writer.write("src.txt", at);
        let proxy = server.behind(json!({ "at": at, "fault": "die" }));
        writer.check_clone(&proxy.url(), "--remote-write").green().warns(1).says("0 published");
    }
}

#[test]
fn a_server_that_is_killed_while_a_check_runs() {
    let server = Server::cache();
    let mut gate =
        Gate::with(json!({ "one": sealed("one", HOLD), "two": sealed("two", "exit 1") }))
            .by_scope();
    gate.connect(&server.url());
    let child = gate.start_held("--remote-write");
    server.signal(Signal::KILL);
    gate.release(child).red("two").ran("one two").warns(1);
}

#[test]
fn retries_are_bounded_and_outlast_a_hiccup() {
    let server = Server::cache();
    let writer = chain(&server);
    let unavailable =
        |times| server.behind(json!({ "at": "GetActionResult", "fault": 14, "times": times }));
    writer.check_clone(&unavailable(2).url(), "").green().ran("").warns(0);
    let proxy = unavailable(100);
    writer.check_clone(&proxy.url(), "").green().ran("one two three").warns(1);
    assert_eq!(proxy.calls("GetActionResult"), 3);
}

#[test]
fn a_server_that_denies_access() {
    let server = Server::cache();
    let writer = chain(&server);
    let (mut reader, proxy) =
        (clone_of(&writer), server.behind(json!({ "token": "Bearer right" })));
    reader.connect(&proxy.url());
    reader.set_env("CHECKRIDE_REMOTE_HEADERS", "authorization: Bearer s3cret");
    reader.check("").green().ran("one two three").warns(1).says("denies access").omits("s3cret");
    assert_eq!(proxy.calls("GetCapabilities"), 1);

    writer.write("src.txt", "new");
    let read_only = server.behind(json!({ "at": "UpdateActionResult", "fault": 7 }));
    writer.check_clone(&read_only.url(), "--remote-write").green().warns(1).says("denies access");
}

#[test]
fn an_evicted_blob_costs_only_its_own_check_and_a_writer_mends_it() {
    let server = Server::cache();
    let writer = chain(&server);
    fs::remove_file(server.blob("first words\n")).unwrap();
    writer.check_clone(&server.url(), "--remote-write").green().ran("one").warns(1).says("evicted");
    writer.check_clone(&server.url(), "").green().ran("").warns(0);
}

#[test]
fn bytes_that_do_not_match_their_digest_are_not_used() {
    let server = Server::cache();
    let writer = chain(&server);
    let proxy = server.behind(json!({ "swap": ["first words", "other words"] }));
    writer.check_clone(&proxy.url(), "").green().ran("one").warns(1).says("damaged");

    let text = "0123456789\n".repeat(200_000);
    let writer =
        published(&server, json!({ "big": sealed("big", "yes 0123456789 | head -200000") }));
    let blob = server.blob(&text);
    fs::set_permissions(&blob, fs::Permissions::from_mode(0o644)).unwrap();
    fs::write(blob, text.replacen('0', "x", 1)).unwrap();
    writer.check_clone(&server.url(), "").green().ran("big").warns(1);
}

#[test]
fn a_download_that_breaks_is_taken_up_where_it_stopped() {
    let server = Server::cache();
    let writer = published(&server, json!({ "big": sealed("big", "seq 900000") }));
    let proxy = server.behind(json!({ "cut": "Read" }));
    writer.check_clone(&proxy.url(), "").green().ran("").warns(0);
    assert_eq!(proxy.calls("Read"), 2);
}
