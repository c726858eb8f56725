//! The workloads whose pods a selector may meet.

use std::sync::LazyLock;

use caulk_k8s::Workload;

use super::existing::ClusterObjects;
use crate::release::Release;

/// A list that is made when it is first asked for. Behind a trait, the cell doesn't pin its holder to one lifetime.
pub(super) trait LazyWorkloads: Sync {
    fn get(&self) -> &[Workload<'_>];
}

impl<'a, F: FnOnce() -> Vec<Workload<'a>> + Send> LazyWorkloads for LazyLock<Vec<Workload<'a>>, F> {
    fn get(&self) -> &[Workload<'_>] {
        self
    }
}

/// Those of the release that stand for pods of their own.
pub(super) fn own<'a>(release: &Release<'a>) -> Vec<Workload<'a>> {
    let mut workloads = release.workloads();
    workloads.retain(|workload| release.is_top_level(workload));
    workloads
}

/// Those of the neighbours, and those of the release whose running pods have other labels than the next will.
pub(super) fn running<'a>(
    own: &LazyLock<Vec<Workload<'a>>, impl FnOnce() -> Vec<Workload<'a>>>,
    release: &Release<'a>,
    existing: &ClusterObjects<'a>,
) -> Vec<Workload<'a>> {
    let mut running = Vec::new();
    for (id, neighbour) in (release.objects.len()..).zip(&existing.neighbours) {
        running.extend(release.workloads_in(id, neighbour).filter(|workload| release.is_top_level(workload)));
    }
    if existing.counterparts.is_empty() {
        return running;
    }
    for workload in own.iter() {
        let Some(counterpart) = existing.counterparts.get(&workload.id) else { continue };
        let before = workload.in_object(&counterpart.current.value);
        if before.template().is_set() && before.template_labels().values != workload.template_labels().values {
            running.push(before);
        }
    }
    running
}
