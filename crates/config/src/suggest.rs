//! The end of a message about a mistyped name.

use checkride_model::suggest;

/// The end of a message about `typed`: the nearest name or, with none near, the choices.
pub(crate) fn hint<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 30;
    let known: Vec<&str> = known.into_iter().collect();
    match suggest(typed, known.iter().copied()) {
        Some(name) => format!("did you mean {name:?}?"),
        None if known.len() > LISTED => format!("choose from {}, …", known[..LISTED].join(", ")),
        None => format!("choose from {}", known.join(", ")),
    }
}
