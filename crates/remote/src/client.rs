//! The connection, and the bounds on every call: retries, silence and deadlines.

use std::error::Error;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures_util::Stream;
use http::uri::PathAndQuery;
use tokio::runtime::{Builder, Runtime};
use tokio::time::{Instant, sleep};
use tonic::client::Grpc;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Channel;
use tonic::{Code, Request, Response, Status, Streaming};
use tonic_prost::ProstCodec;

use crate::api::Method;
use crate::blob::SMALL;
use crate::{Endpoint, api};

/// The pause before each retry.
const RETRIES: [Duration; 2] = [Duration::from_millis(50), Duration::from_millis(200)];
/// How often a wait looks up.
const TICK: Duration = Duration::from_millis(50);
/// A server that does less than this is too slow to be worth the wait.
const LEAST_BYTES_A_SECOND: f64 = 128e3;
const LEAST_CALLS_A_SECOND: f64 = 50.0;
/// Of a message that we receive.
pub(crate) const MESSAGE_LIMIT: usize = 64 << 20;

type Answer<T> = Result<Response<T>, Status>;
type Wire = InterceptedService<Channel, Headers>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// The server is not asked again.
    #[error("{0}")]
    Server(String),
    /// Only this request failed.
    #[error("{0}")]
    Request(String),
    #[error("it was stopped")]
    Stopped,
}

/// It connects on first use. Its calls block, and any thread may make them.
pub struct Client {
    runtime: Option<Runtime>,
    pub(crate) endpoint: Arc<Endpoint>,
    wire: Wire,
    abilities: OnceLock<Abilities>,
    broken: OnceLock<Fault>,
    heard_at: Arc<Mutex<Instant>>,
    /// How much longer than their allowances all calls together may still take.
    grace: Mutex<Duration>,
    requests: AtomicU64,
}

#[derive(Clone, Copy)]
pub(crate) struct Abilities {
    pub batch_size: u64,
    pub largest_blob: u64,
    pub updates: bool,
    pub executes: bool,
}

/// Says whether to give up.
pub(crate) type Stop<'a> = &'a dyn Fn() -> bool;

#[derive(Clone)]
struct Headers(Arc<Endpoint>);

impl Interceptor for Headers {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        for (name, value) in &self.0.headers {
            request.metadata_mut().append(name.clone(), value.clone());
        }
        Ok(request)
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Request(error.to_string())
    }
}

