//! The promises, over generated releases and policies.

use crate::common::generated::{self, Case};
use crate::common::{loses_nothing, objects, stream};

/// Whether caulk passes the case and changes something, or else which promise it breaks.
fn outcome(case: &Case) -> Result<bool, &'static str> {
    let (release, policy) = (case.release(), case.policies().concat());
    let filter = |input: &str| caulk::filter(input, Some(&policy)).ok().map(|filtered| filtered.manifests);
    let input = stream(&release);
    let Some(output) = filter(&input) else { return Ok(false) };
    if filter(&output).as_ref() != Some(&output) {
        return Err("a second run changes something, or fails");
    }
    if case.only_fills && !loses_nothing(&release, &objects(&output)) {
        return Err("filling loses a value");
    }
    Ok(output != input)
}

#[test]
fn a_second_run_changes_nothing_and_filling_loses_no_value() {
    let cases = generated::cases(600);
    let mut changed = 0;
    for case in &cases {
        match outcome(case) {
            Ok(is_changed) => changed += usize::from(is_changed),
            Err(broken) => panic!("{broken}:\n{}", case.shrunk(|smaller| outcome(smaller) == Err(broken))),
        }
    }
    assert!(changed * 2 > cases.len(), "caulk passed and changed only {changed} of {} cases", cases.len());
}
