//! `caulk harden`: from a chart to a policy that a rehearsal of the release has passed with.

mod output;

use std::path::Path;

use caulk_engine::error::Error;
use caulk_engine::files::Purpose;
use caulk_engine::host::Input;
use caulk_engine::report::{Finding, Id, Listing, Report, Severity};
use caulk_trial::rehearsal::{self, Draft, Hardened, Helm, HelmFlags, Job, Unhardened, Venue, post_render};
use caulk_trial::{LABEL, PolicyFile, Secrets, TestCluster, TrialError};
use caulk_yaml::words::quoted;
use caulk_yaml::{Source, parallel, words};
use output::Ground;

use super::flags::HardenFlags;
use super::session::{self, Progress};
use super::summary;
use crate::cli::args::Options;
use crate::cli::console::{self, Status};
use crate::cli::{inputs, lock, saving};

pub fn run(options: &Options, flags: &HardenFlags) -> Result<Status, Error> {
    let path = flags.output.clone().unwrap_or_else(|| format!("{}.caulk.yaml", flags.release).into());
    let earlier = session::earlier_output(&path)?;
    let draft = draft(&path, earlier.as_ref(), options)?;
    let (job, second_render) = job(flags, &draft)?;
    let has_new_volumes = job.terms.has_new_volumes;
    let ground = Ground { renders: [&job.render, &second_render], is_helm_3: job.helm.is_3, has_new_volumes };

    let earlier_text = earlier.as_ref().map(|file| file.text().to_owned());
    let file =
        earlier.map_or_else(|| output::starter(&path, &flags.release, &job.render, !has_new_volumes, options), Ok)?;
    let file = output::with_the_calls_files(file, &draft, options)?;
    let command = install_command(&job.helm, &draft.with_text(file.text()), options)?;
    if !flags.force && earlier_text.as_deref() == Some(file.text()) && ground.is_rehearsed_in(&file, &draft) {
        if !console::is_quiet(options) {
            let unrun = if flags.check.is_some() { ", so `--check` didn't run" } else { "" };
            console::eprint_styled(&format!(
                "{} is current for this render{unrun}; `--force` rehearses it again.\n",
                shown(&path)
            ));
        }
        return console::save(&Report::default(), options).and_then(|()| console::print(&command));
    }

    let cluster = TestCluster::find(&flags.cluster.context).map_err(|error| session::refusal(&error, &job.secrets))?;
    let base = draft.with_text(file.with_tried_rules(&[])?.text());
    if let Some(errors) = lasting_errors(&job, &base, flags, options)? {
        let is_the_registrys = errors.findings.iter().any(|it| it.id == Id::ImageUnreadable);
        return console::fail_with(&errors, options).map(|it| if is_the_registrys { Status::Refused } else { it });
    }
    let progress = Progress::new([flags.release.as_str()].into_iter(), options);
    let (result, cleared) =
        rehearse(&job, &cluster, (base, &file), ground.has_the_volumes_of(&file), (flags, options), &progress)?;
    let elapsed = progress.finish();
    if cluster.is_interrupted() {
        cleared?;
        console::eprint_styled(&format!("All that the run created is deleted, and {} is as it was.\n", shown(&path)));
        return Ok(session::end_by_signal(&cluster));
    }
    let hardened = match result {
        Ok(hardened) => hardened,
        Err(unhardened) => return fail(unhardened, cleared, &job.secrets, options),
    };

    // The user may have edited it meanwhile. That edit stays, and counts as unrehearsed.
    let edited = session::earlier_output(&path)?.filter(|now| Some(now.text()) != earlier_text.as_deref());
    let edited = edited.map(|now| now.with_tried_rules(&hardened.file.tried_rules())).transpose()?;
    let rehearsed = draft.with_text(hardened.file.text());
    saving::replace(&path, ground.stamped(edited.as_ref().unwrap_or(&hardened.file), &rehearsed)?.text())?;
    if !console::is_quiet(options) {
        console::eprint_styled(&summary::rehearsal_results(&hardened, &job, &shown(&path), elapsed));
    }
    console::print(&command)?;
    cleared.and_then(|()| console::save(&Report::default(), options)).map(|()| Status::Done)
}

