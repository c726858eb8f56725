//! One run of the pipeline over manifests that were read as text.

use caulk_k8s::{Cluster, resource};
use caulk_yaml::{Source, Text};
use k8s_openapi::jiff::civil::Date;

use super::checksums::Checksums;
use super::input::{Input, Item};
use super::output::TextParts;
use super::package;
use crate::error::Error;
use crate::pipeline::{ImageUse, Outcome};
use crate::policy::Policy;
use crate::release::{Release, Situation};
use crate::report::{Id, Listing, Report};
use crate::rules::AllGrounds;
use crate::{pipeline, report};

pub struct Run<'a> {
    input: &'a Input,
    items: Vec<Item<'a>>,
    checksums: Checksums,
    pub release: Release<'a>,
    pub report: Report,
}

impl Input {
    /// [`Self::refine`], and with the lock open.
    pub fn complete(&self, policy: Policy, flags: &Cluster) -> Result<Policy, Error> {
        let policy = self.refine(policy, flags)?;
        self.check_namespace_is_known(&policy)?;
        policy.open_lock()
    }

    /// `policy`, refined by the functionConfig if there is one, and then by the flags.
    pub fn refine(&self, mut policy: Policy, flags: &Cluster) -> Result<Policy, Error> {
        if let Some(config) = self.function_config() {
            let file = package::file_of(config.value, self.function_items()).map(|path| Source::named(path.as_str()));
            policy.add_function_config(file.as_ref().map_or(config, |file| config.as_if_from(file)))?;
        }
        policy.complete(flags)
    }

    pub fn filter<'a>(&'a self, policy: &'a Policy, listing: Listing) -> Run<'a> {
        self.run(policy, Report::new(listing), pipeline::filter)
    }

    /// [`Self::filter`], with what its result rests on.
    pub fn filter_with_grounds<'a>(&'a self, policy: &'a Policy) -> (Run<'a>, AllGrounds) {
        let mut grounds = AllGrounds::default();
        let run = self.run(policy, Report::new(Listing::Everything), |policy, given, report| {
            pipeline::filter_noting(policy, given, report, Some(&mut grounds))
        });
        (run, grounds)
    }

    pub fn check<'a>(&'a self, policy: &'a Policy, today: Date) -> Run<'a> {
        self.run(policy, Report::new(Listing::Everything), |policy, given, report| {
            pipeline::check(policy, given, today, report)
        })
    }

    /// The images that the pods have once patches and rules are applied, and the errors that may have kept any out.
    pub fn images(&self, policy: &Policy) -> (Vec<ImageUse>, Report) {
        let Run { release, report, .. } = self.run(policy, Report::default(), pipeline::gather_images);
        (pipeline::images_in_use(&release), report)
    }

    fn run<'a>(
        &'a self,
        policy: &'a Policy,
        mut report: Report,
        stages: impl FnOnce(&'a Policy, Release<'a>, Report) -> Outcome<'a>,
    ) -> Run<'a> {
        let items = self.items();
        self.report_oddities(&items, &mut report);
        let is_whole_release = !package::is_partly_visible(self.function_items());
        if !is_whole_release {
            report.findings.extend(package::idle_keys(policy));
        }
        let situation = Situation { is_whole_release, is_helm_3: self.withholds_hooks, ..Situation::RENDER };
        let mut given = policy.release(items.iter().map(|item| item.object()), situation);
        if policy.selects_by_source() {
            given.objects.iter_mut().zip(&items).for_each(|(object, item)| object.source = self.template_of(*item));
        }
        given.existing = self.existing.as_deref();
        report.findings.extend(self.existing_elsewhere(&given));
        given.objects.iter_mut().zip(&items).for_each(|(object, item)| object.is_withheld = self.withholds(*item));
        let Outcome { release, mut report } = stages(policy, given, report);
        self.locate(&items, &release.objects, &mut report);

        explain_hooks(&release, &mut report);
        report::hide_copied_secrets(&mut report.changes, |id| &release.objects[id].original);
        let checksums = if report.lists_changes() { Checksums::of(&release) } else { Checksums::default() };
        checksums.hide_in(&mut report.changes);
        Run { input: self, items, checksums, release, report }
    }

    /// What a run writes that mends nothing: for a ResourceList its items as they came, with results.
    pub fn unchanged(&self, report: &Report) -> Result<TextParts<'_>, Error> {
        self.resource_list()
            .map_or(Ok(TextParts::new()), |list| self.write_resource_list(list, None, report, &self.items()))
    }
}

impl Run<'_> {
    /// The mended manifests, in the form that they came in.
    pub fn output(&self) -> Result<TextParts<'_>, Error> {
        match self.input.resource_list() {
            Some(list) => {
                let objects = package::beside_their_workloads(&self.release.objects, &self.items);
                self.input.write_resource_list(list, Some(&objects), &self.report, &self.items)
            }
            None => self.input.write_stream(&self.items, &self.release.objects),
        }
    }

    /// The text of one object before and after, fit to be shown.
    pub fn texts(&self, id: usize) -> Result<(String, String), Error> {
        let (before, after) = self.input.texts(self.items.get(id).copied(), &self.release.objects[id])?;
        Ok((self.checksums.hide_in_text(id, before), self.checksums.hide_in_text(id, after)))
    }

    pub fn template_of(&self, id: usize) -> Option<Text> {
        self.input.template_of(*self.items.get(id)?)
    }
}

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
            Id::PodSecurityViolation | Id::RequirementUnmet | Id::QuotaRequired | Id::ImageNotAllowed
                if is_about_a_hook =>
            {
                finding.help = UNMENDED.into();
            }
            Id::TargetUnmatched if !finding.has_own_help => finding.help = UNMATCHED.into(),
            _ => {}
        }
    }
}
