//! A throwaway control plane on loopback. It has no nodes: objects are admitted and reconciled, and nothing runs.

use std::fs::File;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::server::{Process, client, write_certificate};
use crate::common::{Ran, eventually, folder, read, run};
use crate::tools::{Era, bin, tool};

/// Only this test's own server, on loopback, takes it.
const TOKEN: &str = "test";

pub struct Cluster {
    _processes: Vec<Process>,
    folder: TempDir,
    url: String,
    client: ureq::Agent,
}

pub struct Reply {
    pub status: u16,
    pub body: Value,
    pub warnings: String,
}

impl Cluster {
    /// Only an API server, which asks for no ServiceAccount or PriorityClass to exist.
    pub fn for_validation() -> Self {
        Self::start(
            Era::Current,
            "--disable-admission-plugins=ServiceAccount,Priority,MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
            false,
        )
    }

    /// With controllers. It calls no webhooks, since a chart's would name a Service that isn't there.
    pub fn new() -> Self {
        Self::start(
            Era::Current,
            "--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
            true,
        )
    }

    pub fn start(era: Era, admission: &str, has_controllers: bool) -> Self {
        let folder = folder(&[("tokens.csv", &format!("{TOKEN},admin,admin,system:masters\n"))]);
        let certificate = write_certificate(folder.path());
        let sockets = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [store, peer, port] = sockets.each_ref().map(|socket| socket.local_addr().unwrap().port());
        drop(sockets);
        let url = format!("https://127.0.0.1:{port}");
        let kubeconfig = json!({
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": "tls.crt"}}],
            "users": [{"name": "test", "user": {"token": TOKEN}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        });
        std::fs::write(folder.path().join("kubeconfig"), kubeconfig.to_string()).unwrap();

        let spawn = |era: Era, name: &str, args: String| {
            let log = File::create(folder.path().join(name)).unwrap();
            let mut command = Command::new(bin(era).join(name));
            command.args(args.split_whitespace()).current_dir(&folder).stdout(log.try_clone().unwrap()).stderr(log);
            Process(command.spawn().unwrap_or_else(|cause| panic!("{name}: {cause}")))
        };
        let (store, peer) = (format!("http://127.0.0.1:{store}"), format!("http://127.0.0.1:{peer}"));
        let etcd = format!(
            "--data-dir data --unsafe-no-fsync --listen-client-urls {store} --advertise-client-urls {store} --listen-peer-urls {peer}
             --initial-advertise-peer-urls {peer} --initial-cluster default={peer}"
        );
        let api_server = format!(
            "--etcd-servers {store} --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port {port} --cert-dir .
             --tls-cert-file tls.crt --tls-private-key-file tls.key --token-auth-file tokens.csv --authorization-mode RBAC
             --endpoint-reconciler-type none --service-cluster-ip-range 127.100.0.0/16 --allow-privileged {admission}
             --service-account-issuer {url} --service-account-key-file tls.crt --service-account-signing-key-file tls.key"
        );
        let mut processes = vec![spawn(Era::Current, "etcd", etcd), spawn(era, "kube-apiserver", api_server)];
        let client = client(&certificate);
        eventually("the API server", || {
            assert!(processes[1].0.try_wait().unwrap().is_none(), "{}", read(folder.path().join("kube-apiserver")));
            let ready = client.get(format!("{url}/readyz")).header("authorization", format!("Bearer {TOKEN}")).call();
            ready.ok().filter(|response| response.status() == 200)
        });
        if has_controllers {
            // With their own accounts, since a PodSecurityPolicy is open to whoever creates the pod.
            let controllers = "--kubeconfig kubeconfig --secure-port 0 --leader-elect=false --use-service-account-credentials
                 --service-account-private-key-file tls.key --root-ca-file tls.crt --kube-api-qps 500 --kube-api-burst 500
                 --controllers deployment,replicaset,statefulset,job,disruption,serviceaccount,serviceaccount-token,resourcequota,garbagecollector";
            processes.push(spawn(era, "kube-controller-manager", controllers.into()));
        }
        Self { _processes: processes, folder, url, client }
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.path().join("kubeconfig")
    }

    pub fn kubectl(&self, args: &str, input: &str) -> Ran {
        run(
            tool("kubectl")
                .args(args.split(' '))
                .arg("--cache-dir")
                .arg(self.folder.path().join("cache"))
                .env("KUBECONFIG", self.kubeconfig()),
            input,
        )
    }

    pub fn apply(&self, namespace: &str, manifests: &str) {
        self.kubectl(&format!("apply --namespace {namespace} --filename -"), manifests).ok();
    }

    pub fn call(&self, method: &str, path: &str, body: &Value) -> Reply {
        let content_type = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = request.header("authorization", format!("Bearer {TOKEN}")).header("content-type", content_type);
        let sent = if body.is_null() {
            self.client.run(request.body(()).unwrap())
        } else {
            self.client.run(request.body(body.to_string()).unwrap())
        };
        let mut response = sent.unwrap();
        let warnings =
            response.headers().get_all("warning").iter().map(|line| String::from_utf8_lossy(line.as_bytes())).collect();
        let body = serde_json::from_reader(std::io::BufReader::new(response.body_mut().as_reader())).unwrap();
        Reply { status: response.status().as_u16(), body, warnings }
    }

    pub fn get(&self, path: &str) -> Value {
        self.call("GET", path, &Value::Null).body
    }

    /// In every namespace if `namespace` is empty.
    pub fn list(&self, namespace: &str, api_version: &str, kind: &str) -> Vec<Value> {
        self.get(&collection(namespace, api_version, kind))["items"].as_array().unwrap().clone()
    }

    pub fn pods(&self, namespace: &str) -> Vec<Value> {
        self.list(namespace, "v1", "Pod")
    }

    fn post(&self, namespace: &str, object: &Value, query: &str) -> Reply {
        let mut object = object.clone();
        object["metadata"]["namespace"] = namespace.into();
        let path = collection(namespace, object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap());
        self.call("POST", &(path + query), &object)
    }

    pub fn create(&self, namespace: &str, object: &Value) -> Reply {
        self.post(namespace, object, "")
    }

    pub fn dry_run(&self, namespace: &str, object: &Value) -> Reply {
        self.post(namespace, object, "?dryRun=All")
    }

    /// Creates a namespace with its default account. `mode` is a Pod Security label to set to `restricted`.
    pub fn namespace(&self, name: &str, mode: Option<&str>) {
        let labels: Value =
            mode.iter().map(|mode| (format!("pod-security.kubernetes.io/{mode}"), "restricted")).collect();
        assert_eq!(
            self.call("POST", "/api/v1/namespaces", &json!({"metadata": {"name": name, "labels": labels}})).status,
            201
        );
        self.create(name, &json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}));
    }

