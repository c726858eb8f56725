//! Asks once for the bet that a policy lacks, however many containers it concerns.

use caulk_yaml::words;
use indexmap::IndexSet;

use crate::release::Release;
use crate::report::{Finding, Id, Report, Severity};

pub const HOW_TO_BET: &str = "choose one. To find out, pipe the manifests into `caulk lock`, and add `lock: caulk.lock` under \
                    the policy's `spec`. To bet that they work, write `podSecurity: {assumeNonRoot: true}`. To add only \
                    what is safe for any image, write `podSecurity: {assumeNonRoot: false}`";
const MOST_NAMED: usize = 50;

/// Replaces the error at each container's image with one for the run.
pub fn sum_up(release: &Release<'_>, report: &mut Report) {
    let is_one = |finding: &mut Finding| finding.id == Id::ImageUserUnknown && finding.severity == Severity::Error;
    let errors: Vec<_> = report.findings.extract_if(.., is_one).collect();
    let Some(first) = errors.first() else { return };
    let mut images = IndexSet::new();
    for subject in errors.iter().filter_map(|error| error.subject.as_deref()) {
        let object = &release.objects[subject.object].value;
        let view = release.kinds.of(object).map(|kind| kind.view_of(object)).unwrap_or_default();
        images.insert(match view.at(&subject.path).as_text() {
            Some(image) => image.to_string(),
            None => format!("that of {}", subject.resource),
        });
    }
    let message = format!(
        "`restricted` takes away root and capabilities, which may stop {} that caulk knows nothing about: {}",
        words::count(images.len(), "image"),
        words::list(&images, MOST_NAMED)
    );
    report.add(Finding::error(Id::ImageUserUnknown, message).help(HOW_TO_BET).located(first.location.clone()));
}
