//! Runs the pods that the search asks for, on a real cluster.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use caulk_yaml::{Path, Value, parallel, words};

use crate::cluster::{Claim, Namespace};
use crate::disks::Disk;
use crate::error::TrialError;
use crate::inspector::Inspector;
use crate::observe::status::PodState;
use crate::observe::{Baseline, MOST_RESTARTS, Timing, Watch, probes, status};
use crate::proposal::Verdict;
use crate::render::Render;
use crate::scratch::ImagePath;
use crate::search::{self, Cause, Conclusion, History, Lab, Observation, Owner, PodFailure, Survey};
use crate::secrets::Secrets;
use crate::settings::{Grade, Settings};
use crate::subject::{Judge, Subject};
use crate::{clues, disks, pod, rule};

/// A pod, or a step of a rehearsal, has had its turn.
pub struct Turn<'a> {
    /// The workload's, or the release's.
    pub name: &'a str,
    pub what: String,
    pub result: String,
    pub is_good: bool,
}

/// What the user says of how to try.
#[derive(Clone)]
pub struct Terms {
    pub timing: Timing,
    /// Whether there is no old data.
    pub has_new_volumes: bool,
    /// For preparing volumes, before the pod's own images.
    pub shell_image: Option<String>,
}

/// What the trials of all workloads share.
pub struct Trials<'a> {
    pub namespace: &'a Namespace<'a>,
    pub render: Render<'a>,
    pub secrets: &'a Secrets,
    pub terms: &'a Terms,
    pub listener: &'a (dyn Fn(Turn<'_>) + Sync),
}

/// Each workload has one pod at a time.
pub const MOST_AT_ONCE: usize = 10;

impl Trials<'_> {
    /// Tries the workloads side by side, and calls `finished` after each.
    ///
    /// It leaves pods that are being deleted, and after an interrupt some that aren't: call [`Namespace::delete_all`] next.
    pub fn run(&self, subjects: &[Subject], finished: impl Fn() + Sync + Send) -> Vec<Verdict> {
        parallel::on_threads(MOST_AT_ONCE, subjects, |subject| {
            let conclusion = self.search(subject, &History::default(), None);
            finished();
            Verdict::of(conclusion, subject, self.render, self.secrets)
        })
    }

    /// `installed` is a pod of the unhardened release.
    pub(crate) fn search(
        &self,
        subject: &Subject,
        history: &History,
        installed: Option<&str>,
    ) -> Result<Conclusion, TrialError> {
        let mut conclusion = search::search(subject, &mut RealLab::new(self, subject, installed), history)?;
        if let Conclusion::Proven(proof) = &mut conclusion {
            proof.relies_on_fs_group &= !self.terms.has_new_volumes;
        }
        Ok(conclusion)
    }
}

struct RealLab<'a> {
    trials: &'a Trials<'a>,
    subject: &'a Subject,
    inspector: Inspector<'a>,
    /// A pod of the unhardened release, to learn from if the control doesn't run on its own.
    installed: Option<&'a str>,
    /// `None` if no trial pod can tell anything, so that only a rehearsal judges.
    baseline: Option<Baseline>,
    /// For each container that wants one.
    probes: BTreeMap<usize, Vec<Value>>,
    /// `None` if the pod needs no preparer, or no image will do for one. Its volumes are then emptyDirs.
    preparer: Option<Value>,
    /// With what the control wrote.
    old: Vec<Claim<'a>>,
    /// For one candidate after another.
    new: Vec<Claim<'a>>,
    /// Whether the control could do with one.
    has_lost_and_found: bool,
}

impl<'a> RealLab<'a> {
    fn new(trials: &'a Trials<'a>, subject: &'a Subject, installed: Option<&'a str>) -> Self {
        Self {
            trials,
            subject,
            inspector: Inspector::new(trials.namespace, subject, trials.secrets, trials.terms.timing),
            installed,
            baseline: None,
            probes: BTreeMap::new(),
            preparer: None,
            old: Vec::new(),
            new: Vec::new(),
            has_lost_and_found: true,
        }
    }

