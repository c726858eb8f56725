//! Gathers what the result of a run rests on.

use caulk_k8s::{Role, layouts};

use crate::policy::Policy;
use crate::release::Release;
use crate::rules::{AllGrounds, Ground, Grounds, Plan};
use crate::surroundings::Surroundings;

pub fn gather(policy: &Policy, release: &Release<'_>, plans: &[Plan<'_>], all: &mut AllGrounds) {
    let surroundings = Surroundings::new(release);
    let judges_images =
        !policy.images.mirrors.is_empty() || policy.images.allowed.is_some() || policy.images.pins_digests;
    if judges_images {
        all.kinds.extend(layouts::KNOWN.iter().map(|layout| (layout.kind, &["/spec/image"][..])));
    }
    for plan in plans {
        let Some(workload) = release.original_of(&plan.workload).filter(|it| !it.borrows_template()) else { continue };
        let mut grounds = Grounds { workload: &workload, surroundings: &surroundings, all };
        for role in [Role::Init, Role::Regular] {
            grounds.note(Ground::Names, workload.spec_path(&[role.list()]));
        }
        plan.settings.keys().iter().for_each(|key| key.grounds(&mut grounds));
        for container in workload.containers() {
            if judges_images {
                grounds.container(container, &["image", "imagePullPolicy"]);
            }
            if !policy.quotas.is_empty() {
                grounds.container(container, &["resources"]);
                grounds.scale();
            }
        }
    }
}
