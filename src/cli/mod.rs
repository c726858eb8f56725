//! The command line. All reading and writing of the terminal happens here.

mod args;
mod check;
mod console;
mod diff;
mod explain;
mod export;
mod filter;
mod helm_plugin;
mod images;
mod init;
mod inputs;
mod installation;
#[cfg(feature = "registry")]
mod lock;
mod misuse;
mod report_file;
mod saving;
#[cfg(feature = "serve")]
mod serve;
mod table;
mod trials;

use std::process::ExitCode;

use args::{Args, Command, Options};
use caulk_engine::error::Error;
use caulk_engine::policy::schema;
use clap::CommandFactory;
use console::{Status, print};

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let Args { options, command } = match Args::read() {
        Ok(args) => args,
        Err(error) => {
            if Args::call_no_command() {
                _ = filter::mark_failure();
            }
            return console::fail(&Options::of_a_bad_call(), error).into();
        }
    };
    let result = match command {
        None => filter::run(&options),
        Some(Command::Check { paths, format, .. }) => check::run(&options, &paths, format),
        Some(Command::Diff { paths, .. }) => diff::run(&options, &paths),
        Some(Command::Export { flags, .. }) => export::run(&options, &flags),
        Some(Command::Images { paths, format, .. }) => images::run(&options, &paths, format),
        Some(Command::Init { paths }) => init::run(&options, &paths),
        #[cfg(feature = "registry")]
        Some(Command::Lock { flags, .. }) => lock::run(&options, &flags),
        Some(Command::Try { flags, .. }) => trials::try_pods::run(&options, &flags),
        #[cfg(feature = "registry")]
        Some(Command::Harden { flags, .. }) => trials::harden::run(&options, &flags),
        #[cfg(feature = "registry")]
        Some(Command::RehearsalFilter { cue }) => trials::harden::post_render(&cue),
        Some(Command::Explain { id }) => explain::run(id.as_deref()),
        Some(Command::Schema) => print(&format!("{:#}\n", schema::schema())),
        Some(Command::Completions { shell }) => completions(shell),
        Some(Command::HelmPlugin { dir }) => helm_plugin::run(&dir),
        #[cfg(feature = "serve")]
        Some(Command::Serve { server, .. }) => serve::run(&options, &server),
        Some(Command::Stray(words)) => filter::mark_failure().and(Err(args::stray(&words))),
    };
    result.unwrap_or_else(|error| console::fail(&options, error)).into()
}

fn completions(shell: clap_complete::Shell) -> Result<Status, Error> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "caulk", &mut script);
    print(&String::from_utf8_lossy(&script))
}
