//! `caulk try`: runs trial pods beside a release that is installed, and writes the rules that held.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use caulk_engine::error::Error;
use caulk_engine::host::Run;
use caulk_engine::policy::Policy;
use caulk_engine::report::{Id, Listing, Report};
use caulk_k8s::resource;
use caulk_trial::proposal::Verdict;
use caulk_trial::select::{Selection, Sequel};
use caulk_trial::{LABEL, Namespace, PolicyFile, Render, Secrets, Subject, TestCluster, Trials, proposal, select};
use caulk_yaml::{Source, Text, words};

use super::flags::TryFlags;
use super::session::{self, Progress};
use super::summary;
use crate::cli::args::Options;
use crate::cli::console::{self, Status};
use crate::cli::{inputs, saving};

pub fn run(options: &Options, flags: &TryFlags) -> Result<Status, Error> {
    let earlier = flags.output.as_deref().map(session::earlier_output).transpose()?.flatten();
    let (input, policy) = inputs::with_policy(&flags.paths, options)?;
    check_is_apart(earlier.as_ref(), &policy)?;
    let render = Render { input: &input, policy: &policy };
    let run = input.filter(&policy, Listing::Findings);
    if let Some(errors) = caulk_trial::lasting_errors(&run) {
        return console::fail_with(&errors, options);
    }
    if let Some(adopter) = select::adopter(&run) {
        let message = format!("the selector of {adopter} would take in the trial pods");
        return Err(Error::new(Id::TrialImpossible, message, "give it a selector that needs a label of its own"));
    }

    let secrets = Secrets::of(run.release.objects.iter().flat_map(|object| [&object.original, &object.value]));
    let refuse = |error| session::refusal(&error, &secrets);

    let cluster = TestCluster::find(&flags.cluster.context).map_err(refuse)?;
    let name = policy.cluster.namespace.clone().or_else(|| sole_namespace(&run));
    let namespace = Namespace::new(&cluster, name.as_deref().unwrap_or(&cluster.api.own_namespace));
    check_has_workloads(&run, &namespace.name)?;
    let mut selection = select::select(render, &run, &namespace.name, Sequel::Nothing)?;
    for rule in earlier.iter().flat_map(PolicyFile::tried_rules) {
        render.with_rule(&rule.rule, |run| selection.remember(run))?;
    }
    let Selection { subjects, left_out } = selection;
    namespace.check_exists().map_err(refuse)?;
    namespace.check_rights(subjects.iter().any(Subject::has_disks)).map_err(refuse)?;
    let leftovers = namespace.leftovers().map_err(refuse)?;
    let must_ask = !flags.cluster.yes && subjects.len() + leftovers > 0;
    // Even a quiet run shows what it asks about.
    if must_ask || !console::is_quiet(options) {
        console::eprint_styled(&summary::trial_plan(&namespace, &subjects, &left_out, leftovers));
    }
    if must_ask {
        session::confirm(flags.paths.is_empty() || flags.paths.iter().any(|path| path == Path::new("-")))?;
    }

    session::stop_on_signals(&cluster)?;
    if leftovers > 0 {
        namespace.delete_leftovers().map_err(refuse)?;
    }
    let progress = Progress::new(subjects.iter().map(|subject| subject.resource.name.as_str()), options);
    let done = AtomicUsize::new(0);
    let count = || progress.doing(&format!("{} of {} done", done.fetch_add(1, Ordering::Relaxed), subjects.len()));
    count();
    progress.start();
    let (terms, listener) = (flags.cluster.terms(flags.settle), |turn: caulk_trial::Turn<'_>| progress.turn(&turn));
    let verdicts = Trials { namespace: &namespace, render, secrets: &secrets, terms: &terms, listener: &listener }
        .run(&subjects, count);
    let elapsed = progress.finish();
    if cluster.is_interrupted() {
        console::eprint_styled("Interrupted. Deleting the trial pods…\n");
    }
    let deleted = if subjects.is_empty() { Ok(()) } else { namespace.delete_all() };
    let deleted = deleted.map_err(|error| undeleted(&namespace, refuse(error)));
    if cluster.is_interrupted() {
        deleted?;
        console::eprint_styled("The trial pods are deleted, and nothing is proposed.\n");
        return Ok(session::end_by_signal(&cluster));
    }

    write(flags, earlier, &subjects, &verdicts, &secrets)?;
    if console::is_quiet(options) {
        console::eprint_styled(&summary::failures(&subjects, &verdicts));
    } else {
        console::eprint_styled(&summary::trial_results(&subjects, &verdicts, elapsed));
    }
    deleted?;
    console::save(&Report::default(), options)?;
    Ok(status(&verdicts))
}

/// The new rules would count on the old ones, and then replace them.
fn check_is_apart(output: Option<&PolicyFile>, policy: &Policy) -> Result<(), Error> {
    let replaced = output.map(PolicyFile::tried_rules).unwrap_or_default();
    if replaced
        .iter()
        .any(|tried| policy.rules.iter().any(|rule| rule.scope.name.as_ref() == tried.rule["name"].as_text()))
    {
        let message = "the policy has the rules that `--output` would replace";
        return Err(Error::new(
            Id::InvalidCall,
            message,
            "pass that file only with `--output`, and not with `--config`",
        ));
    }
    Ok(())
}

/// A run that failed leaves nothing that passes for a whole result.
fn write(
    flags: &TryFlags,
    earlier: Option<PolicyFile>,
    subjects: &[Subject],
    verdicts: &[Verdict],
    secrets: &Secrets,
) -> Result<(), Error> {
    let mut rules = proposal::rules(subjects, verdicts, secrets);
    if rules.is_empty() && verdicts.iter().any(Verdict::is_failure) {
        return Ok(());
    }
    let file = earlier.map_or_else(|| PolicyFile::read(Source::new("the result", proposal::empty_policy())), Ok)?;
    let mut kept = file.tried_rules();
    kept.retain(|old| rules.iter().all(|new| new.rule["target"] != old.rule["target"]));
    let without_any =
        subjects.iter().zip(verdicts).filter(|(it, _)| kept.iter().all(|old| old.rule["target"] != it.target));
    rules.extend(Vec::from_iter(
        without_any.filter_map(|(subject, verdict)| proposal::rule_for_no_result(subject, verdict)),
    ));
    rules.extend(kept);
    let file = file.with_tried_rules(&rules)?;
    match &flags.output {
        Some(path) => saving::replace(path, file.text()),
        None => console::print(file.text()).map(drop),
    }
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

fn undeleted(namespace: &Namespace<'_>, error: Error) -> Error {
    let message = format!("trial pods may be left: {}", error.into_finding().message);
    let namespace = words::printable(&namespace.name);
    let help = format!("run `caulk try` again, or delete the pods and claims with the label {LABEL} in {namespace}");
    Error::new(Id::TrialImpossible, message, help)
}

fn status(verdicts: &[Verdict]) -> Status {
    if verdicts.iter().any(|verdict| matches!(verdict, Verdict::NotTried(_))) {
        Status::Refused
    } else if verdicts.iter().any(Verdict::is_failure) {
        Status::Findings
    } else {
        Status::Done
    }
}
