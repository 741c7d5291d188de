//! The names of a check's raw files, in its directory of the output.

/// Where its stdout goes as JSON and as text, and where its stderr goes.
pub fn stream_names(slot: &str, output_file: Option<&str>) -> [String; 3] {
    let own = |ending| [slot, ending].concat();
    [output_file.map_or_else(|| own(".json"), Into::into), own(".stdout.txt"), own(".stderr.txt")]
}

/// The files that it may leave, in this run or under an earlier entry with no `outputFile`.
pub fn raw_names(slot: &str, output_file: Option<&str>) -> impl Iterator<Item = String> + use<> {
    let own = stream_names(slot, None);
    let other = output_file.filter(|name| own.iter().all(|it| it != name)).map(str::to_owned);
    own.into_iter().chain(other)
}
