//! `docs/reference.md`, from the help and the packs' tables. `UPDATE_DOCS=1` rewrites it.

use std::fmt::Write;

use checkride_model::{SLOTS, SlotScope};

use super::{in_repo, page};
use crate::gate::support::Gate;

const PAGE: &str = "docs/reference.md";

/// A flag, an argument or a command, and its line of help.
type Row = (String, String);

#[test]
fn the_reference_is_what_the_code_says() {
    let gate = Gate::new();
    let mut text = "# Reference\n\nThese tables are [generated](contributing.md#generated-files) from the code.\n\n\
        ## Flags of a run\n"
        .to_owned();
    let (commands, _) = help(&gate, "");
    let (_, of_a_run) = help(&gate, "run");
    table(&mut text, &["Flag", "Effect"], of_a_run.iter().map(cells));
    text.push_str("\n## Commands\n");
    commands.iter().for_each(|command| describe(&mut text, &gate, command, &of_a_run));
    slots(&mut text);
    adapters(&mut text);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(in_repo(PAGE), &text).unwrap();
    }
    assert!(page(PAGE) == text, "{PAGE} is out of date: UPDATE_DOCS=1 tests/run manual::reference");
}

/// The subcommands of `command`, and its arguments and flags.
fn help(gate: &Gate, command: &str) -> (Vec<Row>, Vec<Row>) {
    let output = gate.checkride(&format!("{command} -h")).output().unwrap();
    let (mut commands, mut flags) = (Vec::new(), Vec::new());
    for section in String::from_utf8(output.stdout).unwrap().split("\n\n") {
        let Some((heading, lines)) = section.split_once(":\n") else { continue };
        let rows = lines.lines().map(|line| line.trim().split_once("  ").unwrap_or((line, "")));
        let rows = rows.filter(|(name, _)| !["help", "-h, --help"].contains(name));
        let rows = rows.map(|(name, about)| (name.trim().to_owned(), about.trim().to_owned()));
        match heading {
            "Commands" => commands.extend(rows.map(|it| (format!("{command} {}", it.0), it.1))),
            "Examples" | "Example" => {}
            _ => flags.extend(rows),
        }
    }
    (commands, flags)
}

fn describe(text: &mut String, gate: &Gate, (command, about): &Row, of_a_run: &[Row]) {
    let (below, mut flags) = help(gate, command);
    writeln!(text, "\n### `checkride{command}`\n\n{about}.").unwrap();
    if of_a_run.iter().filter(|it| flags.contains(it)).count() > of_a_run.len() / 2 {
        let lacking = of_a_run.iter().filter(|it| !flags.contains(it));
        let lacking = lacking.map(|(flag, _)| format!("`{}`", flag.split(' ').next().unwrap()));
        let but = Vec::from_iter(lacking).join(", ");
        let but = if but.is_empty() { but } else { format!(", less {but}") };
        writeln!(text, "It parses [the flags of a run](#flags-of-a-run){but}.").unwrap();
        flags.retain(|it| !of_a_run.contains(it));
    }
    if !flags.is_empty() {
        table(text, &["Argument or flag", "Effect"], flags.iter().map(cells));
    }
    below.iter().for_each(|command| describe(text, gate, command, of_a_run));
}

fn slots(text: &mut String) {
    text.push_str("\n## Slots\n\nIn the order that breaks ties.\n");
    let rows = SLOTS.iter().map(|slot| {
        let scope = if slot.scope == SlotScope::Target { "target" } else { "repo" };
        let opt_in = if slot.opt_in { "yes" } else { "" };
        vec![format!("`{}`", slot.name), scope.into(), opt_in.into(), slot.order.to_string()]
    });
    table(text, &["Slot", "Scope", "Opt-in", "Order"], rows);
}

fn adapters(text: &mut String) {
    text.push_str("\n## Adapters\n\nWithin a slot, in the order of detection. [Packs](packs.md) has their signals and rules.\n");
    text.push_str(
        "In every pack, `pnpm exec` only marks a tool that runs from wherever the repo pins it.\n",
    );
    let rows = checkride_packs::registry::adapters().map(|it| {
        let words =
            if it.words.is_empty() { String::new() } else { format!("`{}`", it.words.join(" ")) };
        vec![it.pack.name().into(), format!("`{}`", it.slot), format!("`{}`", it.name), words]
    });
    table(
        text,
        &["Pack", "Slot", "Adapter", "Command, before the repo, a pin or a config has a say"],
        rows,
    );
}

fn cells((name, about): &Row) -> Vec<String> {
    vec![format!("`{name}`"), about.replace('<', "\\<")]
}

fn table(text: &mut String, heading: &[&str], rows: impl Iterator<Item = Vec<String>>) {
    writeln!(text, "\n| {} |\n|{}", heading.join(" | "), "---|".repeat(heading.len())).unwrap();
    for row in rows {
        let cells: Vec<_> = row.iter().map(|cell| cell.replace('|', "\\|")).collect();
        writeln!(text, "| {} |", cells.join(" | ")).unwrap();
    }
}
