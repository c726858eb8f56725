//! Makes charts of `testdata/releases*.yaml`, and says whether each keeps working under a policy. It uses only Helm and kubectl,
//! and caulk as their post-renderer.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::common::{objects, project, read, yaml};
use crate::node::{Node, REGISTRY};

pub const FIVE: &str = "testdata/releases.yaml";
pub const AWKWARD: &str = "testdata/releases-awkward.yaml";

pub struct Release<'a> {
    node: &'a Node,
    pub name: String,
    spec: Value,
}

#[derive(Debug, PartialEq)]
pub struct Verdict {
    /// Installed as it is, written to, upgraded, written to, restarted, read and tested.
    pub upgraded: Result<(), String>,
    /// The same, from a hardened install on new volumes.
    pub fresh: Result<(), String>,
    /// The API server's word on every workload, hook and test.
    pub is_restricted: bool,
    /// Whether every Deployment and StatefulSet has a readiness probe.
    pub is_probed: bool,
}

impl Verdict {
    pub fn works(is_restricted: bool, is_probed: bool) -> Self {
        Self { upgraded: Ok(()), fresh: Ok(()), is_restricted, is_probed }
    }
}

impl Node {
    /// Pushes the images of a file of releases, and writes a chart for each into the working folder.
    pub fn charts(&self, file: &str) -> Vec<Release<'_>> {
        let specs = yaml(&read(project(file))).as_array().unwrap().clone();
        specs.into_iter().map(|spec| self.chart(spec)).collect()
    }

    pub fn chart_called(&self, name: &str) -> Release<'_> {
        let specs = [FIVE, AWKWARD].map(|file| yaml(&read(project(file))).as_array().unwrap().clone()).concat();
        self.chart(specs.into_iter().find(|spec| spec["name"] == name).unwrap())
    }

    fn chart(&self, spec: Value) -> Release<'_> {
        let name = spec["name"].as_str().unwrap().to_owned();
        self.push_image(&format!("{name}:1"), &spec);
        self.run(&format!("mkdir -p {name}/templates {name}/crds"), "").ok();
        self.write(&format!("{name}/Chart.yaml"), &format!("{{apiVersion: v2, name: {name}, version: 1.0.0}}"));
        self.write(
            &format!("{name}/values.yaml"),
            &format!("image: {REGISTRY}/stand-in/{name}:1\nstorageClass: disk\n"),
        );
        self.write(&format!("{name}/templates/all.yaml"), spec["template"].as_str().unwrap());
        spec["crds"].as_str().inspect(|crds| self.write(&format!("{name}/crds/all.yaml"), crds));
        Release { node: self, name, spec }
    }
}

