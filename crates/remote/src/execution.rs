//! Running one command on the server's workers.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use prost::Message;
use tonic::Code;

use crate::client::{MESSAGE_LIMIT, Stop};
use crate::{Blob, Client, Digest, Fault, Tree, api};

/// How long an action may wait for a worker, as a multiple of our patience: a minute by default.
const QUEUEING: u32 = 40;
/// How long the server gets to hear that an action is not wanted.
const CANCELLING: Duration = Duration::from_millis(400);
/// A few directories that hold each other many times over can stand for any number of files.
const MOST_OUTPUTS: usize = 1_000_000;
const LONGEST_PATH: usize = 4096;

/// One upload at a time, since actions share most of their inputs.
static UPLOADING: Mutex<()> = Mutex::new(());

#[derive(Default)]
pub struct Action {
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub inputs: Tree,
    /// From the top of `inputs`.
    pub cwd: String,
    /// Files or directories, from `cwd`.
    pub outputs: BTreeSet<String>,
    pub platform: BTreeMap<String, String>,
    pub timeout: Option<Duration>,
}

pub struct Executed {
    /// `None` if it ran past its timeout.
    pub exit_code: Option<i32>,
    pub stdout: Blob,
    pub stderr: Blob,
    /// By path from `cwd`, as the server gives it. The caller must check where that leads.
    pub outputs: Vec<(String, Output)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    File { digest: Digest, is_executable: bool },
    Dir,
    Link,
}

impl Client {
    pub fn require_execution(&self) -> Result<(), Fault> {
        let lacking = || Fault::Request("it does not offer execution".to_owned());
        self.abilities()?.executes.then_some(()).ok_or_else(lacking)
    }

    /// The server neither looks in its cache nor writes to it: it would replay failures too.
    /// A stream of over `limit` bytes is a fault.
    pub fn execute(
        &self,
        action: Action,
        limit: u64,
        stop: &dyn Fn() -> bool,
    ) -> Result<Executed, Fault> {
        let timeout = action.timeout;
        let mut blobs = Vec::new();
        let digest = action.seal(&mut blobs);
        let uploading = UPLOADING.lock().expect("not poisoned");
        if stop() {
            return Err(Fault::Stopped);
        }
        self.upload(&Vec::from_iter(&blobs), stop)?;
        drop((uploading, blobs));

        let response = self.follow(digest, timeout, stop)?;
        let status = response.status.unwrap_or_default();
        let (result, has_exited) = match (Code::from(status.code), response.result) {
            (Code::Ok, Some(result)) => (result, true),
            (Code::DeadlineExceeded, result) if timeout.is_some() => {
                (result.unwrap_or_default(), false)
            }
            _ => return Err(self.no_result(&status)),
        };
        Ok(Executed {
            exit_code: has_exited.then_some(result.exit_code),
            outputs: self.outputs_of(&result, stop)?,
            stdout: self.blob(result.stdout_raw, result.stdout_digest.as_ref(), limit, stop)?,
            stderr: self.blob(result.stderr_raw, result.stderr_digest.as_ref(), limit, stop)?,
        })
    }

