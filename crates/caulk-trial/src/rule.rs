//! Says a pod's settings as a rule, in the plainest wording that the pipeline turns into just those settings.

use caulk_engine::host::Run;
use caulk_engine::report::{Id, Severity};
use caulk_engine::rules::SCRATCH_PREFIX;
use caulk_k8s::pod_security::{Level, level_of};
use caulk_k8s::{Workload, names};
use caulk_yaml::{NULL, Path, Value, map};

use crate::member::container_named;
use crate::pod;
use crate::render::{self, Render};
use crate::settings::{ContainerSettings, Grade, Settings};
use crate::subject::{Guess, Member, Subject};

const LOW_PORTS: &str = "net.ipv4.ip_unprivileged_port_start";
const READ_ONLY: &str = "readOnlyRootFilesystem";
/// The doubts that a pod that serves has answered.
const SETTLED: [Id; 3] = [Id::ImageUserUnknown, Id::PrivilegedPort, Id::VolumeOwnership];

pub struct TrialRule {
    pub rule: Value,
    /// What the user's policy and the rule make of the workload, as a trial pod.
    pub pod: Value,
    /// `None` if it meets neither.
    pub level: Option<Level>,
    /// Whether the policy fails a render for what the pod still lacks.
    is_refused: bool,
    /// The first such thing that is no part of a level.
    unmet: Option<String>,
}

impl TrialRule {
    /// The same, with no lower level than one that the policy enforces. The error says why that can't be.
    pub fn within_policy(self, render: Render<'_>, subject: &Subject, settings: &Settings) -> Result<Self, String> {
        if let Some(unmet) = &self.unmet {
            let found = settings.describe(subject);
            return Err(format!(
                "the tightest settings that work ({found}) leave out what the policy enforces: {unmet}"
            ));
        }
        let enforced = subject.members.iter().filter_map(|member| member.intent.enforced).max();
        if enforced != Some(Level::Restricted) || self.rule["podSecurity"]["level"].str() != Level::Baseline.name() {
            return Ok(self);
        }
        // A waiver may cover all that it lacks.
        let rule = self.rule.with("podSecurity", self.rule["podSecurity"].with("level", Level::Restricted.name()));
        let read = |run: &Run<'_>| candidate(run, rule.clone(), subject, settings, Wording::Spelled(Level::Baseline));
        let raised = render.with_rule(&rule, read).map_err(|error| error.to_string())??;
        raised.filter(|raised| !raised.is_refused && raised.pod == self.pod).ok_or_else(|| {
            format!(
                "the policy enforces `restricted`, and the tightest settings that work fall short of it ({}); to accept \
                 those, give it `podSecurity: {{level: baseline}}` in the policy",
                settings.describe(subject)
            )
        })
    }
}

/// What the rules of a trial are called, by which a later one tells them from the user's.
pub const NAME_ENDING: &str = " as tried";

#[derive(Clone, Copy, PartialEq)]
enum Wording {
    /// `podSecurity` fills the fields.
    Plain,
    /// The same, where it has to be told that the image's user isn't root.
    AssumingNonRoot,
    /// `podTemplate` spells out every field.
    Spelled(Level),
}

/// The error is the policy's objection to the rule.
pub fn find(render: Render<'_>, subject: &Subject, settings: &Settings) -> Result<TrialRule, String> {
    let on_trial = || subject.members.iter().zip(&settings.containers).filter(|(member, _)| member.is_on_trial);
    let may_be_restricted = on_trial().all(|(_, container)| container.grade <= Grade::Restricted);
    let mut wordings = Vec::new();
    if may_be_restricted {
        wordings.extend([Wording::Plain, Wording::AssumingNonRoot, Wording::Spelled(Level::Restricted)]);
    }
    wordings.push(Wording::Spelled(Level::Baseline));
    for wording in wordings {
        let rule = Writer { subject, settings, wording }.rule();
        let read = |run: &Run<'_>| candidate(run, rule.clone(), subject, settings, wording);
        if let Some(candidate) = render.with_rule(&rule, read).map_err(|error| error.to_string())?? {
            return Ok(candidate);
        }
    }
    Err("no rule gives the pod these settings".into())
}

