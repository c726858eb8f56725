//! `caulk export`, judged by the real kustomize. It gets Flux's patches as helm-controller hands them over.

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::common::{Ran, caulk, folder, objects, project, read, run, stream, with_policy, yaml};
use crate::tools::tool;

pub const HELM_RELEASE: &str = "\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: demo, namespace: flux-system}
spec:
  interval: 5m
  targetNamespace: demo
  chart: {spec: {chart: demo, sourceRef: {kind: HelmRepository, name: charts}}}
";

fn kustomize(files: &[(&str, &str)]) -> Ran {
    run(tool("kustomize").arg("build").current_dir(&folder(files)), "")
}

/// What kustomize makes of a stream by itself.
fn plainly(render: &str) -> Ran {
    kustomize(&[("kustomization.yaml", "resources: [render.yaml]"), ("render.yaml", render)])
}

/// In one order, and without what kustomize keeps or drops by chance.
fn settled(objects: Vec<Value>) -> Vec<Value> {
    fn without_nulls(value: Value) -> Value {
        match value {
            Value::Object(map) => {
                map.into_iter().filter(|(_, it)| !it.is_null()).map(|(key, it)| (key, without_nulls(it))).collect()
            }
            Value::Array(items) => items.into_iter().map(without_nulls).collect(),
            scalar => scalar,
        }
    }
    let mut objects: Vec<_> = objects.into_iter().map(without_nulls).collect();
    objects.sort_by_key(|it| {
        json!([it["kind"], it["metadata"]["name"], it["apiVersion"], it["metadata"]["namespace"]]).to_string()
    });
    objects
}

/// Objects without a namespace land in the release's. So do a binding's accounts, for which kustomize may write it out.
fn landed(mut objects: Vec<Value>) -> Vec<Value> {
    let land =
        |named: &mut Value| named.as_object_mut().unwrap().retain(|key, value| key != "namespace" || *value != "demo");
    for object in &mut objects {
        land(&mut object["metadata"]);
        if object["kind"] == "RoleBinding" {
            object["subjects"].as_array_mut().into_iter().flatten().for_each(land);
        }
    }
    settled(objects)
}

/// Both exports of one render.
pub struct Exports {
    component: Vec<(String, String)>,
    release: String,
}

impl Exports {
    pub fn of(policy: &str, render: &str, release: &str) -> Result<Self, String> {
        let home = folder(&[("policy.yaml", policy), ("release.yaml", release)]);
        for (host, output) in [("kustomize", "caulk"), ("flux", "release.yaml")] {
            let mut export = caulk(&["export", "-c", "policy.yaml", "-n", "demo", "--to", host, "--output", output]);
            let ran = run(export.current_dir(&home), render);
            if ran.status != 0 {
                return Err(ran.stderr);
            }
        }
        let files = crate::common::entries(home.path().join("caulk"));
        let file = |path: &std::path::PathBuf| (format!("caulk/{}", path.file_name().unwrap().display()), read(path));
        Ok(Self { component: files.iter().map(file).collect(), release: read(home.path().join("release.yaml")) })
    }

    pub fn by_kustomize(&self, render: &str) -> Result<Vec<Value>, String> {
        let own = [("kustomization.yaml", "{resources: [render.yaml], components: [caulk]}"), ("render.yaml", render)];
        let files = self.component.iter().map(|(name, text)| (name.as_str(), text.as_str()));
        let ran = kustomize(&Vec::from_iter(files.chain(own)));
        if ran.status == 0 { Ok(landed(objects(&ran.stdout))) } else { Err(ran.stderr) }
    }

