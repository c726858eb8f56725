//! When caulk passes a chart of the corpus under `enforce`, so do others: a check that shares no code with it, and Trivy.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use rayon::prelude::*;
use serde_json::Value;

use super::{charts, mend};
use crate::common::{folder, policy, project, read, run, with_policy, yaml};
use crate::tools::read_by_kubectl;

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

struct Pod<'a> {
    all: &'a [Value],
    owner: &'a Value,
    template: &'a Value,
}

impl<'a> Pod<'a> {
    fn of(owner: &'a Value, all: &'a [Value]) -> Option<Self> {
        let template = match owner["kind"].as_str()? {
            "Pod" => owner,
            "CronJob" => &owner["spec"]["jobTemplate"]["spec"]["template"],
            "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" | "ReplicationController" | "Job" => {
                &owner["spec"]["template"]
            }
            _ => return None,
        };
        Some(Self { all, owner, template })
    }

    fn list(&self, field: &str) -> &'a [Value] {
        items(&self.template["spec"][field])
    }

    fn each_container(&self, holds: impl Fn(&Value) -> bool) -> bool {
        self.list("containers").iter().chain(self.list("initContainers")).all(holds)
    }

    fn is(&self, kinds: &[&str]) -> bool {
        kinds.iter().any(|kind| self.owner["kind"] == *kind)
    }

    fn is_probed(&self) -> bool {
        let ends = self.is(&["Job", "CronJob"])
            || self.template["spec"]["restartPolicy"].as_str().is_some_and(|it| it != "Always");
        ends || self
            .list("containers")
            .iter()
            .all(|it| it["readinessProbe"].is_object() && it["livenessProbe"].is_object())
    }

    fn has_a_budget(&self) -> bool {
        let labels = &self.template["metadata"]["labels"];
        let selects = |selector: &Value| {
            let meets = |rule: &Value| match (rule["operator"].as_str(), &labels[rule["key"].as_str().unwrap()]) {
                (Some("In"), label) => items(&rule["values"]).contains(label),
                (Some("NotIn"), label) => !items(&rule["values"]).contains(label),
                (operator, label) => label.is_null() == (operator == Some("DoesNotExist")),
            };
            let mut pairs = selector["matchLabels"].as_object().into_iter().flatten();
            selector.is_object()
                && pairs.all(|(key, value)| labels[key] == *value)
                && items(&selector["matchExpressions"]).iter().all(meets)
        };
        let needs_none = !self.is(&["Deployment", "StatefulSet", "ReplicaSet"])
            || self.owner["spec"]["replicas"] == 0
            || self.owner["metadata"]["annotations"]["helm.sh/hook"].is_string();
        needs_none || self.all.iter().any(|it| it["kind"] == "PodDisruptionBudget" && selects(&it["spec"]["selector"]))
    }
}

fn is_an_amount(amount: &Value) -> bool {
    amount.to_string().contains(|c| ('1'..='9').contains(&c))
}

/// An operator's resource that lists containers. Nobody can tell from it what its pods will have.
fn hides_containers(object: &Value) -> bool {
    fn lists_them(value: &Value) -> bool {
        value["containers"][0]["name"].is_string() || value.as_object().is_some_and(|it| it.values().any(lists_them))
    }
    Pod::of(object, &[]).is_none() && lists_them(&object["spec"])
}

type Demand = (&'static str, fn(&Pod<'_>) -> bool);

/// The keys of a rule, and what each pod must then have.
const DEMANDS: [Demand; 5] = [
    ("probes: {readiness: auto, liveness: auto, guess: true}", |pod| pod.is_probed()),
    ("resources: {requests: {cpu: 10m}, limits: {memory: 128Mi}}", |pod| {
        pod.each_container(|it| {
            let own = &it["resources"];
            let request =
                if own["requests"]["cpu"].is_null() { &own["limits"]["cpu"] } else { &own["requests"]["cpu"] };
            is_an_amount(request) && is_an_amount(&own["limits"]["memory"])
        })
    }),
    ("podDisruptionBudget: true", |pod| pod.has_a_budget()),
    ("podSecurity: {level: baseline, enforce: false, readOnlyRootFilesystem: true}", |pod| {
        pod.each_container(|it| it["securityContext"]["readOnlyRootFilesystem"] == true)
    }),
    ("tolerations: [{key: pool, operator: Exists}], topologySpreadConstraints: [topologyKey: zone]", |pod| {
        let tolerates = |it: &Value| {
            it["operator"] == "Exists" && it["effect"].is_null() && (it["key"].is_null() || it["key"] == "pool")
        };
        let is_spread = pod.list("topologySpreadConstraints").iter().any(|it| it["topologyKey"] == "zone");
        pod.list("tolerations").iter().any(tolerates) && (is_spread || pod.is(&["Pod", "Job", "CronJob", "DaemonSet"]))
    }),
];

