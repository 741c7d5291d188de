//! Well-formed entries whose records ask for more than their check declares.

use std::collections::BTreeMap;
use std::fs;

use checkride_remote::{Blob, Client, Endpoint, Entry, Found};
use serde_json::json;

use super::servers::Server;
use super::{clone_of, sealed};
use crate::gate::support::{Gate, plus};

/// Names of one length, so that one can take another's place in a record.
const OUTPUT: &str = "dist/aa/bb/output";
const RAW: &str = "maker.stdout.txt";

fn published(server: &Server) -> Gate {
    let script = format!("echo said; mkdir -p dist/aa/bb; seq 9999 >{OUTPUT}");
    let maker = plus(sealed("maker", &script), json!({ "outputs": ["dist"] }));
    let mut writer = Gate::with(json!({ "maker": maker }));
    writer.write(".gitignore", ".check/\ndist\n");
    writer.connect(&server.url());
    writer.check("--remote-write").green().says("1 published");
    writer
}

/// The server's one entry. Its key ends the command that stands for it.
fn only_entry(server: &Server, client: &Client) -> (String, BTreeMap<String, Vec<u8>>) {
    let mut texts = server.files().into_iter().filter_map(|file| fs::read_to_string(file).ok());
    let command = texts.find(|text| text.contains("/dev/null/checkride")).unwrap();
    let key = command[command.len() - 64..].to_owned();
    let Some(Found::Files(files)) = client.look_up(std::slice::from_ref(&key)).unwrap().pop()
    else {
        panic!("the entry is there");
    };
    let blobs = client.download(&Vec::from_iter(files.values().copied())).unwrap();
    (key, files.into_iter().map(|(name, it)| (name, blobs[&it].to_vec().unwrap())).collect())
}

#[test]
fn a_record_cannot_write_outside_its_checks_outputs() {
    let server = Server::cache();
    let writer = published(&server);
    let client = Client::new(&{
        let mut endpoint = Endpoint::parse(&server.url()).unwrap();
        endpoint.patience *= 40;
        endpoint
    })
    .unwrap();
    let (key, files) = only_entry(&server, &client);
    let read_with = |from: &str, to: &str| {
        assert_eq!(from.len(), to.len());
        let mut files = files.clone();
        let record = files.get_mut("result").unwrap();
        let at = record.windows(from.len()).position(|it| it == from.as_bytes()).unwrap();
        record[at..at + to.len()].copy_from_slice(to.as_bytes());
        let files = files.into_iter().map(|(name, bytes)| (name, Blob::new(bytes))).collect();
        client.publish(&[Entry { key: key.clone(), files }]).unwrap();
        let mut reader = clone_of(&writer);
        reader.connect(&server.url());
        let run = reader.check("").green();
        assert_eq!(reader.sh("find .. -name '*plant*'"), "");
        run
    };
    read_with(OUTPUT, OUTPUT).ran("").warns(0);
    for (from, to) in [
        (OUTPUT, "source/planted.js"),
        (OUTPUT, "dist/../../plant1"),
        (OUTPUT, "dist/.git/planted"),
        (OUTPUT, ".git/hooks/plant1"),
        (RAW, "../../planted.js"),
        (RAW, "plant.stdout.txt"),
    ] {
        read_with(from, to).ran("maker").warns(1).says("reaches beyond what that check declares");
    }
}

#[test]
fn a_restore_goes_through_no_link_and_past_no_limit() {
    let server = Server::cache();
    let writer = published(&server);
    let mut reader = clone_of(&writer);
    reader.connect(&server.url());
    reader.sh("mkdir ../elsewhere; ln -s ../elsewhere dist");
    reader.check("").green().ran("maker");

    writer.tune("/cache", json!({ "maxSize": "50KB" }));
    writer.check_clone(&server.url(), "").ran("maker").says("over half of cache.maxSize");
}
