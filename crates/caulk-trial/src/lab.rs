//! Runs the pods that the search asks for, on a real cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use caulk_yaml::{Path, Value, words};

use crate::cluster::TestCluster;
use crate::kubectl::TrialError;
use crate::look::{LOOK, SURVEY};
use crate::render::Render;
use crate::scratch::{Content, ImagePath};
use crate::search::{Lab, Observation, PodFailure, Survey};
use crate::secrets::Secrets;
use crate::settings::Settings;
use crate::subject::Subject;
use crate::watch::{Symptom, Timing, Watch};
use crate::{clues, look, pod, rule, status};

/// A pod has had its turn.
pub struct Turn<'a> {
    pub subject: &'a Subject,
    /// What it was given.
    pub pod: String,
    pub result: String,
    pub is_good: bool,
}

/// What the trials of all workloads share.
pub struct Trials<'a> {
    pub cluster: &'a TestCluster,
    pub render: Render<'a>,
    pub secrets: &'a Secrets,
    pub timing: Timing,
    pub listener: &'a (dyn Fn(Turn<'_>) + Sync),
}

pub struct RealLab<'a> {
    trials: &'a Trials<'a>,
    subject: &'a Subject,
    /// The ports that the control opened, and how long it took to.
    ports: BTreeSet<u16>,
    took: Duration,
    /// What the control logged, for each container.
    usual_logs: Vec<String>,
    surveys: BTreeMap<usize, Survey>,
    without_shell: BTreeSet<usize>,
    places: BTreeMap<(usize, String), ImagePath>,
}

impl<'a> RealLab<'a> {
    pub fn new(trials: &'a Trials<'a>, subject: &'a Subject) -> Self {
        Self {
            trials,
            subject,
            ports: BTreeSet::new(),
            took: Duration::ZERO,
            usual_logs: Vec::new(),
            surveys: BTreeMap::new(),
            without_shell: BTreeSet::new(),
            places: BTreeMap::new(),
        }
    }