    fn start(&self, pod: &Value, disk: Disk<'_>, restarts: i64) -> Result<Watch<'a>, TrialError> {
        let (namespace, timing) = (self.trials.namespace, self.trials.terms.timing);
        let mut pod = pod::restarting(pod, self.subject, restarts);
        if let Some(image) = &self.preparer {
            pod = disks::prepared(&pod, self.subject, image, disk, &namespace.name);
        }
        Ok(Watch::new(namespace.start(&self.subject.resource.name, &pod, timing.lifetime())?, timing, restarts))
    }

    /// The next pod on a claim must not meet this one there. For a pod that has one, it gives the logs up to its end.
    fn finish(&self, watch: Watch<'_>) -> Result<Vec<String>, TrialError> {
        let containers = self.subject.members.iter().map(|member| member.name.as_str());
        if self.old.is_empty() { Ok(Vec::new()) } else { watch.pod.finish(containers) }
    }

    fn tell(&self, what: String, result: &str, is_good: bool) {
        let result = self.trials.secrets.show(result);
        (self.trials.listener)(Turn { name: &self.subject.resource.name, what, result, is_good });
    }

    fn restarts(&self) -> i64 {
        self.baseline.as_ref().map_or(0, |baseline| baseline.restarts)
    }

    fn make_claims(&mut self) -> Result<(), TrialError> {
        let (namespace, subject) = (self.trials.namespace, self.subject);
        if !subject.disks.is_empty() || subject.has_own_record() {
            self.preparer = self.inspector.image_with_tools(self.trials.terms.shell_image.as_deref())?;
        }
        for disk in subject.disks.iter().filter(|_| self.preparer.is_some()) {
            self.old.push(namespace.claim(&subject.resource.name, &disk.claim)?);
            self.new.push(namespace.claim(&subject.resource.name, &disk.claim)?);
        }
        Ok(())
    }

    fn run_control(&mut self, is_lax: bool) -> Result<Observation, TrialError> {
        let on = &self.old;
        let disk = if is_lax { Disk::Lax { on } } else { Disk::New { on, has_lost_and_found: true } };
        let mut watch = self.start(&self.subject.control, disk, MOST_RESTARTS)?;
        let (baseline, observation) = Baseline::learn(&mut watch, self.subject)?;
        let what = if is_lax { "as rendered, on an open volume" } else { "as rendered" };
        self.tell(what.into(), observation.in_brief(self.subject), observation.failure.is_none());
        if observation.failure.is_none() {
            self.learn_from(&watch)?;
            (self.baseline, self.has_lost_and_found) = (Some(baseline), !is_lax);
        }
        let logs = self.finish(watch)?;
        self.baseline.iter_mut().for_each(|baseline| baseline.learn_end(&logs));
        Ok(observation)
    }

    fn run_controls(&mut self) -> Result<Observation, TrialError> {
        self.make_claims()?;
        let observation = self.run_control(false)?;
        // A chart may count on storage like kind's.
        if observation.failure.is_some() && !self.old.is_empty() { self.run_control(true) } else { Ok(observation) }
    }

    fn learn_from(&mut self, watch: &Watch<'_>) -> Result<(), TrialError> {
        for (at, member) in self.subject.members.iter().enumerate().filter(|_| !self.subject.runs_to_completion) {
            let survey = self.inspector.survey_running(&watch.pod, at);
            if member.wants_probe {
                self.probes.insert(at, probes::candidates(&watch.pod, self.subject, at, &survey)?);
            }
        }
        Ok(())
    }

    /// How long each probe took to pass, or why it didn't. The kubelet is the judge, since it comes by the pod's address.
    fn run_probes(&self, probes: &[(usize, Value)]) -> Result<Vec<Result<Duration, &'static str>>, TrialError> {
        let Some(baseline) = self.baseline.as_ref().filter(|_| !probes.is_empty()) else {
            return Ok(vec![Ok(Duration::ZERO); probes.len()]);
        };
        let mut pod = self.subject.control.clone();
        for (at, probe) in probes {
            if let Some(path) = path_of(&pod, &self.subject.members[*at].name) {
                pod.put(&path.key("readinessProbe"), probe.with("periodSeconds", 1));
            }
        }
        let mut watch = self.start(&pod, Disk::Copy { of: &self.old, owner: None }, self.restarts())?;
        let (mut began, mut results) = (None, vec![None; probes.len()]);
        while results.contains(&None) {
            let has_failed = matches!(watch.poll()?, PodState::Failed(_));
            let waited = began.get_or_insert_with(Instant::now).elapsed();
            for ((at, _), result) in probes.iter().zip(&mut results).filter(|(_, result)| result.is_none()) {
                let own = status::container(&watch.seen["status"], &self.subject.members[*at].name);
                *result = match own.is_some_and(|it| it["ready"].is_true()) {
                    true => Some(Ok(waited)),
                    false if has_failed => Some(Err("the pod failed while it was probed")),
                    false => (waited > baseline.patience(watch.timing.timeout))
                        .then_some(Err("the kubelet can't connect to it")),
                };
            }
        }
        self.finish(watch)?;
        Ok(results.into_iter().flatten().collect())
    }

