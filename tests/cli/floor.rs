//! Each way to get round a locked rule, and what stays allowed.

use serde_json::{Value, json};

use crate::common::{FAILED, Ran, caulk, deployment, findings, folder, policy, run, stream, with_specs, yaml};

/// Not enforced, so that only the lock can fail a run.
const FLOOR: &str = "\
rules:
- name: the floor
  locked: true
  exclude: [{labelSelector: tier=system}, {namespace: kube-system}]
  podSecurity: {level: restricted, runAsUser: 1000, readOnlyRootFilesystem: true}
  podDefaults: {spec: {automountServiceAccountToken: false}}
  podTemplate: {spec: {containers: [{name: '*', imagePullPolicy: Always}, {name: audit, image: audit}]}}
  metadata: {labels: {owner: platform}}
  probes: {readiness: auto, guess: false}
  resources: {limits: {memory: 1Gi}}
  tolerations: [{key: pool, operator: Exists}]
  topologySpreadConstraints: [{topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]
  podDisruptionBudget: {maxUnavailable: 2}
  remove: {args: [--insecure]}
- {target: {name: legacy}, podSecurity: false}";

fn release() -> Vec<Value> {
    let pod =
        "containers: [{name: main, image: main, args: [serve, --insecure], livenessProbe: {tcpSocket: {port: 8080}}}]";
    let agent = "{containers: [{name: main, image: main, securityContext: {capabilities: {add: [NET_ADMIN, NET_RAW]}}}], volumes: [{name: logs, hostPath: {path: /var/log}}]}";
    let operated =
        yaml("{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: k8s}, spec: {replicas: 1}}");
    let service = yaml("{apiVersion: v1, kind: Service, metadata: {name: front}, spec: {ports: [port: 80]}}");
    let mut web = deployment("web", pod);
    web["spec"]["replicas"] = 4.into();
    web["spec"]["template"]["spec"]["serviceAccountName"] = "shop".into();
    let account = yaml("{apiVersion: v1, kind: ServiceAccount, metadata: {name: shop}}");
    let budget = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: own}, spec: {minAvailable: 1, selector: {matchLabels: {app: legacy}}}}";
    vec![web, deployment("legacy", pod), deployment("agent", agent), operated, service, account, yaml(budget)]
}

fn under(floor: &str, overlay: &str, command: &[&str]) -> (Ran, Value) {
    let args = [command, &["-c", "floor.yaml", "-c", "overlay.yaml"]].concat();
    with_specs(&[("floor.yaml", floor), ("overlay.yaml", overlay)], &args, stream(&release()))
}

fn rule(keys: &str) -> String {
    format!("rules: [{{target: {{name: web}}, {keys}}}]")
}

fn container(fields: &str) -> String {
    format!("{{spec: {{containers: [{{name: main, {fields}}}]}}}}")
}

fn patch(name: &str, text: &str) -> String {
    format!("patches: [{{target: {{name: {name}}}, patch: {}, options: {{allowNameChange: true}}}}]", json!(text))
}

fn pod_patch(name: &str, template: &str) -> String {
    patch(name, &format!("spec: {{template: {template}}}"))
}

#[track_caller]
fn is_refused(floor: &str, overlay: &str, saying: &str) {
    for command in [&[][..], &["check"]] {
        let (ran, report) = under(floor, overlay, command);
        let errors = findings(&report, "locked-rule");
        assert!(ran.status == 1 && !errors.is_empty(), "{overlay} passes {command:?}: {}{}", ran.stdout, ran.stderr);
        assert!(
            errors.iter().any(|error| error["message"].as_str().unwrap().contains(saying)),
            "{overlay}: {errors:?}"
        );
        for error in errors {
            assert_eq!((&error["file"], &error["line"]), (&json!("overlay.yaml"), &json!(4)), "{overlay}");
            assert_eq!(error["related"], json!({"file": "floor.yaml", "line": 6}), "{overlay}");
        }
        let shown = if command.is_empty() {
            assert_eq!(ran.stdout, FAILED);
            ran.stderr
        } else {
            ran.stdout
        };
        assert!(shown.contains("overlay.yaml:4") && shown.contains("floor.yaml:6"), "{shown}");
    }
}

