//! The policy that `caulk harden` writes: how a new one starts, and whether an old one is current.

use std::path::{Path, PathBuf};

use caulk_engine::error::Error;
use caulk_engine::host::Input;
use caulk_engine::policy::{API_VERSION, KIND, Policy};
use caulk_engine::report::{Listing, Severity};
use caulk_engine::{lock, targeting};
use caulk_k8s::{Workload, resource};
use caulk_trial::rehearsal::{self, Draft};
use caulk_trial::{PolicyFile, comment};
use caulk_yaml::{Source, Value, inline};

use crate::cli::args::Options;
use crate::cli::{init, saving};

/// The digest of all that the last rehearsal depended on.
const STAMP: [&str; 3] = ["metadata", "annotations", "caulk.dev/rehearsed"];
/// `true` if that had no old data.
const ON_NEW_VOLUMES: [&str; 3] = ["metadata", "annotations", "caulk.dev/new-volumes"];

/// A policy with no rule of a trial yet. It extends each `--config`, or else has the rules of `caulk init`.
pub fn starter(
    path: &Path,
    release: &str,
    render: &str,
    has_live_release: bool,
    options: &Options,
) -> Result<PolicyFile, Error> {
    let about = "Written by `caulk harden`. Add rules of your own where you like: a later run replaces only those that are \
                 called “… as tried”, and the comments above them.";
    let mut text = comment(0, "", about)
        + &format!("apiVersion: {API_VERSION}\nkind: {KIND}\nmetadata:\n  name: {}\n", inline(&release.into()));
    if options.configs().is_empty() {
        let input = Input::read(&[Source::new("the render", render)], &Policy::default())?;
        let hopeful = init::hopeful(options.cluster())?;
        let run = input.filter(&hopeful, Listing::Findings);
        let workloads = run.release.workloads();
        let fixed: Vec<_> = workloads.iter().filter(|it| has_live_release && is_there_for_good(it)).collect();

        text += "spec:\n";
        text += &init::cluster_settings(&options.cluster());
        text += &format!("  lock: {}\n", inline(&relative(Path::new(lock::DEFAULT_FILE), path)?));
        text += if fixed.is_empty() {
            "  pinDigests: true\n"
        } else {
            "  pinDigests: false # It would change what no upgrade may; see below.\n"
        };
        text += "  rules:\n    - name: every workload\n      podSecurity: {level: restricted}\n      \
                 probes: {readiness: auto, guess: false}\n      podDisruptionBudget: {maxUnavailable: 1}\n";
        text.extend(init::exemptions_from_baseline(&run));
        for workload in fixed {
            let why = format!(
                "Kubernetes lets no upgrade change {}, and a new one would run again. To harden it, delete this rule, run \
                 `caulk harden`, and delete the live one before you upgrade.",
                workload.resource()
            );
            let name = inline(&format!("{} stays as it is", workload.name()).into());
            let rule = format!("- name: {name}\n  target: {}\n  skip: true\n", inline(&targeting::naming(workload)));
            text += &format!("\n{}", textwrap::indent(&(comment(4, "", &why) + &rule), "    "));
        }
    }
    PolicyFile::read(Source::new(path.to_string_lossy(), text))
}

/// Whether it is a Job or a Pod that a live release still has at its next upgrade, under the same name.
fn is_there_for_good(workload: &Workload<'_>) -> bool {
    const SOON: i64 = 600;
    let has_the_revision = workload.name().split('-').skip(1).any(|word| word == "1");
    (workload.is("Job") || workload.is("Pod"))
        && resource::annotation(&workload.value, resource::HOOK).is_null()
        && workload.value["spec"]["ttlSecondsAfterFinished"].as_int().is_none_or(|seconds| seconds > SOON)
        && !has_the_revision
}

/// The same policy, which names the files of this call's `--config` and `--lock`, and a lock in any case.
pub fn with_the_calls_files(mut file: PolicyFile, draft: &Draft, options: &Options) -> Result<PolicyFile, Error> {
    let own = saving::real(&draft.path)?;
    let configs: Vec<_> =
        options.configs().into_iter().filter(|it| saving::real(it).is_ok_and(|it| it != own)).collect();
    let extends: Vec<_> = configs.iter().map(|config| relative(config, &draft.path)).collect::<Result<_, _>>()?;
    if !extends.iter().all(|config| file.value()["spec"]["extends"].items().contains(config)) {
        file = file.with(&["spec", "extends"], Value::list(extends))?;
    }
    let names_none = draft.with_text(file.text()).read()?.named_lock.is_none();
    match options.lock.clone().or_else(|| names_none.then(|| lock::DEFAULT_FILE.into())) {
        Some(lock) => file.with(&["spec", "lock"], relative(&lock, &draft.path)?),
        None => Ok(file),
    }
}

/// `path` as the policy at `policy` must name it, on any system.
fn relative(path: &Path, policy: &Path) -> Result<Value, Error> {
    let in_a_real_folder = |path: &Path| -> Result<PathBuf, Error> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        Ok(saving::real(folder)?.join(path.file_name().unwrap_or_default()))
    };
    let (whole, policy) = (in_a_real_folder(path)?, in_a_real_folder(policy)?);
    let relative = policy.parent().and_then(|folder| pathdiff::diff_paths(&whole, folder)).unwrap_or(whole);
    Ok(relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/").into())
}

/// What a rehearsal depends on besides the policy.
pub struct Ground<'a> {
    /// Two, so that what is random shows.
    pub renders: [&'a str; 2],
    pub is_helm_3: bool,
    pub has_new_volumes: bool,
}

impl Ground<'_> {
    /// It fails if the policy fails the render.
    fn stamp(&self, draft: &Draft) -> Result<String, Error> {
        let ((one, policy), (other, _)) = (draft.open(self.renders[0])?, draft.open(self.renders[1])?);
        let runs = [&one, &other].map(|input| input.filter(&policy, Listing::Findings));
        if let Some(error) = runs[0].report.findings.iter().find(|finding| finding.severity == Severity::Error) {
            return Err(error.clone().into());
        }
        let terms =
            [if self.is_helm_3 { "Helm 3" } else { "Helm 4" }, if self.has_new_volumes { "new" } else { "old" }];
        Ok(rehearsal::stamp(runs.each_ref(), &terms))
    }

    pub fn is_rehearsed_in(&self, file: &PolicyFile, draft: &Draft) -> bool {
        self.stamp(&draft.with_text(file.text()))
            .is_ok_and(|stamp| stamp == file.value().at(&caulk_yaml::Path::of(&STAMP)).str())
    }

    /// Settings that were held back by old data could be tighter without it, and the other way round.
    pub fn has_the_volumes_of(&self, file: &PolicyFile) -> bool {
        file.value().at(&caulk_yaml::Path::of(&ON_NEW_VOLUMES)).is_set() == self.has_new_volumes
    }

    /// `file` with the stamp of `rehearsed`.
    pub fn stamped(&self, file: &PolicyFile, rehearsed: &Draft) -> Result<PolicyFile, Error> {
        file.with(&STAMP, self.stamp(rehearsed)?.into())?
            .with(&ON_NEW_VOLUMES, self.has_new_volumes.then_some("true").into())
    }
}