impl Client {
    pub fn new(endpoint: &Endpoint) -> Result<Self, Fault> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let inside = runtime.enter();
        let transport = endpoint.transport().map_err(|error| Fault::Server(root_cause(&error)))?;
        let endpoint = Arc::new(endpoint.clone());
        let wire = InterceptedService::new(transport.connect_lazy(), Headers(endpoint.clone()));
        drop(inside);
        let (abilities, broken, requests) = Default::default();
        let heard_at = Arc::new(Mutex::new(Instant::now()));
        let grace = Mutex::new(endpoint.patience * 4);
        Ok(Self {
            runtime: Some(runtime),
            endpoint,
            wire,
            abilities,
            broken,
            heard_at,
            grace,
            requests,
        })
    }

    /// How many requests were sent, retries included.
    pub fn requests(&self) -> u64 {
        self.requests.load(Relaxed)
    }

    pub fn is_broken(&self) -> bool {
        self.broken.get().is_some()
    }

    /// A call with one request and one reply.
    pub(crate) async fn ask<M: Method>(&self, request: M) -> Answer<M::Reply> {
        self.ready().await?.unary(Request::new(request), path::<M>(), ProstCodec::new()).await
    }

    /// A call whose replies are a stream.
    pub(crate) async fn listen<M: Method>(&self, request: M) -> Answer<Streaming<M::Reply>> {
        let (mut grpc, request) = (self.ready().await?, Request::new(request));
        grpc.server_streaming(request, path::<M>(), ProstCodec::new()).await
    }

    /// A call whose requests are a stream.
    pub(crate) async fn send<M: Method>(
        &self,
        requests: impl Stream<Item = M> + Send + 'static,
    ) -> Answer<M::Reply> {
        let (mut grpc, requests) = (self.ready().await?, Request::new(requests));
        grpc.client_streaming(requests, path::<M>(), ProstCodec::new()).await
    }

    async fn ready(&self) -> Result<Grpc<Wire>, Status> {
        let mut grpc = Grpc::new(self.wire.clone()).max_decoding_message_size(MESSAGE_LIMIT);
        grpc.ready().await.map_err(|error| Status::from_error(error.into()))?;
        Ok(grpc)
    }

    pub(crate) fn instance(&self) -> String {
        self.endpoint.instance.clone()
    }

    pub(crate) fn abilities(&self) -> Result<Abilities, Fault> {
        if let Some(known) = self.abilities.get() {
            return Ok(*known);
        }
        let asked = self.wait(self.allowance(1, 0), &|| false, async {
            let server = self.demand(|| self.capabilities()).await?;
            let cache = server.cache_capabilities.unwrap_or_default();
            if !cache.digest_functions.contains(&api::SHA256) {
                return Err(Fault::Server("it offers no cache with SHA-256 digests".to_owned()));
            }
            let limit = |size: i64| u64::try_from(size).ok().filter(|size| *size > 0);
            Ok(Abilities {
                batch_size: limit(cache.max_batch_total_size_bytes).unwrap_or(SMALL).min(SMALL),
                largest_blob: limit(cache.max_cas_blob_size_bytes).unwrap_or(u64::MAX),
                updates: cache.action_cache_update_capabilities.is_some_and(|it| it.update_enabled),
                executes: server.execution_capabilities.is_some_and(|it| it.exec_enabled),
            })
        })?;
        Ok(*self.abilities.get_or_init(|| asked))
    }

    /// How long this much work may take a server that is alive.
    pub(crate) fn allowance(&self, calls: usize, bytes: u64) -> Duration {
        let seconds = calls as f64 / LEAST_CALLS_A_SECOND + bytes as f64 / LEAST_BYTES_A_SECOND;
        self.endpoint.patience / 6 + Duration::from_secs_f64(seconds)
    }

    /// Drives `work` to its end, unless it takes too long or the server falls silent.
    pub(crate) fn wait<T>(
        &self,
        allowance: Duration,
        stop: Stop,
        work: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        if let Some(fault) = self.broken.get() {
            return Err(fault.clone());
        }
        let started = Instant::now();
        let result = self.block_on(async {
            tokio::select! {
                biased;
                result = work => result,
                fault = self.give_up(allowance, stop) => Err(fault),
                never = self.keep_asking() => match never {},
            }
        });
        let mut grace = self.grace.lock().expect("not poisoned");
        *grace = grace.saturating_sub(started.elapsed().saturating_sub(allowance));
        result.map_err(|fault| match fault {
            Fault::Server(_) => self.broken.get_or_init(|| fault).clone(),
            other => other,
        })
    }

    pub(crate) fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.as_ref().expect("it is there until the drop").block_on(work)
    }

    /// One request, sent again after a fault that may pass.
    pub(crate) async fn call<T, F>(&self, send: impl Fn() -> F) -> Result<T, Status>
    where
        F: Future<Output = Answer<T>>,
    {
        let mut pauses = RETRIES.iter();
        loop {
            self.requests.fetch_add(1, Relaxed);
            match (send().await, pauses.next()) {
                (Err(status), Some(pause)) if may_pass(&status) => sleep(*pause).await,
                (answer, _) => {
                    self.hearing()();
                    return answer.map(Response::into_inner);
                }
            }
        }
    }

    /// As `call`, where any refusal is a fault of the server.
    pub(crate) async fn demand<T, F>(&self, send: impl Fn() -> F) -> Result<T, Fault>
    where
        F: Future<Output = Answer<T>>,
    {
        self.call(send).await.map_err(|status| self.fault(&status))
    }

    /// A function to call at each sign of life.
    pub(crate) fn hearing(&self) -> impl Fn() + Send + use<> {
        let heard_at = self.heard_at.clone();
        move || *heard_at.lock().expect("not poisoned") = Instant::now()
    }

    pub(crate) fn fault(&self, status: &Status) -> Fault {
        let cause = status.source().map_or_else(|| status.message().to_owned(), root_cause);
        let said = self.quote(&cause);
        Fault::Server(match status.code() {
            Code::Unauthenticated | Code::PermissionDenied => format!("it denies access: {said}"),
            _ if status.source().is_some() => said,
            code => format!("{code:?}: {said}"),
        })
    }

    /// The server's words, fit for a log.
    pub(crate) fn quote(&self, text: &str) -> String {
        let text = self.endpoint.redact(text);
        text.chars().map(|it| if it.is_control() { ' ' } else { it }).take(300).collect()
    }

    async fn capabilities(&self) -> Answer<api::ServerCapabilities> {
        self.ask(api::GetCapabilitiesRequest { instance_name: self.instance() }).await
    }

    fn silence(&self, since: Instant) -> Duration {
        self.heard_at.lock().expect("not poisoned").max(since).elapsed()
    }

    async fn give_up(&self, allowance: Duration, stop: Stop<'_>) -> Fault {
        let (started, patience) = (Instant::now(), self.endpoint.patience);
        loop {
            sleep(TICK).await;
            if stop() {
                return Fault::Stopped;
            } else if let Some(fault) = self.broken.get() {
                return fault.clone();
            } else if self.silence(started) > patience {
                return Fault::Server(format!("it was silent for {}s", patience.as_secs_f64()));
            } else if started.elapsed().saturating_sub(allowance)
                > *self.grace.lock().expect("not poisoned")
            {
                return Fault::Server("it is too slow".to_owned());
            }
        }
    }

    /// Tells a long call from a dead server. Servers hang up on HTTP/2 pings this close together.
    async fn keep_asking(&self) -> std::convert::Infallible {
        let started = Instant::now();
        loop {
            sleep(TICK).await;
            if self.silence(started) > self.endpoint.patience / 3 {
                self.requests.fetch_add(1, Relaxed);
                if self.capabilities().await.is_ok() {
                    self.hearing()();
                }
            }
        }
    }
}

/// A name lookup that hangs must not hold up the exit.
impl Drop for Client {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

fn path<M: Method>() -> PathAndQuery {
    PathAndQuery::from_static(M::PATH)
}

fn may_pass(status: &Status) -> bool {
    // A status with a source was made here, from a fault of the connection.
    status.source().is_some()
        || matches!(status.code(), Code::Unavailable | Code::Aborted | Code::ResourceExhausted)
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
