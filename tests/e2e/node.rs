//! A cluster in which pods really start, and real programs to start there.
//!
//! ```ignore
//! let node = Node::take();
//! let render = node.push(NINE);
//! let mended = node.run("caulk", &render).ok();
//! let seen = node.install(&mended).watch();
//! assert_eq!(seen.failing(), []);
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::{Ran, eventually, project, read, run, stream, yaml};
use crate::tools::{Era, Home, bin};

/// Nine programs, packed as popular images are.
pub const NINE: &str = "testdata/programs.yaml";
/// Plain HTTP, and only for the commands of [`Node::shell`]. It also answers the kubelet for every other registry.
pub const REGISTRY: &str = "127.0.0.1:5000";

/// `scripts/node`, which one test after another uses. It stops when their process ends, and so closes its standard input.
struct Running {
    _script: Child,
    pid: String,
    kubeconfig: String,
    /// The names and tags of the images in its registry.
    pushed: Mutex<BTreeSet<String>>,
}

fn start() -> Running {
    let inherited = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths([bin(Era::Current)].into_iter().chain(std::env::split_paths(&inherited))).unwrap();
    let mut log = tempfile::tempfile().unwrap();
    let mut command = Command::new(project("scripts/node"));
    command.args(["sh", "-c", "echo $NODE_PID $KUBECONFIG; exec cat"]).env("PATH", path);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.try_clone().unwrap());
    let mut script = command.spawn().unwrap();
    let mut line = String::new();
    BufReader::new(script.stdout.take().unwrap()).read_line(&mut line).unwrap();
    let Some((pid, kubeconfig)) = line.trim_end().split_once(' ') else {
        log.rewind().unwrap();
        log.read_to_string(&mut line).unwrap();
        panic!("the node did not start: {line}");
    };
    Running { _script: script, pid: pid.into(), kubeconfig: kubeconfig.into(), pushed: Mutex::default() }
}

/// The nodes that no test has now. A test mostly waits for pods, so each of those that run at once gets its own.
static IDLE: Mutex<Vec<Arc<Running>>> = Mutex::new(Vec::new());

/// One test's turn at a node, with a working folder of its own.
pub struct Node {
    running: Arc<Running>,
    pub home: Home,
}

impl Drop for Node {
    fn drop(&mut self) {
        IDLE.lock().unwrap().push(Arc::clone(&self.running));
    }
}

impl Node {
    /// An idle node, or a new one if other tests have them all.
    pub fn take() -> Self {
        Self::take_with(Era::Current)
    }

    /// The era is that of Helm alone.
    pub fn take_with(era: Era) -> Self {
        let idle = IDLE.lock().unwrap().pop();
        Self { running: idle.unwrap_or_else(|| Arc::new(start())), home: Home::with_post_renderer(era) }
    }

    /// A script in the working folder and the node's network, with caulk, Helm, and kubectl with the context `local`.
    pub fn shell(&self, script: &str) -> Command {
        let shell = self.home.shell(script);
        let mut command = Command::new("nsenter");
        command.args(["--net", "--target", &self.running.pid]).arg(shell.get_program()).args(shell.get_args());
        for (name, value) in shell.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.env("KUBECONFIG", &self.running.kubeconfig).env("REGISTRY", REGISTRY).current_dir(&self.home.folder);
        command
    }

    pub fn run(&self, script: &str, input: &str) -> Ran {
        run(&mut self.shell(script), input)
    }