#[test]
fn a_later_rule_cannot_switch_off_skip_or_lower_the_floor() {
    let ways = [
        ("podSecurity: false", "switches off `podSecurity`"),
        ("podSecurity: false, containers: [main]", "switches off `podSecurity`"),
        ("podDisruptionBudget: false", "switches off"),
        ("tolerations: false", "switches off"),
        ("podTemplate: false", "switches off"),
        ("remove: false", "switches off"),
        ("skip: true", "skips"),
        ("skip: true, containers: [main]", "skips"),
        ("podSecurity: {level: baseline}", "(level)"),
        ("podSecurity: {version: v1.7}", "(version)"),
        ("podSecurity: {readOnlyRootFilesystem: false}", "(readOnlyRootFilesystem)"),
        ("probes: {readiness: false}", "(readiness)"),
        ("metadata: {labels: {owner: me}}", "labels.owner"),
        ("metadata: {labels: null}", "labels.owner"),
        ("podDisruptionBudget: {maxUnavailable: 100%}", "PodDisruptionBudget.spec"),
        ("podDisruptionBudget: {minAvailable: 4}", "its PodDisruptionBudget is missing"),
        ("resources: {limits: {memory: 0}}", "resources.limits.memory"),
        ("podDisruptionBudget: {maxUnavailable: 0}", "its PodDisruptionBudget is missing"),
        ("resources: {limits: {memory: 8Gi}}", "resources.limits.memory"),
        (
            "topologySpreadConstraints: [{topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}]",
            "is ScheduleAnyway, and not DoNotSchedule",
        ),
        ("ignore: [pod-security-violation]", "ignores `pod-security-violation`"),
        ("ignore: [gap]", "ignores `gap`"),
    ];
    for (keys, saying) in ways {
        is_refused(FLOOR, &rule(keys), saying);
    }
    is_refused(FLOOR, "rules: [podSecurity: false, podSecurity: true]", "readOnlyRootFilesystem");
    is_refused(FLOOR, "rules: [{target: {kind: Service}, metadata: false}]", "labels.owner");
    is_refused(FLOOR, "rules: [{target: {kind: Prometheus}, ignore: [unhandled-pod-spec]}]", "ignores");
    let removing = under(FLOOR, "rules: [{target: {kind: PodDisruptionBudget}, remove: true}]", &[]).0.ok();
    assert_eq!(removing.matches("kind: PodDisruptionBudget").count(), 3, "a generated object can't be removed");

    let floor = |keys: &str| format!("rules:\n- target: {{name: web}}\n  locked: true\n  {keys}");
    is_refused(&floor("podSecurity: {enforce: true}"), &rule("podSecurity: {enforce: false}"), "(enforce)");
    is_refused(&floor("podSecurity: true"), &rule("podSecurity: {assumeNonRoot: false}"), "runAsNonRoot");
    is_refused(&floor("replicas: 3"), &rule("replicas: 1"), "is 1, and not 3");
    is_refused(
        &floor("strategy: {type: Recreate}"),
        &rule("strategy: {type: RollingUpdate}"),
        "is RollingUpdate, and not Recreate",
    );
}

#[test]
fn a_patch_or_a_fragment_cannot_undo_the_floor() {
    let undoings = [
        (container("securityContext: {privileged: true}"), "privileged"),
        (container("securityContext: {runAsUser: 0}"), "runAsUser: 0"),
        (container("securityContext: {capabilities: {add: [SYS_ADMIN]}}"), "must not add SYS_ADMIN"),
        (container("securityContext: {readOnlyRootFilesystem: false}"), "readOnlyRootFilesystem"),
        (container("resources: {limits: {memory: 8Gi}}"), "resources.limits.memory"),
        (container("livenessProbe: null"), "readinessProbe"),
        ("{spec: {hostPID: true}}".into(), "hostPID"),
        ("{spec: {automountServiceAccountToken: true}}".into(), "automountServiceAccountToken"),
        ("{spec: {initContainers: [{name: x, image: x, securityContext: {privileged: true}}]}}".into(), "`x`"),
    ];
    for (template, saying) in undoings {
        is_refused(FLOOR, &pod_patch("web", &template), saying);
        is_refused(FLOOR, &rule(&format!("podTemplate: {template}")), saying);
    }
    is_refused(FLOOR, &patch("web", "[{op: add, path: /spec/template/spec/hostNetwork, value: true}]"), "hostNetwork");
    let disguised =
        "{metadata: {annotations: {caulk.dev/generated-for: x}}, spec: {template: {spec: {hostPID: true}}}}";
    is_refused(FLOOR, &patch("web", disguised), "hostPID");
    is_refused(FLOOR, &rule("podDefaults: {spec: {securityContext: {runAsUser: 0}}}"), "runAsUser: 0");
    is_refused(FLOOR, &rule(&format!("podTemplate: {}", container("imagePullPolicy: Never"))), "imagePullPolicy");
    is_refused(FLOOR, &rule("extraArgs: [--insecure]"), "`args`");
    is_refused(FLOOR, &pod_patch("agent", "{spec: {volumes: [{name: logs, hostPath: {path: /}}]}}"), "hostPath");
}

