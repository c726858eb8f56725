//! `caulk check`: judges manifests as they stand.

use std::path::PathBuf;

use super::args::{Format, Options};
use super::console::{self, Status};
use super::inputs;
use crate::error::Error;
use crate::report::terminal::Detail;
use crate::report::{Id, Report, sarif};
use crate::words;

pub fn run(options: &Options, paths: &[PathBuf], format: Format) -> Result<Status, Error> {
    let judge = || {
        let (input, policy) = inputs::with_policy(paths, options)?;
        let run = input.check(&policy);
        Ok((run.release.workloads().len(), run.report))
    };
    let (workloads, report) = judge().or_else(|error: Error| {
        // A program that reads our output gets the error in the format that it asked for.
        let finding = error.into_finding();
        console::print(&for_programs(&Report::from(finding.clone()), format).unwrap_or_default())?;
        Err(Error::from(finding))
    })?;

    let status = if report.changes.is_empty() { Status::of(&report, options) } else { Status::Findings };
    console::save(&report, options)?;
    match for_programs(&report, format) {
        Some(json) => console::print(&json)?,
        None => console::print_styled(&for_people(report, workloads, status, options.detail()))?,
    };
    Ok(status)
}

fn for_programs(report: &Report, format: Format) -> Option<String> {
    match format {
        Format::Text => None,
        Format::Json => Some(format!("{:#}\n", serde_json::json!(report))),
        Format::Sarif => Some(format!("{:#}\n", sarif::log(report))),
    }
}

fn for_people(mut report: Report, workloads: usize, status: Status, mut detail: Detail) -> String {
    let verdict = match (status, report.changes.len()) {
        (Status::Done, _) if matches!(detail, Detail::Only(_)) => return String::new(),
        (Status::Done, _) => {
            format!("the check passes, with no gaps to fill in {}", words::count(workloads, "workload"))
        }
        (_, 0) => "the check fails for those findings".into(),
        (_, changes) => format!("the check fails, as the policy would make {}", words::count(changes, "change")),
    };
    if let Detail::Only(least) = detail {
        // Gaps are warnings, and fail the run all the same.
        report.findings.retain(|finding| finding.severity >= least || finding.id == Id::Gap);
        detail = Detail::Summary;
    }
    format!("{}caulk: {verdict}.\n", console::page(detail, &std::io::stdout()).render(&report))
}
