//! `tolerations`: appends to `spec.tolerations` what the pod doesn't tolerate yet.

use caulk_k8s::decode::{Invalid, Within};
use caulk_k8s::{Workload, decode, toleration};
use caulk_yaml::Value;
use k8s_openapi::api::core::v1::Toleration;
use schemars::JsonSchema;
use serde::Deserialize;

use super::editor::Editor;
use super::enforcement::Lack;
use super::grounds::Grounds;
use super::key::{Declaration, Effect, Key, Reach};
use super::layering::Resolved;
use super::switch::Setting;
use super::waiver::{Control, Waivers};
use crate::report::{Finding, Id};
use crate::surroundings::Surroundings;

const CONTROL: Control = Control("tolerations");

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Tolerations(#[schemars(with = "Vec<Toleration>")] Vec<Value>);

impl Setting for Tolerations {
    fn check(&self) -> Result<(), Invalid> {
        decode::each(&self.0, |item| {
            decode::decode::<Toleration>(item)?;
            toleration::fault(item)
                .map_or(Ok(()), |(field, rule)| Err(Invalid::new("Kubernetes would refuse this", rule).at(field)))
        })
    }

    fn refine(&mut self, later: &Self) {
        self.0.extend_from_slice(&later.0);
    }
}

impl Key for Tolerations {
    const DECLARATION: Declaration = Declaration::new(Effect::Fills, Reach::Pod).with_controls(&[CONTROL]);

    fn mend(resolved: &Resolved<'_, Self>, editor: &mut Editor<'_, '_>) {
        let Some(wanted) = resolved.get() else { return };
        let path = editor.workload().spec_path(&["tolerations"]);
        let held = editor.at(&path).items();
        let all = toleration::append(held, &wanted.0);
        let added = &all.items()[held.len()..];
        editor.append(&path, added.iter().cloned(), "the pod didn't tolerate this");
        if added
            .iter()
            .any(|added| toleration::is_catch_all(added) && matches!(added["effect"].str(), "" | "NoSchedule"))
        {
            editor.tell(
                path,
                Finding::note(Id::CatchAllToleration, "the new catch-all toleration also tolerates a cordoned node"),
            );
        }
    }

    fn lacks(
        resolved: &Resolved<'_, Self>,
        workload: &Workload<'_>,
        _: &Waivers<'_>,
        _: &Surroundings<'_>,
    ) -> Vec<Lack> {
        let held = workload.spec()["tolerations"].items();
        let is_lacking = |wanted: &&Value| !held.iter().any(|held| toleration::covers(held, wanted));
        let lack = |wanted: &Value| {
            let what = format!("it lacks the toleration {}", caulk_yaml::inline(wanted));
            Lack::new(CONTROL, workload.spec_path(&["tolerations"]), what).of_item(wanted.to_string())
        };
        resolved.get().into_iter().flat_map(|wanted| &wanted.0).filter(is_lacking).map(lack).collect()
    }

    fn grounds(_: &Resolved<'_, Self>, grounds: &mut Grounds<'_>) {
        grounds.pod(&["tolerations"]);
    }
}