#[test]
fn other_objects_cannot_undo_the_floor() {
    let extra = |object: &str| format!("extraObjects: [{object}]");
    is_refused(FLOOR, &patch("shop", "automountServiceAccountToken: true"), "automountServiceAccountToken");
    let range = "{apiVersion: v1, kind: LimitRange, metadata: {name: a}, spec: {limits: [{type: Container, min: {memory: 2Gi}}]}}";
    is_refused(FLOOR, &extra(range), "resources.limits.memory");
    let pod =
        "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {hostPID: true, containers: [{name: a, image: a}]}}";
    is_refused(FLOOR, &extra(pod), "hostPID");

    let floor = "rules:\n- name: budgets\n  locked: true\n  podDisruptionBudget: true";
    is_refused(floor, &patch("own", "spec: {minAvailable: 0}"), "PodDisruptionBudget.spec");
    let loose = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {maxUnavailable: 9, selector: {matchLabels: {app: web}}}}";
    is_refused(floor, &extra(loose), "PodDisruptionBudget.spec");
    for honest in
        [rule("podDisruptionBudget: {minAvailable: 3}"), "rules: [{target: {name: legacy}, replicas: 9}]".into()]
    {
        under(floor, &honest, &[]).0.ok();
    }
}

#[test]
fn a_budget_is_held_to_what_the_floors_own_file_gives_at_every_size() {
    let floor = "rules:\n- name: budgets\n  locked: true\n  podDisruptionBudget: true\n\
        - {target: {name: web}, podDisruptionBudget: {maxUnavailable: 50%}}";
    is_refused(floor, &rule("podDisruptionBudget: {maxUnavailable: 3}"), "PodDisruptionBudget.spec");
    under(floor, &rule("replicas: 12"), &[]).0.ok();
    under(floor, "rules: [metadata: {labels: {team: a}}, {target: {name: legacy}, replicas: 4}]", &[]).0.ok();

    let autoscaler = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a}, \
        spec: {minReplicas: 1, maxReplicas: 10, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: agent}}}";
    let scaled = format!("{floor}\nextraObjects: [{autoscaler}]");
    is_refused(
        &scaled,
        "rules: [{target: {name: agent}, podDisruptionBudget: {maxUnavailable: 90%}}]",
        "PodDisruptionBudget.spec",
    );
    under(&scaled, &format!("extraObjects: [{autoscaler}]"), &[]).0.ok();
    let looser = autoscaler.replace("minReplicas: 1", "minReplicas: 2");
    under(&scaled, &format!("extraObjects: [{looser}]"), &[]).0.fails(1, "replaces HorizontalPodAutoscaler/a");
}

#[test]
fn a_new_name_or_label_cannot_take_a_workload_out_of_the_floor() {
    let overlays = [
        rule("metadata: {labels: {tier: system}}"),
        patch("web", "metadata: {labels: {tier: system}}"),
        patch("web", "[{op: add, path: /metadata/namespace, value: kube-system}]"),
        patch("web", "[{op: replace, path: /metadata/name, value: legacy}]"),
        patch("web", "[{op: replace, path: /apiVersion, value: example.com/v1}]"),
    ];
    for overlay in overlays {
        is_refused(FLOOR, &overlay, "no longer applies");
    }
}

#[test]
fn a_new_name_cannot_take_a_container_out_of_the_floor() {
    let rename = patch("web", "[{op: replace, path: /spec/template/spec/containers/0/name, value: app}]");
    for keys in [
        "containers: [main]\n  extraArgs: [--tls]".to_owned(),
        format!("podTemplate: {}", container("imagePullPolicy: Always")),
    ] {
        let floor = format!("rules:\n- target: {{name: web}}\n  locked: true\n  optional: true\n  {keys}");
        is_refused(&floor, &rename, "another name");
        under(&floor, &rule("podTemplate: {spec: {containers: [{name: more, image: more}]}}"), &[]).0.ok();
    }
}

