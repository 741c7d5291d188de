//! The built-in check that files match their JSON Schemas.

mod document;
mod json;
mod parse;
pub(crate) mod run;
mod sources;
mod violations;
mod yaml;

pub(crate) use self::yaml::values as yaml_values;

use checkride_findings::baseline::Keying;
use checkride_model::Reach;

use crate::adapter::{Adapter, Closed, Run};

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "schema",
    slot: "schema",
    description: "Files match their JSON Schemas",
    run: Run::Schema,
    output_file: Some("schema.json"),
    // Its rules say what it reads.
    closed: Some(Closed { kinds: &[], reach: Reach::Root, env: &[] }),
    findings_exit: &[1],
    parse: Some(parse::parse),
    keying: Some(&KEYING),
    ..Adapter::PLAIN
};

const KEYING: Keying = Keying {
    key: |it| format!("{}:{}:{}", it.file, it.rule, parse::place_in_data(&it.message)),
    ..Keying::PLAIN
};