    /// helm-controller runs kustomize once for each post-renderer, with a kustomization in JSON.
    pub fn by_flux(&self, render: &str) -> Result<Vec<Value>, String> {
        let (releases, beside): (Vec<_>, Vec<_>) =
            objects(&self.release).into_iter().partition(|it| it["kind"] == "HelmRelease");
        let mut render = render.to_owned();
        for renderer in releases[0]["spec"]["postRenderers"].as_array().unwrap() {
            let mut kustomization = renderer["kustomize"].clone();
            kustomization["resources"] = json!(["helm-output.yaml"]);
            let ran = kustomize(&[("kustomization.yaml", &kustomization.to_string()), ("helm-output.yaml", &render)]);
            render = if ran.status == 0 { ran.stdout } else { return Err(ran.stderr) };
        }
        assert!(beside.iter().all(|it| it["metadata"]["namespace"].is_string()), "{beside:?}");
        let beside = if beside.is_empty() { beside } else { objects(&plainly(&stream(&beside)).ok()) };
        Ok(landed([objects(&render), beside].concat()))
    }
}

/// What the filter makes of a render, as kustomize reads it. `None` if the filter refuses it.
pub fn filtered(policy: &str, render: &str) -> Option<Vec<Value>> {
    let ran = with_policy(policy, &["-n", "demo"], render);
    (ran.status == 0).then(|| landed(objects(&plainly(&ran.stdout).ok())))
}

/// The first place where two values differ.
fn difference(path: &str, one: &Value, other: &Value) -> Option<String> {
    match (one, other) {
        _ if one == other => None,
        (Value::Object(a), Value::Object(b)) => a
            .keys()
            .chain(b.keys())
            .find_map(|key| difference(&format!("{path}.{key}"), &one[key], &other[key]))
            .or(Some(path.into())),
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            (0..a.len()).find_map(|at| difference(&format!("{path}[{at}]"), &a[at], &b[at]))
        }
        _ => Some(format!("{path}: {:.300} for {:.300}", one.to_string(), other.to_string())),
    }
}

/// How a build falls short of the filter's result, if it does.
pub fn fault(built: Result<Vec<Value>, String>, expected: &[Value]) -> Option<String> {
    built.map_or_else(Some, |built| difference("", &json!(built), &json!(expected)))
}

pub fn is_readable(render: &str) -> bool {
    plainly(render).status == 0
}

const RENDER: &str = "testdata/export/render.yaml";

fn policy() -> String {
    read(project("testdata/export/policy.yaml"))
        .replace("lock: caulk.lock", &format!("lock: {}", project("testdata/export/caulk.lock").display()))
}

/// A change to a chart: a JSON patch for the object of a kind and a name, or else a new object.
fn changed(objects: &mut Vec<Value>, change: &Value) -> bool {
    if change["new"].is_object() {
        let is_new = !objects.contains(&change["new"]);
        objects.extend(is_new.then(|| change["new"].clone()));
        return is_new;
    }
    let patch: json_patch::Patch = serde_json::from_value(change["patch"].clone()).unwrap();
    let is_it = |it: &&mut Value| {
        format!("{}/{}", it["kind"].as_str().unwrap(), it["metadata"]["name"].as_str().unwrap()) == change["of"]
    };
    objects.iter_mut().find(is_it).is_some_and(|object| json_patch::patch(object, &patch).is_ok())
}

#[test]
fn a_chart_that_has_changed_fails_the_build_or_gets_what_the_filter_gives_it() {
    let (policy, render, changes) =
        (policy(), read(project(RENDER)), yaml(&read(project("testdata/export/changes.yaml"))));
    let [harmless, stale] = ["harmless", "stale"].map(|kind| changes[kind].as_array().unwrap());
    let exports = Exports::of(&policy, &render, HELM_RELEASE).unwrap();
    let number = |name: &str, default: u64| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(number("CAULK_SEED", 1));
    // Each change alone, and then several together.
    let mut cases: Vec<_> = harmless.iter().chain(stale).map(|change| vec![change]).collect();
    for case in 0..number("CAULK_CASES", 80) {
        let pool = Vec::from_iter(harmless.iter().chain(stale.iter().filter(|_| case % 2 == 0)));
        cases.push(random.choose_multiple(pool, 2 + case as usize % 4));
    }
    let faults = cases.par_iter().filter_map(|case| {
        let mut objects = objects(&render);
        let applied: Vec<_> = case.iter().filter(|change| changed(&mut objects, change)).collect();
        assert!(case.len() > 1 || applied.len() == 1, "{case:?} doesn't apply");
        let (render, is_harmless) = (stream(&objects), applied.iter().all(|change| harmless.contains(change)));
        let expected = filtered(&policy, &render);
        let judge = |built: Result<Vec<Value>, String>| match built {
            Err(message) if !is_harmless && message.contains("export again") => None,
            Ok(_) if case.len() == 1 && !is_harmless => Some("it builds".into()),
            built => fault(built, expected.as_deref().unwrap_or_default()),
        };
        let fault = judge(exports.by_kustomize(&render)).or_else(|| judge(exports.by_flux(&render)))?;
        Some(format!("{}: {fault}", json!(applied)))
    });
    assert_eq!(faults.collect::<Vec<_>>().join("\n"), "");
}