    /// Does what a kubelet would for each pod that isn't running yet, and returns all pods.
    pub fn start_pods(&self, namespace: &str) -> Vec<Value> {
        let pods = self.pods(namespace);
        for pod in pods.iter().filter(|pod| pod["status"]["phase"] != "Running") {
            let status = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
            self.call("PATCH", &format!("{}/status", pod_path(pod)), &status);
        }
        pods
    }

    /// The HTTP status: 201 if evicted, 429 if a budget forbids it, 500 if the pod has two.
    pub fn evict(&self, pod: &Value, query: &str) -> u16 {
        let eviction =
            json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod["metadata"]["name"]}});
        self.call("POST", &format!("{}/eviction{query}", pod_path(pod)), &eviction).status
    }
}

fn pod_path(pod: &Value) -> String {
    let field = |name: &str| pod["metadata"][name].as_str().unwrap();
    format!("/api/v1/namespaces/{}/pods/{}", field("namespace"), field("name"))
}

fn collection(namespace: &str, api_version: &str, kind: &str) -> String {
    let root = if api_version == "v1" { "api" } else { "apis" };
    let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
    let plural = format!("{}s", kind.to_lowercase()).replace("sss", "sses").replace("cys", "cies");
    format!("/{root}/{api_version}{scope}/{plural}")
}

impl Reply {
    pub fn is_created(&self) -> bool {
        self.status == 201
    }

    pub fn message(&self) -> &str {
        self.body["message"].as_str().unwrap_or_default()
    }

    /// For a namespace that warns of `restricted`.
    pub fn is_restricted(&self) -> bool {
        self.is_created() && !self.warnings.contains("violate PodSecurity")
    }
}
