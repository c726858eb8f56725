//! Answers an AdmissionReview, without fighting Kubernetes over what it owns.

use caulk_k8s::{KnownViolations, identity, immutable, patch, resource};
use caulk_yaml::{Path, Value, words};
use json_patch::Patch;
use k8s_openapi::ByteString;
use kube_core::DynamicObject;
use kube_core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview, Operation};
use serde_json::json;

use crate::pipeline;
use crate::pipeline::Outcome;
use crate::policy::Policy;
use crate::release::Situation;
use crate::report::{Finding, Id, Report, Severity};

/// The subresource through which `kubectl debug` adds a container to a pod.
const DEBUGGING: &str = "ephemeralcontainers";
const OWNERS: &str = "ownerReferences";
/// On an object to which the JSON patches would do something else a second time. The API server may call us again
/// with our own result, and nothing else tells such a call from the first.
const PATCHED: &str = "caulk.dev/patched";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint {
    Mutate,
    Validate,
}

/// Quotes nothing of the body, which may hold a Secret.
#[derive(Debug, thiserror::Error)]
#[error("the body is not an AdmissionReview: {0}")]
pub struct NotAReview(String);

impl From<serde_json::Error> for NotAReview {
    fn from(error: serde_json::Error) -> Self {
        let (text, line, column) = (error.to_string(), error.line(), error.column());
        let quotes_nothing = !error.is_data() || text.starts_with("missing field");
        Self(if quotes_nothing { text } else { format!("a wrong value at line {line} column {column}") })
    }
}

/// `controllers` are the users, beside Kubernetes' own, whose word counts for who owns an object.
pub fn review(policy: &Policy, controllers: &[String], endpoint: Endpoint, body: &[u8]) -> Result<Vec<u8>, NotAReview> {
    let review: AdmissionReview<DynamicObject> = serde_json::from_slice(body)?;
    let request: AdmissionRequest<DynamicObject> =
        review.try_into().map_err(|_| NotAReview("it has no `request`".into()))?;
    let (response, patch) = respond(policy, controllers, endpoint, request)?;
    let mut answer = json!(response.into_review());
    // kube-core would write the patch as a list of bytes, which only Go's reader takes for base64.
    if !patch.is_empty() {
        answer["response"]["patchType"] = "JSONPatch".into();
        answer["response"]["patch"] = json!(ByteString(patch.to_string().into_bytes()));
    }
    Ok(answer.to_string().into_bytes())
}

fn respond(
    policy: &Policy,
    controllers: &[String],
    endpoint: Endpoint,
    mut request: AdmissionRequest<DynamicObject>,
) -> Result<(AdmissionResponse, Patch), NotAReview> {
    let allow = AdmissionResponse::from(&request);
    let subresource = request.sub_resource.take().unwrap_or_default();
    let is_of_interest = match subresource.as_str() {
        _ if matches!(request.operation, Operation::Delete | Operation::Connect) => false,
        "" => true,
        "resize" | DEBUGGING => endpoint == Endpoint::Validate,
        _ => false,
    };
    if !is_of_interest {
        return Ok((allow, Patch::default()));
    }
    let namespace = request.namespace.as_deref().unwrap_or_default();
    let new = read(request.object.ok_or_else(|| NotAReview("its request has no `object`".into()))?, namespace)?;
    let old = match (request.operation, request.old_object) {
        (Operation::Create, _) => None,
        (_, Some(old)) => Some(read(old, namespace)?),
        (_, None) => Some(Value::Null),
    };
    if old.as_ref().is_some_and(|old| only_lets_go(old, &new) || endpoint == Endpoint::Mutate && is_frozen(&new)) {
        return Ok((allow, Patch::default()));
    }
    let user = request.user_info.username.unwrap_or_default();
    let is_from_a_controller = is_built_in_controller(&user) || controllers.contains(&user);
    // Rules leave a controller's pod to its template, but no template had a debugging container.
    let trusts_owners =
        subresource != DEBUGGING && (is_from_a_controller || old.as_ref().is_some_and(|old| keeps_its_pods(old, &new)));
    let review = Review { policy, endpoint, new, old, trusts_owners };
    let mut outcome = review.run(&review.new);
    if outcome.report.reaches(Severity::Error) {
        review.demote_old_errors(&mut outcome);
        return Ok((verdict(allow, &outcome.report), Patch::default()));
    }
    // A patch that deletes the object has no meaning here.
    let mended = outcome.release.values().next().filter(|mended| **mended != review.new);
    Ok((verdict(allow, &outcome.report), mended.map(|mended| review.patch_towards(mended)).unwrap_or_default()))
}

struct Review<'p> {
    policy: &'p Policy,
    endpoint: Endpoint,
    new: Value,
    /// Only for an update.
    old: Option<Value>,
    trusts_owners: bool,
}

