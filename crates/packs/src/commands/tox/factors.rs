//! Environments' names, and the conditions on their parts.

use checkride_findings::pattern;

const MAX_NAMES: usize = 512;

/// `py{311,312}-a, lint` is three names.
pub(super) fn names(list: &str) -> Vec<String> {
    let items = pattern!(r"(?:[^,\s{]|\{[^}]*\})+").find_iter(list);
    items.flat_map(|it| spelt_out(it.as_str())).take(MAX_NAMES).collect()
}

fn spelt_out(name: &str) -> Vec<String> {
    let parts = pattern!(r"\{([^}]*)\}|[^{]+").captures_iter(name);
    parts.fold(vec![String::new()], |heads, part| {
        let choices = match part.get(1) {
            Some(list) => list.as_str().split(',').flat_map(|it| range(it.trim())).collect(),
            None => vec![part[0].to_owned()],
        };
        let all = heads.iter().flat_map(|head| choices.iter().map(move |it| format!("{head}{it}")));
        all.take(MAX_NAMES).collect()
    })
}

/// `10-12` is three numbers.
fn range(choice: &str) -> Vec<String> {
    match choice.split_once('-').map(|(from, to)| (from.parse::<u16>(), to.parse::<u16>())) {
        Some((Ok(from), Ok(to))) => {
            (from.min(to)..=to.max(from)).take(MAX_NAMES).map(|it| it.to_string()).collect()
        }
        _ => vec![choice.to_owned()],
    }
}

/// `a-!b,c` matches a name with `a` and without `b`, or with `c`.
pub(super) fn matches(condition: &str, name: &str) -> bool {
    let has = |factor: &str| factor == "linux" || name.split('-').any(|it| it == factor);
    let holds = |factor: &str| factor.strip_prefix('!').map_or(has(factor), |it| !has(it));
    names(condition).iter().any(|it| it.split('-').all(holds))
}

/// Without the lines whose condition the name does not meet.
pub(super) fn applying(text: &str, name: &str) -> String {
    let text = pattern!(r"\\\n\s*").replace_all(text, " ");
    let lines = text.lines().filter_map(|line| {
        let Some(found) =
            pattern!(r"^([\w.!{},-]+(?:, [\w.!{},-]+)*):(?:\s+|$)(.*)").captures(line)
        else {
            return Some(line);
        };
        let is_substitution = found[1].matches('{').count() != found[1].matches('}').count();
        if is_substitution {
            Some(line)
        } else {
            found.get(2).filter(|_| matches(&found[1], name)).map(|it| it.as_str())
        }
    });
    Vec::from_iter(lines).join("\n")
}