    /// Writes a file in the working folder.
    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.home.path(name), text).unwrap();
    }

    /// Pushes the images of a file of programs, as `REGISTRY/stand-in/NAME:1`, and renders a Deployment and a Service for each.
    pub fn push(&self, file: &str) -> String {
        let mut objects = Vec::new();
        for program in yaml(&read(project(file))).as_array().unwrap() {
            let name = program["name"].as_str().unwrap();
            self.push_image(&format!("{name}:1"), program);
            objects.extend(manifests(name, program));
        }
        stream(&objects)
    }

    /// `name` has a tag. An image that is there already stays.
    pub fn push_image(&self, name: &str, program: &Value) {
        if !self.running.pushed.lock().unwrap().insert(name.into()) {
            return;
        }
        const BUILD: &str = r#"
            take() { tar --extract --file "$COMMON" --occurrence "./$1"; }
            put() { install -D /dev/stdin "$1"; }
            mkdir "$WORK/layer"; cd "$WORK/layer"; umask 022; chmod 755 .
            eval "$LAYER"
            tar --create --file ../own.tar --xattrs --xattrs-include=security.capability --numeric-owner --sort=name --mtime=@0 .
            "$PUSH" "stand-in/$NAME" "$CONFIG" ${BELOW:+"$BELOW"} ../own.tar"#;
        let mut config = program["config"].clone();
        let mut variables = vec![json!("PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/lib/postgresql/15/bin")];
        variables.extend(config["Env"].as_array().into_iter().flatten().cloned());
        config["Env"] = variables.into();
        let common = Path::new(&std::env::var_os("CAULK_TOOLS").unwrap()).join("programs/common.tar");
        let below = if program["bare"] == true { PathBuf::new() } else { common.clone() };
        let work = TempDir::new().unwrap();
        let mut build = self.shell(BUILD);
        build.env("COMMON", common).env("BELOW", below).env("WORK", work.path());
        build.env("PUSH", project("scripts/push-image")).env("NAME", name).env("CONFIG", config.to_string());
        run(build.env("LAYER", program["layer"].as_str().unwrap_or_default()), "").ok();
    }

    /// A new, empty namespace.
    pub fn namespace(&self) -> Namespace<'_> {
        static COUNT: AtomicUsize = AtomicUsize::new(1);
        let namespace = Namespace { node: self, name: format!("test-{}", COUNT.fetch_add(1, Ordering::Relaxed)) };
        let labels = json!({"pod-security.kubernetes.io/warn": "restricted"});
        let metadata = json!({"name": namespace.name, "labels": labels});
        let object = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
        self.run("kubectl create --filename -", &object.to_string()).ok();
        eventually("the default account", || {
            (namespace.kubectl("get serviceaccount default", "").status == 0).then_some(())
        });
        namespace
    }

    /// A new namespace with these objects.
    pub fn install(&self, manifests: &str) -> Namespace<'_> {
        let namespace = self.namespace();
        namespace.kubectl("apply --filename -", manifests).ok();
        namespace
    }
}

fn manifests(name: &str, program: &Value) -> [Value; 2] {
    let port = &program["port"];
    let image = format!("{REGISTRY}/stand-in/{name}:1");
    let mut container = json!({"name": name, "image": image, "ports": [{"containerPort": port}]});
    for (field, value) in program["container"].as_object().into_iter().flatten() {
        container[field] = value.clone();
    }
    let labels = json!({"app": name});
    let template =
        json!({"metadata": {"labels": labels}, "spec": {"enableServiceLinks": false, "containers": [container]}});
    let deployment = json!({"selector": {"matchLabels": labels}, "template": template});
    let service = json!({"selector": labels, "ports": [{"port": port}]});
    [
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": deployment}),
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": service}),
    ]
}

/// A namespace on the node, which is deleted when this is dropped.
pub struct Namespace<'a> {
    node: &'a Node,
    pub name: String,
}

