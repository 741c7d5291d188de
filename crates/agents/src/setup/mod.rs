//! `agent-setup` and `hooks`: the alias, the stanza, its imports, the hooks and the skills.

mod changes;
mod hooks;
mod launcher;
mod losses;
mod markdown;
mod stanza;
#[cfg(test)]
mod tests;

use checkride_engine::{Error, Repo, Request};

pub use self::changes::{Change, Changes};
use self::launcher::Launcher;
pub use self::losses::losses;
use crate::entry::calls_checkride;
use crate::json::{Document, string_at};
use crate::{Harness, Hook};

const MANIFEST: &str = "package.json";
const SKILLS: [(&str, &str); 2] = [
    ("check", include_str!("../../../../.claude-plugin/plugin/skills/check/SKILL.md")),
    ("qa", include_str!("../../../../.claude-plugin/plugin/skills/qa/SKILL.md")),
];

/// What set-up needs to know of a repo.
#[derive(Clone, Debug)]
pub struct Project {
    /// `pnpm`, `npm`, `yarn` or `bun`. It counts only beside a `package.json`.
    pub manager: &'static str,
    /// Whether the root's mise config pins checkride.
    pub pins_checkride: bool,
    /// The slots and custom checks of a default run, each once.
    pub checks: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct HookChoice {
    pub add: Vec<Hook>,
    pub remove: Vec<Hook>,
    /// If empty, those that the repo shows.
    pub harnesses: Vec<Harness>,
}

impl Project {
    pub fn open(request: &Request) -> Result<Self, Error> {
        Ok(Self::of(&Repo::open(&Request { changed: false, ..request.clone() }, &mut |_| {})?))
    }

    pub fn of(repo: &Repo) -> Self {
        let plan = &repo.graph.plan;
        let facts = checkride_packs::facts(&repo.config, &plan.project, &repo.context());
        let mut checks = Vec::new();
        for check in (0..plan.steps.len()).map(|step| plan.check(step)) {
            let runs = !matches!(check.action, checkride_model::Action::Skip(_));
            if runs && !checks.iter().any(|it| it == check.role()) {
                checks.push(check.role().to_owned());
            }
        }
        Self { manager: facts.manager, pins_checkride: facts.pins_checkride, checks }
    }
}

impl HookChoice {
    fn harnesses(&self, changes: &Changes) -> Vec<Harness> {
        match self.harnesses.is_empty() {
            true => Harness::detected(changes.root()),
            false => self.harnesses.clone(),
        }
    }
}

/// Adds to `changes` all that `agent-setup` does. `force` replaces an edited stanza or skill.
pub fn plan_setup(
    changes: &mut Changes,
    project: &Project,
    choice: &HookChoice,
    force: bool,
) -> Result<(), Error> {
    let checkride = Launcher::of(changes, project)?.spelled(project.manager);
    let check = match alias(changes)? {
        true => format!("{} run check", project.manager),
        false => checkride.to_owned(),
    };
    stanza::write(changes, &stanza::body(&check, checkride, &project.checks), force)?;
    let harnesses = choice.harnesses(changes);
    markdown::import(changes, "CLAUDE.md", "@AGENTS.md")?;
    if harnesses.contains(&Harness::Gemini) {
        markdown::import(changes, "GEMINI.md", "@./AGENTS.md")?;
    }
    if harnesses.contains(&Harness::Cursor) {
        cursor_skills(changes, force)?;
    }
    plan_hooks(changes, Some(project), choice)
}

/// Adds to `changes` the edits of the harnesses' settings, and nothing else. Removing needs no project.
pub fn plan_hooks(
    changes: &mut Changes,
    project: Option<&Project>,
    choice: &HookChoice,
) -> Result<(), Error> {
    if let Some(hook) = choice.add.iter().find(|hook| choice.remove.contains(hook)) {
        return Err(Error::Usage(format!("cannot both add and remove the {} hook", hook.name())));
    }
    if choice.add.is_empty() && choice.remove.is_empty() {
        return Ok(());
    }
    let launcher = project.map_or(Ok(Launcher::Path), |project| Launcher::of(changes, project))?;
    let mut harnesses = choice.harnesses(changes).into_iter();
    harnesses.try_for_each(|harness| hooks::edit(changes, harness, choice, launcher))
}

/// Gives a `package.json` its `check` script, and says whether that runs checkride.
fn alias(changes: &mut Changes) -> Result<bool, Error> {
    let Some(text) = changes.read(MANIFEST)? else { return Ok(false) };
    let manifest = Document::parse(MANIFEST, &text)?;
    let scripts = manifest.object(&manifest.top, "scripts")?;
    if scripts.get("check").is_none() {
        let finders = checkride_packs::registry::adapters()
            .filter(|it| it.pack == checkride_model::Pack::Ts && it.slot == "dead");
        if let Some(tool) = finders.filter_map(|it| it.tool).find(|it| depends_on(&manifest, it))
            && !depends_on(&manifest, "checkride")
        {
            changes.notes.push(format!(
                "package.json gets no check script: {tool} fails one whose program is no dependency"
            ));
            return Ok(false);
        }
        // A formatter may insist on sorted scripts.
        let names = Vec::from_iter(scripts.properties().iter().filter_map(|it| it.decoded_name()));
        let at = if names.is_sorted() {
            names.partition_point(|it| &**it < "check")
        } else {
            names.len()
        };
        scripts.insert(at, "check", "checkride".into());
        changes.write(MANIFEST, manifest.text())?;
    }
    let is_ours = string_at(&scripts, "check").is_some_and(|script| calls_checkride(&script));
    if !is_ours {
        let note =
            "the check script in package.json does not call checkride, so it is not the gate";
        changes.notes.push(note.to_owned());
    }
    Ok(is_ours)
}

fn depends_on(manifest: &Document, package: &str) -> bool {
    let lists = ["devDependencies", "dependencies"].map(|key| manifest.top.object_value(key));
    lists.iter().flatten().any(|list| list.get(package).is_some())
}

fn cursor_skills(changes: &mut Changes, force: bool) -> Result<(), Error> {
    for (name, text) in SKILLS {
        let path = format!(".cursor/skills/checkride-{name}/SKILL.md");
        let text = text.replacen("name: ", "name: checkride-", 1);
        match changes.read(&path)? {
            Some(old) if old.lines().eq(text.lines()) => {}
            Some(_) if !force => {
                changes
                    .notes
                    .push(format!("kept {path}, which differs from ours; --force replaces it"));
            }
            _ => changes.write(&path, text)?,
        }
    }
    Ok(())
}
