//! Whether a build would write where git shows it, as over a committed bundle.

use checkride_model::RelPath;

use crate::command_line::Call;
use crate::commands::Step;
use crate::survey::Survey;
use crate::tools::tsc;
use crate::usage::Invocation;

/// The flags by which bundlers and compilers are told where to write.
const OUTPUT_FLAGS: &str =
    "-o -d --out --outDir --outdir --out-dir --outFile --outfile --out-file --output --output-path";

/// Why the build of the package in `dir`, which takes these steps, runs only on request.
pub(crate) fn overwrites(survey: &Survey<'_>, dir: &RelPath, steps: &[Step]) -> Option<String> {
    let files = survey.cx.files;
    let is_shown = |path: &RelPath| match files.is_dir(path) {
        true => {
            !files.is_ignored_dir(path)
                && files.find(path, &|_| true).iter().any(|it| !files.is_ignored(it))
        }
        false => files.is_file(path) && !files.is_ignored(path),
    };
    let mut places = vec![dir.join("dist")];
    let mut emits = false;
    for (step, call) in steps.iter().filter_map(|it| Some((it, Call::in_words(&it.argv)?))) {
        let named = OUTPUT_FLAGS.split(' ').filter_map(|flag| step.dir.resolve(call.value(flag)?));
        let named = Vec::from_iter(named);
        if named.is_empty()
            && call.program == "tsc"
            && Invocation::read(&step.argv).is_some_and(|it| it.builds)
        {
            emits |= tsc::emits_where_git_shows(survey, &step.dir, &call.args);
        }
        places.extend(named);
    }
    // An entry point beside `src` is made from it.
    let manifest = survey.json(&survey.cx.absolute(&dir.join("package.json")));
    let main = manifest.as_ref().and_then(|it| dir.resolve(it["main"].as_str()?)?.parent());
    let sources = dir.join("src");
    places.extend(main.filter(|it| it != dir && !it.is_in(&sources) && files.is_dir(&sources)));
    let place = places.into_iter().find(is_shown).map(|it| it.to_string());
    let place = place.or(emits.then(|| "what tsc emits".to_owned()))?;
    Some(format!(
        "it would write {place}, which git does not ignore. `\"build\": \"build\"` turns it on"
    ))
}