/// Nothing if the wording doesn't give the pod its settings.
fn candidate(
    run: &Run<'_>,
    mut rule: Value,
    subject: &Subject,
    settings: &Settings,
    wording: Wording,
) -> Result<Option<TrialRule>, String> {
    let Some(workload) = run.release.workloads_in(subject.id, &run.release.objects[subject.id].value).next() else {
        return Ok(None);
    };
    let level = level_of(&workload, run.release.cluster.version());
    let is_for_security = rule["podSecurity"].is_set();
    let misses_level =
        is_for_security && wording != Wording::Spelled(Level::Baseline) && level != Some(Level::Restricted);
    if misses_level || !has_settings(&workload, subject, settings) {
        return Ok(None);
    }
    let findings = || run.report.findings.iter().filter(|finding| finding.object() == Some(subject.id));
    let objection = findings().find(|it| it.severity == Severity::Error && !render::is_a_shortfall(it));
    if let Some(objection) = objection {
        return Err(objection.message.to_string());
    }
    let settled: Vec<_> = SETTLED.into_iter().filter(|id| findings().any(|finding| finding.id == *id)).collect();
    if !settled.is_empty() {
        let ignored = Value::list(settled.into_iter().map(|id| id.name()).chain(rule["ignore"].strings()));
        rule = rule.with("ignore", ignored);
    }
    let is_refused = findings().any(|finding| finding.severity == Severity::Error);
    let unmet = findings().find(|it| it.id == Id::RequirementUnmet).map(|it| it.message.to_string());
    Ok(Some(TrialRule { rule, pod: pod::of(&workload), level, is_refused, unmet }))
}

fn has_settings(workload: &Workload<'_>, subject: &Subject, settings: &Settings) -> bool {
    let has_its_own = |(member, wanted): (&Member, &ContainerSettings)| {
        let Some(container) = container_named(workload, &member.name) else { return wanted.grade == Grade::Removed };
        let mounts = container.value["volumeMounts"].items();
        let is_mounted = |path: &String| mounts.iter().any(|mount| names::is_within(path, mount["mountPath"].str()));
        wanted.uid.is_none_or(|uid| container.effective("runAsUser").as_int() == Some(uid.into()))
            && wanted.scratch.iter().all(is_mounted)
    };
    let has_sysctl = workload.security()["sysctls"].items().iter().any(|sysctl| sysctl["name"].str() == LOW_PORTS);
    subject.members.iter().zip(&settings.containers).all(has_its_own) && (has_sysctl || !settings.opens_low_ports())
}

struct Writer<'a> {
    subject: &'a Subject,
    settings: &'a Settings,
    wording: Wording,
}

