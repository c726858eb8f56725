//! Learns about a workload's images from inside them, and remembers the answers.

use std::collections::{BTreeMap, BTreeSet};

use caulk_yaml::Value;

use crate::cluster::{Namespace, Pod};
use crate::error::TrialError;
use crate::observe::look::{self, LOOK, SURVEY};
use crate::observe::{Timing, Watch};
use crate::scratch::{Content, ImagePath};
use crate::search::Survey;
use crate::secrets::Secrets;
use crate::subject::Subject;
use crate::{disks, pod};

pub struct Inspector<'a> {
    namespace: &'a Namespace<'a>,
    subject: &'a Subject,
    secrets: &'a Secrets,
    timing: Timing,
    surveys: BTreeMap<usize, Survey>,
    without_shell: BTreeSet<usize>,
    places: BTreeMap<(usize, String), ImagePath>,
}

impl<'a> Inspector<'a> {
    pub fn new(namespace: &'a Namespace<'a>, subject: &'a Subject, secrets: &'a Secrets, timing: Timing) -> Self {
        let (surveys, without_shell, places) = Default::default();
        Self { namespace, subject, secrets, timing, surveys, without_shell, places }
    }

    /// Runs a script in a fresh container, where nothing has been written yet. `None` if it fails.
    fn run(&self, container: &Value, script: &str, arguments: &[&str]) -> Result<Option<String>, TrialError> {
        let pod = pod::for_script(&self.subject.control, container, script, arguments);
        let start = |pod: &Value| self.namespace.start(&self.subject.resource.name, pod, self.timing.lifetime());
        // The account is only there for its pull secrets, and a hook's is often gone once the hook has run.
        let pod = match start(&pod) {
            Err(TrialError::Lacks(_)) => {
                start(&pod.with("spec", pod["spec"].without("serviceAccountName").without("serviceAccount")))
            }
            started => started,
        }?;
        let mut watch = Watch::new(pod, self.timing, 0);
        match watch.completion(self.timing.to_start())? {
            None => watch.pod.log(container["name"].str()).map(Some),
            Some(_) => Ok(None),
        }
    }

    fn ask_image(&mut self, at: usize, script: &str, arguments: &[&str]) -> Result<Option<String>, TrialError> {
        if self.without_shell.contains(&at) {
            return Ok(None);
        }
        let answer = self.run(&self.subject.members[at].container, script, arguments)?;
        self.without_shell.extend(answer.is_none().then_some(at));
        Ok(answer)
    }

    /// The first image in which root can prepare a volume. There is none in a namespace that refuses root.
    pub fn image_with_tools(&self, first: Option<&str>) -> Result<Option<Value>, TrialError> {
        let own = Vec::from_iter(self.subject.members.iter().rev().map(|member| disks::image_of(&member.container)));
        let mut images = Vec::from_iter(first.zip(own.first()).map(|(name, like)| like.with("image", name)));
        images.extend(own);
        images.dedup_by(|a, b| a["image"] == b["image"]);
        for image in images {
            let container = image.with("name", "tools").with("securityContext", disks::as_root());
            match self.run(&container, disks::HAS_TOOLS, &[]) {
                Ok(Some(_)) => return Ok(Some(image)),
                Ok(None) => {}
                Err(TrialError::Refused(_)) => break,
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// Asks a container that runs about itself. A user who may not `exec` gets fewer candidates.
    pub fn survey_running(&mut self, pod: &Pod<'_>, at: usize) -> Survey {
        let survey = look::read_survey(&pod.ask(&self.subject.members[at].name, SURVEY, &[]));
        self.surveys.extend(survey.clone().map(|survey| (at, survey)));
        survey.unwrap_or_default()
    }

    pub fn survey(&mut self, at: usize) -> Result<Survey, TrialError> {
        if let Some(survey) = self.surveys.remove(&at) {
            return Ok(survey);
        }
        let member = &self.subject.members[at];
        let is_in_question = member.is_on_trial && member.image_uid.is_none();
        let answer = if is_in_question { self.ask_image(at, SURVEY, &[])? } else { None };
        Ok(answer.as_deref().and_then(look::read_survey).unwrap_or_default())
    }

    /// What the image has at each path, or nothing if it has no shell to look with.
    pub fn look(&mut self, at: usize, paths: &[&str]) -> Result<Option<Vec<ImagePath>>, TrialError> {
        let key = |path: &str| (at, path.to_owned());
        let new: Vec<_> = paths.iter().copied().filter(|path| !self.places.contains_key(&key(path))).collect();
        if !new.is_empty() {
            let answer = self.ask_image(at, LOOK, &new)?;
            let Some(places) = answer.and_then(|answer| look::read_places(&answer, new.len())) else { return Ok(None) };
            for (path, mut place) in new.into_iter().zip(places) {
                // A name that isn't the image's own would put the secret into the policy.
                let name = place.path.rsplit('/').next().unwrap_or_default();
                if place.content == Content::Absent && self.secrets.are_in(name) {
                    place.content = Content::Files;
                }
                self.places.insert(key(path), place);
            }
        }
        Ok(paths.iter().map(|path| self.places.get(&key(path)).cloned()).collect())
    }
}
