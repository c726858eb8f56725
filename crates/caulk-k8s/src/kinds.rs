//! The kinds that hold a pod template, and where they hold it.

use std::borrow::Cow;

use caulk_yaml::{Path, Step, Text, Value, is_same_key};

use crate::layouts::OperatorLayout;
use crate::{pod_view, resource};

/// In the path of a template, each item of a list.
const EACH: &str = "*";

/// How a kind runs its pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// It is one.
    Pod,
    /// A number of them, kept running.
    Replicated,
    /// One on each node.
    Daemon,
    /// To completion.
    Batch,
    /// The policy named the kind, but no replica count.
    Other,
}

#[derive(Clone, Debug)]
pub struct WorkloadKind {
    pub group: Text,
    pub kind: Text,
    pub class: Class,
    /// Where the pod templates are, with `*` for the items of a list. Each is a workload of its own to the keys.
    pub templates: Vec<Path>,
    /// For a kind that has no template, where the parts of one are.
    pub layout: Option<&'static OperatorLayout>,
    /// Whether a policy named the kind. An operator completes such templates, so they may be partial.
    pub is_custom: bool,
    /// The number of pods; for a batch kind, its parallelism.
    pub replicas: Option<Path>,
    pub selector: Option<Path>,
    /// The labels that the controller adds to each pod, whose values no manifest shows. The most telling comes first.
    pub controller_labels: &'static [&'static str],
}

pub(super) const POD_INDEX: &str = "apps.kubernetes.io/pod-index";
const JOB_LABELS: &[&str] =
    &["job-name", "controller-uid", "batch.kubernetes.io/job-name", "batch.kubernetes.io/controller-uid"];
const DEPLOYMENT_LABELS: &[&str] = &["pod-template-hash"];
const DAEMON_LABELS: &[&str] = &["pod-template-generation", "controller-revision-hash"];
const STATEFUL_LABELS: &[&str] = &["statefulset.kubernetes.io/pod-name", "controller-revision-hash", POD_INDEX];

/// Group, kind, class, the map that holds the template, and the controller's labels.
type Row = (&'static str, &'static str, Class, &'static [&'static str], &'static [&'static str]);

const BUILT_IN: [Row; 16] = [
    ("apps", "Deployment", Class::Replicated, &["spec"], DEPLOYMENT_LABELS),
    ("apps", "StatefulSet", Class::Replicated, &["spec"], STATEFUL_LABELS),
    ("apps", "DaemonSet", Class::Daemon, &["spec"], DAEMON_LABELS),
    ("apps", "ReplicaSet", Class::Replicated, &["spec"], &[]),
    ("batch", "Job", Class::Batch, &["spec"], JOB_LABELS),
    ("batch", "CronJob", Class::Batch, &["spec", "jobTemplate", "spec"], JOB_LABELS),
    ("", "Pod", Class::Pod, &[], &[]),
    ("", "ReplicationController", Class::Replicated, &["spec"], &[]),
    ("extensions", "Deployment", Class::Replicated, &["spec"], DEPLOYMENT_LABELS),
    ("extensions", "DaemonSet", Class::Daemon, &["spec"], DAEMON_LABELS),
    ("extensions", "ReplicaSet", Class::Replicated, &["spec"], &[]),
    ("argoproj.io", "Rollout", Class::Replicated, &["spec"], &["rollouts-pod-template-hash"]),
    (
        "apps.kruise.io",
        "CloneSet",
        Class::Replicated,
        &["spec"],
        &["apps.kruise.io/cloneset-instance-id", "controller-revision-hash", "pod-template-hash"],
    ),
    ("keda.sh", "ScaledJob", Class::Batch, &["spec", "jobTargetRef"], JOB_LABELS),
    ("apps.openshift.io", "DeploymentConfig", Class::Replicated, &["spec"], &["deploymentconfig", "deployment"]),
    ("", "DeploymentConfig", Class::Replicated, &["spec"], &["deploymentconfig", "deployment"]),
];

#[derive(Clone, Debug)]
pub struct Kinds(Vec<WorkloadKind>);

impl Default for Kinds {
    fn default() -> Self {
        Self(BUILT_IN.iter().map(built_in).collect())
    }
}

fn built_in(&(group, kind, class, holder, controller_labels): &Row) -> WorkloadKind {
    let field = |name: &str| Path::of(holder).key(name);
    WorkloadKind {
        group: Text::new_static(group),
        kind: Text::new_static(kind),
        class,
        templates: vec![if class == Class::Pod { Path::default() } else { field("template") }],
        replicas: match class {
            Class::Replicated => Some(field("replicas")),
            Class::Batch => Some(field("parallelism")),
            _ => None,
        },
        selector: (class != Class::Pod).then(|| field("selector")),
        controller_labels,
        layout: None,
        is_custom: false,
    }
}