    fn start(&self, pod: &Value) -> Result<Watch<'a>, TrialError> {
        Watch::start(self.trials.cluster, &self.subject.resource.name, pod, self.trials.timing)
    }

    /// A pod that hangs needn't cost the whole timeout, once the control has shown how long a start takes.
    fn patience(&self) -> Duration {
        (Duration::from_secs(20) + self.took * 3).min(self.trials.timing.timeout.max(self.took * 2))
    }

    fn tell(&self, pod: String, result: &str, is_good: bool) {
        (self.trials.listener)(Turn { subject: self.subject, pod, result: result.into(), is_good });
    }

    fn logs(&self, watch: &Watch<'_>) -> Result<Vec<String>, TrialError> {
        let mut logs = Vec::new();
        for member in &self.subject.members {
            let has_log = status::container(&watch.status, &member.name).is_some_and(status::has_run);
            logs.push(if has_log { watch.pod.log(&member.name)? } else { String::new() });
        }
        Ok(logs)
    }

    fn observation(&self, symptom: Option<Symptom>, logs: &[String]) -> Observation {
        let members = &self.subject.members;
        let usual = |at: usize| self.usual_logs.get(at).map_or("", String::as_str);
        let mut logs: Vec<_> = logs.iter().enumerate().map(|(at, log)| clues::unusual(log, usual(at))).collect();
        let symptom = symptom.or_else(|| self.symptom_in_logs(&logs));
        let Some(Symptom { container, what, message }) = symptom else { return Observation { failure: None, logs } };

        let culprit = members.iter().position(|member| Some(member.name.as_str()) == container.as_deref());
        let log = culprit.map_or_else(|| logs.concat(), |at| logs[at].clone());
        let denial = clues::best_line(&log).filter(|line| clues::is_denial(line));
        let quote = denial.or(message.as_deref()).or(clues::best_line(&log)).map(String::from);
        if let Some(at) = culprit {
            logs[at].extend(message);
        }
        let what = match container {
            Some(name) if members.len() > 1 => format!("`{name}` {what}"),
            _ => what,
        };
        Observation { failure: Some(PodFailure { what, quote }), logs }
    }

    /// What is wrong with a pod that stayed up, by the lines that the control didn't log.
    fn symptom_in_logs(&self, logs: &[Vec<String>]) -> Option<Symptom> {
        let is_the_control = self.usual_logs.is_empty();
        if is_the_control {
            return None;
        }
        // A pod with no port and no probe can show only in its log that it doesn't work.
        let has_only_its_log = self.ports.is_empty() && !self.subject.has_readiness_probe;
        let (is_symptom, what): (fn(&str) -> bool, _) = if has_only_its_log {
            (clues::is_denial, "stayed up, but logged a denial")
        } else {
            (clues::is_fatal_denial, "stayed up, but logged a fatal error")
        };
        let at = logs.iter().position(|log| log.iter().any(|line| is_symptom(line)))?;
        Some(Symptom { container: Some(self.subject.members[at].name.to_string()), what: what.into(), message: None })
    }

    /// Asks each running container of the control about itself. A user who may not `exec` gets fewer candidates.
    fn survey_control(&mut self, watch: &Watch<'_>) {
        for (at, member) in self.subject.members.iter().enumerate().filter(|(_, member)| member.is_on_trial) {
            let container = format!("--container={}", member.name);
            let exec = ["exec", &watch.pod.name, &container, "--", "sh", "-c", SURVEY];
            let Ok(reply) = self.trials.cluster.kubectl.call(&exec, String::new()) else { continue };
            if let Some(survey) = look::read_survey(&reply.stdout) {
                self.surveys.insert(at, survey);
            } else if reply.stderr.contains("executable file") {
                self.without_shell.insert(at);
            }
        }
    }

    /// Runs a script in a fresh container of an image, where nothing has been written yet.
    fn ask_image(&mut self, at: usize, script: &str, arguments: &[&str]) -> Result<Option<String>, TrialError> {
        if self.without_shell.contains(&at) {
            return Ok(None);
        }
        let member = &self.subject.members[at];
        let mut watch = self.start(&pod::for_script(&self.subject.control, &member.container, script, arguments))?;
        while !watch.poll()?.has_failed() && watch.pod.created.elapsed() < self.trials.timing.lifetime() / 2 {}
        let code = |container: &Value| container["state"]["terminated"]["exitCode"].as_int();
        if status::container(&watch.status, &member.name).and_then(code) != Some(0) {
            self.without_shell.insert(at);
            return Ok(None);
        }
        watch.pod.log(&member.name).map(Some)
    }
}