    fn run_on(&self, pod: &Value, disk: Disk<'_>) -> Result<Observation, TrialError> {
        let Some(baseline) = &self.baseline else { return Ok(Observation::default()) };
        let mut watch = self.start(pod, disk, baseline.restarts)?;
        let observation = baseline.verify(&mut watch, self.subject)?;
        Ok(baseline.verify_end(self.subject, observation, &self.finish(watch)?))
    }

    /// On a new disk, on the data that a live release has, and at a second start. Tells the first failure.
    fn run_on_each_disk(&self, pod: &Value) -> Result<Observation, TrialError> {
        let mut observation =
            self.run_on(pod, Disk::New { on: &self.new, has_lost_and_found: self.has_lost_and_found })?;
        let has_old_data = !self.trials.terms.has_new_volumes && !self.subject.has_assigned_uid();
        if self.old.is_empty() && has_old_data && self.baseline.is_some() && self.subject.changes_writer(pod) {
            let what =
                "can't be tried on old data, as no image of the pod has a shell to copy it with; see `--shell-image`";
            observation.failure.get_or_insert(PodFailure::new(what, Cause::OldData));
        }
        if self.old.is_empty() || self.subject.runs_to_completion {
            return Ok(observation);
        }
        let mut later = Vec::new();
        if has_old_data {
            let owners = [None].into_iter().chain(self.subject.earlier_writer(pod).map(Some));
            later.extend(owners.map(|owner| (Disk::Copy { of: &self.old, owner }, "on old data")));
        }
        later.push((Disk::Kept { on: &self.new }, "at a second start"));
        for (disk, when) in later {
            if observation.failure.is_some() {
                break;
            }
            observation = self.run_on(pod, disk)?;
            // Scratch space may yet help with a path that isn't on a volume.
            let is_about_the_data =
                !self.subject.is_all_off_its_claims(&clues::denied_paths(&observation.logs.concat()));
            if let Some(failure) = &mut observation.failure {
                failure.what = format!("{when}, {}", failure.what);
                failure.cause =
                    if matches!(disk, Disk::Copy { .. }) && is_about_the_data { Cause::OldData } else { failure.cause };
            }
        }
        Ok(observation)
    }

    fn candidate(&self, settings: &Settings) -> Result<Value, String> {
        let mut pod = rule::find(self.trials.render, self.subject, settings)?.pod;
        let members = self.subject.members.iter().zip(&settings.containers);
        if members.into_iter().any(|(member, own)| member.intent.removes_fixed_ids && own.grade == Grade::Restricted) {
            pod = pod.with("spec", pod::with_assigned_uid(&pod["spec"], self.trials.namespace.assigned_uid()));
        }
        Ok(pod)
    }
}