#[test]
fn the_floors_objects_and_namespace_go_on_covering_its_workloads() {
    let deny =
        "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}}}";
    let floor = format!(
        "rules:\n- name: pool\n  locked: true\n  tolerations: [key: pool]\nnamespace: shop\nextraObjects: [{deny}]"
    );
    is_refused(&floor, &patch("deny", "spec: {podSelector: {matchLabels: {app: none}}}"), "spec.podSelector");
    for name in ["deny", "web"] {
        let move_to = |namespace| patch(name, &format!("[{{op: add, path: /metadata/namespace, value: {namespace}}}]"));
        is_refused(&floor, &move_to("other"), "`metadata.namespace` is other");
        under(&floor, &move_to("shop"), &[]).0.ok();
    }
}

#[test]
fn a_breach_names_the_locked_rule_or_the_setting_that_is_at_stake() {
    let floor = "rules:\n- {locked: true, podSecurity: {runAsUser: 1000}, podDisruptionBudget: true}\n\
                 - {locked: true, tolerations: [key: pool]}\nmark: true";
    for (overlay, line) in
        [(rule("replicas: 1"), 5), (pod_patch("web", "{spec: {hostPID: true}}"), 5), ("mark: false".into(), 7)]
    {
        let report = under(floor, &overlay, &[]).1;
        assert_eq!(findings(&report, "locked-rule")[0]["related"]["line"], line, "{overlay}");
    }
}

#[test]
fn a_later_file_cannot_hide_the_pods_or_age_the_cluster() {
    for overlay in ["workloadKinds: [{group: apps, kind: Deployment, podTemplate: /status}]", "kubeVersion: '1.18'"] {
        let (ran, _) = under(FLOOR, overlay, &[]);
        ran.fails(1, "overlay.yaml:4");
        ran.fails(1, "floor.yaml:6");
    }
}

#[test]
fn a_later_file_may_tighten_the_floor_and_change_what_it_does_not_set() {
    let overlays = [
        "kubeVersion: '1.30'".into(),
        rule("podSecurity: {enforce: true, runAsUser: 2000, writablePaths: [/tmp]}"),
        rule("podDisruptionBudget: {maxUnavailable: 1}, resources: {limits: {memory: 512Mi}, requests: {cpu: 1}}"),
        rule("probes: {readiness: {httpGet: {port: 8080}}, startup: auto}, tolerations: [{key: b, operator: Exists}]"),
        rule("metadata: {labels: {team: shop}}, ignore: [probe-guessed], replicas: 4, strategy: false"),
        rule("podTemplate: {spec: {priorityClassName: high, containers: [{name: proxy, image: proxy}]}}"),
        rule("remove: true"),
        rule("podDisruptionBudget: {maxUnavailable: 50%}"),
        "extraObjects: [{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}]"
            .into(),
        patch("web", "[{op: replace, path: /metadata/name, value: front}]"),
        pod_patch("agent", &container("securityContext: {capabilities: {add: [NET_RAW]}}")),
        pod_patch("legacy", &container("securityContext: {privileged: true}")),
        "rules: [{target: {name: legacy}, podSecurity: false}]".into(),
        "rules: [{target: {kind: Service}, ignore: [duplicate-key], podSecurity: false}]".into(),
        format!(
            "{}\nwaivers: [{{target: {{name: web}}, controls: [hostNamespaces], reason: r}}]",
            pod_patch("web", "{spec: {hostPID: true}}")
        ),
    ];
    for overlay in overlays {
        let (ran, _) = under(FLOOR, &overlay, &[]);
        assert_eq!(ran.status, 0, "{overlay}: {}", ran.stderr);
    }
    assert_eq!(under(&FLOOR.replace("locked: true", "locked: false"), &rule("skip: true"), &[]).0.status, 0);
}

#[test]
fn waivable_limits_the_waivers_of_later_files_alone() {
    let waiver = |control| format!("waivers: [{{target: {{name: agent}}, controls: [{control}], reason: r}}]");
    let floor = format!("{FLOOR}\nwaivable: [hostPathVolumes]\n{}", waiver("capabilities"));
    under(&floor, &waiver("hostPathVolumes"), &[]).0.ok();
    for (floor, control) in
        [(floor.clone(), "privileged"), (floor.replace("[hostPathVolumes]", "[]"), "hostPathVolumes")]
    {
        let (ran, report) = under(&floor, &waiver(control), &[]);
        let error = findings(&report, "locked-rule")[0];
        let saying = format!("waives `{control}`, which isn't `waivable`");
        assert!(ran.status == 1 && error["message"].as_str().unwrap().contains(&saying), "{error}");
        assert_eq!(error["related"], json!({"file": "floor.yaml", "line": 19}));
    }
    under("waivable: []", "{}", &[]).0.fails(2, "locked: true");
}

