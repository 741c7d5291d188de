//! The repo's manifests as earlier runs parsed them. One is used only while its file's stat holds.

use std::path::Path;
use std::sync::RwLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use checkride_model::{Digest, RelPath};
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::Context;

/// What a file is parsed into. Each has one parser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Form {
    Json,
    Toml,
    Package,
    HasFeatures,
    GoDirectives,
    TerraformPaths,
    Requirements,
    Required,
    PythonIni,
    TestStyle,
    TestModule,
    /// Not the bytes of a compiled module, but its project's sources when it was first seen.
    BuiltFrom,
    /// Of the repo as a whole.
    Commands,
}

/// With the version of the file. The thread that asks decodes it.
type Known = FxHashMap<(RelPath, Form), (Digest, ByteBuf)>;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Parsed {
    known: RwLock<Known>,
    #[serde(skip)]
    has_learned: AtomicBool,
}

impl Parsed {
    /// What `parse` gives, which must follow from the bytes of the file at `absolute` alone.
    pub(crate) fn get<T: Serialize + DeserializeOwned>(
        &self,
        cx: &Context<'_>,
        absolute: &Path,
        form: Form,
        parse: impl FnOnce() -> Option<T>,
    ) -> Option<T> {
        let Some(file) = cx.relative(absolute) else { return parse() };
        // Taken first, so that a write during the read leaves a version that is never seen again.
        let Some(version) = cx.files.version(&file) else { return parse() };
        let id = (file, form);
        self.recall(&id, version).or_else(|| parse().inspect(|it| self.keep(id, version, it)))
    }

    /// What `read` gives of many files of the repo at `root`, kept for as long as it `holds`.
    pub(crate) fn commands<T: Serialize + DeserializeOwned>(
        &self,
        root: &Path,
        holds: impl FnOnce(&T) -> bool,
        read: impl FnOnce() -> T,
    ) -> T {
        let id = (RelPath::root(), Form::Commands);
        let version = Digest::of(root.as_os_str().as_encoded_bytes());
        self.recall(&id, version).filter(holds).unwrap_or_else(|| {
            let value = read();
            self.keep(id, version, &value);
            value
        })
    }

    fn recall<T: DeserializeOwned>(&self, id: &(RelPath, Form), version: Digest) -> Option<T> {
        let known = self.known.read().expect("not poisoned");
        let (_, bytes) = known.get(id).filter(|(of, _)| *of == version)?;
        id.1.decode(bytes)
    }

    fn keep<T: Serialize + DeserializeOwned>(
        &self,
        id: (RelPath, Form),
        version: Digest,
        value: &T,
    ) {
        let bytes = id.1.encode(value);
        debug_assert!(id.1.is_any_value() || id.1.decode::<T>(&bytes).is_some(), "{id:?}");
        self.known.write().expect("not poisoned").insert(id, (version, bytes));
        self.has_learned.store(true, Relaxed);
    }

    /// Whether it is worth keeping again. If so, it forgets the files that `is_there` denies.
    pub fn settle(&self, is_there: impl Fn(&RelPath) -> bool) -> bool {
        let has_learned = self.has_learned.swap(false, Relaxed);
        if has_learned {
            self.known
                .write()
                .expect("not poisoned")
                .retain(|(file, _), _| file.is_root() || is_there(file));
        }
        has_learned
    }
}

impl Form {
    /// Such a value is kept as JSON, since postcard must know a type's shape.
    fn is_any_value(self) -> bool {
        matches!(self, Self::Json | Self::Toml)
    }

    fn encode(self, value: &impl Serialize) -> ByteBuf {
        let bytes = match self.is_any_value() {
            true => serde_json::to_vec(value).ok(),
            false => postcard::to_stdvec(value).ok(),
        };
        bytes.expect("a parsed value always serialises").into()
    }

    fn decode<T: DeserializeOwned>(self, bytes: &[u8]) -> Option<T> {
        match self.is_any_value() {
            true => serde_json::from_slice(bytes).ok(),
            false => postcard::from_bytes(bytes).ok(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_comes_back<T: Serialize + DeserializeOwned + PartialEq + std::fmt::Debug>(value: T) {
        assert_eq!(Form::Toml.decode(&Form::Toml.encode(&value)), Some(value));
    }

    #[test]
    fn a_manifest_that_is_gone_is_forgotten_once_another_is_parsed() {
        let parsed = Parsed::default();
        let id = (RelPath::new("Cargo.toml"), Form::Toml);
        parsed.known.write().unwrap().insert(id, (Digest::of(""), ByteBuf::new()));
        assert!(!parsed.settle(|_| false));
        parsed.has_learned.store(true, Relaxed);
        assert!(parsed.settle(|_| false));
        assert!(parsed.known.read().unwrap().is_empty());
    }

    #[test]
    fn each_type_of_json_and_toml_value_comes_back_as_it_was() {
        let toml = "a = [1979-05-27T07:32:00Z, 07:32:00, -1, 1.0, true, '', {}, []]";
        assert_comes_back(toml::from_str::<toml::Table>(toml).unwrap());
        assert_comes_back(serde_json::json!([null, -1, u64::MAX, 1.0, true, "", {"": {}}, []]));
        // JSON has no such number, so its file is parsed each time.
        let endless = Form::Toml.encode(&toml::from_str::<toml::Table>("a = inf").unwrap());
        assert_eq!(Form::Toml.decode::<toml::Table>(&endless), None);
    }
}
