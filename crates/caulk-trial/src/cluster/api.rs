//! The API server of one context, through `kube`. Every call blocks, and ends in bounded time.

use std::error::Error;
use std::time::Duration;

use caulk_yaml::Value;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{AttachParams, DeleteParams, GetParams, ListParams, LogParams, Patch, PatchParams, PostParams};
use kube::config::KubeConfigOptions;
use kube::core::Request;
use kube::{Client, Config};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::Runtime;
use tokio::task::AbortHandle;
use tokio::time::timeout;

use crate::error::TrialError;

/// For any one call. A call that hangs would otherwise keep a run from cleaning up.
const PATIENCE: Duration = Duration::from_secs(60);
/// Of a log, or of what a script prints.
const MOST_BYTES: u32 = 1 << 20;

/// The objects of one kind, in one namespace or in the whole cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Collection {
    pub api_version: String,
    pub plural: String,
    pub namespace: Option<String>,
}

impl Collection {
    pub fn new(api_version: &str, plural: &str, namespace: Option<&str>) -> Self {
        Self { api_version: api_version.into(), plural: plural.into(), namespace: namespace.map(String::from) }
    }

    pub fn namespaces() -> Self {
        Self::new("v1", "namespaces", None)
    }

    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    fn request(&self) -> Request {
        let root = if self.group().is_empty() { "api" } else { "apis" };
        let scope = self.namespace.as_ref().map(|name| format!("namespaces/{name}/")).unwrap_or_default();
        Request::new(format!("/{root}/{}/{scope}{}", self.api_version, self.plural))
    }
}

/// A kind that the cluster serves.
pub struct ServedKind {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub is_namespaced: bool,
}

/// A call that didn't succeed.
#[derive(Debug)]
pub struct Refusal {
    /// The HTTP status, if the server answered.
    pub code: Option<u16>,
    pub message: String,
}

impl Refusal {
    pub const FORBIDDEN: Option<u16> = Some(403);
    pub const NOT_FOUND: Option<u16> = Some(404);
    pub const CONFLICT: Option<u16> = Some(409);

    fn of(cause: &(dyn Error + 'static)) -> Self {
        let deepest = std::iter::successors(Some(cause), |&cause| cause.source()).last().unwrap_or(cause);
        Self { code: None, message: deepest.to_string() }
    }

    /// `doing` is such as "create a pod".
    pub fn while_trying_to(&self, doing: &str) -> TrialError {
        let remedy = match self.code {
            Self::FORBIDDEN if self.message.contains("quota") => {
                "make room in the namespace's quota, or use another namespace"
            }
            Self::FORBIDDEN if self.message.contains("violates PodSecurity") => {
                return TrialError::Refused(self.message.clone());
            }
            Self::FORBIDDEN => "use a context that is allowed to do that",
            _ => "check that the cluster is up, and that you are logged in to it",
        };
        TrialError::new(format!("can't {doing}: {}", self.message), remedy)
    }
}

impl From<kube::Error> for Refusal {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self { code: Some(status.code), message: status.message },
            other => Self::of(&other),
        }
    }
}

impl From<kube::core::request::Error> for Refusal {
    fn from(error: kube::core::request::Error) -> Self {
        Self::of(&error)
    }
}

pub struct Api {
    client: Client,
    runtime: Runtime,
    /// The address of the API server.
    pub server: String,
    /// That of the context.
    pub own_namespace: String,
}

/// Stops a task when it is dropped.
pub struct Background(AbortHandle);

impl Drop for Background {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Api {
    pub fn of(context: &str) -> Result<Self, TrialError> {
        let unusable = |cause: &dyn Error| {
            let remedy = "name a context that `kubectl config get-contexts` lists";
            TrialError::new(format!("can't use the context `{context}`: {cause}"), remedy)
        };
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
        let runtime = runtime.map_err(|cause| unusable(&cause))?;
        let options = KubeConfigOptions { context: Some(context.into()), ..KubeConfigOptions::default() };
        let mut config = runtime.block_on(Config::from_kubeconfig(&options)).map_err(|cause| match cause {
            // The parser's message quotes the file, which has credentials.
            kube::config::KubeconfigError::Parse(_) => {
                TrialError::new("the kubeconfig is not valid", "see what is wrong with `kubectl config view`")
            }
            cause => unusable(&cause),
        })?;
        // kubectl and Helm reach a local cluster, such as kind's, past the environment's proxy.
        let is_local = matches!(config.cluster_url.host(), Some("localhost" | "127.0.0.1" | "[::1]"));
        let is_the_environments = |proxy: &str| {
            let mut named = ["HTTPS_PROXY", "https_proxy"].into_iter().flat_map(std::env::var);
            named.any(|named| named.trim_end_matches('/') == proxy.trim_end_matches('/'))
        };
        config.proxy_url.take_if(|proxy| is_local && is_the_environments(&proxy.to_string()));
        let server = config.cluster_url.to_string().trim_end_matches('/').into();
        let own_namespace = config.default_namespace.clone();
        let client = runtime.block_on(async { Client::try_from(config) }).map_err(|cause| unusable(&cause))?;
        Ok(Self { client, runtime, server, own_namespace })
    }

