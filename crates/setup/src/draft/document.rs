//! Edits to the config that keep its comments, key order, BOM and line endings.

use std::io::ErrorKind;
use std::path::Path;

use checkride_engine::Error;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{
    CstComment, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode,
};

const BOM: &str = "\u{feff}";

pub(crate) struct Document {
    bom: &'static str,
    root: CstRootNode,
}

impl Document {
    /// A missing file is an empty config.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::Usage(format!("cannot edit {}: {cause}", path.display()))
        };
        let text = match std::fs::read_to_string(path) {
            Ok(text) => text,
            Err(error) if error.kind() == ErrorKind::NotFound => "{}\n".to_owned(),
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                return Err(refuse(&"it is not UTF-8; save it as UTF-8"));
            }
            Err(error) => return Err(refuse(&error)),
        };
        let bom = if text.starts_with(BOM) { BOM } else { "" };
        let root = CstRootNode::parse(&text[bom.len()..], &ParseOptions::default());
        Ok(Self { bom, root: root.map_err(|error| refuse(&error))? })
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.bom, self.root)
    }

    pub fn add_target(&self, name: &str, lang: &str, root: &str) {
        let keys = vec![("lang".to_owned(), lang.into()), ("root".to_owned(), root.into())];
        self.targets().append(name, CstInputValue::Object(keys));
    }

    pub fn set_schema(&self, path: &str) {
        self.root.object_value_or_set().insert(0, "$schema", path.into());
    }

    pub fn set_exclude(&self, target: &str, globs: &[String]) {
        if !globs.is_empty() {
            self.targets().object_value_or_set(target).append("exclude", globs.to_vec().into());
        }
    }

    pub fn ignore_marker(&self, glob: &str) {
        let unclaimed = self.root.object_value_or_set().object_value_or_set("unclaimed");
        unclaimed.array_value_or_set("ignore").append(glob.into());
    }

    /// Adds to a list of a target, or of one of its entries. Returns whether any value was new.
    pub fn extend_list(
        &self,
        target: Option<&str>,
        entry: Option<&str>,
        key: &str,
        values: &[String],
    ) -> bool {
        let holder = match (target, entry) {
            (_, Some(entry)) => {
                let checks = self.checks_of(target);
                let value = checks.get(entry).and_then(|it| it.value());
                let adapter = value.as_ref().and_then(string_in);
                match checks.object_value_or_create(entry) {
                    Some(fields) => fields,
                    None if let Some(adapter) = adapter => {
                        let fields = checks.object_value_or_set(entry);
                        fields.append("use", adapter.into());
                        fields
                    }
                    // It has been turned off since.
                    None => return false,
                }
            }
            (Some(target), None) => self.targets().object_value_or_set(target),
            (None, None) => return false,
        };
        let list = holder.array_value_or_set(key);
        let present = Vec::from_iter(list.elements().iter().filter_map(string_in));
        let new = Vec::from_iter(values.iter().filter(|value| !present.contains(value)));
        new.iter().for_each(|value| _ = list.append(value.as_str().into()));
        !new.is_empty()
    }

    pub fn unset_check(&self, target: Option<&str>, slot: &str) {
        self.checks_of(target).get(slot).into_iter().for_each(CstObjectProp::remove);
    }

    /// With no adapter it is `false`. An entry that only tunes the check keeps its keys.
    pub fn set_check(&self, target: Option<&str>, slot: &str, adapter: Option<&str>) {
        let checks = self.checks_of(target);
        let value = adapter.map_or(false.into(), CstInputValue::from);
        match (checks.get(slot), checks.object_value(slot).filter(|_| adapter.is_some())) {
            (_, Some(tuning)) => drop(tuning.insert(0, "use", value)),
            (Some(entry), None) => entry.set_value(value),
            (None, None) => drop(checks.append(slot, value)),
        }
    }

    /// Moves the top-level entries for these slots, with their comments. Returns those that moved.
    pub fn move_checks(&self, slots: &[&str], target: &str) -> Vec<String> {
        let top = self.root.object_value_or_set();
        let Some(checks) = top.object_value("checks") else { return Vec::new() };
        let mut moved = Vec::new();
        for entry in checks.properties() {
            if let Some(slot) = entry.decoded_name().filter(|it| slots.contains(&it.as_str())) {
                let arrived = self.checks_of(Some(target)).append(&slot, "".into());
                self.transfer(entry, &arrived);
                moved.push(slot);
            }
        }
        moved
    }

    /// The tree takes no text with comments in it, so that goes in as the raw text of two strings.
    fn transfer(&self, entry: CstObjectProp, arrived: &CstObjectProp) {
        let newline = if self.root.to_string().contains("\r\n") { "\r\n" } else { "\n" };
        let [from, to] = [&entry, arrived].map(|it| it.indent_text().unwrap_or_default());
        let indented = |text: String| text.replace(&format!("\n{from}"), &format!("\n{to}"));
        let name = arrived.name().and_then(|name| name.as_string_lit());
        let value = arrived.value().and_then(|value| value.as_string_lit());
        let (Some(name), Some(value)) = (name, value) else { unreachable!("both were just made") };
        let comments = comments_of(&entry);
        let above = comments.iter().map(|it| format!("{}{newline}{to}", indented(it.to_string())));
        name.set_raw_value(above.collect::<String>() + &name.raw_value());
        value.set_raw_value(indented(entry.value().map(|it| it.to_string()).unwrap_or_default()));
        comments.into_iter().for_each(CstComment::remove);
        entry.remove();
    }

    fn targets(&self) -> CstObject {
        self.root.object_value_or_set().object_value_or_set("targets")
    }

    /// With no target, the top level's.
    fn checks_of(&self, target: Option<&str>) -> CstObject {
        let holder = target.map(|name| self.targets().object_value_or_set(name));
        holder.unwrap_or_else(|| self.root.object_value_or_set()).object_value_or_set("checks")
    }

    /// Makes moved entries, which went in as raw text, part of the tree.
    pub fn reparse(&mut self) -> Result<(), Error> {
        let root = CstRootNode::parse(&self.root.to_string(), &ParseOptions::default());
        self.root =
            root.map_err(|error| Error::Usage(format!("cannot edit the config: {error}")))?;
        Ok(())
    }
}

fn string_in(node: &CstNode) -> Option<String> {
    node.as_string_lit()?.decoded_value().ok()
}

/// Those on the lines above it, around its colon, and at the end of its line.
fn comments_of(entry: &CstObjectProp) -> Vec<CstComment> {
    let mut before: Vec<_> = entry.previous_siblings().take_while(CstNode::is_trivia).collect();
    // What ends the line of the entry before belongs to that one.
    if let Some(end) = before.iter().rposition(CstNode::is_newline) {
        before.truncate(end);
    }
    let is_on_its_line = |it: &CstNode| !it.is_newline() && (it.is_trivia() || it.is_comma());
    let after = entry.next_siblings().take_while(is_on_its_line);
    let all = before.into_iter().rev().chain(entry.children()).chain(after);
    all.filter_map(|node| node.as_comment()).collect()
}
