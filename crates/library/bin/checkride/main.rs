//! The `checkride` binary.

mod allocator;
mod bridge;

fn main() -> std::process::ExitCode {
    allocator::lift_huge_page_ban();
    checkride_runner::main().unwrap_or_else(|| checkride_cli::main(bridge::answer))
}
