//! `caulk`, with no command: standard input to standard output, all or nothing.

use super::args::Options;
use super::console::{self, Status};
use super::inputs;
use crate::error::Error;
use crate::host::Input;
use crate::policy::Policy;
use crate::report::Listing;

pub fn run(options: &Options) -> Result<Status, Error> {
    inputs::answer(
        &[],
        options,
        |input, given| filter(input, given, options),
        |input, report| input.map_or(Ok(Status::Done), |input| console::print_all(&input.unchanged(report)?)),
    )
}

fn filter(input: &Input, given: Policy, options: &Options) -> Result<Status, Error> {
    let policy = input.complete(given, &options.cluster())?;
    let listing = if options.report().is_some() { Listing::Everything } else { Listing::Findings };
    let run = input.filter(&policy, listing);
    let status = Status::of(&run.report, options);
    let output = if status == Status::Done { run.output()? } else { input.unchanged(&run.report)? };
    console::save(&run.report, options)?;
    console::print_all(&output)?;
    console::show(&run.report, options, status);
    std::mem::forget(run);
    Ok(status)
}
