//! The content-addressed store. Small blobs travel in batches, and large ones as streams.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read, Write};

use futures_util::{StreamExt, TryStreamExt, stream};
use tonic::{Code, Response, Status};

use crate::blob::Spool;
use crate::client::Stop;
use crate::{Blob, Client, Digest, Fault, api};

/// Batches or streams in flight.
const TRANSFERS: usize = 8;
/// What a blob's digest and framing add to a batch.
const OVERHEAD: u64 = 128;
/// In one question, which then stays under 1 MiB.
const DIGESTS: usize = 10_000;
/// The bytes in one message of a stream.
const CHUNK: u64 = 256 << 10;

enum Transfer {
    Batch(Vec<Digest>),
    Stream(Digest),
}

impl Client {
    /// The blobs that the server has intact. The caller bounds their sizes.
    pub fn download(&self, digests: &[Digest]) -> Result<HashMap<Digest, Blob>, Fault> {
        self.download_unless(digests, &|| false)
    }

    pub fn download_unless(
        &self,
        digests: &[Digest],
        stop: &dyn Fn() -> bool,
    ) -> Result<HashMap<Digest, Blob>, Fault> {
        let (transfers, allowance) = self.transfers(digests.iter().copied())?;
        let read = |transfer| async move {
            match transfer {
                Transfer::Batch(digests) => self.read_batch(&digests).await,
                Transfer::Stream(digest) => self.read_stream(digest).await.map(Vec::from_iter),
            }
        };
        let reads = stream::iter(transfers).map(read).buffer_unordered(TRANSFERS);
        let blobs: Vec<Vec<Blob>> = self.wait(allowance, stop, reads.try_collect())?;
        // Each goes by the digest of what arrived, so other bytes are never found under its name.
        let blobs = blobs.into_iter().flatten().chain([Blob::new(Vec::new())]);
        Ok(blobs.map(|blob| (blob.digest, blob)).collect())
    }

    /// Sends those that the server lacks.
    pub(crate) fn upload(&self, blobs: &[&Blob], stop: Stop) -> Result<(), Fault> {
        let blobs: &HashMap<_, _> = &blobs.iter().map(|blob| (blob.digest, *blob)).collect();
        let missing = self.missing(&Vec::from_iter(blobs.keys().copied()), stop)?;
        let missing = missing.into_iter().filter(|digest| blobs.contains_key(digest));
        let (transfers, allowance) = self.transfers(missing)?;
        let write = |transfer| async move {
            match transfer {
                Transfer::Batch(digests) => {
                    self.write_batch(digests.iter().map(|it| blobs[it])).await
                }
                Transfer::Stream(digest) => self.write_stream(blobs[&digest]).await,
            }
        };
        let writes = stream::iter(transfers).map(write).buffer_unordered(TRANSFERS);
        self.wait(allowance, stop, writes.try_collect())
    }

    pub(crate) fn missing(&self, digests: &[Digest], stop: Stop) -> Result<HashSet<Digest>, Fault> {
        self.abilities()?;
        let ask = async |digests: &[Digest]| {
            let answer = self.demand(|| async {
                let request = api::FindMissingBlobsRequest {
                    instance_name: self.instance(),
                    digest_function: api::SHA256,
                    blob_digests: digests.iter().map(|digest| digest.to_api()).collect(),
                };
                self.ask(request).await
            });
            answer.await.map(|it| it.missing_blob_digests)
        };
        let asked = stream::iter(digests.chunks(DIGESTS)).map(&ask).buffer_unordered(TRANSFERS);
        let allowance = self.allowance(1, digests.len() as u64 * OVERHEAD);
        let missing: Vec<Vec<_>> = self.wait(allowance, stop, asked.try_collect())?;
        Ok(missing.iter().flatten().filter_map(|it| Digest::from_api(Some(it))).collect())
    }

    /// Every server has the empty blob.
    fn transfers(
        &self,
        digests: impl Iterator<Item = Digest>,
    ) -> Result<(Vec<Transfer>, std::time::Duration), Fault> {
        let limit = self.abilities()?.batch_size;
        let digests: HashSet<_> = digests.filter(|digest| digest.size > 0).collect();
        let (mut transfers, mut batch, mut room, mut bytes) = (Vec::new(), Vec::new(), limit, 0u64);
        for digest in digests {
            let size = digest.size + OVERHEAD;
            bytes = bytes.saturating_add(size);
            if size > limit {
                transfers.push(Transfer::Stream(digest));
                continue;
            }
            if size > room {
                transfers.push(Transfer::Batch(std::mem::take(&mut batch)));
                room = limit;
            }
            batch.push(digest);
            room -= size;
        }
        transfers.extend((!batch.is_empty()).then_some(Transfer::Batch(batch)));
        let allowance = self.allowance(transfers.len(), bytes);
        Ok((transfers, allowance))
    }