impl Writer<'_> {
    /// Those that stay.
    fn members(&self) -> impl Iterator<Item = (&Member, &ContainerSettings)> {
        self.subject.members.iter().zip(&self.settings.containers).filter(|(_, own)| own.grade != Grade::Removed)
    }

    fn is_spelled(&self) -> bool {
        matches!(self.wording, Wording::Spelled(_))
    }

    /// The keys of `podSecurity` are for every container, so they can say only what all have in common.
    fn shared<T: PartialEq>(&self, part: impl Fn(&Member, &ContainerSettings) -> T) -> Option<T> {
        let mut parts = self.members().map(|(member, settings)| part(member, settings));
        let first = parts.next().filter(|_| !self.is_spelled())?;
        parts.all(|other| other == first).then_some(first)
    }

    fn shared_uid(&self) -> Option<u32> {
        self.shared(|_, settings| settings.uid).flatten()
    }

    fn is_writable_for_all(&self) -> bool {
        self.shared(|member, settings| member.wants_read_only && !settings.is_read_only) == Some(true)
    }

    /// `writablePaths` acts only on a read-only root, and replaces the list of the user's policy.
    fn writable_paths(&self) -> Option<Vec<String>> {
        let paths = |member: &Member, settings: &ContainerSettings| {
            if !settings.is_read_only || settings.scratch.is_empty() {
                return None;
            }
            let own = settings.scratch.iter().filter(|path| !member.writable_paths.contains(path));
            Some(Vec::from_iter(member.writable_paths.iter().chain(own).cloned()))
        };
        self.shared(paths).flatten()
    }

    /// `lowPorts` acts only on a port that the manifest shows.
    fn has_low_ports_key(&self) -> bool {
        self.settings.opens_low_ports() && self.subject.declares_low_port && !self.is_spelled()
    }

    fn rule(&self) -> Value {
        let images = self.members().map(|(member, _)| (member.name.clone(), member.image.clone().into()));
        let members = || self.subject.members.iter().zip(&self.settings.containers);
        let removed =
            Value::list(members().filter(|(_, own)| own.grade == Grade::Removed).map(|(it, _)| it.name.clone()));
        let is_for_security = members().any(|(member, own)| member.is_on_trial || own.grade == Grade::Removed);
        let has_proven_guesses =
            self.settings.refuted.is_empty() && guesses(self.subject, self.settings).next().is_some();
        let probes = map! {
            "readiness" => self.settings.probes.values().next().filter(|_| self.has_one_program()),
            "guess" => (!self.settings.refuted.is_empty()).then_some(false),
        };
        let under_spec = |spec: Value| spec.has_children().then(|| map! {"spec" => spec});
        map! {
            "name" => format!("{}{NAME_ENDING}", self.subject.resource.name),
            "target" => &self.subject.target,
            "optional" => self.subject.is_optional.then_some(true),
            "triedWith" => Value::of_set_entries(images),
            "remove" => removed.has_children().then(|| map! {"containers" => removed}),
                        "serviceAccountToken" => self.settings.keeps_token.then_some(false),
            "podSecurity" => is_for_security.then(|| self.pod_security()),
            "podTemplate" => under_spec(self.pod_spec()),
            "podDefaults" => under_spec(self.pod_defaults()),
            "probes" => Some(probes).filter(Value::has_children),
            "ignore" => has_proven_guesses.then(|| Value::list([Id::ProbeGuessed.name()])),
        }
    }

    /// The key `probes` is for every container that stays up.
    fn has_one_program(&self) -> bool {
        self.members().filter(|(member, _)| !member.is_init || member.container["restartPolicy"].is_set()).count() == 1
    }

    /// What yields to a later version of the chart that has its own.
    fn pod_defaults(&self) -> Value {
        // With the default, `Always`, each start would wait until every file has been changed again.
        let group = |id| map! {"fsGroup" => i64::from(id), "fsGroupChangePolicy" => "OnRootMismatch"};
        let mut spec = map! {"securityContext" => self.settings.fs_group.map(group)};
        for (at, (member, own)) in self.subject.members.iter().zip(&self.settings.containers).enumerate() {
            let container = map! {
                "name" => member.name.clone(),
                "env" => own.home.as_deref().map(|home| Value::list([map! {"name" => "HOME", "value" => home}])),
                "readinessProbe" => self.settings.probes.get(&at).filter(|_| !self.has_one_program()),
            };
            if container.entries().len() > 1 {
                spec = appended(&spec, member.list(), container);
            }
        }
        spec
    }

    fn pod_security(&self) -> Value {
        map! {
            "level" => if let Wording::Spelled(level) = self.wording { level.name() } else { Level::Restricted.name() },
            "runAsUser" => self.shared_uid().map(i64::from),
            "assumeNonRoot" => (self.wording == Wording::AssumingNonRoot).then_some(true),
            "lowPorts" => self.has_low_ports_key().then_some(true),
            READ_ONLY => self.is_writable_for_all().then_some(false),
            "writablePaths" => self.writable_paths().map(Value::list),
        }
    }

    fn pod_spec(&self) -> Value {
        let mut spec = map! {};
        let own = self.subject.sysctls.items();
        let is_open_already = own.iter().any(|sysctl| sysctl["name"].str() == LOW_PORTS);
        if self.settings.opens_low_ports() && !self.has_low_ports_key() && !is_open_already {
            let sysctls = own.iter().cloned().chain([map! {"name" => LOW_PORTS, "value" => "0"}]);
            spec.put(&Path::of(&["securityContext", "sysctls"]), Value::list(sysctls));
        }
        let mut volumes = Vec::new();
        let members = self.subject.members.iter().zip(&self.settings.containers).enumerate();
        for (at, (member, settings)) in members.filter(|(_, (_, own))| own.grade != Grade::Removed) {
            let mut container = map! {"name" => member.name.clone()};
            let security = if member.is_on_trial { self.security(member, settings) } else { NULL.clone() };
            if security.has_children() {
                container = container.with("securityContext", security);
            }
            if self.writable_paths().is_none() {
                for path in &settings.scratch {
                    let name = volume_name(member, path);
                    let mount = map! {"name" => name.as_str(), "mountPath" => path.as_str()};
                    container = appended(&container, "volumeMounts", mount);
                    volumes.push(map! {"name" => name, "emptyDir" => map! {}});
                }
            }
            // `guess: false` is for the whole workload, so the guesses that held are written out.
            if let Some(guess) = &member.guess
                && !self.settings.refuted.is_empty()
                && !self.settings.refuted.contains(&at)
            {
                let is_found = |field: &str| field == "readinessProbe" && self.settings.probes.contains_key(&at);
                for (field, probe) in guess.probes.entries().iter().filter(|(field, _)| !is_found(field)) {
                    container = container.with(field, probe);
                }
            }
            if container.entries().len() > 1 {
                spec = appended(&spec, member.list(), container);
            }
        }
        volumes.into_iter().fold(spec, |spec, volume| appended(&spec, "volumes", volume))
    }

    fn security(&self, member: &Member, settings: &ContainerSettings) -> Value {
        let is_restricted = settings.grade == Grade::Restricted;
        let uid = settings.uid.filter(|_| self.shared_uid().is_none());
        // With `false`, `podSecurity` keeps its UID to itself, and the image's own user stays.
        let is_non_root =
            if is_restricted { self.is_spelled().then_some(true) } else { member.policy_uid.map(|_| false) };
        let mut added = member.added_capabilities.clone();
        added.extend(
            settings.capabilities.iter().map(ToString::to_string).filter(|it| !member.added_capabilities.contains(it)),
        );
        let drops = self.is_spelled() && settings.drops_capabilities();
        let capabilities = map! {
            "drop" => drops.then(|| Value::list(["ALL"])),
            "add" => (!settings.capabilities.is_empty()).then(|| Value::list(added)),
        };
        let has_seccomp = self.is_spelled() && settings.grade != Grade::AsRendered && !member.has_own_seccomp;
        let says_read_only = self.is_spelled() || !settings.is_read_only && !self.is_writable_for_all();
        map! {
            "runAsUser" => uid.map(i64::from),
            "runAsNonRoot" => is_non_root,
            "allowPrivilegeEscalation" => drops.then_some(false),
            "capabilities" => Some(capabilities).filter(Value::has_children),
            "seccompProfile" => has_seccomp.then(|| map! {"type" => "RuntimeDefault"}),
            READ_ONLY => (member.wants_read_only && says_read_only).then_some(settings.is_read_only),
        }
    }
}

/// Those that no found probe has replaced.
pub fn guesses<'a>(subject: &'a Subject, settings: &Settings) -> impl Iterator<Item = (usize, &'a Guess)> {
    let all = subject.members.iter().enumerate().filter_map(|(at, member)| Some((at, member.guess.as_ref()?)));
    all.filter(|(at, guess)| !(guess.is_only_for_readiness() && settings.probes.contains_key(at)))
}

fn appended(map: &Value, list: &str, item: Value) -> Value {
    map.with(list, Value::list(map[list].items().iter().cloned().chain([item])))
}

/// The hash keeps it apart from the chart's volumes, and `/a/b` from `/a-b`.
fn volume_name(member: &Member, path: &str) -> String {
    const LONGEST: usize = 32;
    let last = path.rsplit('/').next().unwrap_or_default().to_lowercase();
    let stem = format!("{SCRATCH_PREFIX}{}", last.replace(|c: char| !c.is_ascii_alphanumeric(), ""));
    names::hashed(&stem, &format!("{}:{path}", member.name), LONGEST)
}
