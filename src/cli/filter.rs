//! `caulk`, with no command: standard input to standard output, all or nothing.

use super::args::Options;
use super::console::{self, Status};
use super::inputs;
use crate::error::Error;
use crate::host::Input;
use crate::policy::Policy;
use crate::report::Report;

pub fn run(options: &Options) -> Result<Status, Error> {
    // The input is read even for a bad policy, since a ResourceList must come back.
    let given = Policy::load(&options.configs());
    let input = inputs::read(&[], given.as_ref().unwrap_or(&Policy::default()))?;
    let status = given.and_then(|given| filter(&input, given, options)).or_else(|error| {
        // A function's host reads results, and takes missing items as deleted.
        let finding = error.into_finding();
        console::print_all(&input.refusal(&Report::from(finding.clone()))?)?;
        Err(finding.into())
    });
    // The process is about to end, and freeing a large release piece by piece takes as long as mending it.
    std::mem::forget(input);
    status
}

fn filter(input: &Input, given: Policy, options: &Options) -> Result<Status, Error> {
    let policy = input.complete(given, &options.cluster())?;
    let run = input.filter(&policy, options.report().is_some());
    let status = Status::of(&run.report, options);
    let output = if status == Status::Done { run.output()? } else { input.refusal(&run.report)? };
    console::save(&run.report, options)?;
    console::print_all(&output)?;
    console::show(&run.report, options, status);
    std::mem::forget(run);
    Ok(status)
}