/// What Helm runs as its post-renderer meanwhile.
pub fn post_render(cue: &Path) -> Result<Status, Error> {
    let render = Purpose::Manifests.read(inputs::STDIN, std::io::stdin().lock())?;
    console::print(&post_render::run(cue, &render.text)?)
}

fn shown(path: &Path) -> String {
    words::printable(&path.to_string_lossy())
}

/// Without its text yet.
fn draft(path: &Path, earlier: Option<&PolicyFile>, options: &Options) -> Result<Draft, Error> {
    let standing = Options::default().configs().pop();
    let mut draft =
        Draft { path: path.into(), text: String::new(), standing, namespace: String::new(), minor_version: None };
    let own = earlier.map(|file| draft.with_text(file.text()).read()).transpose()?.unwrap_or_default();
    let cluster = options.policy()?.cluster.under(&own.cluster).under(&options.cluster());
    draft.namespace = cluster.namespace.as_deref().unwrap_or("default").into();
    draft.minor_version = cluster.stated_version.map(|version| version.0);
    Ok(draft)
}

/// Renders the chart twice, and gives the second render too.
fn job(flags: &HardenFlags, draft: &Draft) -> Result<(Job, String), Error> {
    let secrets = Secrets::default();
    let refuse = |error: TrialError| {
        let (problem, remedy) = error.in_words();
        Error::new(Id::InvalidCall, secrets.show(&problem), remedy)
    };
    let helm_flags = HelmFlags::read(&flags.helm).map_err(refuse)?;
    helm_flags.secrets().iter().for_each(|secret| secrets.add(secret));
    let mut with = Vec::new();
    for path in &flags.with {
        with.extend(rehearsal::objects(&Purpose::Manifests.read_file(path)?)?);
    }
    secrets.learn(with.iter());

    let helm = Helm::find(&flags.release, &flags.chart, helm_flags, &flags.cluster.context).map_err(refuse)?;
    let version = Vec::from_iter(draft.minor_version.map(|minor| format!("--kube-version=1.{minor}")));
    let renders = parallel::on_threads(2, [(); 2], |()| helm.template(&draft.namespace, &version));
    let mut renders = renders.into_iter().collect::<Result<Vec<_>, _>>().map_err(refuse)?;
    let (render, second) = (renders.pop().unwrap_or_default(), renders.pop().unwrap_or_default());
    secrets.learn(rehearsal::objects(&Source::new("the render", &*render))?.iter());
    let terms = flags.cluster.terms(flags.settle);
    Ok((Job { helm, render, with, check: flags.check.clone(), terms, secrets }, second))
}

fn lock_images(render: &str, draft: &Draft, flags: &HardenFlags, options: &Options) -> Result<Report, Error> {
    let policy = draft.read()?;
    let input = Input::read(&[Source::new("the render", render)], &policy)?;
    let policy = input.refine(policy, &draft.cluster())?;
    Ok(lock::add(&input, policy, &flags.registries.clone().into(), options)?.report)
}

/// Locks the images, and gives the errors that no rehearsal can mend.
fn lasting_errors(job: &Job, base: &Draft, flags: &HardenFlags, options: &Options) -> Result<Option<Report>, Error> {
    let report = lock_images(&job.render, base, flags, options)?;
    if report.reaches(Severity::Error) {
        return Ok(Some(report));
    }
    let (input, policy) = base.open(&job.render)?;
    let run = input.filter(&policy, Listing::Findings);
    job.secrets.learn(run.release.values());
    if run.release.workloads().is_empty() {
        return Err(Error::new(
            Id::InvalidCall,
            "the chart renders no workload",
            "pass the values that turn one on, after `--`",
        ));
    }
    Ok(caulk_trial::lasting_errors(&run))
}

