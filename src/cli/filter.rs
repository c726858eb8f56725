//! `caulk`, with no command: standard input to standard output, all or nothing.

use super::args::Options;
use super::console::{self, Status};
use super::inputs;
use crate::error::Error;
use crate::host::Input;
use crate::report::Report;

pub fn run(options: &Options) -> Result<Status, Error> {
    let input = inputs::read(&[])?;
    let status = filter(&input, options).or_else(|error| {
        // A function's host reads results, and takes missing items as deleted.
        let finding = error.into_finding();
        console::print_all(&input.refusal(&Report::from(finding.clone()))?)?;
        Err(finding.into())
    });
    // The process is about to end, and freeing a large release piece by piece takes as long as mending it.
    std::mem::forget(input);
    status
}

fn filter(input: &Input, options: &Options) -> Result<Status, Error> {
    let policy = inputs::policy(options, input)?;
    let run = input.filter(&policy, options.report().is_some());
    let status = Status::of(&run.report, options);
    let output = if status == Status::Done { run.output()? } else { input.refusal(&run.report)? };
    console::save(&run.report, options)?;
    console::print_all(&output)?;
    console::show(&run.report, options, status);
    std::mem::forget(run);
    Ok(status)
}