#[test]
fn the_users_earlier_patches_count_and_later_ones_stay_later() {
    let earlier = "
  postRenderers:
    - kustomize:
        images: [{name: registry.example/shop/worker, newName: registry.example/shop/web, newTag: '1'}]
        patches:
          - target: {kind: Deployment, name: web}
            patch: |
              apiVersion: apps/v1
              kind: Deployment
              metadata: {name: any}
              spec: {template: {spec: {containers: [{name: mine, image: registry.example/shop/web:1, resources: {requests: {cpu: 3m}}}]}}}
";
    let later = "    - kustomize: {patches: [{target: {name: web, kind: Service}, patch: '[{\"op\": \"add\", \"path\": \"/spec/type\", \"value\": \"NodePort\"}]'}]}\n";
    let (policy, render) = (policy(), read(project(RENDER)));
    let only = |renderers: &str| Exports { component: Vec::new(), release: format!("{HELM_RELEASE}{renderers}") };
    let mut expected = filtered(&policy, &stream(&only(earlier).by_flux(&render).unwrap())).unwrap();
    let exports = Exports::of(&policy, &render, &only(earlier).release).unwrap();
    assert_eq!(fault(exports.by_flux(&render), &expected), None);

    let with_later = exports.release.replacen("---\n", &format!("{later}---\n"), 1);
    let again = Exports::of(&policy, &render, &with_later).unwrap();
    assert_eq!(again.release, with_later);
    expected.iter_mut().find(|it| it["kind"] == "Service").unwrap()["spec"]["type"] = "NodePort".into();
    assert_eq!(fault(again.by_flux(&render), &expected), None);
}

#[test]
fn the_api_server_accepts_the_helm_release_and_the_objects_beside_it() {
    let cluster = Cluster::for_validation();
    ["demo", "flux-system"].into_iter().for_each(|name| cluster.namespace(name, None));
    cluster.kubectl("apply --filename -", &read(project("testdata/export/crd.yaml"))).ok();
    cluster.kubectl("wait --for condition=Established crd/helmreleases.helm.toolkit.fluxcd.io", "").ok();
    let written = Exports::of(&policy(), &read(project(RENDER)), HELM_RELEASE).unwrap().release;
    let create =
        |text: &str| cluster.kubectl("create --validate=strict --dry-run=server --output json --filename -", text);
    let stored: Value = serde_json::Deserializer::from_str(&create(&written).ok()).into_iter().next().unwrap().unwrap();
    assert_eq!(stored["spec"], objects(&written)[0]["spec"]);
    create(&written.replacen("patch: |", "path: |", 1)).fails(1, "unknown field");
}

#[cfg(feature = "registry")]
#[test]
fn a_rehearsed_policy_serves_once_it_is_exported_and_built() {
    let node = crate::node::Node::take();
    let ledger = node.chart_called("ledger");
    crate::harden::passed(node.run(&ledger.harden(""), ""));
    node.write("kustomization.yaml", "{resources: [render.yaml], components: [caulk]}");
    let script = "helm template ledger ./ledger | tee render.yaml | caulk export -c ledger.caulk.yaml --to kustomize --output caulk; kustomize build";
    let seen = node.install(&node.run(script, "").ok()).watch();
    assert_eq!((seen.serving(), seen.restricted()), (vec!["ledger"], vec!["ledger"]));
}
