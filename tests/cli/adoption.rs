//! `--existing` and `--host`. What the API server and Helm really do is in the end-to-end tests of the same name.

use serde_json::{Value, json};

use crate::common::workloads::{merge_at, smallest};
use crate::common::{FAILED, ONE_CONTAINER, Ran, caulk, deployment, folder, objects, policy, read, run, stream, yaml};

const BUDGETS: &str = "rules: [podDisruptionBudget: true]";

struct Outcome {
    ran: Ran,
    report: Value,
}

impl Outcome {
    /// Each finding with this id, as `severity Kind/name: message; help`.
    fn findings(&self, id: &str) -> Vec<String> {
        let line = |finding: &Value| {
            let [severity, message, help] = ["severity", "message", "help"].map(|key| finding[key].as_str().unwrap());
            let [kind, name] = ["kind", "name"].map(|key| finding["resource"][key].as_str().unwrap_or_default());
            format!("{severity} {kind}/{name}: {message}; {help}")
        };
        self.report["findings"].as_array().unwrap().iter().filter(|finding| finding["id"] == id).map(line).collect()
    }

    #[track_caller]
    fn has_one(&self, id: &str, saying: &str) {
        let found = self.findings(id);
        assert!(found.len() == 1 && found[0].contains(saying), "no `{saying}` in {found:?}: {}", self.ran.stderr);
    }

    #[track_caller]
    fn budgets(&self) -> Vec<Value> {
        assert_eq!(self.ran.status, 0, "{}", self.ran.stderr);
        objects(&self.ran.stdout).into_iter().filter(|object| object["kind"] == "PodDisruptionBudget").collect()
    }

    #[track_caller]
    fn budget_names(&self) -> Vec<String> {
        self.budgets().iter().map(|budget| budget["metadata"]["name"].as_str().unwrap().into()).collect()
    }
}

/// Runs a call in a folder with the policy, and with `live` as `live.yaml`.
fn call(args: &str, rules: &str, input: &[Value], live: &str) -> Outcome {
    let files = folder(&[("policy.yaml", &policy(rules)), ("live.yaml", live)]);
    let mut command = caulk(&["--config=policy.yaml", "--report=report.json"]);
    let ran = run(command.args(args.split_whitespace()).current_dir(&files), stream(input));
    Outcome { ran, report: yaml(&read(files.path().join("report.json"))) }
}

fn beside(command: &str, rules: &str, input: &[Value], live: &[Value]) -> Outcome {
    call(&format!("{command} --existing=live.yaml"), rules, input, &list(live))
}

/// As `kubectl get -o yaml` prints objects of the namespace `shop`.
fn list(objects: &[Value]) -> String {
    let mut items = objects.to_vec();
    for item in items.iter_mut().filter(|item| item["kind"] != "Namespace" && item["metadata"]["namespace"].is_null()) {
        item["metadata"]["namespace"] = "shop".into();
    }
    serde_yaml::to_string(&json!({"apiVersion": "v1", "items": items, "kind": "List"})).unwrap()
}

fn with(mut object: Value, patch: &str) -> Value {
    merge_at(&mut object, "", &yaml(patch));
    object
}

fn web() -> Value {
    deployment("web", ONE_CONTAINER)
}

fn budget(name: &str) -> Value {
    let spec = json!({"maxUnavailable": 1, "selector": {"matchLabels": {"app": "web"}}});
    json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": name}, "spec": spec})
}

fn annotated(mut object: Value, key: &str, text: &str) -> Value {
    object["metadata"]["annotations"][key] = text.into();
    object
}

fn of_release(release: &str, object: Value) -> Value {
    annotated(object, "meta.helm.sh/release-name", release)
}

fn generated(name: &str) -> Value {
    annotated(budget(name), "caulk.dev/generated-for", "Deployment/web")
}

#[test]
fn a_hand_made_budget_is_never_overlapped_or_written_and_the_user_is_told() {
    let rules = format!(
        "{BUDGETS}\npatches: [{{target: {{kind: PodDisruptionBudget}}, optional: true, patch: 'spec: {{a: b}}'}}]"
    );
    let outcome = beside("", &rules, &[web()], &[budget("by-hand")]);
    assert_eq!(outcome.ran.stdout, stream(&[web()]));
    outcome.has_one("budget-exists", "info Deployment/web: it gets no budget, as the cluster has the budget `by-hand`");
    assert_eq!(outcome.findings("target-unmatched").len(), 1);
    assert_eq!(beside("check", BUDGETS, &[web()], &[budget("by-hand")]).ran.status, 0);
    assert!(
        beside("diff", BUDGETS, &[web()], &[budget("by-hand")]).ran.ok().contains("  existing\n"),
        "no workload is known to be new"
    );
}

