//! Standard output and error, the user's terminal, the report file and the exit status.

use std::fs::File;
use std::io;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use anstream::AutoStream;
use caulk_engine::error::Error;
use caulk_engine::report::terminal::{Detail, Page};
use caulk_engine::report::{Id, Report, Severity};
use indicatif::{ProgressBar, ProgressStyle};

use super::args::Options;
pub use super::report_file::save;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Done = 0,
    Findings = 1,
    /// A bad call, policy or input.
    Refused = 2,
}

impl Status {
    pub fn of(report: &Report, options: &Options) -> Self {
        if report.reaches(options.fail_on()) { Self::Findings } else { Self::Done }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

/// Writes to standard output, byte for byte.
pub fn print(text: &str) -> Result<Status, Error> {
    print_all(&[text])
}

pub fn print_all(parts: &[impl AsRef<str>]) -> Result<Status, Error> {
    /// What a pipe holds.
    const BUFFER: usize = 64 * 1024;
    write_all(io::BufWriter::with_capacity(BUFFER, io::stdout().lock()), parts)
}

/// Writes to standard output as the text is made, without holding all of it.
pub fn print_as_made(text: &impl std::fmt::Display) -> Result<Status, Error> {
    let mut stream = io::BufWriter::new(io::stdout().lock());
    outcome(write!(stream, "{text}").and_then(|()| stream.flush()))
}

pub fn print_json(value: &impl serde::Serialize) -> Result<Status, Error> {
    let mut stream = io::BufWriter::new(io::stdout().lock());
    let written = serde_json::to_writer_pretty(&mut stream, value).map_err(io::Error::from);
    outcome(written.and_then(|()| stream.write_all(b"\n")).and_then(|()| stream.flush()))
}

/// Writes to standard output, with the colours of `text` only where they are wanted.
pub fn print_styled(text: &str) -> Result<Status, Error> {
    write_all(anstream::stdout().lock(), &[text])
}

fn write_all(mut stream: impl Write, parts: &[impl AsRef<str>]) -> Result<Status, Error> {
    outcome(parts.iter().try_for_each(|part| stream.write_all(part.as_ref().as_bytes())).and_then(|()| stream.flush()))
}

fn outcome(written: io::Result<()>) -> Result<Status, Error> {
    match written {
        // A reader such as `head` has all that it wants.
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Error::new(
            Id::InvalidCall,
            format!("can't write to standard output: {cause}"),
            "don't use what was written",
        )),
        _ => Ok(Status::Done),
    }
}

/// Writes to standard error in one piece. If that fails, there is nowhere left to say so.
pub fn eprint_styled(text: &str) {
    let mut styled = AutoStream::new(Vec::new(), AutoStream::choice(&io::stderr()));
    _ = styled.write_all(text.as_bytes()).and_then(|()| io::stderr().write_all(&styled.into_inner()));
}

/// A line that keeps moving while standard error is a terminal, and goes when it is dropped.
pub fn progress_bar(template: &str, options: &Options) -> ProgressBar {
    let bar = if is_quiet(options) { ProgressBar::hidden() } else { ProgressBar::no_length() };
    bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner()))
}

pub fn is_quiet(options: &Options) -> bool {
    matches!(options.detail(), Detail::Only(_))
}

/// How to lay out text for `stream`.
pub fn page(detail: Detail, stream: &impl IsTerminal) -> Page {
    Page { detail, width: stream.is_terminal().then(width) }
}

/// The terminal's width, up to what is easy to read.
pub fn width() -> usize {
    terminal_size::terminal_size().map_or(80, |(width, _)| usize::from(width.0)).min(120)
}

/// Shows findings on standard error, and on the terminal too where Helm would hide them.
pub fn show(report: &Report, options: &Options, status: Status) {
    if report.findings.is_empty() {
        return;
    }
    eprint_styled(&page(options.detail(), &io::stderr()).render(report));
    if report.reaches(Severity::Warning)
        && is_stderr_hidden(status)
        && let Some(terminal) = screen()
    {
        let text = page(options.detail(), &terminal).render(report);
        _ = AutoStream::auto(terminal).write_all(text.as_bytes());
    }
}

fn is_stderr_hidden(status: Status) -> bool {
    !io::stderr().is_terminal() && if status == Status::Done { hides_success() } else { hides_failure() }
}

pub fn fail(options: &Options, error: Error) -> Status {
    let mut report = Report::from(error.into_finding());
    if let Err(unsaved) = save(&report, options).map_err(Error::into_finding)
        && report.findings.iter().all(|finding| finding.message != unsaved.message)
    {
        report.add(unsaved);
    }
    show(&report, options, Status::Refused);
    Status::Refused
}

/// For errors that were found before any work was begun.
pub fn fail_with(errors: &Report, options: &Options) -> Result<Status, Error> {
    save(errors, options)?;
    show(errors, options, Status::Findings);
    Ok(Status::Findings)
}

pub fn keyboard() -> Option<File> {
    open(if cfg!(windows) { "CONIN$" } else { "/dev/tty" })
}

pub fn screen() -> Option<File> {
    open(if cfg!(windows) { "CONOUT$" } else { "/dev/tty" })
}

/// Windows tells that a file is a console only to those who may both read and write it.
fn open(device: &str) -> Option<File> {
    File::options().read(true).write(true).open(device).ok()
}

/// Helm 4 runs caulk as a plugin, and always discards its standard error.
pub fn hides_failure() -> bool {
    std::env::var_os("HELM_PLUGIN_NAME").is_some()
}

/// Helm 3 discards it only if caulk succeeds.
pub fn hides_success() -> bool {
    hides_failure() || is_run_by_helm()
}

/// Helm 3 sets no variable, so only the process tree tells. A wrapper script may stand between.
#[cfg(target_os = "linux")]
fn is_run_by_helm() -> bool {
    const GENERATIONS: usize = 3;
    let mut process = std::os::unix::process::parent_id().to_string();
    for _ in 0..GENERATIONS {
        let Ok(status) = std::fs::read_to_string(format!("/proc/{process}/status")) else { break };
        let field = |name: &str| status.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default().trim();
        if field("Name:").starts_with("helm") {
            return true;
        }
        process = field("PPid:").into();
    }
    false
}

/// Without `/proc`, a warning that shows twice is better than one that doesn't show.
#[cfg(not(target_os = "linux"))]
fn is_run_by_helm() -> bool {
    true
}
