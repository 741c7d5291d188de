//! The server that a run may use. Flags and the environment name it, never the checkout.

use std::sync::Arc;
use std::time::Duration;

use checkride_model::{Env, Event};
use checkride_remote::{Client, Endpoint, Fault};
use rustc_hash::FxHashMap;

use crate::{Error, Events};

/// Starts the name of every variable that is read here.
const ADDRESS: &str = "CHECKRIDE_REMOTE";
const HEADERS: &str = "CHECKRIDE_REMOTE_HEADERS";
const AUTHORITY: &str = "CHECKRIDE_REMOTE_CA";
const IDENTITY: &str = "CHECKRIDE_REMOTE_CERT";
const TIMEOUT: &str = "CHECKRIDE_REMOTE_TIMEOUT";

#[derive(Clone, Debug, Default)]
pub struct Remote {
    address: Option<String>,
    pub(crate) writes: bool,
    pub(crate) executes: bool,
    /// Once the request is settled, if there is a server.
    endpoint: Option<Endpoint>,
}

/// A run's connection, and its one warning.
pub(crate) struct Server {
    pub client: Arc<Client>,
    name: String,
    has_warned: bool,
    /// The steps that run here after failing on a worker, each with its last words there.
    pub failed_remotely: FxHashMap<usize, String>,
}

impl Remote {
    /// `address` falls back on `CHECKRIDE_REMOTE`.
    pub fn new(address: Option<String>, writes: bool, executes: bool) -> Self {
        Self { address, writes, executes, endpoint: None }
    }

    /// Takes our variables out of an environment that other programs will get.
    pub fn conceal(env: &mut Env) {
        env.0.retain(|name, _| !name.as_encoded_bytes().starts_with(ADDRESS.as_bytes()));
    }

    pub(crate) fn settled(&self, env: &Env) -> Result<Self, Error> {
        let text = |variable| env.get(variable).map(|it| it.to_string_lossy().into_owned());
        let address = self.address.clone().or_else(|| text(ADDRESS)).filter(|it| !it.is_empty());
        let endpoint = match (&self.endpoint, address) {
            (Some(known), _) => known.clone(),
            (None, Some(address)) => endpoint(&address, env)?,
            (None, None) if self.writes || self.executes => {
                let flag = if self.writes { "--remote-write" } else { "--remote-exec" };
                return Err(Error::Usage(format!(
                    "{flag} needs a server: give --remote or set {ADDRESS}"
                )));
            }
            (None, None) => return Ok(Self::default()),
        };
        Ok(Self { endpoint: Some(endpoint), ..self.clone() })
    }

    /// It makes no connection yet.
    pub(crate) fn server(&self) -> Result<Option<Server>, Error> {
        let Some(endpoint) = &self.endpoint else { return Ok(None) };
        let client = Client::new(endpoint).map_err(|fault| {
            let hint = format!("{AUTHORITY} and {IDENTITY} must name PEM files");
            Error::Usage(format!("cannot set up a connection to {endpoint}: {fault}; {hint}"))
        })?;
        let (has_warned, failed_remotely) = Default::default();
        Ok(Some(Server {
            client: Arc::new(client),
            name: endpoint.to_string(),
            has_warned,
            failed_remotely,
        }))
    }
}

impl Server {
    pub fn warn(&mut self, cause: &dyn std::fmt::Display, events: Events) {
        if !std::mem::replace(&mut self.has_warned, true) {
            let name = &self.name;
            events(Event::Warning(&format!(
                "{name} could not be used in full ({cause}); no verdict depends on it"
            )));
        }
    }

    pub fn survive<T>(&mut self, result: Result<T, Fault>, events: Events) -> Option<T> {
        result.inspect_err(|fault| self.warn(fault, events)).ok()
    }
}

fn endpoint(address: &str, env: &Env) -> Result<Endpoint, Error> {
    let refuse = |what: &str, cause: &str| Error::Usage(format!("invalid {what}: {cause}"));
    let mut endpoint = Endpoint::parse(address)
        .map_err(|cause| refuse(&format!("--remote or {ADDRESS}"), cause))?;
    let headers = env.get(HEADERS).unwrap_or_default().to_string_lossy();
    endpoint.add_headers(&headers).map_err(|cause| refuse(HEADERS, &cause))?;
    // Its value is not shown, since it may be the key itself in place of a path.
    let pem = |variable| match env.path(variable) {
        None => Ok(None),
        Some(_) if !endpoint.is_tls() => Err(refuse(variable, "it needs a grpcs:// address")),
        Some(file) => match std::fs::read_to_string(file) {
            Ok(text) if text.contains("-----BEGIN CERTIFICATE-----") => {
                Ok(Some(text.trim_start_matches('\u{feff}').into()))
            }
            Ok(_) => Err(refuse(variable, "its file holds no PEM certificate")),
            Err(error) => Err(refuse(variable, &format!("it must name a PEM file ({error})"))),
        },
    };
    (endpoint.authority_pem, endpoint.identity_pem) = (pem(AUTHORITY)?, pem(IDENTITY)?);
    if let Some(text) = env.get(TIMEOUT) {
        let seconds = text.to_string_lossy().trim().parse().ok();
        let seconds = seconds.filter(|seconds| (0.1..=3600.0).contains(seconds));
        let seconds = seconds.ok_or_else(|| refuse(TIMEOUT, "give seconds, from 0.1 to 3600"))?;
        endpoint.patience = Duration::from_secs_f64(seconds);
    }
    Ok(endpoint)
}
