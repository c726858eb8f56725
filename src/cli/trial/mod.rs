//! `caulk try`: shows what it will start, asks, runs the trials, and always deletes their pods.

mod flags;

mod summary;

use std::io;
use std::io::{BufRead, IsTerminal};
use std::path::Path;
use std::sync::Arc;

use caulk_engine::error::Error;
use caulk_engine::host::Run;
use caulk_engine::report::{Id, Listing, Report, Severity};
use caulk_k8s::resource;
use caulk_trial::proposal::Verdict;
use caulk_trial::select::Selection;
use caulk_trial::{LABEL, Render, Secrets, TestCluster, Timing, TrialError, Trials, proposal, select};
use caulk_yaml::{Text, words};
pub use flags::TryFlags;
use signal_hook::consts::TERM_SIGNALS;

use super::args::Options;
use super::console::Status;
use super::{console, inputs};

pub fn run(options: &Options, flags: &TryFlags) -> Result<Status, Error> {
    let (input, policy) = inputs::with_policy(&flags.paths, options)?;
    let render = Render { input: &input, policy: &policy };
    let run = input.filter(&policy, Listing::Findings);
    if let Some(errors) = lasting_errors(&run) {
        console::save(&errors, options)?;
        console::show(&errors, options, Status::Findings);
        return Ok(Status::Findings);
    }
    if let Some(adopter) = select::adopter(&run) {
        let message = format!("the selector of {adopter} would take in the trial pods");
        return Err(Error::new(Id::TrialImpossible, message, "give it a selector that needs a label of its own"));
    }
    let secrets = Secrets::of(run.release.objects.iter().flat_map(|object| [&object.original, &object.value]));
    let refuse = |error| match error {
        TrialError::Cluster { problem, remedy } => Error::new(Id::TrialImpossible, secrets.show(&problem), remedy),
        TrialError::Interrupted => Error::new(Id::TrialImpossible, "the run was interrupted", "run it again"),
    };

    let namespace = policy.cluster.namespace.clone().or_else(|| sole_namespace(&run));
    let cluster = TestCluster::find(&flags.context, namespace.as_deref()).map_err(refuse)?;
    check_has_workloads(&run, &cluster.kubectl.namespace)?;
    let Selection { subjects, left_out } = select::select(render, &run, &cluster.kubectl.namespace)?;
    cluster.check_namespace().map_err(refuse)?;
    cluster.check_rights().map_err(refuse)?;
    let leftovers = cluster.leftovers().map_err(refuse)?;
    let must_ask = !flags.yes && subjects.len() + leftovers > 0;
    // Even a quiet run shows what it asks about.
    if must_ask || !console::is_quiet(options) {
        console::eprint_styled(&summary::plan(&cluster, &subjects, &left_out, leftovers));
    }
    if must_ask {
        confirm(flags)?;
    }

    stop_on_signals(&cluster)?;
    if leftovers > 0 {
        cluster.delete_leftovers().map_err(refuse)?;
    }
    let bar = console::progress_bar("{elapsed}, {msg}", options);
    let tell = |line: String| {
        if !console::is_quiet(options) {
            bar.suspend(|| console::eprint_styled(&line));
        }
    };
    let timing = Timing { timeout: flags.timeout, settle: flags.settle };
    let trials = Trials {
        cluster: &cluster,
        render,
        secrets: &secrets,
        timing,
        listener: &|turn| tell(summary::line(&turn, &subjects)),
    };
    let verdicts = trials.run(&subjects, |done| {
        bar.set_message(format!(
            "{} on trial, {done} of {} done",
            words::count(cluster.alive(), "pod"),
            subjects.len()
        ));
    });
    bar.finish_and_clear();
    if cluster.is_interrupted() {
        console::eprint_styled("Interrupted. Deleting the trial pods…\n");
    }
    let deleted = if subjects.is_empty() { Ok(()) } else { cluster.delete_all() };
    let deleted = deleted.map_err(|error| undeleted(&cluster, refuse(error)));
    if cluster.is_interrupted() {
        deleted?;
        console::eprint_styled("The trial pods are deleted, and nothing is proposed.\n");
        // A shell only stops its script if the program ends by the signal.
        let signal = cluster.signal.load(std::sync::atomic::Ordering::Relaxed);
        _ = i32::try_from(signal).map(signal_hook::low_level::emulate_default_handler);
        return Ok(Status::Refused);
    }

    console::print(&proposal::policy(&subjects, &verdicts, &left_out))?;
    if console::is_quiet(options) {
        console::eprint_styled(&summary::failures(&subjects, &verdicts));
    } else {
        console::eprint_styled(&summary::table(&subjects, &verdicts, bar.elapsed()));
    }
    deleted?;
    console::save(&Report::default(), options)?;
    Ok(status(&verdicts))
}