#[test]
fn a_budget_counts_only_if_it_outlasts_the_upgrade() {
    let ours = || of_release("shop", budget("old"));
    let cases = [
        (ours(), true),
        (generated("web"), true),
        (with(budget("elsewhere"), "metadata: {namespace: other}"), true),
        (of_release("other", budget("old")), false),
        (annotated(ours(), "helm.sh/resource-policy", "keep"), false),
        (annotated(ours(), "kubectl.kubernetes.io/last-applied-configuration", "{}"), false),
        (with(ours(), "metadata: {ownerReferences: [{kind: Operator, name: a}]}"), false),
        (generated("copy-of-web"), false),
        (budget("web"), false),
    ];
    for (live, gets_one) in cases {
        let outcome = beside("-n shop", BUDGETS, &[web()], &[of_release("shop", web()), live.clone()]);
        assert_eq!(outcome.budgets().len(), usize::from(gets_one), "{live}");
        assert_eq!(outcome.findings("budget-exists").len(), usize::from(!gets_one), "{live}");
    }
    let same = beside("", BUDGETS, &[web(), budget("own")], &[web(), budget("own")]);
    assert_eq!(same.report["findings"], json!([]));
}

#[test]
fn helms_manifest_is_the_releases_own_but_not_what_is_joined_to_it() {
    let manifest = |chart: &str, object: Value| {
        stream(&[object]).replace("---\n", &format!("---\n# Source: {chart}/templates/all.yaml\n"))
    };
    let own = manifest("shop", web()) + &manifest("shop", budget("old"));
    for (joined, expected) in
        [(String::new(), 1), (stream(&[budget("by-hand")]), 0), (manifest("other", budget("b")), 0)]
    {
        assert_eq!(call("--existing=live.yaml", BUDGETS, &[web()], &(own.clone() + &joined)).budgets().len(), expected);
    }
}

#[test]
fn an_earlier_budget_goes_once_it_overlaps_a_hand_made_one() {
    let live = [generated("web"), budget("by-hand")];
    let outcome = beside("", BUDGETS, &[web()], &live);
    assert_eq!(outcome.budgets().len(), 0);
    outcome.has_one("budget-exists", "warning Deployment/web");

    assert_eq!(beside("", BUDGETS, &[web(), generated("web")], &live).budgets().len(), 0);
    let check = beside("check", BUDGETS, &[web(), generated("web")], &live);
    check.has_one("budget-overlap", "with the cluster's budget `by-hand`");
    assert_eq!(check.ran.status, 1);
}

#[test]
fn a_generated_budget_takes_no_strangers_name_and_keeps_its_own() {
    let stranger = with(budget("web"), "spec: {selector: {matchLabels: {app: other}}}");
    assert_eq!(beside("", BUDGETS, &[web()], &[stranger]).budget_names(), ["web-deployment"]);
    assert_eq!(beside("", BUDGETS, &[web()], &[generated("web-deployment")]).budget_names(), ["web-deployment"]);
}

#[test]
fn a_generated_budget_leaves_out_the_pods_of_other_releases() {
    let twin = with(web(), "metadata: {name: canary}");
    let canary = with(twin.clone(), "spec: {template: {metadata: {labels: {track: canary}}}}");
    let own_set = with(
        smallest("ReplicaSet", "web"),
        "metadata: {ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, controller: true}]}",
    );
    let budgets = beside("", BUDGETS, &[web()], &[web(), own_set, canary]).budgets();
    assert_eq!(
        budgets[0]["spec"]["selector"]["matchExpressions"],
        json!([{"key": "track", "operator": "DoesNotExist"}])
    );
    beside("", BUDGETS, &[web()], &[twin]).has_one("budget-skipped", "from those of Deployment/canary");
}

#[test]
fn a_budget_for_only_the_old_pods_or_one_pod_of_a_set_counts() {
    let old = with(web(), "spec: {template: {metadata: {labels: {version: one}}}}");
    let pinned = with(budget("pinned"), "spec: {selector: {matchLabels: {version: one}}}");
    beside("", BUDGETS, &[web()], &[old, pinned]).has_one("budget-exists", "`pinned`");

    let set = with(smallest("StatefulSet", "web"), "spec: {replicas: 3}");
    let first = with(budget("first"), "spec: {selector: {matchLabels: {apps.kubernetes.io/pod-index: '0'}}}");
    beside("", BUDGETS, &[set], &[first]).has_one("budget-exists", "`first`");
}