impl Lab for RealLab<'_> {
    fn control(&mut self) -> Result<Observation, TrialError> {
        let mut watch = self.start(&self.subject.control)?;
        let symptom = watch.learn(&self.subject.service_ports, self.subject.has_readiness_probe)?;
        let logs = self.logs(&watch)?;
        let observation = self.observation(symptom, &logs);
        self.tell("as rendered".into(), observation.in_brief(), observation.failure.is_none());
        if observation.failure.is_none() {
            self.survey_control(&watch);
        }
        (self.ports, self.took, self.usual_logs) = (watch.open.clone(), watch.took, logs);
        Ok(observation)
    }

    /// The kubelet is the judge, since it comes by the pod's address. Each guess becomes a quick readiness probe of the control.
    fn refute_guesses(&mut self) -> Result<Vec<(usize, String)>, TrialError> {
        let mut pod = self.subject.control.clone();
        let mut waiting = Vec::new();
        for (at, member) in self.subject.members.iter().enumerate() {
            if let Some((guess, path)) = member.guess.as_ref().zip(path_of(&pod, &member.name)) {
                pod.put(&path.key("readinessProbe"), guess.as_quick_probe());
                waiting.push((at, member, guess));
            }
        }
        let mut watch = self.start(&pod)?;
        let (mut began, mut refuted) = (None, Vec::new());
        while !waiting.is_empty() {
            let has_failed = watch.poll()?.has_failed();
            let waited = began.get_or_insert_with(Instant::now).elapsed();
            for (at, member, guess) in std::mem::take(&mut waiting) {
                let is_ready = status::container(&watch.status, &member.name).is_some_and(|it| it["ready"].is_true());
                let refutation = match guess.kills_after {
                    Some(limit) if is_ready && waited + Duration::from_secs(5) > limit => {
                        let time = words::count(waited.as_secs(), "second");
                        Some(format!("it takes {time} to open, and may be restarted first"))
                    }
                    _ if is_ready => None,
                    _ if has_failed => Some("the pod failed while it was probed".into()),
                    _ if waited > self.patience() => Some("the kubelet can't connect to it".into()),
                    _ => {
                        waiting.push((at, member, guess));
                        continue;
                    }
                };
                let result = if refutation.is_none() { "passes" } else { "fails" };
                self.tell(format!("guessed probe of port {}", guess.port), result, refutation.is_none());
                refuted.extend(refutation.map(|reason| (at, reason)));
            }
        }
        Ok(refuted)
    }

    fn survey(&mut self, container: usize) -> Result<Survey, TrialError> {
        if let Some(survey) = self.surveys.remove(&container) {
            return Ok(survey);
        }
        let is_locked = self.subject.members[container].image_uid.is_some();
        let answer = if is_locked { None } else { self.ask_image(container, SURVEY, &[])? };
        Ok(answer.as_deref().and_then(look::read_survey).unwrap_or_default())
    }

    fn look(&mut self, container: usize, paths: &[&str]) -> Result<Option<Vec<ImagePath>>, TrialError> {
        let key = |path: &str| (container, path.to_owned());
        let new: Vec<_> = paths.iter().copied().filter(|path| !self.places.contains_key(&key(path))).collect();
        if !new.is_empty() {
            let answer = self.ask_image(container, LOOK, &new)?;
            let Some(places) = answer.and_then(|answer| look::read_places(&answer, new.len())) else { return Ok(None) };
            for (path, mut place) in new.into_iter().zip(places) {
                // A name that isn't the image's own would put the secret into the policy.
                if place.content == Content::Absent && self.trials.secrets.are_in(last_part(&place.path)) {
                    place.content = Content::Files;
                }
                self.places.insert(key(path), place);
            }
        }
        Ok(paths.iter().map(|path| self.places.get(&key(path)).cloned()).collect())
    }

    fn run(&mut self, settings: &Settings) -> Result<Observation, TrialError> {
        let observation = match rule::find(self.trials.render, self.subject, settings) {
            Ok(candidate) => {
                let mut watch = self.start(&candidate.pod)?;
                let symptom = watch.verify(&self.ports, self.patience() + probe_delay(&candidate.pod))?;
                self.observation(symptom, &self.logs(&watch)?)
            }
            Err(refusal) => {
                let failure = PodFailure { what: "isn't allowed by the policy".into(), quote: Some(refusal) };
                Observation { failure: Some(failure), logs: Vec::new() }
            }
        };
        self.tell(settings.describe(self.subject), observation.in_brief(), observation.failure.is_none());
        Ok(observation)
    }
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn path_of(pod: &Value, container: &str) -> Option<Path> {
    ["initContainers", "containers"].into_iter().find_map(|list| {
        let at = pod["spec"][list].items().iter().position(|each| each["name"].str() == container)?;
        Some(Path::of(&["spec", list]).index(at))
    })
}

/// The longest that a pod's probes can take to notice that it is up. The policy may have added some that the control lacked.
fn probe_delay(pod: &Value) -> Duration {
    let mut longest = 0;
    for container in pod["spec"]["initContainers"].items().iter().chain(pod["spec"]["containers"].items()) {
        let (startup, readiness) = (&container["startupProbe"], &container["readinessProbe"]);
        longest = longest.max(seconds_to_notice(startup).saturating_add(seconds_to_notice(readiness)));
    }
    Duration::from_secs(longest.min(3600).unsigned_abs())
}

fn seconds_to_notice(probe: &Value) -> i64 {
    if probe.is_null() {
        return 0;
    }
    let initial_delay = probe["initialDelaySeconds"].as_int().unwrap_or(0);
    initial_delay.saturating_add(probe["periodSeconds"].as_int().unwrap_or(10))
}
