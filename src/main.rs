//! The `caulk` command.

fn main() -> std::process::ExitCode {
    caulk::cli::main()
}