#[test]
fn the_faults_of_the_clusters_budgets_are_told_of_the_workload_and_once() {
    let stuck = with(budget("stuck"), "spec: {maxUnavailable: 0}");
    let outcome = beside("--existing=live.yaml", BUDGETS, &[web()], &[stuck, budget("second")]);
    outcome.has_one("budget-blocks", "Deployment/web: `maxUnavailable: 0` in the cluster's budget `stuck`");
    outcome.has_one("budget-overlap", "Deployment/web: the cluster's budget `second` shares");
}

#[test]
fn many_budgets_over_the_same_pods_give_one_finding_each() {
    const MANY: usize = 1500;
    let mut input = Vec::new();
    for at in 0..MANY {
        input.push(with(web(), &format!("metadata: {{name: web-{at}}}")));
        let unique = format!("spec: {{selector: {{matchExpressions: [{{key: k{at}, operator: DoesNotExist}}]}}}}");
        input.push(with(budget(&format!("budget-{at}")), &unique));
    }
    let files = folder(&[("policy.yaml", &policy(BUDGETS))]);
    let report =
        run(caulk(&["check", "--format=json", "--config=policy.yaml"]).current_dir(&files), stream(&input)).ok();
    assert_eq!(serde_json::from_str::<Value>(&report).unwrap()["findings"].as_array().unwrap().len(), MANY - 1);
}

#[test]
fn the_clusters_autoscalers_ranges_accounts_and_namespaces_count_as_the_inputs_do() {
    let cases = [
        (
            "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a},
              spec: {scaleTargetRef: {kind: Deployment, name: web}, maxReplicas: 5}}",
            "rules: [{target: {name: web}, replicas: 3}]",
            "replicas-skipped",
        ),
        (
            "{apiVersion: v1, kind: LimitRange, metadata: {name: a}, spec: {limits: [{type: Container, max: {cpu: 1}}]}}",
            "rules: [resources: {limits: {cpu: 2}}]",
            "default-skipped",
        ),
        (
            "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}, automountServiceAccountToken: true}",
            "rules: [podDefaults: {spec: {automountServiceAccountToken: false}}]",
            "default-skipped",
        ),
        (
            "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: restricted}}}",
            "rules: [podSecurity: {level: baseline}]",
            "pod-security-violation",
        ),
    ];
    for (object, rules, id) in cases {
        let in_input = call("-n shop", rules, &[web(), yaml(object)], "").findings(id);
        assert!(!in_input.is_empty() && call("-n shop", rules, &[web()], "").findings(id).is_empty(), "{object}");
        for flags in ["-n shop", ""] {
            assert_eq!(beside(flags, rules, &[web()], &[yaml(object)]).findings(id), in_input);
        }
    }
}

#[test]
fn objects_of_several_namespaces_need_the_namespace_of_the_release() {
    let live = [budget("a"), with(budget("b"), "metadata: {namespace: other}")];
    beside("", BUDGETS, &[web()], &live).ran.fails(2, "--namespace");
    assert_eq!(beside("-n third", BUDGETS, &[web()], &live).budget_names(), ["web"]);
    beside("-n other", BUDGETS, &[web()], &live).has_one("budget-exists", "`b`");
}

