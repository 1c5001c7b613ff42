//! The `hackbuild` command.

fn main() -> std::process::ExitCode {
    hackbuild::main()
}
