//! `caulk harden`: trial pods search for settings, and a rehearsal of the real release judges them.
//!
//! `performance` has the steps of one rehearsal, each on a `stage`, which is one install in a `site`. This file repeats
//! them until one passes, and `parts` says who steps back after each that doesn't.

mod cast;
mod draft;
mod flags;
mod footprint;
mod forecast;
mod helm;
mod monitor;
mod parts;
mod performance;
pub mod post_render;
mod process;
mod rollout;
mod site;
mod stage;
mod venue;
mod workshop;

use caulk_engine::error::Error;
use caulk_engine::report::Listing;
use caulk_k8s::pod_security::Level;
use caulk_k8s::{Resource, resource};
use caulk_yaml::{Value, parallel};
pub use draft::{Draft, stamp};
pub use flags::HelmFlags;
pub use footprint::objects;
use forecast::Forecast;
pub use helm::Helm;
use parts::{Answer, Part};
use performance::{Original, Performance, Setback, Stop};
pub use venue::{Plan, Venue};

use crate::error::TrialError;
use crate::lab::{MOST_AT_ONCE, Terms, Trials, Turn};
use crate::policy_file::PolicyFile;
use crate::proposal::Verdict;
use crate::secrets::Secrets;

/// Adds the images of a render to the lock of a policy.
pub type LockImages<'a> = &'a (dyn Fn(&str, &Draft) -> Result<(), Error> + Sync);

/// What the user asks for.
pub struct Job {
    pub helm: Helm,
    /// As `helm template` prints it.
    pub render: String,
    /// The objects that the chart expects to find.
    pub with: Vec<Value>,
    pub check: Option<String>,
    pub terms: Terms,
    pub secrets: Secrets,
}

pub enum Progress<'a> {
    Doing(String),
    Turn(Turn<'a>),
}

/// A policy that has passed.
pub struct Hardened {
    pub file: PolicyFile,
    pub rows: Vec<Row>,
    /// What the fresh install's namespace enforced.
    pub level: Option<Level>,
    /// What a person should know of the whole release.
    pub remarks: Vec<String>,
}

/// What became of one workload, for a person.
pub struct Row {
    pub workload: Resource,
    pub level: Option<Level>,
    pub probes: String,
    pub settings: String,
    pub remarks: Vec<String>,
}

pub enum Unhardened {
    /// No settings pass, with the problem and the remedy.
    Failed(String, &'static str),
    Error(TrialError),
}

impl<E: Into<TrialError>> From<E> for Unhardened {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

/// Finds the rules of trials for `file`. With `keeps_earlier`, those that it has are rehearsed first.
///
/// Whatever it returns, call [`Venue::clear`] next.
pub fn harden(venue: &Venue<'_>, file: &PolicyFile, keeps_earlier: bool) -> Result<Hardened, Unhardened> {
    site::clear_abandoned(venue.cluster)?;
    let performance = Performance::new(venue);
    let original = as_it_is(&performance)?;
    let earlier = if keeps_earlier { file.tried_rules() } else { Vec::new() };
    let parts =
        original.cast.selection.subjects.iter().map(|it| Part::new(it, &earlier, original.cast.render())).collect();
    let mut company = Company { performance, file, parts, rows: Vec::new(), level: None, remarks: Vec::new() };
    company.converge(original)?;
    company.regain()?;
    let remarks = [company.performance.usual().failures.clone(), std::mem::take(&mut company.remarks)].concat();
    Ok(Hardened { file: company.policy()?, rows: company.rows, level: company.level, remarks })
}

fn as_it_is<'a>(performance: &Performance<'a>) -> Result<Original<'a>, Unhardened> {
    performance.original().map_err(|stop| match stop {
                Stop::Error(error @ TrialError::Lacks(_)) => {
            TrialError::new(error.in_words().0, "pass the objects that the chart expects to find with `--with`").into()
        }
        Stop::Error(error) => error.into(),
        Stop::Setback(setback) => Unhardened::Failed(
            format!("the chart doesn't work on this cluster as it is: {}", setback.why),
            "pass the values that it needs after `--`, and objects that it expects with `--with`; give a slow one `--timeout`",
        ),
    })
}

struct Company<'a> {
    performance: Performance<'a>,
    file: &'a PolicyFile,
    parts: Vec<Part>,
    /// Of the last rehearsal that passed, as are the next two.
    rows: Vec<Row>,
    level: Option<Level>,
    remarks: Vec<String>,
}

impl<'a> Company<'a> {
    fn policy(&self) -> Result<PolicyFile, Error> {
        self.file.with_tried_rules(&Vec::from_iter(self.parts.iter().filter_map(Part::rule)))
    }

    /// Searches and rehearses until a rehearsal passes. Each failure takes something away for good, so this ends.
    fn converge(&mut self, mut original: Original<'a>) -> Result<(), Unhardened> {
        let mut has_control = false;
        loop {
            self.search(&mut original)?;
            let Some(setback) = self.rehearse(original)? else { return Ok(()) };
            if !parts::blame_the_culprit(&mut self.parts, &setback) && !parts::blame_the_earlier(&mut self.parts) {
                if !std::mem::replace(&mut has_control, true) {
                    self.control(&setback)?;
                }
                if !parts::blame_all(&mut self.parts, &setback) {
                    let problem =
                        format!("the {} fails even with nothing of the search's: {}", setback.step, setback.why);
                    return Err(Unhardened::Failed(
                        problem,
                        "one of the policy's own rules is the cause; `caulk diff` shows what they do",
                    ));
                }
            }
            original = as_it_is(&self.performance)?;
        }
    }

