//! libFuzzer's entry point. `fuzz/run` names the parser in `PARSER`.

#![no_main]

use std::sync::LazyLock;

use checkride_fuzz::{PARSERS, Parser};

static PARSER: LazyLock<Parser> = LazyLock::new(|| {
    let wanted = std::env::var("PARSER").expect("fuzz/run sets PARSER");
    PARSERS.iter().find(|(name, _)| *name == wanted).expect("PARSER names a parser").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| PARSER(input));
