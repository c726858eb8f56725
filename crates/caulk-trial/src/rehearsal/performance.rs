//! The steps of a rehearsal, in their order: the chart as it is, its upgrade, and a fresh install.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Instant;

use caulk_k8s::pod_security::Level;
use caulk_k8s::resource;
use caulk_yaml::{Value, parallel};

use super::cast::{self, Cast};
use super::draft::Draft;
use super::forecast::Forecast;
use super::helm::{self, Helm};
use super::monitor::Leeway;
use super::post_render::{self, Cue, Hardening};
use super::site::Site;
use super::stage::{Failure, Outcome, Stage};
use super::venue::Venue;
use super::{Progress, rollout};
use crate::error::TrialError;
use crate::lab::{MOST_AT_ONCE, Turn};
use crate::observe::{Baseline, Watch, status};
use crate::search::Observation;
use crate::select::Sequel;
use crate::subject::{Judge, Subject};
use crate::{clues, proposal};

/// A step that failed.
pub struct Setback {
    /// Such as "upgrade".
    pub step: String,
    /// Fit to be shown.
    pub why: String,
    /// The target of the workload whose pod failed, and how it did.
    pub culprit: Option<(Value, Observation)>,
    pub half: Half,
}

/// Each has an install of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Half {
    Upgrade,
    Fresh,
}

/// What keeps a rehearsal from going on.
pub enum Stop {
    Setback(Box<Setback>),
    Error(TrialError),
}

impl<E: Into<TrialError>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

/// The chart as it is, installed, and with its data written.
pub struct Original<'a> {
    pub stage: Stage<'a>,
    pub cast: Cast,
}

/// What the first install of the chart showed. Later ones are held to it.
#[derive(Default)]
pub struct Usual {
    leeway: Option<Leeway>,
    /// By each workload's target.
    baselines: Vec<(Value, Baseline)>,
    /// The tests and CronJobs that fail, and whether `--check` does.
    excused: Vec<String>,
    is_check_excused: bool,
    /// For a person.
    pub failures: Vec<String>,
}

pub struct Performance<'a> {
    pub venue: &'a Venue<'a>,
    usual: RwLock<Usual>,
    /// How many namespaces it has had.
    sites: AtomicUsize,
}

impl<'a> Performance<'a> {
    pub fn new(venue: &'a Venue<'a>) -> Self {
        Self { venue, usual: RwLock::default(), sites: AtomicUsize::new(0) }
    }