    /// Makes sure that a step passes without any hardening, before settings are given up for it.
    fn control(&self, setback: &Setback) -> Result<(), Unhardened> {
        match self.performance.rehearse(as_it_is(&self.performance)?, None, Some(setback.half)) {
            Ok(()) => Ok(()),
            Err(Stop::Error(error)) => Err(error.into()),
            Err(Stop::Setback(setback)) => Err(Unhardened::Failed(
                format!("the chart fails the {} without any hardening: {}", setback.step, setback.why),
                "mend that first; a chart that makes a new password at each upgrade needs a fixed one among its values",
            )),
        }
    }

    /// Where several workloads stepped back for one failure, gives each its settings again, and keeps those that pass.
    fn regain(&mut self) -> Result<(), Unhardened> {
        let yielded: Vec<_> =
            self.parts.iter_mut().enumerate().filter_map(|(at, it)| Some((at, it.yielded.take()?))).collect();
        let (mut is_any_at_fault, last) = (false, yielded.last().map(|(at, _)| *at));
        for (at, answer) in yielded {
            // All of them together are known to fail.
            if Some(at) == last && !is_any_at_fault {
                break;
            }
            let passed = std::mem::replace(&mut self.parts[at].answer, answer);
            if self.rehearse(as_it_is(&self.performance)?)?.is_some() {
                (self.parts[at].answer, is_any_at_fault) = (passed, true);
            }
        }
        Ok(())
    }

    fn search(&mut self, original: &mut Original<'_>) -> Result<(), Unhardened> {
        let venue = self.performance.venue;
        let (input, earlier) = venue.base.with_text(self.file.text()).open(&original.cast.render)?;
        original.cast.selection.remember(&input.filter(&earlier, Listing::Findings));
        for part in &mut self.parts {
            let subjects = &original.cast.selection.subjects;
            if let Some(subject) = subjects.iter().find(|it| it.target == part.subject.target) {
                part.subject = subject.clone();
            }
        }
        (venue.listener)(Progress::Doing("searching with trial pods".into()));
        let (pods, listener) = (original.stage.running_pods()?, venue.listener);
        let trials = Trials {
            namespace: original.stage.namespace(),
            render: original.cast.render(),
            secrets: &venue.job.secrets,
            terms: &venue.job.terms,
            listener: &|turn| listener(Progress::Turn(turn)),
        };
        let open = self.parts.iter_mut().filter(|part| matches!(part.answer, Answer::Open));
        let results = parallel::on_threads(MOST_AT_ONCE, Vec::from_iter(open), |part| {
            let installed = pods.iter().find(|pod| cast::is_of(pod, &part.subject)).map(resource::name);
            let conclusion = match trials.search(&part.subject, &part.history, installed) {
                Err(error) if !matches!(error, TrialError::Lacks(_)) => return Err(error),
                conclusion => conclusion,
            };
            part.answer = Answer::Found(Verdict::of(conclusion, &part.subject, trials.render, trials.secrets));
            Ok(())
        });
        results.into_iter().collect::<Result<(), _>>()?;
        for part in &self.parts {
            if let Answer::Found(verdict) = &part.answer
                && let Some(why) = verdict.why_unproven(&part.subject.resource).filter(|_| verdict.is_failure())
            {
                return Err(Unhardened::Failed(
                    why,
                    "change the policy for that workload, or leave it alone with `skip: true`",
                ));
            }
        }
        Ok(original.stage.namespace().delete_all()?)
    }

    fn rehearse(&mut self, original: Original<'_>) -> Result<Option<Box<Setback>>, Unhardened> {
        let venue = self.performance.venue;
        let draft = venue.base.with_text(self.policy()?.text());
        let forecast = Forecast::of(&draft, &original.cast, venue.job.helm.is_3)?;
        let rows = forecast.levels.iter().map(|(workload, level)| self.row(workload, *level, &original)).collect();
        match self.performance.rehearse(original, Some((&draft, &forecast)), None) {
            Ok(()) => {}
            Err(Stop::Setback(setback)) => return Ok(Some(setback)),
            Err(Stop::Error(error)) => return Err(error.into()),
        }
        let unchangeable = forecast.unchangeable.iter().filter(|_| !venue.job.terms.has_new_volumes);
        let remark = |it| {
            format!(
                "Kubernetes lets no upgrade change {it}. If a live release has it, delete it first, as the rehearsal did. It then runs again"
            )
        };
        (self.rows, self.level, self.remarks) = (rows, forecast.level, unchangeable.map(remark).collect());
        Ok(None)
    }

    fn row(&self, workload: &Resource, level: Option<Level>, original: &Original<'_>) -> Row {
        let selection = &original.cast.selection;
        let subject = selection.subjects.iter().find(|subject| subject.resource == *workload);
        let part = self.parts.iter().find(|part| subject.is_some_and(|subject| subject.target == part.subject.target));
        let left_out = selection
            .left_out
            .iter()
            .filter(|(own, _)| own == workload)
            .map(|(_, why)| format!("it is left out: {why}"));
        let row = Row {
            workload: workload.clone(),
            level,
            probes: String::new(),
            settings: String::new(),
            remarks: left_out.collect(),
        };
        match part.map(|part| &part.answer) {
            Some(Answer::Earlier(_)) => Row { settings: "as before".into(), ..row },
            Some(Answer::Found(Verdict::Proven(it))) => {
                Row { probes: it.probes.clone(), settings: it.settings.clone(), remarks: it.remarks.clone(), ..row }
            }
            Some(Answer::Found(Verdict::Unrepeatable(why))) => {
                Row { remarks: vec![format!("it is left out: {why}")], ..row }
            }
            _ => row,
        }
    }
}