    async fn read_batch(&self, digests: &[Digest]) -> Result<Vec<Blob>, Fault> {
        let answer = self.demand(|| async {
            let request = api::BatchReadBlobsRequest {
                instance_name: self.instance(),
                digest_function: api::SHA256,
                digests: digests.iter().map(|digest| digest.to_api()).collect(),
            };
            self.ask(request).await
        });
        let responses = answer.await?.responses;
        Ok(responses.into_iter().map(|response| Blob::new(response.data)).collect())
    }

    /// A stream that breaks is taken up where it stopped.
    async fn read_stream(&self, digest: Digest) -> Result<Option<Blob>, Fault> {
        let mut spool = Spool::default();
        while spool.size < digest.size {
            let read_offset = spool.size as i64;
            // The first chunk is part of the call, so a try that brings nothing counts as a retry.
            let open = || async {
                let resource_name = self.resource(&format!("blobs/{digest}"));
                let request = api::ReadRequest { resource_name, read_offset };
                let mut chunks = self.listen(request).await?.into_inner();
                Ok(Response::new((chunks.message().await?, chunks)))
            };
            let (mut next, mut chunks) = match self.call(open).await {
                Ok((first, rest)) => (Ok(first), rest),
                Err(status) if matches!(status.code(), Code::NotFound | Code::DataLoss) => {
                    return Ok(None);
                }
                Err(status) => return Err(self.fault(&status)),
            };
            while let Ok(Some(chunk)) = &next
                && spool.size <= digest.size
            {
                self.hearing()();
                spool.write_all(&chunk.data)?;
                next = chunks.message().await;
            }
            if next.is_ok() || spool.size as i64 == read_offset {
                break;
            }
        }
        Ok(Some(spool.finish()))
    }

    async fn write_batch(&self, blobs: impl Iterator<Item = &Blob>) -> Result<(), Fault> {
        let request = |blob: &Blob| {
            let (digest, data) = (Some(blob.digest.to_api()), blob.to_vec()?);
            Ok(api::BatchedBlob { digest, data })
        };
        let request = api::BatchUpdateBlobsRequest {
            instance_name: self.instance(),
            digest_function: api::SHA256,
            requests: blobs.map(request).collect::<io::Result<_>>()?,
        };
        let answer = self.demand(|| async { self.ask(request.clone()).await });
        let responses = answer.await?.responses;
        match responses.into_iter().filter_map(|it| it.status).find(|it| it.code != 0) {
            Some(api::Status { code, message }) => {
                Err(self.fault(&Status::new(code.into(), message)))
            }
            None => Ok(()),
        }
    }

    async fn write_stream(&self, blob: &Blob) -> Result<(), Fault> {
        let size = blob.digest.size;
        let answer = self.demand(|| async {
            let mut source: Box<dyn Read + Send> = match blob.place() {
                Ok(bytes) => Box::new(io::Cursor::new(bytes.to_vec())),
                Err(path) => Box::new(std::fs::File::open(path)?),
            };
            let name = self.resource(&format!("uploads/{}/blobs/{}", uuid(), blob.digest));
            let hear = self.hearing();
            // A file that fails or shrinks ends the stream early, and the server refuses that.
            let chunks = (0..size).step_by(CHUNK as usize).map_while(move |offset| {
                let mut data = vec![0; CHUNK.min(size - offset) as usize];
                source.read_exact(&mut data).ok()?;
                hear();
                Some(api::WriteRequest {
                    resource_name: name.clone(),
                    write_offset: offset as i64,
                    finish_write: offset + CHUNK >= size,
                    data,
                })
            });
            self.send(stream::iter(chunks)).await
        });
        match answer.await?.committed_size {
            committed if committed == size as i64 => Ok(()),
            committed => Err(Fault::Request(format!("it kept {committed} of {size} bytes"))),
        }
    }

    fn resource(&self, name: &str) -> String {
        format!("{}/{name}", self.endpoint.instance).trim_start_matches('/').to_owned()
    }
}

/// Version 4.
fn uuid() -> String {
    let (low, middle) = (fastrand::u32(..), fastrand::u16(..));
    let (high, clock) = (fastrand::u16(0x4000..0x5000), fastrand::u16(0x8000..0xc000));
    format!("{low:08x}-{middle:04x}-{high:04x}-{clock:04x}-{:012x}", fastrand::u64(..1 << 48))
}
