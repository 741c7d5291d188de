//! The action cache, as a map from a key to named blobs.

use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use tonic::Code;

use crate::{Blob, Client, Digest, Fault, api};

/// The API has no call for several keys, so this many share the connection.
const IN_FLIGHT: usize = 64;
/// No worker can start it, and it declares no output. So the right to execute actions gives nobody
/// a way to have the server write an entry.
const NO_PROGRAM: &str = "/dev/null/checkride";

pub struct Entry {
    pub key: String,
    pub files: BTreeMap<String, Blob>,
}

pub enum Found {
    Files(BTreeMap<String, Digest>),
    Nothing,
    /// It was written, but is evicted or malformed.
    Lost,
}

impl Client {
    /// What each key holds, in the order given. It writes nothing.
    pub fn look_up(&self, keys: &[String]) -> Result<Vec<Found>, Fault> {
        let actions: Vec<_> = keys.iter().map(|key| action_of(key)[0].digest).collect();
        // A writer must upload its action, so one question rules out all keys that nobody wrote.
        let unwritten = &self.missing(&actions, &|| false)?;
        let get = async |(key, action): (&String, &Digest)| {
            if unwritten.contains(action) {
                return Ok(Found::Nothing);
            }
            let answer = self.call(|| async {
                let request = api::GetActionResultRequest {
                    instance_name: self.instance(),
                    digest_function: api::SHA256,
                    action_digest: Some(action.to_api()),
                };
                self.ask(request).await
            });
            match answer.await {
                Ok(result) => Ok(files_of(key, &result).map_or(Found::Lost, Found::Files)),
                Err(status) if status.code() == Code::NotFound => Ok(Found::Lost),
                Err(status) => Err(self.fault(&status)),
            }
        };
        let found = stream::iter(keys.iter().zip(&actions)).map(&get).buffered(IN_FLIGHT);
        self.wait(self.allowance(keys.len(), 0), &|| false, found.try_collect())
    }

    /// Gives how many were written. One with a blob over the server's limit is not.
    pub fn publish(&self, entries: &[Entry]) -> Result<usize, Fault> {
        let abilities = self.abilities()?;
        if !abilities.updates {
            return Err(Fault::Request("it takes no results from this client".to_owned()));
        }
        let fits = |blob: &Blob| blob.digest.size <= abilities.largest_blob;
        let entries = entries.iter().filter(|entry| entry.files.values().all(fits));
        let entries: Vec<_> = entries.map(|entry| (entry, action_of(&entry.key))).collect();
        let blobs = entries.iter().flat_map(|(entry, action)| entry.files.values().chain(action));
        self.upload(&Vec::from_iter(blobs), &|| false)?;
        let update = async |(entry, action): &(&Entry, [Blob; 2])| {
            let file = |(name, blob): (&String, &Blob)| api::OutputFile {
                path: format!("{}/{name}", entry.key),
                digest: Some(blob.digest.to_api()),
                ..Default::default()
            };
            let answer = self.demand(|| async {
                let output_files = entry.files.iter().map(file).collect();
                let request = api::UpdateActionResultRequest {
                    instance_name: self.instance(),
                    digest_function: api::SHA256,
                    action_digest: Some(action[0].digest.to_api()),
                    action_result: Some(api::ActionResult { output_files, ..Default::default() }),
                };
                self.ask(request).await
            });
            answer.await.map(drop)
        };
        let updates = stream::iter(&entries).map(&update).buffer_unordered(IN_FLIGHT);
        self.wait(self.allowance(entries.len(), 0), &|| false, updates.try_collect::<()>())?;
        Ok(entries.len())
    }
}

/// The action that stands for `key`, and its command.
fn action_of(key: &str) -> [Blob; 2] {
    let arguments = vec![NO_PROGRAM.to_owned(), key.to_owned()];
    let command = Blob::message(&api::Command { arguments, ..Default::default() });
    let action = api::Action {
        command_digest: Some(command.digest.to_api()),
        input_root_digest: Some(Digest::of(b"").to_api()),
        ..Default::default()
    };
    [Blob::message(&action), command]
}

/// Each path starts with the key, so that one entry cannot pass for another.
fn files_of(key: &str, result: &api::ActionResult) -> Option<BTreeMap<String, Digest>> {
    let file = |file: &api::OutputFile| {
        let name = file.path.strip_prefix(key)?.strip_prefix('/')?;
        Some((name.to_owned(), Digest::from_api(file.digest.as_ref())?))
    };
    result.output_files.iter().map(file).collect()
}