#[test]
fn a_floor_in_the_variable_is_read_first_and_no_flag_replaces_it() {
    let files =
        [("floor.yaml", FLOOR), ("skips.yaml", "rules: [skip: true]"), ("extends.yaml", "extends: [floor.yaml]")];
    let texts = files.map(|(name, spec)| (name, policy(spec)));
    let home = folder(&texts.each_ref().map(|(name, text)| (*name, text.as_str())));
    let with = |variable: &str, config: &str| {
        run(caulk(&["-c", config]).env("CAULK_CONFIG", variable).current_dir(&home), stream(&release()))
    };
    with("floor.yaml", "skips.yaml").fails(1, "locked-rule");
    let once = with("", "floor.yaml").ok();
    assert_eq!([with("floor.yaml", "extends.yaml").ok(), with("floor.yaml", "floor.yaml").ok()], [once.as_str(); 2]);
    with("skips.yaml", "floor.yaml").fails(0, "config-replaced");
    with("absent.yaml", "skips.yaml").fails(2, "absent.yaml");
}

#[test]
fn a_later_lock_cannot_unsay_what_the_floors_knows() {
    let lock = |user: &str| {
        let facts = format!("digest: 'sha256:{}', platforms: {{linux/amd64: {{{user}}}}}", "1".repeat(64));
        format!(
            "lock: {{apiVersion: caulk.dev/v1, kind: ImageLock, images: [{{name: 'docker.io/library/main:latest', {facts}}}]}}"
        )
    };
    let floor = format!("rules:\n- name: floor\n  locked: true\n  podSecurity: true\n{}", lock("user: '7', uid: 7"));
    is_refused(&floor, &lock("uid: 0"), "is missing");
    under(&floor, &lock("user: '8', uid: 8"), &[]).0.ok();
}

#[test]
fn each_of_several_floors_holds_against_the_files_after_it() {
    let floor =
        |limit| format!("rules: [{{locked: true, target: {{name: web}}, resources: {{limits: {{memory: {limit}}}}}}}]");
    for (limits, status) in [(["2Gi", "1Gi", "512Mi"], 0), (["1Gi", "2Gi", "2Gi"], 1), (["2Gi", "1Gi", "1500Mi"], 1)] {
        let [a, b, c] = limits.map(floor);
        let (ran, _) =
            with_specs(&[("a", &a), ("b", &b), ("c", &c)], &["-c", "a", "-c", "b", "-c", "c"], stream(&release()));
        assert_eq!(ran.status, status, "{limits:?}: {}", ran.stderr);
    }
}

#[test]
fn a_function_config_and_an_extending_file_are_later_files() {
    let overlay = "extends: [floor.yaml]\nrules: [skip: true]";
    let (ran, _) = with_specs(&[("floor.yaml", FLOOR), ("o.yaml", overlay)], &["-c", "o.yaml"], stream(&release()));
    ran.fails(1, "locked-rule");

    let list = json!({
        "apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": release(),
        "functionConfig": {"apiVersion": "v1", "kind": "ConfigMap", "data": {"podSecurity": "baseline"}},
    });
    with_specs(&[("floor.yaml", FLOOR)], &["-c", "floor.yaml"], list.to_string()).0.fails(1, "(level)");
}

#[cfg(feature = "serve")]
#[test]
fn the_webhook_admits_nothing_that_a_later_file_takes_out_of_the_floor() {
    use crate::common::server::{Server, request};

    // No sample of this name can be made, so the breach only shows once the workload comes.
    let overlay = policy("extends: [floor.yaml]\nrules: [{target: {name: '[uvw]{1}eb'}, podSecurity: false}]");
    let server = Server::start_in(folder(&[("floor.yaml", &policy(FLOOR)), ("p.yaml", &overlay)]), "p.yaml", &[]);
    let [web, legacy, ..] = &release()[..] else { panic!() };
    for route in ["/mutate", "/validate"] {
        assert_eq!(server.review(route, &request(web, None))["allowed"], false);
        assert_eq!(server.review(route, &request(web, Some(web)))["allowed"], false);
        assert_eq!(server.review(route, &request(legacy, None))["allowed"], true);
    }
}