#[test]
fn every_form_of_a_dump_is_read_and_a_failed_command_is_refused() {
    let by_hand = budget("by-hand");
    let typed = json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudgetList", "items": [with(by_hand.clone(), "{kind: null, apiVersion: null}")]});
    let dump = list(std::slice::from_ref(&by_hand));
    let forms = [
        format!("\u{feff}{}", dump.replace('\n', "\r\n")),
        format!("{:#}", yaml(&dump)),
        typed.to_string(),
        by_hand.to_string(),
    ];
    let with_file = |text: &str| call("--existing=live.yaml", BUDGETS, &[web()], text);
    for form in forms {
        with_file(&form).has_one("budget-exists", "`by-hand`");
    }
    for blank in ["", "\n", "\u{feff}\r\n"] {
        with_file(blank).ran.fails(2, "live.yaml is empty");
    }
    with_file(&dump.replace("kind: List", "kind: LIST")).ran.fails(2, "`LIST` is no kind of list");
    with_file(&dump.replace("items:", "Items:")).ran.fails(2, "has its objects under `Items`");
    with_file(&dump.replace("kind: PodDisruptionBudget", "kind: poddisruptionbudget")).ran.fails(2, "has no kind");
    let namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n";
    for joined in [format!("{dump}{namespace}"), format!("{namespace}{}", dump.trim_start_matches("---\n"))] {
        with_file(&joined).ran.fails(2, "a second object starts");
    }
    for empty in ["---\n# nothing\n", &list(&[])] {
        assert_eq!(with_file(empty).budget_names(), ["web"]);
    }
    let cut_off = dump.replace("kind: List\n", "");
    let status = r#"{"apiVersion": "v1", "kind": "Status", "code": 403}"#;
    for failure in ["Error from server (Forbidden): no\n", "NAME  AGE\nweb   3d\n", status, &cut_off] {
        let ran = with_file(failure).ran;
        ran.fails(2, "kubectl get -o yaml");
        assert!(ran.stderr.contains("live.yaml:1") && ran.stdout == FAILED, "{}", ran.stderr);
    }
    call("--existing=absent.yaml", BUDGETS, &[web()], "").ran.fails(2, "can't read absent.yaml");
}

#[test]
fn the_flags_are_refused_where_they_mean_nothing() {
    for args in ["--existing=live.yaml init", "--host=helm3", "--host=helm3 images"] {
        call(args, BUDGETS, &[web()], "").ran.fails(2, "has no meaning");
    }
    for args in ["images --existing=live.yaml", "images --host=helm3"] {
        call(args, BUDGETS, &[web()], "").ran.fails(2, "a command that has it: `check`, `diff`");
    }
    call("diff --existing=-", BUDGETS, &[web()], "").ran.fails(2, "can't read standard input");
}

#[test]
fn the_report_overwrites_no_dump_and_shows_no_secret() {
    let files = folder(&[("live.yaml", "")]);
    let ran = run(caulk(&["--existing=live.yaml", "--report=./live.yaml"]).current_dir(&files), stream(&[web()]));
    ran.fails(2, "a path of its own");
    assert_eq!(read(files.path().join("live.yaml")), "");

    let secret =
        yaml("{apiVersion: v1, kind: Secret, metadata: {name: a}, immutable: true, data: {key: c3dvcmRmaXNo}}");
    let changed =
        beside("diff -v", BUDGETS, &[with(secret.clone(), "data: {key: bmV3}")], std::slice::from_ref(&secret));
    changed.has_one("immutable-change", "changes data");
    let broken = call("--existing=live.yaml", BUDGETS, &[web()], &list(&[secret]).replace("c3dv", "a: c3dv"));
    assert_eq!(broken.ran.status, 2);
    for Outcome { ran, report } in [changed, broken] {
        let all = format!("{ran:?}{report}");
        assert!(!all.contains("c3dvcmRmaXNo") && !all.contains("swordfish"), "{all}");
    }
}

#[test]
fn diff_says_which_workloads_restart_and_why() {
    let hook = annotated(smallest("Job", "migrate"), "helm.sh/hook", "pre-upgrade");
    let live = [
        web(),
        with(smallest("Deployment", "paused"), "spec: {paused: true}"),
        with(smallest("DaemonSet", "agent"), "spec: {updateStrategy: {type: OnDelete}}"),
        with(smallest("StatefulSet", "idle"), "spec: {replicas: 0}"),
        smallest("CronJob", "nightly"),
        smallest("Job", "once"),
        smallest("Deployment", "exempt"),
        hook,
    ];
    let input = [&live[..], &[smallest("Deployment", "added")]].concat();
    let rules = "rules: [{tolerations: [{key: pool, operator: Exists}]}, {target: {name: exempt}, skip: true}]";
    let outcome = beside("diff", rules, &input, &live);
    outcome.has_one("pods-restart", "Deployment/web: its pods restart, as the upgrade sets spec.tolerations");
    outcome.has_one("immutable-change", "the policy causes this");
    let text = outcome.ran.ok();
    insta::assert_snapshot!(text[text.find("WORKLOAD").unwrap()..]);
}

#[test]
fn kubectls_record_tells_a_dropped_field_from_one_set_by_hand() {
    let labelled = with(web(), "spec: {template: {metadata: {labels: {extra: a}}}}");
    for (applied, restarts) in [(web(), 0), (labelled.clone(), 1)] {
        let live =
            annotated(labelled.clone(), "kubectl.kubernetes.io/last-applied-configuration", &applied.to_string());
        assert_eq!(beside("diff", "{}", &[web()], &[live]).findings("pods-restart").len(), restarts);
    }
}

