//! Where the server is, and how we prove ourselves to it.

use std::fmt;
use std::time::Duration;

use tonic::metadata::{AsciiMetadataKey, AsciiMetadataValue};
use tonic::transport::{self, Certificate, ClientTlsConfig, Identity, Uri};

/// With the retries before it, a dead server costs a run under 2 s.
const PATIENCE: Duration = Duration::from_millis(1500);
/// The API gives these a meaning in a resource's name.
const RESERVED: [&str; 7] = [
    "blobs",
    "uploads",
    "actions",
    "actionResults",
    "operations",
    "capabilities",
    "compressed-blobs",
];

/// No error, and neither of its printed forms, holds a credential.
#[derive(Clone)]
pub struct Endpoint {
    authority: String,
    is_tls: bool,
    pub(crate) instance: String,
    pub(crate) headers: Vec<(AsciiMetadataKey, AsciiMetadataValue)>,
    /// A PEM certificate to trust, in place of the system's.
    pub authority_pem: Option<Vec<u8>>,
    /// Our own PEM certificate and key.
    pub identity_pem: Option<Vec<u8>>,
    /// How long the server may be silent.
    pub patience: Duration,
}

impl Endpoint {
    /// From `grpc[s]://host[:port][/instance]`.
    pub fn parse(address: &str) -> Result<Self, &'static str> {
        const FORM: &str = "write it as grpc://HOST:PORT or grpcs://HOST[:PORT][/INSTANCE]";
        if address.contains(['@', '?', '#']) {
            return Err("it takes no user, password or query; send credentials as a header");
        }
        let uri: Uri = address.trim().parse().map_err(|_| FORM)?;
        let is_tls = match uri.scheme_str() {
            Some("grpc") => false,
            Some("grpcs") => true,
            _ => return Err(FORM),
        };
        let host = uri.host().filter(|host| !host.is_empty()).ok_or(FORM)?;
        let authority = uri.authority().ok_or(FORM)?.to_string();
        if uri.port().is_none() && authority != host {
            return Err("its port must be a number up to 65535");
        }
        let instance = uri.path().trim_matches('/').to_owned();
        if instance.split('/').any(|segment| RESERVED.contains(&segment)) {
            return Err("its instance name holds a word that the API reserves, such as `blobs`");
        }
        let (headers, authority_pem, identity_pem) = Default::default();
        let patience = PATIENCE;
        Ok(Self { authority, is_tls, instance, headers, authority_pem, identity_pem, patience })
    }

    /// Takes one `name: value` from each line that is not blank.
    pub fn add_headers(&mut self, text: &str) -> Result<(), String> {
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
        for (line, number) in lines.filter(|(line, _)| !line.is_empty()) {
            let header = line.split_once([':', '=']).and_then(|(name, value)| {
                let mut value: AsciiMetadataValue = value.trim().parse().ok()?;
                value.set_sensitive(true);
                value.to_str().is_ok().then_some((name.trim().parse().ok()?, value))
            });
            let malformed = || format!("line {number} is not `name: value` in ASCII");
            self.headers.push(header.ok_or_else(malformed)?);
        }
        Ok(())
    }

    pub fn is_tls(&self) -> bool {
        self.is_tls
    }

    pub(crate) fn transport(&self) -> Result<transport::Endpoint, transport::Error> {
        let scheme = if self.is_tls { "https" } else { "http" };
        let plain = transport::Endpoint::from_shared(format!("{scheme}://{}", self.authority))?
            .user_agent(concat!("checkride/", env!("CARGO_PKG_VERSION")))?;
        if !self.is_tls {
            return Ok(plain);
        }
        let tls = match &self.authority_pem {
            Some(pem) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)),
            None => ClientTlsConfig::new().with_native_roots(),
        };
        plain.tls_config(match &self.identity_pem {
            Some(pem) => tls.identity(Identity::from_pem(pem, pem)),
            None => tls,
        })
    }

    /// A server may quote the token that it refuses.
    pub(crate) fn redact(&self, text: &str) -> String {
        let values = self.headers.iter().filter_map(|(_, value)| value.to_str().ok());
        let words = values.flat_map(str::split_whitespace);
        words.fold(text.to_owned(), |text, word| text.replace(word, "***"))
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.instance.is_empty() { "" } else { "/" };
        let scheme = if self.is_tls { "grpcs" } else { "grpc" };
        write!(f, "{scheme}://{}{slash}{}", self.authority, self.instance)
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_is_the_instance() {
        let endpoint = Endpoint::parse(" grpcs://[::1]:443/team/main/\n").unwrap();
        assert_eq!(endpoint.instance, "team/main");
        assert_eq!(endpoint.to_string(), "grpcs://[::1]:443/team/main");
    }

    #[test]
    fn a_bad_address_is_refused() {
        let bad = ["", "host:1", "http://h", "grpc://", "grpc://h:x", "grpc://h:99999"];
        for address in bad.into_iter().chain(["grpc://u:p@h", "grpc://h?key=1", "grpc://h/blobs"]) {
            assert!(Endpoint::parse(address).is_err(), "{address}");
        }
    }

    #[test]
    fn headers_are_read_as_people_paste_them_and_never_shown() {
        let mut endpoint = Endpoint::parse("grpc://h").unwrap();
        endpoint
            .add_headers("\u{feff}Authorization:  Bearer s3cret==\r\n\r\n x-key=a:b\n")
            .unwrap();
        let headers = endpoint.headers.iter().map(|it| (it.0.as_str(), it.1.to_str().unwrap()));
        assert_eq!(
            Vec::from_iter(headers),
            [("authorization", "Bearer s3cret=="), ("x-key", "a:b")]
        );
        assert_eq!(endpoint.redact("bad token s3cret=="), "bad token ***");
        assert!(!endpoint.add_headers("s3cret").unwrap_err().contains("s3cret"));
    }
}
