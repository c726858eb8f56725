//! Helm 3 installs hooks as the chart renders them, without passing them to a post-renderer.

use caulk_k8s::resource;

use super::input::{Input, Item};
use crate::release::Release;
use crate::report::{Id, Report};

const UNMENDED: &str = "Helm 3 installs this hook without passing it to caulk; change it or turn it off with the \
    chart's values, or have Helm 4 or `caulk serve` mend it";
const UNMATCHED: &str = "Helm 3 passes no hooks to caulk, so set `optional: true` if this is for one; otherwise \
    correct the target";

impl Input {
    /// Has runs judge the hooks as they are, and mend the rest as if there were none.
    pub fn withhold_hooks(&mut self) {
        self.withholds_hooks = true;
    }

    /// Helm looks for the annotation on whole documents, and not on the items of a List.
    pub(super) fn withholds(&self, item: Item<'_>) -> bool {
        self.withholds_hooks && resource::annotation(self.documents[item.document].value(), resource::HOOK).is_set()
    }
}

/// Replaces the advice that counts on caulk to change a hook.
pub(super) fn explain_hooks(release: &Release<'_>, report: &mut Report) {
    if !release.has_withheld_objects() {
        return;
    }
    for finding in &mut report.findings {
        let is_about_a_hook = finding.object().is_some_and(|id| release.objects[id].is_withheld);
        match finding.id {
            Id::PodSecurityViolation | Id::QuotaRequired | Id::ImageNotAllowed if is_about_a_hook => {
                finding.help = UNMENDED.into();
            }
            Id::TargetUnmatched if !finding.has_own_help => finding.help = UNMATCHED.into(),
            _ => {}
        }
    }
}