#[test]
fn a_number_in_quotes_is_no_change() {
    let quoted = with(web(), "spec: {template: {spec: {terminationGracePeriodSeconds: '30'}}}");
    assert!(beside("diff", "{}", &[web()], &[quoted]).ran.ok().contains("restarts 0 workloads"));
}

#[test]
fn a_rollout_that_was_held_restarts_pods_when_it_is_let_go() {
    let paused = with(web(), "{spec: {paused: true}, status: {replicas: 2}}");
    let resumed = [with(web(), "spec: {paused: false}")];
    beside("diff", "{}", &resumed, std::slice::from_ref(&paused)).has_one("pods-restart", "held");
    assert!(
        beside("diff", "{}", &resumed, &[with(paused, "status: {updatedReplicas: 2}")])
            .findings("pods-restart")
            .is_empty()
    );
}

#[test]
fn the_note_on_jobs_gives_way_to_what_is_known() {
    let (rules, job) = ("rules: [tolerations: [{key: pool, operator: Exists}]]", [smallest("Job", "once")]);
    let mended = objects(&call("", rules, &job, "").ran.ok());
    let counts = |command: &str, live: &[Value]| {
        let outcome = beside(command, rules, &job, live);
        ["job-immutable", "immutable-change"].map(|id| outcome.findings(id).len())
    };
    assert_eq!([counts("", &job), counts("check", &job)], [[0, 1]; 2]);
    assert_eq!([counts("", &mended), counts("", &[web()]), counts("", &[])], [[0, 0]; 3]);
    assert_eq!(counts("", &[budget("only")]), [1, 0]);
}

#[test]
fn for_helm3_a_hook_is_judged_as_it_is_and_has_no_gaps() {
    let input = [annotated(smallest("Job", "migrate"), "helm.sh/hook", "pre-install")];
    let enforced = "rules: [podSecurity: {level: restricted, enforce: true, assumeNonRoot: true}]";
    assert_eq!(call("diff", enforced, &input, "").ran.status, 0);
    for command in ["diff --host=helm3", "--host=helm3 check"] {
        let outcome = call(command, enforced, &input, "");
        let violations = outcome.findings("pod-security-violation");
        assert!(violations.len() == 4 && violations.iter().all(|line| line.contains("Helm 3 installs this hook")));
        assert_eq!((outcome.ran.status, &outcome.report["changes"]), (1, &json!([])));
    }
    assert_eq!(call("check --host=helm3", "rules: [podSecurity: true]", &input, "").ran.status, 0);
    let old_cluster = "diff --host=helm3 --kube-version=1.24 -n shop";
    assert_eq!(call(old_cluster, "rules: [podSecurityPolicy: true]", &input, "").report["changes"], json!([]));

    let for_argo = [annotated(smallest("Job", "migrate"), "argocd.argoproj.io/hook", "PreSync")];
    assert_eq!(call("diff --host=helm3", enforced, &for_argo, "").ran.status, 0);
}

#[test]
fn for_helm3_what_comes_of_not_seeing_a_hook_is_told() {
    let hook = annotated(smallest("Job", "web"), "helm.sh/hook", "post-upgrade");
    let input = [hook.clone(), web()];
    call("diff --host=helm3", BUDGETS, &input, "").has_one("budget-matches-job", "helm get hooks");
    assert!(beside("diff --host=helm3", BUDGETS, &input, &[hook]).findings("budget-matches-job").is_empty());

    let for_the_hook = "rules: [{target: {kind: Job}, podSecurity: true}]";
    let outcome = call("check --host=helm3", for_the_hook, &input, "");
    outcome.has_one("target-unmatched", "Helm 3 passes no hooks");
    assert_eq!(outcome.ran.status, 1);
}

#[test]
fn files_from_another_namespace_get_a_note() {
    let live = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}}";
    let web = [deployment("web", ONE_CONTAINER)];
    call("--existing live.yaml -n other", BUDGETS, &web, live).has_one("existing-elsewhere", "none in other");
    for args in ["--existing live.yaml -n shop", "--existing live.yaml"] {
        assert_eq!(call(args, BUDGETS, &web, live).findings("existing-elsewhere"), [""; 0]);
    }
}