    fn wait<T>(&self, call: impl Future<Output = Result<T, Refusal>>) -> Result<T, Refusal> {
        let silence = || Refusal { code: None, message: format!("no answer came in {} seconds", PATIENCE.as_secs()) };
        self.runtime.block_on(async { timeout(PATIENCE, call).await.unwrap_or_else(|_| Err(silence())) })
    }

    /// One lost connection shouldn't cost a whole run.
    fn read<T, F: Future<Output = Result<T, Refusal>>>(&self, call: impl Fn() -> F) -> Result<T, Refusal> {
        match self.wait(call()) {
            Err(Refusal { code: None | Some(500..), .. }) => {
                std::thread::sleep(Duration::from_secs(1));
                self.wait(call())
            }
            answer => answer,
        }
    }

    /// Null if there is none of that name.
    pub fn get(&self, from: &Collection, name: &str) -> Result<Value, Refusal> {
        let request = || from.request().get(name, &GetParams::default());
        unless_absent(self.read(|| async { Ok(self.client.request(request()?).await?) }))
    }

    /// `labels` and `fields` are selectors, which may be empty.
    pub fn list(&self, from: &Collection, labels: &str, fields: &str) -> Result<Vec<Value>, Refusal> {
        let request = || from.request().list(&ListParams::default().labels(labels).fields(fields));
        let list: Value = self.read(|| async { Ok(self.client.request(request()?).await?) })?;
        Ok(list["items"].items().into())
    }

    pub fn create(&self, into: &Collection, object: &Value) -> Result<Value, Refusal> {
        let request = into.request().create(&PostParams::default(), object.to_string().into())?;
        self.wait(async { Ok(self.client.request(request).await?) })
    }

    pub fn merge(&self, within: &Collection, name: &str, patch: &Value) -> Result<Value, Refusal> {
        let request = within.request().patch(name, &PatchParams::default(), &Patch::Merge(patch))?;
        self.wait(async { Ok(self.client.request(request).await?) })
    }

    /// Merges a new patch into an object every `period`.
    pub fn keep_merging(&self, within: &Collection, name: &str, period: Duration, patch: fn() -> Value) -> Background {
        let (client, collection, name) = (self.client.clone(), within.request(), name.to_owned());
        let task = self.runtime.spawn(async move {
            while let Ok(request) = collection.patch(&name, &PatchParams::default(), &Patch::Merge(patch())) {
                _ = timeout(period, client.request_text(request)).await;
                tokio::time::sleep(period).await;
            }
        });
        Background(task.abort_handle())
    }

    /// Doesn't wait until it is gone. A pod gets `grace` seconds to stop, or else its own time.
    pub fn delete(&self, from: &Collection, name: &str, grace: Option<u32>) -> Result<(), Refusal> {
        let options = DeleteParams { grace_period_seconds: grace, ..DeleteParams::background() };
        let request = || from.request().delete(name, &options);
        unless_absent(self.read(|| async { Ok(self.client.request_text(request()?).await?) })).map(drop)
    }

    pub fn version(&self) -> Result<String, Refusal> {
        self.read(|| async { Ok(self.client.apiserver_version().await?.git_version) })
    }

    /// A group whose own server is down is left out.
    pub fn kinds(&self) -> Result<Vec<ServedKind>, Refusal> {
        let mut lists = vec![self.read(|| async { Ok(self.client.list_core_api_resources("v1").await?) })?];
        let groups = self.read(|| async { Ok(self.client.list_api_groups().await?) })?.groups;
        for version in groups.iter().flat_map(|group| &group.versions) {
            lists.extend(self.wait(async { Ok(self.client.list_api_group_resources(&version.group_version).await?) }));
        }
        let mut kinds = Vec::new();
        for list in lists {
            kinds.extend(list.resources.into_iter().filter(|it| !it.name.contains('/')).map(|it| ServedKind {
                api_version: list.group_version.clone(),
                kind: it.kind,
                plural: it.name,
                is_namespaced: it.namespaced,
            }));
        }
        Ok(kinds)
    }

