//! What a policy will make of an installed release.

use caulk_engine::report::Listing;
use caulk_k8s::Resource;
use caulk_k8s::pod_security::{Level, level_of};

use super::cast::Cast;
use super::draft::Draft;
use crate::error::TrialError;
use crate::hooks;

pub struct Forecast {
    /// Each workload's.
    pub levels: Vec<(Resource, Option<Level>)>,
    /// The lowest.
    pub level: Option<Level>,
    /// The Jobs and Pods that it changes, which Kubernetes lets no upgrade do.
    pub unchangeable: Vec<Resource>,
}

impl Forecast {
    pub fn of(draft: &Draft, cast: &Cast, is_helm_3: bool) -> Result<Self, TrialError> {
        let (input, policy) = draft.open(&cast.render)?;
        let run = input.filter(&policy, Listing::Findings);
        let (mut levels, mut unchangeable) = (Vec::new(), Vec::new());
        for mended in run.release.workloads().iter().filter(|it| !it.borrows_template()) {
            let (original, is_hook) = (run.release.original_of(mended), hooks::events(&mended.value).next().is_some());
            let installed = original.as_ref().filter(|_| is_helm_3 && is_hook).unwrap_or(mended);
            levels.push((mended.resource(), level_of(installed, run.release.cluster.version())));
            let is_kept =
                !is_hook && cast.replaced.iter().all(|it| it.kind != mended.kind.kind || it.name != mended.name());
            if is_kept
                && (mended.is("Job") || mended.is("Pod"))
                && original.is_some_and(|it| it.spec() != mended.spec())
            {
                unchangeable.push(mended.resource());
            }
        }
        let level = levels.iter().map(|(_, level)| *level).min().unwrap_or(Some(Level::Restricted));
        Ok(Self { levels, level, unchangeable })
    }
}
