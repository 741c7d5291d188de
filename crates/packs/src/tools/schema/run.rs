//! `schema`: the files that a rule names are valid by its JSON Schema.

use std::collections::BTreeSet;

use checkride_config::FILE_NAME;
use checkride_model::{Builtin, DataFormat, Digest, Files, Globs, Inputs, RelPath, SchemaRule};
use jsonschema::Validator;
use rayon::prelude::*;
use serde::Serialize;

use super::document::Reader;
use super::sources::Sources;
use super::{document, violations};
use crate::builtin::{BuiltinRun, to_json};
use crate::globs;

#[derive(Serialize)]
struct Report<'a> {
    rules: Vec<Checked<'a>>,
    errors: Vec<Problem>,
}

#[derive(Serialize)]
struct Checked<'a> {
    schema: &'a str,
    files: usize,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Problem {
    pub file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    /// One of JSON Schema's, or what kept a file from being validated: `read`, `parse` or `rule`.
    pub keyword: String,
    /// `None` for those three.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance_path: Option<String>,
    /// The property that is missing or unwanted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub param: Option<String>,
    pub message: String,
}

impl Problem {
    pub fn of_file(file: &str, keyword: &str, message: String) -> Self {
        Self { file: file.to_owned(), keyword: keyword.to_owned(), message, ..Self::default() }
    }
}

/// The check, and what it reads.
pub(crate) fn resolve(
    files: &dyn Files,
    rules: &[SchemaRule],
    is_confined: bool,
    inputs: &mut Inputs,
) -> Builtin {
    let reader = Reader { files, is_confined };
    let schemas = rules.iter().flat_map(|rule| Sources::load(reader, &rule.schema).paths());
    let schemas = Vec::from_iter(BTreeSet::from_iter(schemas));
    inputs.named.extend_from_slice(&schemas);
    inputs.checks_gate_files = true;
    let mut matched = Vec::new();
    for rule in rules {
        for glob in kept(rule) {
            // An install is large, and only a glob that starts in it can match there.
            let install = (!glob.contains("node_modules")).then_some("!**/node_modules");
            let patterns = [glob].into_iter().chain(install).map(str::to_owned).collect();
            inputs.always.push(Globs { dir: RelPath::root(), patterns });
        }
        matched.extend(schema_rule_files(files, rule).unwrap_or_default());
    }
    // A file that git ignores may lie in a tool's cache, which globs leave out.
    inputs.named.extend(matched.iter().filter(|file| files.is_ignored(file)).cloned());
    // What git ignores is no file's content.
    inputs.lists.push((RelPath::root(), Digest::of_value(matched)));
    Builtin::Schema { rules: rules.to_vec(), schemas, is_confined }
}

/// `keyed` are the schemas that its key holds.
pub(crate) fn run(
    files: &dyn Files,
    rules: &[SchemaRule],
    keyed: &[RelPath],
    is_confined: bool,
) -> BuiltinRun {
    let reader = Reader { files, is_confined };
    let (mut checked, mut problems, mut is_keyed) = (Vec::new(), BTreeSet::new(), true);
    for rule in rules {
        let sources = Sources::load(reader, &rule.schema);
        // An earlier check may have given a schema another `$ref`.
        is_keyed &= sources.paths().iter().all(|path| keyed.contains(path));
        let prepared = prepare(files, rule, sources);
        checked.push(Checked {
            schema: &rule.schema,
            files: prepared.as_ref().map_or(0, |it| it.0.len()),
        });
        match prepared {
            Ok((paths, validator)) => problems.par_extend(
                paths.par_iter().flat_map_iter(|it| check(reader, it, rule, &validator)),
            ),
            Err(problem) => drop(problems.insert(*problem)),
        }
    }
    let is_repeatable = is_keyed && problems.iter().all(|it| it.keyword != "read");
    let complaint =
        (!problems.is_empty()).then(|| format!("check-schema: {} error(s)", problems.len()));
    let report = Report { rules: checked, errors: problems.into_iter().collect() };
    let mut run = BuiltinRun::finished(to_json(&report), complaint);
    run.judgement.repeatable = is_repeatable;
    run
}

/// Why one of the rules cannot be checked, if one cannot.
pub fn schema_rules_flaw(
    files: &dyn Files,
    rules: &[SchemaRule],
    is_confined: bool,
) -> Option<String> {
    let sources = |rule: &SchemaRule| Sources::load(Reader { files, is_confined }, &rule.schema);
    let problem = rules.iter().find_map(|rule| prepare(files, rule, sources(rule)).err())?;
    Some(format!("{}: {}", problem.file, problem.message))
}

/// The files that a rule names, sorted. Only a plain path can name one that git ignores.
pub fn schema_rule_files(files: &dyn Files, rule: &SchemaRule) -> Result<Vec<RelPath>, String> {
    let compile = |globs: &[&str]| globs::compile(globs).map_err(|error| error.to_string());
    let left_out =
        compile(&Vec::from_iter(rule.files.iter().filter_map(|it| it.strip_prefix('!'))))?;
    let mut found = BTreeSet::new();
    for glob in kept(rule) {
        let (set, fixed) = (compile(&[glob])?, globs::fixed_part(glob));
        let Some(start) = RelPath::root().resolve(fixed) else { continue };
        if let Some(file) = RelPath::root().resolve(glob).filter(|it| files.is_file(it)) {
            found.insert(file);
            continue;
        }
        let may_match = |dir: &RelPath| {
            glob.contains("**") || dir.components().count() < glob.split('/').count()
        };
        crate::context::all_readable(files, &start, |it| {
            (may_match(it) || globs::covers(&set, it)) && !globs::covers(&left_out, it)
        })?;
        let below = files.find(&start, &|_| true).into_iter();
        found.extend(below.filter(|it| globs::covers(&set, it) && !files.is_ignored(it)));
    }
    Ok(found.into_iter().filter(|it| !globs::covers(&left_out, it)).collect())
}

fn kept(rule: &SchemaRule) -> impl Iterator<Item = &str> {
    rule.files.iter().map(String::as_str).filter(|glob| !glob.starts_with('!'))
}

fn prepare(
    files: &dyn Files,
    rule: &SchemaRule,
    sources: Sources,
) -> Result<(Vec<RelPath>, Validator), Box<Problem>> {
    let validator = sources.compile()?;
    let paths =
        schema_rule_files(files, rule).map_err(|it| Problem::of_file(FILE_NAME, "read", it))?;
    if paths.is_empty() {
        let (globs, schema) = (rule.files.join(", "), &rule.schema);
        let message = format!(
            "the rule for {schema} matches no file ({globs}); mend or remove it. A glob leaves out what git ignores"
        );
        return Err(Problem::of_file(FILE_NAME, "rule", message).into());
    }
    Ok((paths, validator))
}

fn check(
    reader: Reader<'_>,
    path: &RelPath,
    rule: &SchemaRule,
    validator: &Validator,
) -> Vec<Problem> {
    // Our own config may hold comments.
    let ours = rule.schema.starts_with("checkride:checkride-").then_some(DataFormat::Jsonc);
    match reader
        .read(path, rule.format.or(document::format_of(path)).or(ours).unwrap_or(DataFormat::Json))
    {
        Ok(documents) => {
            documents.iter().flat_map(|it| violations::of(validator, path, it)).collect()
        }
        Err(problem) => vec![*problem],
    }
}