impl<'p> Review<'p> {
    fn run(&self, object: &Value) -> Outcome<'p> {
        let is_update = self.old.is_some() || resource::annotation(object, PATCHED).is_set();
        let situation = Situation { is_update, trusts_owners: self.trusts_owners, ..Situation::ADMISSION };
        let release = self.policy.release([object.clone()], situation);
        match self.endpoint {
            Endpoint::Mutate => pipeline::mend(self.policy, release, Report::default()),
            Endpoint::Validate => pipeline::judge(self.policy, release, Report::default()),
        }
    }

    /// Makes a warning of each error that the old object has too, and as badly. It may be older than the policy, and
    /// refusing every update would keep it from being scaled down, mended step by step, or deleted.
    fn demote_old_errors(&self, Outcome { release, report }: &mut Outcome<'_>) {
        let Some(mut old) = self.old.clone().filter(Value::is_set) else { return };
        // Its owner decides whether an object is judged at all, and losing that owner makes no pod worse.
        old.put(&Path::of(&["metadata", OWNERS]), self.new["metadata"][OWNERS].clone());
        let old = self.run(&old);
        let errors = old.report.findings.iter().filter(|finding| finding.severity == Severity::Error);
        let known: KnownViolations = errors.map(|error| error.violation(&old.release.objects[0].value)).collect();
        // While the policy gets round its own floor, the other errors aren't all that there are.
        for error in report.findings.iter_mut().filter(|it| it.severity == Severity::Error && it.id != Id::LockedRule) {
            if known.cover(&error.violation(&release.objects[0].value)) {
                error.severity = Severity::Warning;
            }
        }
    }

    fn patch_towards(&self, mended: &Value) -> Patch {
        let mut mended = keep_immutable(&self.new, mended, self.old.as_ref());
        let has_json_patches = self.policy.patches.iter().any(|entry| matches!(entry.patch, patch::Patch::Json(_)));
        if self.old.is_none() && has_json_patches && !self.is_settled(&mended) {
            mended.put(&Path::of(&["metadata", "annotations", PATCHED]), "true".into());
        }
        json_patch::diff(&self.new.clone().into(), &mended.into())
    }

    /// Whether a second call with `mended` would admit it as it is.
    fn is_settled(&self, mended: &Value) -> bool {
        let Outcome { release, report } = self.run(mended);
        !report.reaches(Severity::Error) && release.values().all(|again| keep_immutable(mended, again, None) == *mended)
    }
}

/// An object that is being created may leave its namespace to the request.
fn read(object: DynamicObject, namespace: &str) -> Result<Value, NotAReview> {
    let DynamicObject { types, metadata, data } = object;
    // In two parts, since serialising the whole would copy all of its data.
    let head = Value::from(serde_json::to_value(DynamicObject { types, metadata, data: json!({}) })?);
    let mut object = Value::Map(head.entries().iter().chain(Value::from(data).entries()).cloned().collect());
    if !namespace.is_empty() && !resource::is_cluster_scoped(&object) {
        object.put(&Path::of(&["metadata", "namespace"]), namespace.into());
    }
    Ok(object)
}

/// The users under which Kubernetes and OpenShift make pods, ReplicaSets and Jobs from a template.
fn is_built_in_controller(user: &str) -> bool {
    const ACCOUNTS: [&str; 7] =
        ["cronjob", "daemon-set", "deployment", "job", "replicaset", "replication", "statefulset"];
    let account =
        user.strip_prefix("system:serviceaccount:kube-system:").and_then(|name| name.strip_suffix("-controller"));
    user == "system:kube-controller-manager"
        || account.is_some_and(|account| ACCOUNTS.contains(&account))
        || user == "system:serviceaccount:openshift-infra:deploymentconfig-controller"
}

/// Whether an update leaves an object with the owner that it was admitted with, and with the same pods.
fn keeps_its_pods(old: &Value, new: &Value) -> bool {
    let pods = |object: &Value| object["spec"].without("replicas");
    resource::controller(old) == resource::controller(new) && (resource::is(new, "", "Pod") || pods(old) == pods(new))
}

/// Whether an update only removes finalizers or owners, as the garbage collector does. Refusing it would keep an
/// object from ever being deleted, and mending an orphan would keep its next owner from knowing it.
fn only_lets_go(old: &Value, new: &Value) -> bool {
    const TIES: [&str; 2] = ["finalizers", OWNERS];
    const BOOKKEEPING: [&str; 3] = ["managedFields", "resourceVersion", "generation"];
    let ties = |object: &Value| TIES.map(|key| object["metadata"][key].items().to_vec()).concat();
    let substance = |object: &Value| {
        let metadata = TIES.iter().chain(&BOOKKEEPING).fold(object["metadata"].clone(), |rest, key| rest.without(key));
        object.with("metadata", metadata)
    };
    let (before, after) = (ties(old), ties(new));
    after.len() < before.len() && substance(old) == substance(new) && after.iter().all(|tie| before.contains(tie))
}

/// Whether an existing object is past changing: nearly all of a Pod or a Job is immutable.
fn is_frozen(object: &Value) -> bool {
    resource::is(object, "", "Pod")
        || resource::is(object, "batch", "Job")
        || object["immutable"].is_true()
        || object["metadata"]["deletionTimestamp"].is_set()
}

/// No object is renamed at admission. On an update, an immutable field only changes back to what `old` has, which the
/// same policy may have given it.
fn keep_immutable(object: &Value, mended: &Value, old: Option<&Value>) -> Value {
    let fields = immutable::fields(object).filter(|path| old.is_some_and(|old| old.at(path) != mended.at(path)));
    let mut kept = mended.clone();
    for path in identity::FIELDS.into_iter().map(Path::of).chain(fields) {
        kept.put(&path, object.at(&path).clone());
    }
    kept
}

fn verdict(mut response: AdmissionResponse, report: &Report) -> AdmissionResponse {
    let lines = |severity: Severity| {
        let line = |finding: &Finding| {
            words::printable(&format!("{} [{}]: {}", finding.message, finding.id.name(), finding.help))
        };
        report.findings.iter().filter(|finding| finding.severity == severity).map(line).collect::<Vec<_>>()
    };
    response.warnings = Some(lines(Severity::Warning)).filter(|warnings| !warnings.is_empty());
    match lines(Severity::Error) {
        errors if errors.is_empty() => response,
        errors => {
            let mut refusal = response.deny(errors.join("; "));
            refusal.result.code = 403;
            refusal
        }
    }
}
