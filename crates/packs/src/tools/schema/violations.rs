//! The validator's errors, one for each thing that is wrong, so that none can hide another.

use checkride_model::RelPath;
use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{ValidationError, Validator};

use super::document::Document;
use super::run::Problem;

pub(super) fn of(validator: &Validator, file: &RelPath, document: &Document) -> Vec<Problem> {
    let mut found = Vec::new();
    for error in validator.iter_errors(&document.value) {
        add(&error, "", file, document, &mut found);
    }
    found
}

/// No message quotes a value, which may be a secret, or a large object.
fn add(
    error: &ValidationError<'_>,
    lead: &str,
    file: &RelPath,
    document: &Document,
    found: &mut Vec<Problem>,
) {
    let pointer = error.instance_path().as_str();
    let problem = |param: Option<&str>, message: String| {
        let steps = pointer.split('/').skip(1).map(|it| it.replace("~1", "/").replace("~0", "~"));
        let (line, column) = document.position(steps.chain(param.map(str::to_owned)));
        Problem {
            line: Some(line),
            column: Some(column),
            instance_path: Some(pointer.to_owned()),
            param: param.map(str::to_owned),
            ..Problem::of_file(
                &file.to_string(),
                error.kind().keyword(),
                format!("{lead}{message}"),
            )
        }
    };
    let message = || error.masked().to_string();
    match error.kind() {
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            let each =
                |name: &String| problem(Some(name), format!("{name:?} is not an allowed property"));
            found.extend(unexpected.iter().map(each));
        }
        Kind::Required { property } => found.push(problem(property.as_str(), message())),
        Kind::PropertyNames { error } => {
            found.push(problem(error.instance().as_str(), error.to_string()))
        }
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            found.push(problem(None, message()));
            for inner in context.iter().flatten() {
                add(inner, "for one alternative, ", file, document, found);
            }
        }
        _ => found.push(problem(None, message())),
    }
}