    /// Waits for the action's end, and cancels it if we leave before that.
    fn follow(
        &self,
        action: Digest,
        timeout: Option<Duration>,
        stop: Stop,
    ) -> Result<api::ExecuteResponse, Fault> {
        let (name, is_queued) = (RefCell::new(String::new()), Cell::new(false));
        let refusal = |status: tonic::Status| match (status.code(), self.fault(&status)) {
            (Code::InvalidArgument | Code::FailedPrecondition, Fault::Server(cause)) => {
                Fault::Request(cause)
            }
            (_, fault) => fault,
        };
        // A proxy may end a stream that is long idle. The operation goes on, and is found by name.
        let open = || async {
            let name = name.borrow().clone();
            if !name.is_empty() {
                return self.listen(api::WaitExecutionRequest { name }).await;
            }
            let request = api::ExecuteRequest {
                instance_name: self.instance(),
                digest_function: api::SHA256,
                skip_cache_lookup: true,
                action_digest: Some(action.to_api()),
            };
            self.listen(request).await
        };
        let listen = async || {
            let mut updates = self.call(open).await?;
            while let Some(update) = updates.message().await.transpose() {
                let update = match update {
                    Err(status) if status.code() != Code::NotFound && !name.borrow().is_empty() => {
                        break;
                    }
                    update => update?,
                };
                name.replace(update.name.clone());
                let metadata = update.metadata.as_ref().map_or(&[][..], |it| &it.value);
                let metadata = api::ExecuteOperationMetadata::decode(metadata);
                is_queued.set(metadata.is_ok_and(|it| it.stage == api::QUEUED));
                if update.done {
                    return Ok(Some(update));
                }
            }
            Ok::<_, tonic::Status>(None)
        };
        let work = async {
            let mut early_ends = 0;
            while early_ends < 3 {
                let opened = Instant::now();
                match listen().await {
                    Ok(Some(operation)) => return self.response_of(operation),
                    Ok(None) => {}
                    // The server has lost the operation, so the next call starts the action anew.
                    Err(status) if status.code() == Code::NotFound && !name.take().is_empty() => {}
                    Err(status) => return Err(refusal(status)),
                }
                early_ends += u32::from(opened.elapsed() < self.endpoint.patience * 4);
            }
            Err(Fault::Server("it keeps ending the stream of an action".to_owned()))
        };
        let (started, queueing) = (Instant::now(), self.endpoint.patience * QUEUEING);
        let is_stuck = || is_queued.get() && started.elapsed() > queueing;
        let allowance = timeout.map_or(Duration::MAX, |it| it.saturating_add(queueing * 2));
        let response = self.wait(allowance, &|| stop() || is_stuck(), work);
        if !matches!(response, Err(Fault::Stopped)) {
            return response;
        }
        self.cancel(name.take());
        match stop() {
            true => Err(Fault::Stopped),
            false => Err(Fault::Request(format!("no worker took it in {}s", queueing.as_secs()))),
        }
    }

    fn response_of(&self, operation: api::Operation) -> Result<api::ExecuteResponse, Fault> {
        match operation.error {
            Some(status) => Err(self.no_result(&status)),
            None => decode(&operation.response.ok_or_else(malformed)?.value),
        }
    }

    fn no_result(&self, status: &api::Status) -> Fault {
        let (code, said) = (Code::from(status.code), self.quote(&status.message));
        Fault::Request(format!("its worker gave no result: {code:?}: {said}"))
    }

    /// A server need not offer this, and then lets the action run out.
    fn cancel(&self, name: String) {
        let request = self.ask(api::CancelOperationRequest { name });
        let _ = self.block_on(async { tokio::time::timeout(CANCELLING, request).await });
    }

    fn blob(
        &self,
        inline: Vec<u8>,
        digest: Option<&api::Digest>,
        limit: u64,
        stop: Stop,
    ) -> Result<Blob, Fault> {
        let inline = Blob::new(inline);
        if digest.is_none_or(|it| it.size_bytes == 0 || *it == inline.digest.to_api()) {
            return Ok(inline);
        }
        let digest = Digest::from_api(digest).ok_or_else(malformed)?;
        if digest.size > limit {
            return Err(Fault::Request(format!("its output is over {limit} bytes")));
        }
        let blob = self.download_unless(&[digest], stop)?.remove(&digest);
        blob.ok_or_else(|| Fault::Request("its output is gone or damaged".to_owned()))
    }

    fn outputs_of(
        &self,
        result: &api::ActionResult,
        stop: Stop,
    ) -> Result<Vec<(String, Output)>, Fault> {
        let mut outputs = Vec::new();
        for it in &result.output_files {
            outputs.push((it.path.clone(), file(it.digest.as_ref(), it.is_executable)?));
        }
        // A server before version 2.1 lists links in these.
        let older = result.output_file_symlinks.iter().chain(&result.output_directory_symlinks);
        let links = result.output_symlinks.iter().chain(older);
        outputs.extend(links.map(|link| (link.path.clone(), Output::Link)));
        for dir in &result.output_directories {
            let digest = Some(dir.tree_digest.as_ref().ok_or_else(malformed)?);
            let tree = self.blob(Vec::new(), digest, MESSAGE_LIMIT as u64, stop)?;
            flatten(&dir.path, &decode(&tree.to_vec()?)?, &mut outputs)?;
        }
        Ok(outputs)
    }
}

