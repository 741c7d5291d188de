//! The `ck` binary.

use std::process::ExitCode;

fn main() -> ExitCode {
    checkride_ck::run(std::env::args_os().skip(1).collect()).into()
}