#[test]
fn charts_fail_under_enforce_just_where_their_output_lacks_something() {
    let judge = |(name, chart): &(String, String)| {
        DEMANDS.map(|(keys, holds)| {
            let output = mend(name, &policy(&format!("rules: [{{{keys}}}]")), chart);
            let all = read_by_kubectl(&output);
            let is_whole = all.iter().filter_map(|object| Pod::of(object, &all)).all(|pod| holds(&pod))
                && !all.iter().any(hides_containers);
            let enforced = policy(&format!("rules: [{{enforce: true, {keys}}}]"));
            let ran = with_policy(&enforced, &["-n", "demo"], chart);
            let checked = with_policy(&enforced, &["check", "-n", "demo", "--fail-on=error"], &output);
            assert_eq!([ran.status, checked.status], [i32::from(!is_whole); 2], "{name}, {keys}: {}", ran.stderr);
            assert!(!is_whole || ran.stdout == output, "{name}, {keys}");
            is_whole
        })
    };
    let verdicts: Vec<_> = charts().par_iter().map(judge).collect();
    let failed = [0, 1, 2, 3, 4].map(|at| verdicts.iter().filter(|of_chart| !of_chart[at]).count());
    println!("{failed:?}");
    assert!(failed[..4].iter().all(|count| (1..verdicts.len()).contains(count)), "{failed:?}");
}

/// How often each of Trivy's checks fails. It runs without a network.
fn scan(folder: &Path) -> BTreeMap<String, usize> {
    let trivy = Path::new(&std::env::var_os("CAULK_TOOLS").unwrap()).join("trivy/bin/trivy");
    let mut command = Command::new("unshare");
    command.arg("--net").arg(trivy).args([
        "config",
        "--skip-check-update",
        "--skip-version-check",
        "--disable-telemetry",
    ]);
    let report = run(command.args(["--format=json", "--cache-dir=.cache", "."]).current_dir(folder), "").ok();
    let mut counts = BTreeMap::new();
    for result in items(&yaml(&report)["Results"]) {
        for failure in items(&result["Misconfigurations"]) {
            *counts.entry(failure["ID"].as_str().unwrap().to_owned()).or_default() += 1;
        }
    }
    counts
}

#[test]
fn charts_that_pass_the_scanners_policy_pass_trivy_in_all_that_it_enforces() {
    /// Escalation, capabilities, the host, resources, the user, the root, seccomp and volumes.
    const ENFORCED: [u32; 25] =
        [1, 2, 3, 4, 5, 6, 8, 9, 10, 11, 12, 14, 15, 16, 17, 18, 23, 24, 25, 26, 27, 28, 30, 104, 106];
    let (example, before, after) = (read(project("examples/scanner/policy.yaml")), folder(&[]), folder(&[]));
    let mut passed = 0;
    for (name, chart) in charts() {
        let ran = with_policy(&example, &["-n", "demo"], &chart);
        assert!(ran.status < 2, "{name}: {}", ran.stderr);
        for (folder, text) in [(&before, &chart), (&after, &ran.stdout)].into_iter().filter(|_| ran.status == 0) {
            std::fs::write(folder.path().join(format!("{name}.yaml")), text).unwrap();
        }
        passed += usize::from(ran.status == 0);
    }
    let (before, after) = rayon::join(|| scan(before.path()), || scan(after.path()));
    let enforced = |counts: &BTreeMap<String, usize>| -> usize {
        ENFORCED.iter().filter_map(|number| counts.get(&format!("KSV-{number:04}"))).sum()
    };
    assert_eq!(enforced(&after), 0, "{after:?}");
    let (all_before, all_after) = (before.values().sum::<usize>(), after.values().sum::<usize>());
    let told = format!("| {passed} | {all_before} | {all_after} | {} | 0 |", enforced(&before));
    assert!(read(project("examples/scanner/README.md")).contains(&told), "{told}");
}
