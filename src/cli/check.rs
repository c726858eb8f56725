//! `caulk check`: judges manifests as they stand.

use std::path::PathBuf;

use caulk_engine::error::Error;
use caulk_engine::host::Input;
use caulk_engine::policy::Policy;
use caulk_engine::report::terminal::Detail;
use caulk_engine::report::{Id, Means, Report, markdown, sarif};
use caulk_yaml::words;
use k8s_openapi::jiff::Timestamp;
use k8s_openapi::jiff::civil::Date;
use k8s_openapi::jiff::tz::Offset;

use super::args::{Format, Options};
use super::console::Status;
use super::{console, inputs};

pub fn run(options: &Options, paths: &[PathBuf], format: Format) -> Result<Status, Error> {
    let call = Call { options, paths, format };
    inputs::answer(
        paths,
        options,
        |input, given| call.judge(input, given),
        |input, report| call.print_for_programs(input, report, Status::Refused),
    )
}

struct Call<'a> {
    options: &'a Options,
    paths: &'a [PathBuf],
    format: Format,
}

impl Call<'_> {
    fn judge(&self, input: &Input, given: Policy) -> Result<Status, Error> {
        let policy = input.complete(given, &self.options.cluster())?;
        let mut run = input.check(&policy, today());
        let report = std::mem::take(&mut run.report);
        // The process is about to end.
        std::mem::forget(run);
        let status = if has_gaps(&report) { Status::Findings } else { Status::of(&report, self.options) };
        console::save(&report, self.options)?;
        self.print_for_programs(Some(input), &report, status)?;
        if self.is_function(input) {
            console::eprint_styled(&for_people(report, status, self.options.detail()));
        } else if self.format == Format::Text {
            console::print_styled(&for_people(report, status, self.options.detail()))?;
        }
        Ok(status)
    }

    /// Whether kpt or kustomize runs this as a validator, and so reads the answer as a ResourceList.
    fn is_function(&self, input: &Input) -> bool {
        self.format == Format::Text && self.paths.is_empty() && input.resource_list().is_some()
    }

    /// A program that reads our output gets errors in its format too. `input` is absent if it couldn't be read.
    fn print_for_programs(&self, input: Option<&Input>, report: &Report, status: Status) -> Result<Status, Error> {
        match (self.format, input) {
            (Format::Text, Some(input)) if self.is_function(input) => console::print_all(&input.unchanged(report)?),
            (Format::Text, _) => Ok(Status::Done),
            (Format::Json, _) => console::print_json(report),
            (Format::Markdown, _) => {
                let verdict = format!("The check {}.", verdict(report, status));
                console::print_as_made(&markdown::Evidence { report, verdict: &verdict })
            }
            (Format::Sarif, _) => console::print_json(&sarif::log(report, &self.home(input))),
        }
    }

    /// The file that stands for the whole run.
    fn home(&self, input: Option<&Input>) -> String {
        let named = |path: &PathBuf| path.to_string_lossy().into_owned();
        let policy = self.options.configs().iter().find(|path| !path.is_dir()).map(named);
        let first_path = || self.paths.iter().map(named).find(|path| path != "-");
        policy.or_else(|| input?.first_name()).or_else(first_path).unwrap_or_else(|| inputs::STDIN.into())
    }
}

/// A gap that a rule's `ignore` accepts is still among the changes, but no longer among the findings.
fn has_gaps(report: &Report) -> bool {
    report.findings.iter().any(|finding| finding.id == Id::Gap)
}

/// In UTC. No other command reads a clock.
fn today() -> Date {
    let seconds = std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs());
    let now = i64::try_from(seconds).ok().and_then(|seconds| Timestamp::from_second(seconds).ok());
    Offset::UTC.to_datetime(now.unwrap_or(Timestamp::MAX)).date()
}

/// What follows "the check". It ends with the count of exemptions.
fn verdict(report: &Report, status: Status) -> String {
    let changes = words::count(report.changes.len(), "change");
    let result = match status {
        Status::Refused => return "couldn't be made".into(),
        Status::Done if report.findings.iter().any(|finding| finding.id == Id::EmptyInput) => {
            "had no input, and so shows nothing".into()
        }
        Status::Done if report.changes.is_empty() => {
            format!("passes, with no gaps to fill in {}", words::count(report.workloads.len(), "workload"))
        }
        Status::Done => format!("passes, as `ignore` accepts {changes}"),
        Status::Findings if has_gaps(report) => format!("fails, as the policy would make {changes}"),
        Status::Findings => "fails for its findings".into(),
    };
    format!("{result}; {}", words::count(report.exemptions.len(), "exemption"))
}

fn for_people(mut report: Report, status: Status, mut detail: Detail) -> String {
    let (verdict, mut exemptions) = (verdict(&report, status), String::new());
    match detail {
        Detail::Only(_) if status == Status::Done => return String::new(),
        Detail::Only(least) => {
            // Gaps are warnings, and fail the run all the same.
            report.findings.retain(|finding| finding.severity >= least || finding.id == Id::Gap);
            detail = Detail::Summary;
        }
        Detail::Summary | Detail::Verbose => exemptions = list_exemptions(&report, detail),
    }
    format!("{exemptions}{}caulk: the check {verdict}.\n", console::page(detail, &std::io::stdout()).render(&report))
}

/// Every waiver, and of the others as many as can be taken in at a glance.
fn list_exemptions(report: &Report, detail: Detail) -> String {
    const AT_A_GLANCE: usize = 10;
    let page = console::page(detail, &std::io::stdout());
    let (waivers, others): (Vec<_>, Vec<_>) =
        report.exemptions.iter().partition(|exemption| matches!(exemption.means, Means::Waiver(_)));
    let shown = if detail == Detail::Verbose { others.len() } else { others.len().min(AT_A_GLANCE) };
    let mut text = String::new();
    for exemption in waivers.iter().chain(&others[..shown]) {
        let object = exemption.resource.as_ref().map(|resource| format!("{resource}: ")).unwrap_or_default();
        text += &page.wrap(&format!("exempt: {object}{}", exemption.describe()), 0, 2);
        text += "\n";
    }
    if shown < others.len() {
        text += &format!("exempt: {} more, which `--verbose` shows\n", others.len() - shown);
    }
    if text.is_empty() { text } else { text + "\n" }
}