impl Lab for RealLab<'_> {
    fn control(&mut self) -> Result<Observation, TrialError> {
        if self.subject.judge != Judge::Rehearsal {
            let outcome = self.run_controls();
            let is_unfit = matches!(outcome, Ok(Observation { failure: Some(_), .. }) | Err(TrialError::Lacks(_)));
            if !is_unfit || self.subject.judge == Judge::Trial {
                return outcome;
            }
        }
        if let Some(name) = self.installed {
            self.learn_from(&Watch::new(self.trials.namespace.installed(name), self.trials.terms.timing, 0))?;
        }
        Ok(Observation::default())
    }

    fn runs_pods(&self) -> bool {
        self.baseline.is_some()
    }

    fn find_probes(&mut self) -> Result<BTreeMap<usize, Value>, TrialError> {
        let mut found = BTreeMap::new();
        for turn in 0.. {
            let open = self.probes.iter().filter(|(at, _)| !found.contains_key(*at));
            let next: Vec<_> = open.filter_map(|(at, all)| Some((*at, all.get(turn)?.clone()))).collect();
            if next.is_empty() {
                break;
            }
            for (result, (at, probe)) in self.run_probes(&next)?.into_iter().zip(next) {
                if self.runs_pods() {
                    self.tell(
                        format!("probe by {}", probes::describe(&probe)),
                        passing(result.is_ok()),
                        result.is_ok(),
                    );
                }
                found.extend(result.ok().map(|_| (at, probe)));
            }
        }
        Ok(found)
    }

    fn refute_guesses(&mut self, of: &[usize]) -> Result<Vec<(usize, String)>, TrialError> {
        let guesses: Vec<_> =
            of.iter().filter_map(|&at| Some((at, self.subject.members[at].guess.as_ref()?))).collect();
        let results = self.run_probes(&Vec::from_iter(guesses.iter().map(|(at, guess)| (*at, guess.as_probe()))))?;
        let mut refuted = Vec::new();
        for ((at, guess), result) in guesses.into_iter().zip(results) {
            let refutation = match (result, guess.kills_after) {
                _ if !self.runs_pods() => Some("its pod doesn't run on its own".into()),
                (Ok(took), Some(limit)) if took + Duration::from_secs(5) > limit => Some(format!(
                    "it takes {} to open, and may be restarted first",
                    words::count(took.as_secs(), "second")
                )),
                (result, _) => result.err().map(String::from),
            };
            self.tell(
                format!("guessed probe of port {}", guess.port),
                passing(refutation.is_none()),
                refutation.is_none(),
            );
            refuted.extend(
                refutation.map(|reason| (at, format!("the guess of port {} is refuted, as {reason}", guess.port))),
            );
        }
        Ok(refuted)
    }

    fn survey(&mut self, container: usize) -> Result<Survey, TrialError> {
        self.inspector.survey(container)
    }

    fn look(&mut self, container: usize, paths: &[&str]) -> Result<Option<Vec<ImagePath>>, TrialError> {
        self.inspector.look(container, paths)
    }

    fn run(&mut self, settings: &Settings) -> Result<Observation, TrialError> {
        let observation = match self.candidate(settings) {
            Ok(_) if !self.runs_pods() => return Ok(Observation::default()),
            Ok(pod) => self.run_on_each_disk(&pod)?,
            Err(refusal) => Observation::failing(PodFailure {
                quote: Some(refusal),
                ..PodFailure::new("isn't allowed by the policy", Cause::Final)
            }),
        };
        self.tell(settings.describe(self.subject), observation.in_brief(self.subject), observation.failure.is_none());
        Ok(observation)
    }

    fn owner_that_unlocks(&mut self, settings: &Settings) -> Result<Option<Owner>, TrialError> {
        let Some(pod) = self.candidate(settings).ok().filter(|_| !self.old.is_empty()) else { return Ok(None) };
        let Some(owner) = self.subject.writer_in(&pod) else { return Ok(None) };
        let observation = self.run_on(&pod, Disk::Copy { of: &self.old, owner: Some(owner) })?;
        let what = format!("{}, on old data that was given to UID {owner}", settings.describe(self.subject));
        self.tell(what, observation.in_brief(self.subject), observation.failure.is_none());
        let group = pod["spec"]["securityContext"]["fsGroup"].as_int().unwrap_or(owner.into());
        Ok(observation.failure.is_none().then_some(Owner { user: owner, group }))
    }
}

fn passing(is_good: bool) -> &'static str {
    if is_good { "passes" } else { "fails" }
}

fn path_of(pod: &Value, container: &str) -> Option<Path> {
    ["initContainers", "containers"].into_iter().find_map(|list| {
        let at = pod["spec"][list].items().iter().position(|each| each["name"].str() == container)?;
        Some(Path::of(&["spec", list]).index(at))
    })
}