    pub fn usual(&self) -> RwLockReadGuard<'_, Usual> {
        self.usual.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn learn(&self) -> RwLockWriteGuard<'_, Usual> {
        self.usual.write().unwrap_or_else(PoisonError::into_inner)
    }

    fn open(&self, level: Option<Level>) -> Result<Stage<'a>, TrialError> {
        let venue = self.venue;
        let number = self.sites.fetch_add(1, Ordering::Relaxed) + 1;
        let waiting =
            |object: &_| (venue.listener)(Progress::Doing(format!("waiting for another run that has {object}")));
        let site = Site::open(venue.cluster, &venue.footprint(number)?, level, &venue.workshop.lock(), &waiting)?;
        let (usual, timing) = (self.usual(), venue.job.terms.timing);
        let (leeway, excused) = (usual.leeway.unwrap_or(Leeway::at_first(timing)), usual.excused.clone());
        let (helm, workshop, secrets) = (&venue.job.helm, &venue.workshop, &venue.job.secrets);
        Ok(Stage { site, helm, workshop, secrets, timing, leeway, excused, most_restarts: 0 })
    }

    /// Does one step, and tells how it went.
    fn step(
        &self,
        name: &str,
        subjects: &[Subject],
        work: impl FnOnce() -> Result<Option<Fault>, TrialError>,
    ) -> Result<(), Stop> {
        let (listener, secrets) = (self.venue.listener, &self.venue.job.secrets);
        listener(Progress::Doing(name.into()));
        let fault = work()?.map(|fault| self.explain(fault, subjects));
        let result = fault.as_ref().map_or("works".into(), |(why, _)| why.clone());
        listener(Progress::Turn(Turn {
            name: &self.venue.job.helm.release,
            what: secrets.show(name),
            result,
            is_good: fault.is_none(),
        }));
        fault.map_or(Ok(()), |(why, culprit)| {
            Err(Stop::Setback(Box::new(Setback { step: name.into(), why, culprit, half: Half::Upgrade })))
        })
    }

    fn explain(&self, fault: Fault, subjects: &[Subject]) -> (String, Option<(Value, Observation)>) {
        let secrets = &self.venue.job.secrets;
        let (subject, observation) = match fault {
            Fault::Pod(subject, observation) => (&subjects[subject], observation),
            Fault::Step(Failure { what, trouble: None }) => return (secrets.show(&what), None),
            Fault::Step(Failure { trouble: Some(trouble), .. }) => {
                let Some(subject) = subjects.iter().find(|subject| cast::is_of(&trouble.pod, subject)) else {
                    let log = clues::unusual(&trouble.log, "");
                    let quote =
                        trouble.symptom.message.as_deref().or(clues::best_line(&log)).unwrap_or("no more is known");
                    return (
                        secrets.show(&format!(
                            "the pod {} {}: {quote}",
                            resource::name(&trouble.pod),
                            trouble.symptom.what
                        )),
                        None,
                    );
                };
                let is_at_fault = |name: &str| trouble.symptom.container.as_deref() == Some(name);
                let logs: Vec<_> = subject
                    .members
                    .iter()
                    .map(|it| if is_at_fault(&it.name) { trouble.log.clone() } else { String::new() })
                    .collect();
                let usual = self.usual();
                (
                    subject,
                    usual.baseline(subject).unwrap_or(&Baseline::default()).observation(
                        subject,
                        Some(trouble.symptom.clone()),
                        &logs,
                    ),
                )
            }
        };
        let why = observation.failure.as_ref().map(|failure| proposal::in_words(failure, secrets)).unwrap_or_default();
        (format!("{} {why}", subject.resource), Some((subject.target.clone(), observation)))
    }

    /// Does something to the release, and then holds a pod of each workload against the unhardened one.
    fn change(
        &self,
        name: &str,
        stage: &mut Stage<'_>,
        subjects: &[Subject],
        work: impl FnOnce(&mut Stage<'_>) -> Outcome,
    ) -> Result<(), Stop> {
        self.step(name, subjects, || match work(stage)? {
            Some(failure) => Ok(Some(Fault::Step(failure))),
            None => self.examine(stage, subjects),
        })
    }

    /// The first time, it only learns what is usual.
    fn examine(&self, stage: &Stage<'_>, subjects: &[Subject]) -> Result<Option<Fault>, TrialError> {
        let (pods, usual) = (stage.running_pods()?, self.usual());
        let lasting = subjects.iter().enumerate().filter(|(_, subject)| !subject.runs_to_completion);
        let examined = lasting
            .filter_map(|(at, it)| Some((at, it, pods.iter().find(|pod| cast::is_of(pod, it))?, usual.baseline(it))));
        let (namespace, timing, restarts) = (stage.namespace(), stage.timing, stage.leeway.restarts);
        let results = parallel::on_threads(MOST_AT_ONCE, Vec::from_iter(examined), |(at, subject, pod, baseline)| {
            let mut watch = Watch::new(
                namespace.installed(resource::name(pod)),
                timing,
                status::restarts(&pod["status"]) + restarts,
            );
            Ok::<_, TrialError>(match baseline {
                Some(baseline) => (at, None, baseline.verify(&mut watch, subject)?),
                None => {
                    Baseline::learn(&mut watch, subject).map(|(learnt, observation)| (at, Some(learnt), observation))?
                }
            })
        });
        drop(usual);
        for result in results {
            let (at, learnt, observation) = result?;
            if observation.failure.is_some() {
                return Ok(Some(Fault::Pod(at, observation)));
            }
            self.learn().baselines.extend(learnt.map(|learnt| (subjects[at].target.clone(), learnt)));
        }
        Ok(None)
    }

    /// The tests and the CronJobs. With `excuses`, one that fails is only noted.
    fn exercise(&self, stage: &mut Stage<'_>, subjects: &[Subject], when: &str, excuses: bool) -> Result<(), Stop> {
        let tests = stage.tests()?.into_iter().map(|test| (test["name"].str().to_owned(), None));
        let cron_jobs =
            rollout::cron_jobs(stage.namespace())?.into_iter().map(|it| (resource::name(&it).to_owned(), Some(it)));
        for (name, cron_job) in tests.chain(cron_jobs) {
            if stage.excused.contains(&name) {
                continue;
            }
            let step =
                if cron_job.is_some() { format!("CronJob {name}{when}") } else { format!("helm test {name}{when}") };
            let outcome = self.step(&step, subjects, || {
                let failure =
                    if let Some(cron_job) = &cron_job { stage.run_cron_job(cron_job) } else { stage.test(&name) };
                Ok(failure?.map(Fault::Step))
            });
            if self.is_excused(outcome, excuses)? {
                self.learn().excused.push(name.clone());
                stage.excused.push(name);
            }
        }
        Ok(())
    }

    fn is_excused(&self, outcome: Result<(), Stop>, excuses: bool) -> Result<bool, Stop> {
        match outcome {
            Err(Stop::Setback(setback)) if excuses => {
                let text =
                    format!("`{}` fails before any hardening, so it judged nothing: {}", setback.step, setback.why);
                self.learn().failures.push(text);
                Ok(true)
            }
            outcome => outcome.map(|()| false),
        }
    }

    fn check(&self, stage: &Stage<'_>, when: &str, excuses: bool) -> Result<(), Stop> {
        let Some(script) = self.venue.job.check.as_ref().filter(|_| !self.usual().is_check_excused) else {
            return Ok(());
        };
        let outcome = self.step(&format!("--check, {when}"), &[], || Ok(stage.check(script, when)?.map(Fault::Step)));
        let is_excused = self.is_excused(outcome, excuses)?;
        self.learn().is_check_excused = is_excused;
        Ok(())
    }

    fn cue(&self, stage: &Stage<'_>, draft: Option<&Draft>, on_lax_storage: Vec<(String, String)>) -> Cue {
        Cue {
            draft: draft.unwrap_or(&self.venue.base).clone(),
            namespace: stage.namespace().name.clone(),
            hardening: draft.map(|_| Hardening { assigned_uid: stage.namespace().assigned_uid(), on_lax_storage }),
        }
    }

    /// Installs the chart as it is, and lets it write its data.
    pub fn original(&self) -> Result<Original<'a>, Stop> {
        let is_first = self.usual().leeway.is_none();
        let (mut stage, mut cast, began) = (self.open(None)?, None, Instant::now());
        stage.leeway = Leeway::at_first(stage.timing);
        let cue = self.cue(&stage, None, Vec::new());
        self.step("install as it is", &[], || {
            if let Some(failure) = stage.release("install", &cue)? {
                return Ok(Some(Fault::Step(failure)));
            }
            let subjects = &cast.insert(self.cast(&stage)?).selection.subjects;
            let fault = self.examine(&stage, subjects)?.map(|fault| self.explain(fault, subjects).0);
            Ok(fault.map(|what| Fault::Step(Failure { what, trouble: None })))
        })?;
        let mut cast = cast.ok_or(TrialError::Interrupted)?;
        let leeway = Leeway::after(stage.most_restarts, began.elapsed(), stage.timing);
        if is_first {
            self.exercise(&mut stage, &cast.selection.subjects, "", true)?;
        }
        self.check(&stage, "original", is_first)?;
        stage.leeway = *self.learn().leeway.get_or_insert(leeway);

        for subject in &mut cast.selection.subjects {
            let is_never_run = subject.resource.kind == "CronJob"
                && rollout::cron_jobs(stage.namespace())?.iter().all(|it| resource::name(it) != subject.resource.name);
            if is_never_run || stage.excused.iter().any(|name| *name == subject.resource.name) {
                subject.judge = Judge::Trial;
            }
        }
        Ok(Original { stage, cast })
    }

    fn cast(&self, stage: &Stage<'_>) -> Result<Cast, TrialError> {
        let (venue, name) = (self.venue, &stage.namespace().name);
        let mut upgrade = venue.job.helm.on_chart("upgrade", name);
        upgrade.args(["--dry-run=server", "--skip-crds"]);
        let read = |record: Value| post_render::without_namespace(&helm::manifests(&record), name);
        let (installed, upgrade) = (read(stage.record()?)?, read(Helm::record(upgrade)?)?);
        (venue.lock_images)(&upgrade, &venue.base)?;
        let sequel = Sequel::Rehearsal { reaches_hooks: !venue.job.helm.is_3 };
        Ok(Cast::of(&venue.base, [&installed, &upgrade, &venue.job.render], sequel)?)
    }

    /// Upgrades the original with a policy, and then installs with it afresh. With none, it does so unhardened.
    pub fn rehearse(
        &self,
        original: Original<'_>,
        policy: Option<(&Draft, &Forecast)>,
        only: Option<Half>,
    ) -> Result<(), Stop> {
        let Original { mut stage, cast } = original;
        let (subjects, job) = (&cast.selection.subjects, self.venue.job);
        let how = if policy.is_some() { "" } else { ", unhardened" };
        let upgrades = !job.terms.has_new_volumes && only != Some(Half::Fresh);
        // The user's own test may count on the order of its stages.
        let may_overlap = upgrades && only.is_none() && job.check.is_none() && stage.leaves_room_for_another()?;
        let upgrade = move || {
            let outcome = if upgrades { self.upgrade(&mut stage, subjects, policy, how) } else { Ok(()) };
            stage.site.close().map_err(Stop::from).and(outcome)
        };
        let fresh = || {
            let mut stage = self.open(policy.and_then(|(_, forecast)| forecast.level))?;
            let outcome = self.fresh(&mut stage, subjects, policy, how).map_err(|stop| match stop {
                Stop::Setback(setback) => Stop::Setback(Box::new(Setback { half: Half::Fresh, ..*setback })),
                error => error,
            });
            stage.site.close().map_err(Stop::from).and(outcome)
        };
        if !may_overlap {
            return upgrade().and_then(|()| if only == Some(Half::Upgrade) { Ok(()) } else { fresh() });
        }
        std::thread::scope(|scope| {
            let fresh = scope.spawn(fresh);
            upgrade().and(fresh.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    fn fresh(
        &self,
        stage: &mut Stage<'_>,
        subjects: &[Subject],
        policy: Option<(&Draft, &Forecast)>,
        how: &str,
    ) -> Result<(), Stop> {
        let (draft, forecast) = policy.unzip();
        let cue = self.cue(stage, draft, Vec::new());
        let level =
            forecast.and_then(|it| it.level).map(|level| format!(" under `{}`", level.name())).unwrap_or_default();
        self.change(&format!("fresh install{level}{how}"), stage, subjects, |it| it.release("install", &cue))?;
        if self.venue.job.terms.has_new_volumes {
            self.change(&format!("upgrade of the fresh install{how}"), stage, subjects, |it| {
                it.release("upgrade", &cue)
            })?;
        }
        self.change(&format!("restart of the fresh install{how}"), stage, subjects, |it| it.restart())?;
        self.exercise(stage, subjects, " on the fresh install", false)?;
        self.check(stage, "fresh", false)?;
        if subjects.iter().any(|subject| subject.judge == Judge::Rehearsal) {
            self.step(&format!("uninstall{how}"), subjects, || Ok(stage.uninstall()?.map(Fault::Step)))?;
        }
        Ok(())
    }

    fn upgrade(
        &self,
        stage: &mut Stage<'_>,
        subjects: &[Subject],
        policy: Option<(&Draft, &Forecast)>,
        how: &str,
    ) -> Result<(), Stop> {
        let (draft, forecast) = policy.unzip();
        let usual = self.usual();
        let lax = subjects.iter().filter_map(|subject| {
            let (at, _) = usual.baseline(subject)?.access.iter().find(|(_, access)| access.is_lax)?;
            Some((
                format!("{}/{}", subject.resource.kind, subject.resource.name),
                subject.members[*at].name.to_string(),
            ))
        });
        let cue = self.cue(stage, draft, lax.collect());
        drop(usual);
        for fixed in forecast.into_iter().flat_map(|forecast| &forecast.unchangeable) {
            stage.remove(&fixed.kind, &fixed.name)?;
        }
        self.change(&format!("upgrade{how}"), stage, subjects, |it| it.release("upgrade", &cue))?;
        self.check(stage, "upgraded", false)?;
        self.change(&format!("restart after the upgrade{how}"), stage, subjects, |it| it.restart())?;
        self.exercise(stage, subjects, " after the upgrade", false)?;
        self.check(stage, "restarted", false)
    }
}

enum Fault {
    Step(Failure),
    /// With the place of its subject.
    Pod(usize, Observation),
}

impl Usual {
    fn baseline(&self, subject: &Subject) -> Option<&Baseline> {
        self.baselines.iter().find(|(target, _)| *target == subject.target).map(|(_, baseline)| baseline)
    }
}