impl WorkloadKind {
    pub fn has_the_paths_of(&self, other: &Self) -> bool {
        (&self.templates, &self.replicas, &self.selector, self.is_custom, self.layout.is_some())
            == (&other.templates, &other.replicas, &other.selector, other.is_custom, other.layout.is_some())
    }

    pub fn of_layout(layout: &'static OperatorLayout) -> Self {
        Self {
            group: layout.group.into(),
            kind: layout.kind.into(),
            class: Class::Other,
            templates: vec![Path::of(&[pod_view::KEY])],
            layout: Some(layout),
            is_custom: true,
            replicas: Some(pod_view::path(layout.replicas)),
            selector: None,
            controller_labels: &[],
        }
    }

    /// For looking at any other object as at a workload, whose template is then null.
    pub fn without_pods() -> Self {
        Self { templates: vec![Path::default().index(0)], ..built_in(&("", "", Class::Other, &[], &[])) }
    }

    /// Whether `path` leads into a pod template.
    pub fn is_in_template(&self, path: &Path) -> bool {
        let fits = |(wanted, step): (&Step, &Step)| wanted == step || is_each(wanted) && matches!(step, Step::Index(_));
        self.templates.iter().any(|template| {
            template.steps().len() <= path.steps().len() && template.steps().iter().zip(path.steps()).all(fits)
        })
    }

    pub fn has_one_template(&self) -> bool {
        matches!(&self.templates[..], [template] if !template.steps().iter().any(is_each))
    }

    /// `object` as keys see it, with a pod template in the place of any scattered settings.
    pub fn view_of(&self, object: &Value) -> Value {
        self.layout.map_or_else(|| object.clone(), |layout| layout.with_view(object))
    }

    /// Where such a view has its pod templates.
    pub fn templates_in(&self, view: &Value) -> Vec<Cow<'_, Path>> {
        let mut found = Vec::new();
        for template in &self.templates {
            if template.steps().iter().any(is_each) {
                found.extend(expanded(template, view).into_iter().map(Cow::Owned));
            } else {
                found.push(Cow::Borrowed(template));
            }
        }
        found.retain(|path| self.is_template(view, path));
        found
    }

    fn is_template(&self, view: &Value, path: &Path) -> bool {
        let template = view.at(path);
        if template["spec"].is_map() || !self.is_custom {
            return template["spec"].is_map();
        }
        // Making a field may ask an operator for a component. An item of a list is there already, and may get its first.
        match (template, path.steps()) {
            (Value::Null, [.., Step::Index(_), Step::Key(_)]) => true,
            _ => {
                template.is_map() && template.entries().iter().all(|(key, value)| key == "metadata" || value.is_null())
            }
        }
    }
}

fn is_each(step: &Step) -> bool {
    matches!(step, Step::Key(key) if key == EACH)
}

fn expanded(template: &Path, object: &Value) -> Vec<Path> {
    let mut paths = vec![Path::default()];
    for key in template.fields() {
        let items = |path: &Path| Vec::from_iter((0..object.at(path).items().len()).map(|at| path.index(at)));
        paths = paths.iter().flat_map(|path| if key == EACH { items(path) } else { vec![path.key(key)] }).collect();
    }
    paths
}

impl Kinds {
    /// Adds a kind, in the place of any with the same group and name.
    pub fn add(&mut self, kind: WorkloadKind) {
        self.0.insert(0, kind);
    }

    /// Those that were added to a copy of `earlier`.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|kind| kind.kind.as_str())
    }

    pub fn added_since(&self, earlier: &Self) -> impl Iterator<Item = &WorkloadKind> {
        self.0.iter().take(self.0.len().saturating_sub(earlier.0.len()))
    }

    /// The workload kind of an object, or of an owner reference.
    pub fn of(&self, object: &Value) -> Option<&WorkloadKind> {
        let kind = resource::kind(object);
        self.0.iter().find(|known| is_same_key(&known.kind, kind) && is_same_key(&known.group, resource::group(object)))
    }
}

/// Whether some controller adds a label with this key.
pub fn is_controller_label(key: &str) -> bool {
    BUILT_IN.iter().any(|(.., labels)| labels.contains(&key))
}

/// Whether the API server adds a label with this key to the template of a Job.
pub fn is_job_label(key: &str) -> bool {
    JOB_LABELS.contains(&key)
}