    fn pods(&self, namespace: &str) -> kube::Api<Pod> {
        kube::Api::namespaced(self.client.clone(), namespace)
    }

    /// The end of a container's log.
    pub fn log(&self, namespace: &str, pod: &str, container: &str) -> Result<String, Refusal> {
        let options = end_of_log(container);
        let request = || Collection::new("v1", "pods", Some(namespace)).request().logs(pod, &options);
        // A log needn't be UTF-8, which `kube` would refuse.
        let log = self.read(|| async {
            let (head, body) = self.client.send(request()?.map(Into::into)).await?.into_parts();
            let text = String::from_utf8_lossy(&body.collect_bytes().await?).into_owned();
            let message = serde_json::from_str::<Value>(&text).unwrap_or_default()["message"].str().into();
            if head.status.is_success() { Ok(text) } else { Err(Refusal { code: Some(head.status.as_u16()), message }) }
        })?;
        Ok(in_whole_lines(log))
    }

    /// Starts to follow a container's log. The result gives it up to the container's end, or nothing if that is out of reach.
    pub fn follow_log(&self, namespace: &str, pod: &str, container: &str) -> impl FnOnce() -> String + use<'_> {
        let options = LogParams { follow: true, ..end_of_log(container) };
        let request = Collection::new("v1", "pods", Some(namespace)).request().logs(pod, &options);
        let answer = self.wait(async { Ok(self.client.send(request?.map(Into::into)).await?) });
        move || {
            let body = answer.ok().filter(|answer| answer.status().is_success()).map(|answer| answer.into_body());
            let bytes = body.and_then(|body| self.wait(async { Ok(body.collect_bytes().await?) }).ok());
            in_whole_lines(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
        }
    }

    /// What a command prints in a container. Empty if it can't be run there.
    pub fn exec(&self, namespace: &str, pod: &str, container: &str, command: &[&str]) -> Result<String, Refusal> {
        let options = AttachParams::default().container(container).stderr(false);
        self.wait(async {
            let mut process = self.pods(namespace).exec(pod, command.iter().copied(), &options).await?;
            let mut bytes = Vec::new();
            if let Some(output) = process.stdout() {
                _ = output.take(MOST_BYTES.into()).read_to_end(&mut bytes).await;
            }
            process.abort();
            Ok(in_whole_lines(String::from_utf8_lossy(&bytes).into_owned()))
        })
    }

    /// Connects to a port of a pod, sends `request`, and gives the start of what comes back within `patience`.
    /// `None` if the connection is refused. The user's machine can't reach a pod's address, so the kubelet forwards it.
    pub fn converse(
        &self,
        (namespace, pod, port): (&str, &str, u16),
        request: &str,
        patience: Duration,
    ) -> Result<Option<String>, Refusal> {
        self.wait(async {
            let mut forwarder = self.pods(namespace).portforward(pod, &[port]).await?;
            let Some((mut stream, error)) = forwarder.take_stream(port).zip(forwarder.take_error(port)) else {
                return Ok(None);
            };
            _ = stream.write_all(request.as_bytes()).await;
            let mut start = [0; 64];
            let answer = async {
                tokio::select! {
                    Some(_) = error => None,
                    Ok(length @ 1..) = stream.read(&mut start) => Some(String::from_utf8_lossy(&start[..length]).into()),
                    else => Some(String::new()),
                }
            };
            let answer = timeout(patience, answer).await.unwrap_or(Some(String::new()));
            forwarder.abort();
            Ok(answer)
        })
    }
}

fn end_of_log(container: &str) -> LogParams {
    let (tail_lines, limit_bytes) = (Some(200), Some(MOST_BYTES.into()));
    LogParams { container: Some(container.into()), tail_lines, limit_bytes, ..LogParams::default() }
}

fn unless_absent<T: Default>(answer: Result<T, Refusal>) -> Result<T, Refusal> {
    answer.or_else(|refusal| if refusal.code == Refusal::NOT_FOUND { Ok(T::default()) } else { Err(refusal) })
}

/// Half a line may hold half a secret, which couldn't be masked.
fn in_whole_lines(mut text: String) -> String {
    if text.len() >= MOST_BYTES as usize {
        text.truncate(text.rfind('\n').unwrap_or(0));
    }
    text
}
