//! Reads the files of `--existing`.

use std::collections::BTreeSet;
use std::sync::Arc;

use caulk_k8s::resource;
use caulk_yaml::{Source, words};

use super::input::{Input, check_is_one_object};
use crate::error::Error;
use crate::existing::Existing;
use crate::policy::Policy;
use crate::release::Release;
use crate::report::{Finding, Id};

const HELP: &str = "give `--existing` all that `kubectl get -o yaml` or `helm get manifest` prints, without `2>&1`";

impl Input {
    /// Takes the objects in `sources` as what the cluster has already.
    pub fn read_existing(&mut self, sources: &[Arc<Source>]) -> Result<(), Error> {
        self.existing = Some(read(sources)?);
        Ok(())
    }

    /// The note for files that were taken from another namespace than the release's, and so say nothing of it.
    pub(super) fn existing_elsewhere(&self, release: &Release<'_>) -> Option<Finding> {
        let there: BTreeSet<_> =
            self.existing.as_ref()?.iter().filter_map(|it| resource::namespace(&it.value)).collect();
        let here: BTreeSet<_> =
            release.workloads().into_iter().map(|workload| workload.namespace).collect::<Option<_>>()?;
        if there.is_empty() || here.is_empty() || here.iter().any(|namespace| there.contains(namespace)) {
            return None;
        }
        let message =
            format!("`--existing` has objects in {}, and none in {}", words::list(there, 4), words::list(here, 4));
        Some(Finding::note(Id::ExistingElsewhere, message))
    }

    /// With objects from several namespaces in sight, a guess would compare a workload with a stranger of its name.
    pub(super) fn check_namespace_is_known(&self, policy: &Policy) -> Result<(), Error> {
        let Some(existing) = self.existing.as_ref().filter(|_| policy.cluster.namespace.is_none()) else {
            return Ok(());
        };
        let namespaces: BTreeSet<_> = existing.iter().filter_map(|it| resource::namespace(&it.value)).collect();
        if namespaces.len() < 2 {
            return Ok(());
        }
        for item in self.items() {
            let object = item.object();
            if policy.kinds.of(&object).is_some() && resource::namespace(&object).is_none() {
                let message = format!(
                    "{} names no namespace, and `--existing` has objects in several: {}",
                    resource::Resource::of(&object),
                    words::list(namespaces, 4)
                );
                let error = Error::new(Id::InvalidCall, message, "say where the release is, with `--namespace`");
                return Err(error.located(item.cursor.location()));
            }
        }
        Ok(())
    }
}

/// What is no object is an error: taking a failed `kubectl get` for an empty cluster would hide its budgets.
fn read(sources: &[Arc<Source>]) -> Result<Vec<Existing>, Error> {
    if let Some(blank) = sources.iter().find(|source| source.is_blank()) {
        let message = format!("{} is empty, as a command that failed leaves it", blank.name);
        return Err(Error::new(
            Id::InvalidInput,
            message,
            "make it again; if it is meant to be empty, put a comment in it",
        ));
    }
    let dump = Input::read(sources, &Policy::default()).map_err(with_help)?;
    dump.documents.iter().try_for_each(check_is_one_object)?;
    let mut existing = Vec::new();
    for item in dump.items() {
        let (object, location) = (item.object(), item.cursor.location());
        let kind = resource::kind(&object);
        let is_from_the_server = matches!(resource::group(&object), "" | "meta.k8s.io");
        if kind.is_empty() || is_from_the_server && matches!(kind, "Status" | "Table") {
            return Err(Error::new(Id::InvalidInput, "this is no object of a cluster", HELP).located(location));
        }
        if resource::is_built_in(&object) && !kind.starts_with(char::is_uppercase) {
            return Err(
                Error::new(Id::InvalidInput, format!("Kubernetes has no kind `{kind}`"), HELP).located(location)
            );
        }
        existing.push(Existing::new(object, &location.source.name, dump.source_comment(item.document)));
    }
    Ok(existing)
}

fn with_help(error: Error) -> Error {
    let finding = error.into_finding();
    let help = format!("{}; {HELP}", finding.help);
    finding.help(help).into()
}