type Rehearsed = (Result<Hardened, Unhardened>, Result<(), Error>);

/// Asks, and then does all that touches the cluster. It also tells whether all was cleared away.
fn rehearse(
    job: &Job,
    cluster: &TestCluster,
    (base, file): (Draft, &PolicyFile),
    keeps_earlier: bool,
    (flags, options): (&HardenFlags, &Options),
    progress: &Progress,
) -> Result<Rehearsed, Error> {
    let refuse = |error| session::refusal(&error, &job.secrets);
    let lock = |render: &str, draft: &Draft| {
        let report = progress.aside(|| lock_images(render, draft, flags, options))?;
        report.findings.into_iter().find(|it| it.severity == Severity::Error).map_or(Ok(()), |it| Err(it.into()))
    };
    let listener = |event: rehearsal::Progress<'_>| match event {
        rehearsal::Progress::Doing(what) => progress.doing(&what),
        rehearsal::Progress::Turn(turn) => progress.turn(&turn),
    };
    let venue = Venue::find(job, cluster, base, &lock, &listener).map_err(refuse)?;
    let plan = venue.plan().map_err(refuse)?;
    // Even a quiet run shows what it asks about.
    if !flags.cluster.yes || !console::is_quiet(options) {
        console::eprint_styled(&summary::rehearsal_plan(cluster, job, &plan));
    }
    if !flags.cluster.yes {
        session::confirm(false)?;
    }

    session::stop_on_signals(cluster)?;
    progress.start();
    let result = rehearsal::harden(&venue, file, keeps_earlier);
    if cluster.is_interrupted() {
        progress.say("Interrupted. Cleaning up…\n");
    }
    progress.doing("cleaning up");
    let cleared = venue.clear(&plan).map_err(|error| {
        let message = format!("some of the rehearsal may be left: {}", refuse(error).into_finding().message);
        Error::new(
            Id::TrialImpossible,
            message,
            format!("a later run clears the namespaces with the label {LABEL}={}", cluster.run),
        )
    });
    Ok((result, cleared))
}

fn fail(
    unhardened: Unhardened,
    cleared: Result<(), Error>,
    secrets: &Secrets,
    options: &Options,
) -> Result<Status, Error> {
    let (finding, status) = match unhardened {
        Unhardened::Failed(problem, remedy) => {
            (Finding::error(Id::RehearsalFailed, problem).help(remedy), Status::Findings)
        }
        Unhardened::Error(error) => (session::refusal(&error, secrets).into_finding(), Status::Refused),
    };
    let mut report = Report::from(finding);
    report.findings.extend(cleared.err().map(Error::into_finding));
    console::fail_with(&report, options).map(|_| status)
}

/// As one line, for a shell.
fn install_command(helm: &Helm, draft: &Draft, options: &Options) -> Result<String, Error> {
    let (own, given) = (draft.read()?.cluster, options.cluster());
    let namespace = given.namespace.as_ref().or(own.namespace.as_ref());
    let mut words = vec![format!("helm upgrade --install {} {}", quoted(&helm.release), quoted(&helm.chart))];
    words.extend(namespace.map(|namespace| format!("--namespace {namespace}")));
    words.extend(helm.flags.shown());
    words.push("--post-renderer caulk".into());
    let arguments = [
        Some(format!("--config={}", draft.path.display())),
        given.namespace.as_ref().filter(|_| given.namespace != own.namespace).map(|it| format!("--namespace={it}")),
        given
            .stated_version
            .filter(|_| given.stated_version != own.stated_version)
            .map(|it| format!("--kube-version={it}")),
    ];
    words.extend(arguments.into_iter().flatten().map(|it| format!("--post-renderer-args {}", quoted(&it))));
    Ok(words::printable(&words.join(" ")) + "\n")
}