impl Action {
    fn seal(self, blobs: &mut Vec<Blob>) -> Digest {
        let pair = |(name, value)| api::Pair { name, value };
        let platform = api::Platform { properties: self.platform.into_iter().map(pair).collect() };
        let command = Blob::message(&api::Command {
            arguments: self.argv,
            environment_variables: self.env.into_iter().map(pair).collect(),
            output_paths: self.outputs.into_iter().collect(),
            // A server before version 2.2 takes it from here.
            platform: Some(platform.clone()),
            working_directory: self.cwd,
        });
        let action = Blob::message(&api::Action {
            command_digest: Some(command.digest.to_api()),
            input_root_digest: Some(self.inputs.seal(blobs).to_api()),
            timeout: self.timeout.map(|limit| api::Duration {
                seconds: limit.as_secs().try_into().unwrap_or(i64::MAX),
                nanos: limit.subsec_nanos() as i32,
            }),
            do_not_cache: true,
            platform: Some(platform),
        });
        let digest = action.digest;
        blobs.extend([command, action]);
        digest
    }
}

fn flatten(top: &str, tree: &api::Tree, outputs: &mut Vec<(String, Output)>) -> Result<(), Fault> {
    let child = |bytes: &Vec<u8>| Ok((Digest::of(bytes), decode::<api::Directory>(bytes)?));
    let by_digest = tree.children.iter().map(child).collect::<Result<HashMap<_, _>, Fault>>()?;
    let empty = api::Directory::default();
    let mut unlisted = vec![(top.to_owned(), tree.root.as_ref().unwrap_or(&empty))];
    while let Some((path, dir)) = unlisted.pop() {
        if outputs.len() + unlisted.len() > MOST_OUTPUTS || path.len() > LONGEST_PATH {
            return Err(Fault::Request("its outputs are too many or too deep".to_owned()));
        }
        let below =
            |name: &str| if path.is_empty() { name.into() } else { format!("{path}/{name}") };
        for it in &dir.files {
            outputs.push((below(&it.name), file(it.digest.as_ref(), it.is_executable)?));
        }
        outputs.extend(dir.symlinks.iter().map(|link| (below(&link.name), Output::Link)));
        for it in &dir.directories {
            let digest = Digest::from_api(it.digest.as_ref()).ok_or_else(malformed)?;
            let found = if digest.size == 0 { Some(&empty) } else { by_digest.get(&digest) };
            unlisted.push((below(&it.name), found.ok_or_else(malformed)?));
        }
        outputs.push((path, Output::Dir));
    }
    Ok(())
}

fn file(digest: Option<&api::Digest>, is_executable: bool) -> Result<Output, Fault> {
    Ok(Output::File { digest: Digest::from_api(digest).ok_or_else(malformed)?, is_executable })
}

fn decode<T: Message + Default>(bytes: &[u8]) -> Result<T, Fault> {
    T::decode(bytes).map_err(|_| malformed())
}

fn malformed() -> Fault {
    Fault::Request("its answer is malformed".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_tree_cannot_stand_for_endless_outputs() {
        let mut children = vec![api::Directory::default()];
        for _ in 0..40 {
            let digest = Blob::message(children.last().unwrap()).digest;
            let node = |name: &str| api::DirectoryNode {
                name: name.into(),
                digest: Some(digest.to_api()),
            };
            children.push(api::Directory {
                directories: vec![node("a"), node("b")],
                ..Default::default()
            });
        }
        let mut outputs = Vec::new();
        let encoded = Vec::from_iter(children.iter().map(Message::encode_to_vec));
        let tree = |root| api::Tree { root, children: encoded.clone() };
        flatten("out", &tree(children.get(2).cloned()), &mut outputs).unwrap();
        assert_eq!(outputs.len(), 7);
        assert!(flatten("out", &tree(children.pop()), &mut outputs).is_err());
    }
}
