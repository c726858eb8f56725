//! The test cluster: what a run may do there, and waiting in a way that Ctrl-C ends.

mod api;
mod namespace;

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

pub use api::{Api, Background, Collection, Refusal, ServedKind};
use caulk_yaml::map;
pub use namespace::{Claim, Namespace, Pod};

use crate::error::TrialError;

/// On all that caulk itself creates, and the only label of a trial pod, so that nothing selects one. Its value names the run.
pub const LABEL: &str = "caulk.dev/trial";

/// Between two looks at a pod.
const PAUSE: Duration = Duration::from_millis(400);
/// For what was deleted to be gone.
const PATIENCE_TO_GO: Duration = Duration::from_secs(180);

pub struct TestCluster {
    pub context: String,
    pub api: Api,
    /// The number of the signal that asked the run to stop, or 0.
    pub signal: Arc<AtomicUsize>,
    /// The value of this run's label.
    pub run: String,
}

impl TestCluster {
    /// Reads the context from the kubeconfig, and contacts nothing yet.
    pub fn find(context: &str) -> Result<Self, TrialError> {
        let run = format!("r{:06x}", RandomState::new().hash_one(context) >> 40);
        Ok(Self { context: context.into(), api: Api::of(context)?, signal: Arc::default(), run })
    }

    /// Asked before anything exists, so that nothing is created that couldn't be deleted. `part` is a subresource, or empty.
    pub fn check_right(&self, verb: &str, on: &Collection, part: &str, remedy: &str) -> Result<(), TrialError> {
        let attributes = map! {
            "verb" => verb,
            "group" => on.group(),
            "resource" => on.plural.as_str(),
            "subresource" => part,
            "namespace" => on.namespace.clone(),
        };
        let review = map! {"spec" => map! {"resourceAttributes" => attributes}};
        let reviews = Collection::new("authorization.k8s.io/v1", "selfsubjectaccessreviews", None);
        let answer = self.api.create(&reviews, &review);
        let answer = answer.map_err(|refusal| refusal.while_trying_to(&format!("reach {}", self.api.server)))?;
        if answer["status"]["allowed"].is_true() {
            return Ok(());
        }
        let what = format!("{}/{part}", on.plural);
        let place = on.namespace.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
        Err(TrialError::new(format!("you may not {verb} {}{place}", what.trim_end_matches('/')), remedy))
    }

    pub fn kinds(&self) -> Result<Vec<ServedKind>, TrialError> {
        self.api.kinds().map_err(|refusal| refusal.while_trying_to("list the cluster's kinds"))
    }

    pub fn is_interrupted(&self) -> bool {
        self.signal.load(Ordering::Relaxed) != 0
    }

    pub fn pause(&self) -> Result<(), TrialError> {
        if !self.is_interrupted() {
            std::thread::sleep(PAUSE);
        }
        if self.is_interrupted() { Err(TrialError::Interrupted) } else { Ok(()) }
    }

    /// Waits until an object that was deleted is gone. It is part of cleaning up, so an interrupt doesn't end it.
    pub fn await_end(&self, of: &Collection, name: &str) -> Result<(), TrialError> {
        let (began, what) = (Instant::now(), format!("{}/{name}", of.plural));
        while self.api.get(of, name).map_err(|refusal| refusal.while_trying_to(&format!("read {what}")))?.is_set() {
            if began.elapsed() > PATIENCE_TO_GO {
                let remedy = "see which finalizer or node holds it, with `kubectl describe`";
                return Err(TrialError::new(format!("{what} was deleted, and is still there"), remedy));
            }
            std::thread::sleep(PAUSE);
        }
        Ok(())
    }
}
