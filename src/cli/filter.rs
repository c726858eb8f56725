//! `caulk`, with no command: standard input to standard output, all or nothing.

use std::io;
use std::io::IsTerminal;

use caulk_engine::error::Error;
use caulk_engine::host::{FAILURE_LINE, Input};
use caulk_engine::policy::Policy;
use caulk_engine::report::{Listing, Report};

use super::args::Options;
use super::console::Status;
use super::{console, inputs};

pub fn run(options: &Options) -> Result<Status, Error> {
    inputs::answer(&[], options, |input, given| filter(input, given, options), refuse)
}

/// Writes what stands in for the manifests. `input` is absent if it couldn't be read.
fn refuse(input: Option<&Input>, report: &Report) -> Result<Status, Error> {
    match input.filter(|input| input.resource_list().is_some()) {
        Some(input) => console::print_all(&input.unchanged(report)?),
        None => mark_failure(),
    }
}

/// Somebody at a terminal has the messages, and needs no more.
pub fn mark_failure() -> Result<Status, Error> {
    if io::stdout().is_terminal() { Ok(Status::Done) } else { console::print_all(&[FAILURE_LINE, "\n"]) }
}

fn filter(input: &Input, given: Policy, options: &Options) -> Result<Status, Error> {
    let policy = input.complete(given, &options.cluster())?;
    let listing = if options.report().is_some() { Listing::Everything } else { Listing::Findings };
    let run = input.filter(&policy, listing);
    let status = Status::of(&run.report, options);
    let output = (status == Status::Done).then(|| run.output()).transpose()?;
    console::save(&run.report, options)?;
    match output {
        Some(output) => console::print_all(&output)?,
        None => refuse(Some(input), &run.report)?,
    };
    console::show(&run.report, options, status);
    std::mem::forget(run);
    Ok(status)
}