impl Release<'_> {
    /// The command that rehearses it on lax storage. More of Helm's flags may follow.
    pub fn harden(&self, flags: &str) -> String {
        let name = &self.name;
        format!(
            "exec caulk harden {name} ./{name} --context local --yes --plain-http {REGISTRY} {flags} -- --set storageClass=lax"
        )
    }

    /// Gives the chart a new tag, whose image has what `layer` adds.
    pub fn retag(&self, tag: &str, layer: &str) {
        let (name, mut spec) = (&self.name, self.spec.clone());
        spec["layer"] = format!("{}\necho {tag} >tag\n{layer}", spec["layer"].as_str().unwrap_or_default()).into();
        self.node.push_image(&format!("{name}:{tag}"), &spec);
        self.node.run(&format!("sed -i -E '1s/:[^:]+$/:{tag}/' {name}/values.yaml"), "").ok();
    }

    pub fn output(&self) -> String {
        read(self.node.home.path(&format!("{}.caulk.yaml", self.name)))
    }

    /// On strict storage, under the policy that `harden` wrote.
    pub fn judge(&self) -> Verdict {
        self.judge_under(&[&format!("{}.caulk.yaml", self.name)])
    }

    /// For a policy that isn't meant for old data: whether a fresh install works, and whether it is restricted.
    pub fn judge_fresh(&self) -> (Result<(), String>, bool) {
        let hardened = under(&[&format!("{}.caulk.yaml", self.name)]);
        (self.course(None, &hardened), self.is_restricted(&self.render(&hardened)))
    }

    fn render(&self, flags: &str) -> String {
        self.node.run(&format!("helm template {0} ./{0} {flags}", self.name), "").ok()
    }

    fn is_restricted(&self, render: &str) -> bool {
        let namespace = self.node.namespace();
        let render = render.replace("namespace: default", &format!("namespace: {}", namespace.name));
        let admitted = namespace.kubectl("create --dry-run=server --filename -", &render);
        assert_eq!(admitted.status, 0, "{}", admitted.stderr);
        !admitted.stderr.contains("would violate")
    }

    pub fn judge_under(&self, policies: &[&str]) -> Verdict {
        let hardened = under(policies);
        let render = self.render(&hardened);
        let has_probe =
            |it: &Value| it["spec"]["template"]["spec"]["containers"].to_string().contains("readinessProbe");
        let stays_up = |it: &&Value| it["kind"] == "Deployment" || it["kind"] == "StatefulSet";
        Verdict {
            upgraded: self.course(Some(""), &hardened),
            fresh: self.course(None, &hardened),
            is_restricted: self.is_restricted(&render),
            is_probed: objects(&render).iter().filter(stays_up).all(has_probe),
        }
    }

    /// Installs it with Helm's flags `before`, if any, and then with `after`.
    pub fn course(&self, before: Option<&str>, after: &str) -> Result<(), String> {
        static COUNT: AtomicUsize = AtomicUsize::new(1);
        let (name, namespace) = (&self.name, format!("judged-{}", COUNT.fetch_add(1, Ordering::Relaxed)));
        // Helm's own `--wait` would wait for a load balancer too.
        let upgrade = |flags: &str| {
            self.attempt(&format!("helm upgrade --install {name} ./{name} -n {namespace} --create-namespace {flags}"))?;
            self.roll(&namespace, "status --timeout 180s")
        };
        let steps = || {
            if let Some(flags) = before {
                upgrade(flags).and_then(|()| self.use_data(&namespace, "write", "old"))?;
            }
            upgrade(after).and_then(|()| self.use_data(&namespace, "write", "new"))?;
            self.roll(&namespace, "restart").and_then(|()| self.roll(&namespace, "status --timeout 180s"))?;
            before
                .map(|_| "old")
                .into_iter()
                .chain(["new"])
                .try_for_each(|it| self.use_data(&namespace, "read", it))?;
            self.attempt(&format!("helm test {name} -n {namespace} --timeout 90s"))
        };
        let outcome = steps();
        self.node.run(&format!("kubectl delete namespace {namespace} --wait=false"), "").ok();
        outcome
    }

    fn attempt(&self, script: &str) -> Result<(), String> {
        let ran = self.node.run(script, "");
        if ran.status == 0 { Ok(()) } else { Err(format!("{script}: {}", ran.stderr)) }
    }

    fn roll(&self, namespace: &str, verb: &str) -> Result<(), String> {
        let all = format!("kubectl get deployments,statefulsets -n {namespace} -o name");
        self.attempt(&format!("for each in $({all}); do kubectl rollout {verb} -n {namespace} $each; done"))
    }

    /// A pod without a probe is ready before its program is, so this tries for a while.
    fn use_data(&self, namespace: &str, verb: &str, record: &str) -> Result<(), String> {
        let data = &self.spec["data"];
        let Some((workload, script)) = data["in"].as_str().zip(data[verb].as_str()) else { return Ok(()) };
        let deadline = Instant::now() + Duration::from_secs(45);
        loop {
            match self.attempt(&format!("kubectl exec -n {namespace} {workload} -- sh -ec '{script}' sh {record}")) {
                Err(_) if Instant::now() < deadline => std::thread::sleep(Duration::from_secs(1)),
                outcome => return outcome,
            }
        }
    }
}

/// Helm's flags for these policies.
pub fn under(policies: &[&str]) -> String {
    policies
        .iter()
        .fold("--post-renderer caulk".into(), |flags, it| format!("{flags} --post-renderer-args --config={it}"))
}

/// Does the same to each, side by side.
pub fn each<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let workers: Vec<_> = items.iter().map(|item| scope.spawn(|| work(item))).collect();
        workers.into_iter().map(|worker| worker.join().unwrap()).collect()
    })
}
