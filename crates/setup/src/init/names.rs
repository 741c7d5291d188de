//! A project's name, author and licence, spelled for each kind of file that holds them.

use std::collections::BTreeSet;
use std::path::Path;

use checkride_engine::Error;
use serde_json::Value;

use super::NewProject;
use super::template::Values;

const LONGEST_STEM: usize = 50;
const LONGEST_TEXT: usize = 200;

/// Words that cargo, Rust, Go or the scaffold's own layout and ignore rules keep for themselves.
const RESERVED: &str = "abstract alloc as async await become box break build const continue core \
    coverage crate deps dist do dyn else enum examples extern false final fixtures fn for gen if \
    impl in incremental internal let loop macro match mod move mut override priv proc-macro pub ref \
    return self src static std struct super target test testdata trait true try type typeof unsafe \
    unsized use vendor virtual where while yield";

pub(super) struct Names {
    name: String,
    /// For paths and package names: lower-case words, joined by dashes.
    pub stem: String,
    scope: Option<String>,
    module: Option<String>,
    pub license: String,
    author: Option<String>,
}

impl Names {
    pub fn new(new: &NewProject, root: &Path) -> Result<Self, Error> {
        let is_text = |it: char| !it.is_control();
        let name = checked("--name", &new.name, "printable characters", is_text)?;
        let scope = new.scope.as_ref().map(|it| it.trim_start_matches('@').to_owned());
        let scope = checked(
            "--scope",
            &scope,
            "a-z, 0-9, -, _ and .",
            |it| matches!(it, 'a'..='z' | '0'..='9' | '-' | '_' | '.'),
        )?;
        let module = checked("--module", &new.module, "letters, digits, /, -, _, . and ~", |it| {
            it.is_ascii_alphanumeric() || "/-_.~".contains(it)
        })?;
        let is_bad =
            |part: &str| part.is_empty() || part.starts_with(['.', '-']) || part.ends_with('.');
        if let Some(module) = module.as_ref().filter(|it| it.split('/').any(is_bad)) {
            return Err(Error::Usage(format!("--module {module} is no path like example.com/app")));
        }
        let license = checked("--license", &new.license, "an SPDX expression", |it| {
            it.is_ascii_alphanumeric() || " -.+():".contains(it)
        })?;
        let author = checked("--author", &new.author, "printable characters", is_text)?;
        let named = name.map_or_else(|| Self::of_directory(root), Self::named);
        Ok(Self { scope, module, author, license: license.unwrap_or(named.license), ..named })
    }

    pub fn of_directory(root: &Path) -> Self {
        let name = root.file_name().map(|name| checkride_report::plain(&name.to_string_lossy()));
        Self::named(name.filter(|name| !name.trim().is_empty()).unwrap_or_else(|| "app".into()))
    }

    fn named(name: String) -> Self {
        let mut stem = words(&name, char::is_ascii_alphanumeric).join("-");
        stem.truncate(LONGEST_STEM);
        let stem = match stem.trim_end_matches('-') {
            "" | "index" => "app".to_owned(),
            stem if stem.starts_with(|it: char| it.is_ascii_digit()) => format!("app-{stem}"),
            stem if RESERVED.split(' ').any(|word| word == stem) => format!("{stem}-app"),
            stem => stem.to_owned(),
        };
        Self { name, stem, scope: None, module: None, license: "MIT".to_owned(), author: None }
    }

    pub fn package(&self) -> String {
        let scope = self.scope.as_ref().map(|scope| format!("@{scope}/"));
        scope.unwrap_or_default() + &self.stem
    }

    pub fn values(&self) -> Values {
        let Self { name, stem, license, author, .. } = self;
        let module = self.module.clone().unwrap_or_else(|| format!("example.com/{stem}"));
        let is_plain = name.chars().all(|it| it.is_alphanumeric() || " -".contains(it));
        let title = match is_plain {
            true => name.split_whitespace().collect::<Vec<_>>().join(" "),
            false => checkride_report::code(name.trim()),
        };
        let package = self.package();
        let spelt = [name, &package, &module, license, author.as_ref().unwrap_or(name)];
        let known = spelt.into_iter().flat_map(|text| words(text, |it| it.is_alphabetic()));
        let known: BTreeSet<_> = known.chain(["checkride".to_owned()]).collect();
        let known: Vec<_> = known.into_iter().map(|word| Value::from(word).to_string()).collect();
        let table: Vec<_> = known.iter().map(|word| format!("{word} = {word}")).collect();
        let author_key =
            author.as_deref().map(|it| format!("\n  \"author\": {},", Value::from(it)));
        Values::from([
            ("title", title),
            ("stem", stem.clone()),
            ("library", stem.replace('-', "_")),
            ("package", package),
            ("module", module),
            ("license", license.clone()),
            ("author", author_key.unwrap_or_default()),
            ("holder", author.as_ref().unwrap_or(name).clone()),
            ("year", jiff::Timestamp::now().strftime("%Y").to_string()),
            ("words", known.join(", ")),
            ("word_table", table.join("\n")),
        ])
    }
}

fn checked(
    flag: &str,
    value: &Option<String>,
    allowed: &str,
    is_allowed: impl Fn(char) -> bool,
) -> Result<Option<String>, Error> {
    let Some(text) = value.as_deref().map(str::trim) else { return Ok(None) };
    match !text.is_empty() && text.len() <= LONGEST_TEXT && text.chars().all(is_allowed) {
        true => Ok(Some(text.to_owned())),
        false => Err(Error::Usage(format!("{flag} takes {allowed}, in 1 to {LONGEST_TEXT} bytes"))),
    }
}

/// In lower case. A capital after a small letter starts a word, as it does for spell checkers.
fn words(text: &str, is_in_word: impl Fn(&char) -> bool) -> Vec<String> {
    let (mut spaced, mut last) = (String::new(), ' ');
    for letter in text.chars() {
        if !is_in_word(&letter) || letter.is_uppercase() && last.is_lowercase() {
            spaced.push(' ');
        }
        spaced.extend(Some(letter).filter(&is_in_word));
        last = letter;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_gives_a_stem_that_every_tool_takes() {
        for (name, stem) in [
            ("My \"cool\" $HOME", "my-cool-home"),
            ("camelCase_x", "camel-case-x"),
            ("../../etc", "etc"),
            ("3d", "app-3d"),
            ("index", "app"),
            ("привет", "app"),
            ("Test", "test-app"),
        ] {
            assert_eq!(Names::named(name.to_owned()).stem, stem);
        }
    }
}
