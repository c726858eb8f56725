//! `caulk check`: judges manifests as they stand.

use std::path::PathBuf;

use super::args::{Format, Options};
use super::console::{self, Status};
use super::inputs;
use crate::error::Error;
use crate::report::terminal::Detail;
use crate::report::{Report, Severity, sarif};
use crate::words;

pub fn run(options: &Options, paths: &[PathBuf], format: Format) -> Result<Status, Error> {
    let judge = || {
        let input = inputs::read(paths)?;
        let policy = inputs::policy(options, &input)?;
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
        None => console::print_styled(&for_people(&report, workloads, status, options.detail()))?,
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

fn for_people(report: &Report, workloads: usize, status: Status, detail: Detail) -> String {
    let page = |detail| console::page(detail, &std::io::stdout());
    match detail {
        Detail::Only(_) if status == Status::Done => String::new(),
        // Gaps are warnings, and they fail the run too.
        Detail::Only(_) if !report.changes.is_empty() => page(Detail::Only(Severity::Warning)).render(report),
        _ if report.changes.is_empty() => format!(
            "{}caulk: no gaps to fill in {}.\n",
            page(detail).render(report),
            words::count(workloads, "workload")
        ),
        _ => page(detail).render(report),
    }
}