impl Namespace<'_> {
    pub fn kubectl(&self, args: &str, input: &str) -> Ran {
        self.node.run(&format!("kubectl --namespace {} {args}", self.name), input)
    }

    /// The objects of some kinds, such as `pods,services`.
    pub fn list(&self, kinds: &str) -> Vec<Value> {
        let list: Value = serde_json::from_str(&self.kubectl(&format!("get {kinds} --output json"), "").ok()).unwrap();
        list["items"].as_array().unwrap().clone()
    }

    /// Waits until the pod behind each Service serves or has failed, or two minutes are over.
    ///
    /// A pod serves if it is ready, never restarted, and accepts a connection on its Service's first port, for three seconds
    /// on end. Services must select their pods by the label `app`.
    pub fn watch(&self) -> Seen {
        let services = self.list("services");
        let deadline = Instant::now() + Duration::from_secs(120);
        let (mut calm_rounds, mut found) = (0, Vec::new());
        while calm_rounds < 4 && Instant::now() < deadline {
            std::thread::sleep(Duration::from_secs(1));
            let pods = self.list("pods");
            found.clear();
            for service in &services {
                let pod = pods.iter().find(|pod| {
                    pod["metadata"]["labels"]["app"] == service["spec"]["selector"]["app"]
                        && pod["metadata"]["deletionTimestamp"].is_null()
                });
                let state = pod.and_then(|pod| self.state(pod, &service["spec"]["ports"][0]["targetPort"]));
                found.push((service["metadata"]["name"].as_str().unwrap().to_owned(), pod.cloned(), state));
            }
            calm_rounds = if found.iter().all(|(.., state)| state.is_some()) { calm_rounds + 1 } else { 0 };
        }
        let mut seen = BTreeMap::new();
        for (name, pod, state) in found {
            let is_restricted = pod.is_some_and(|pod| self.is_restricted(&pod));
            seen.insert(name, (state.unwrap_or(Err("never ready".into())), is_restricted));
        }
        Seen(seen)
    }

    /// Nothing while it is too early to tell.
    fn state(&self, pod: &Value, port: &Value) -> Option<Result<(), String>> {
        let status = &pod["status"];
        for (list, may_end) in [("initContainerStatuses", true), ("containerStatuses", false)] {
            for container in status[list].as_array().into_iter().flatten() {
                let (waiting, ended) = (&container["state"]["waiting"], &container["state"]["terminated"]);
                let refusals = ["CreateContainerConfigError", "CreateContainerError", "RunContainerError"];
                if refusals.iter().any(|reason| waiting["reason"] == *reason) {
                    return Some(Err(waiting["message"].to_string()));
                }
                if container["restartCount"] != 0 || (ended.is_object() && !may_end) {
                    let logs = format!("logs {} --container {} --tail 2", pod["metadata"]["name"], container["name"]);
                    return Some(Err(format!("it exited: {}", self.kubectl(&logs, "").stdout)));
                }
            }
        }
        let conditions = status["conditions"].as_array()?;
        conditions.iter().find(|condition| condition["type"] == "Ready" && condition["status"] == "True")?;
        let connect = format!("timeout 2 bash -c ': </dev/tcp/{}/{port}'", status["podIP"].as_str()?);
        (self.node.run(&connect, "").status == 0).then_some(Ok(()))
    }

    /// The API server's verdict.
    fn is_restricted(&self, pod: &Value) -> bool {
        let copy = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "copy"}, "spec": pod["spec"]});
        let ran = self.kubectl("create --dry-run=server --filename -", &copy.to_string());
        assert_eq!(ran.status, 0, "{}", ran.stderr);
        !ran.stderr.contains("violate PodSecurity")
    }
}

impl Drop for Namespace<'_> {
    fn drop(&mut self) {
        // In this order, since a namespace that is ending takes no new pods.
        self.kubectl(&format!("delete namespace {} --wait=false", self.name), "");
        self.kubectl("delete pods --all --grace-period=1 --wait=false", "");
    }
}

/// For each Service, whether its pod serves, and whether it meets `restricted`. Lists are sorted by name.
#[derive(Debug)]
pub struct Seen(BTreeMap<String, (Result<(), String>, bool)>);

impl Seen {
    pub fn serving(&self) -> Vec<&str> {
        self.0.iter().filter(|(_, (state, _))| state.is_ok()).map(|(name, _)| name.as_str()).collect()
    }

    /// Each name with the reason.
    pub fn failing(&self) -> Vec<(&str, &str)> {
        self.0.iter().filter_map(|(name, (state, _))| Some((name.as_str(), state.as_ref().err()?.as_str()))).collect()
    }

    /// Whether they serve or not.
    pub fn restricted(&self) -> Vec<&str> {
        self.0.iter().filter(|(_, (_, is_restricted))| *is_restricted).map(|(name, _)| name.as_str()).collect()
    }
}