/// The errors of the user's policy that no trial can mend.
fn lasting_errors(run: &Run<'_>) -> Option<Report> {
    let mut errors = Report::default();
    for finding in &run.report.findings {
        let is_for_a_trial =
            [Id::PodSecurityViolation, Id::ImageUserUnknown, Id::VolumeOwnership].contains(&finding.id);
        if finding.severity == Severity::Error && !is_for_a_trial {
            errors.add(finding.clone());
        }
    }
    Some(errors).filter(|errors| !errors.findings.is_empty())
}

/// Otherwise a slip, or a render that failed, would give an empty policy in the place of a good one.
fn check_has_workloads(run: &Run<'_>, namespace: &str) -> Result<(), Error> {
    let workloads = run.release.workloads();
    if workloads.iter().any(|workload| resource::namespace(&workload.value).is_none_or(|own| own == namespace)) {
        return Ok(());
    }
    let message = format!("the input has no workload in the namespace `{namespace}`");
    Err(Error::new(Id::TrialImpossible, message, "pass the chart's render, and its namespace with `--namespace`"))
}

/// The namespace that all workloads name, if there is one.
fn sole_namespace(run: &Run<'_>) -> Option<Text> {
    let workloads = run.release.workloads();
    let first = resource::namespace(&workloads.first()?.value)?;
    workloads.iter().all(|workload| resource::namespace(&workload.value) == Some(first)).then(|| first.clone())
}

fn confirm(flags: &TryFlags) -> Result<(), Error> {
    let refusal = |message| Error::new(Id::InvalidCall, message, "answer `y` on a terminal, or pass `--yes`");
    let is_stdin_spent = flags.paths.is_empty() || flags.paths.iter().any(|path| path == Path::new("-"));
    let mut keyboard: Box<dyn BufRead> = if is_stdin_spent {
        let terminal = console::keyboard().filter(|_| io::stderr().is_terminal());
        Box::new(io::BufReader::new(terminal.ok_or_else(|| refusal("nothing was started, as there is nobody to ask"))?))
    } else {
        Box::new(io::stdin().lock())
    };
    console::eprint_styled("Go on? [y/N] ");
    let mut answer = String::new();
    _ = keyboard.read_line(&mut answer);
    console::eprint_styled("\n");
    if ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) {
        Ok(())
    } else {
        Err(refusal("nothing was started"))
    }
}

/// From here on, a signal only asks the run to stop, so that its pods are deleted first.
fn stop_on_signals(cluster: &TestCluster) -> Result<(), Error> {
    #[cfg(unix)]
    let signals = TERM_SIGNALS.iter().chain(&[signal_hook::consts::SIGHUP]);
    #[cfg(not(unix))]
    let signals = TERM_SIGNALS.iter();
    for &signal in signals {
        let number = signal.unsigned_abs() as usize;
        signal_hook::flag::register_usize(signal, Arc::clone(&cluster.signal), number).map_err(|cause| {
            Error::new(Id::TrialImpossible, format!("can't catch Ctrl-C: {cause}"), "run it from an ordinary shell")
        })?;
    }
    Ok(())
}

fn undeleted(cluster: &TestCluster, error: Error) -> Error {
    let message = format!("trial pods may be left: {}", error.into_finding().message);
    let namespace = words::printable(&cluster.kubectl.namespace);
    let help = format!("run `caulk try` again, or delete the pods with the label {LABEL} in {namespace}");
    Error::new(Id::TrialImpossible, message, help)
}

fn status(verdicts: &[Verdict]) -> Status {
    if verdicts.iter().any(|verdict| matches!(verdict, Verdict::NotTried(_))) {
        Status::Refused
    } else if verdicts.iter().any(|verdict| matches!(verdict, Verdict::Inconclusive(_))) {
        Status::Findings
    } else {
        Status::Done
    }
}
