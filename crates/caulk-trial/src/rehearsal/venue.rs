//! The test cluster as a rehearsal sees it: what the chart will create there, and whether the user may.

use caulk_engine::report::Listing;
use caulk_k8s::{names, resource};
use caulk_yaml::{Source, Value};

use super::draft::Draft;
use super::footprint::{Footprint, objects};
use super::workshop::Workshop;
use super::{Job, LockImages, Progress, post_render, site};
use crate::cluster::{Collection, Namespace, TestCluster};
use crate::error::TrialError;

pub struct Venue<'a> {
    pub job: &'a Job,
    pub cluster: &'a TestCluster,
    /// The output without the rules of trials.
    pub base: Draft,
    pub lock_images: LockImages<'a>,
    pub listener: &'a (dyn Fn(Progress<'_>) + Sync),
    pub(super) workshop: Workshop,
    /// What makes `helm template` render as an install on this cluster does.
    capabilities: Vec<String>,
    /// The objects of the chart's `crds/`, and of `--with`.
    given: Vec<Value>,
}

/// What the user is asked to agree to.
pub struct Plan {
    /// What the names of the namespaces start with.
    pub prefix: String,
    pub outsiders: Vec<String>,
    /// The namespaces of runs that were killed.
    pub abandoned: Vec<String>,
}

impl<'a> Venue<'a> {
    /// Only reads from the cluster.
    pub fn find(
        job: &'a Job,
        cluster: &'a TestCluster,
        base: Draft,
        lock_images: LockImages<'a>,
        listener: &'a (dyn Fn(Progress<'_>) + Sync),
    ) -> Result<Self, TrialError> {
        let version =
            cluster.api.version().map_err(|it| it.while_trying_to(&format!("reach {}", cluster.api.server)))?;
        let kinds = cluster.kinds()?;
        let versions = kinds.iter().flat_map(|it| [it.api_version.clone(), format!("{}/{}", it.api_version, it.kind)]);
        let versions = Vec::from_iter(std::collections::BTreeSet::from_iter(versions));
        let flags = versions.chunks(100).map(|some| format!("--api-versions={}", some.join(",")));
        let capabilities: Vec<_> = flags.chain([format!("--kube-version={version}")]).collect();

        let render = |more: &[String]| -> Result<_, TrialError> {
            Ok(objects(&Source::new(
                "the render",
                job.helm.template(&base.namespace, &[&capabilities, more].concat())?,
            ))?)
        };
        let (mut given, templated) = (render(&["--include-crds".into()])?, render(&[])?);
        given.retain(|it| {
            resource::kind(it) == resource::CRD
                && templated.iter().all(|other| other["metadata"]["name"] != it["metadata"]["name"])
        });
        given.extend(job.with.iter().map(|object| post_render::leaving(&base.namespace, object)));
        let workshop = Workshop::new(&cluster.run, &cluster.context, &job.helm)?;
        Ok(Self { job, cluster, base, lock_images, listener, workshop, capabilities, given })
    }

    fn prefix(&self) -> String {
        let release = &self.job.helm.release;
        let stem = release[..release.floor_char_boundary(names::LONGEST_LABEL / 3)]
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        format!("caulk-{stem}-{}-", self.cluster.run)
    }

    /// Of the install with this number. A chart may name objects after their namespace, so each has its own.
    pub(super) fn footprint(&self, number: usize) -> Result<Footprint, TrialError> {
        let namespace = format!("{}{number}", self.prefix());
        let render =
            post_render::without_namespace(&self.job.helm.template(&namespace, &self.capabilities)?, &namespace)?;
        let (input, policy) = self.base.open(&render)?;
        let run = input.filter(&policy, Listing::Findings);
        let of_the_policy =
            run.release.objects.iter().filter(|it| it.value.is_set()).map(|it| match it.original.is_set() {
                true => it.value.clone(),
                false => post_render::leaving(&self.base.namespace, &it.value),
            });
        let installed: Vec<_> = post_render::unhardened(&run)
            .into_iter()
            .zip(&run.release.objects)
            .filter(|(_, it)| it.original.is_set())
            .map(|(it, _)| it)
            .chain(of_the_policy)
            .collect();
        Ok(Footprint::of(&namespace, &installed, &self.given, &self.cluster.kinds()?))
    }

    /// Fails unless the user may create and delete all that the plan has.
    pub fn plan(&self) -> Result<Plan, TrialError> {
        const REMEDY: &str = "use a context that may create and delete namespaces, and all that the chart has";
        let footprint = self.footprint(1)?;
        for verb in ["create", "delete", "list", "patch"] {
            self.cluster.check_right(verb, &Collection::namespaces(), "", REMEDY)?;
        }
        Namespace::new(self.cluster, &footprint.namespace).check_rights(true)?;
        let mut outsiders = Vec::new();
        for outsider in &footprint.outsiders {
            if !outsider.may_exist
                || matches!(self.cluster.api.get(&outsider.collection, &outsider.name), Ok(Value::Null))
            {
                ["create", "delete"]
                    .iter()
                    .try_for_each(|verb| self.cluster.check_right(verb, &outsider.collection, "", REMEDY))?;
                outsiders.push(outsider.to_string());
            }
        }
        Ok(Plan { prefix: self.prefix(), outsiders, abandoned: site::abandoned(self.cluster)? })
    }

    /// Returns once all that the run has created is gone, and what killed runs had left.
    pub fn clear(&self, plan: &Plan) -> Result<(), TrialError> {
        site::clear_all(self.cluster, &plan.abandoned)
    }
}
