//! Are the Types Wrong, which checks that published types resolve.

mod parse;

use checkride_model::Precondition;

use crate::adapter::{Adapter, Run, Signal};
use crate::node::{PACKS_FILES, Refined, lock_tarball};
use crate::resolve::Draft;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "attw",
    slot: "attw",
    description: "Published types resolve (attw)",
    detect: &[Signal::Dependency],
    run: Run::Tool("attw --pack . --format json"),
    output_file: Some("attw.json"),
    refine: Some(refine),
    parse: Some(parse::parse),
    usage: &USAGE,
    ..PACKS_FILES
};

const USAGE: Usage = Usage { switches: "Pq", drops: "-f=", defaults: "--pack", ..Usage::PLAIN };

fn refine(draft: &mut Draft<'_>) -> Refined {
    lock_tarball(draft);
    if draft.as_shipped {
        pack_apart(draft);
    }
    let profile = draft.entry.profile.iter();
    draft.words.extend(profile.flat_map(|name| ["--profile".to_owned(), name.clone()]));
    Ok(())
}

/// `--pack` writes its tarball in the package, over any of that name, and then removes it.
fn pack_apart(draft: &mut Draft<'_>) {
    const DIR: &str = ".check/.attw";
    let root = draft.info.cx.absolute(draft.root);
    let Some(manifest) = draft.info.json(&root.join("package.json")) else { return };
    let Some((name, version)) = manifest["name"].as_str().zip(manifest["version"].as_str()) else {
        return;
    };
    let tarball = format!("{}-{version}.tgz", name.replace('@', "").replace('/', "-"));
    // npm does not make the directory, and the last run's tarball must not stand in for this one's.
    draft.command.scratch.push((root.join(DIR).join(&tarball), String::new()));
    draft.command.precondition = Some(Precondition {
        argv: ["npm", "pack", "--pack-destination", DIR].map(Into::into).into(),
        prints: tarball.clone(),
        otherwise: "npm cannot pack the package".to_owned(),
    });
    draft.words.retain(|word| word != "--pack");
    draft
        .words
        .iter_mut()
        .filter(|word| *word == ".")
        .for_each(|it| *it = format!("{DIR}/{tarball}"));
}
