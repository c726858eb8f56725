//! `caulk harden` on a real kubelet, with storage that is lax. What it writes is then judged on storage that is strict.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::common::server::Process;
use crate::common::{Ran, eventually, objects, policy, project, read, yaml};
use crate::judge::{FIVE, Release, Verdict, each, under};
use crate::node::{Node, REGISTRY};
use crate::tools::Era;

const LICENCE: &str = "{apiVersion: v1, kind: Secret, metadata: {name: licence}, stringData: {key: licensed-to-us}}";

pub fn passed(ran: Ran) -> String {
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    ran.stderr
}

/// What a rehearsal might leave behind, or delete.
fn left_by_rehearsals(node: &Node) -> String {
    let kinds = "namespaces,clusterroles,customresourcedefinitions";
    node.run(&format!("kubectl get {kinds} --output name | grep -e caulk -e office || true"), "").ok()
}

/// The rule of a trial for a workload.
fn rule(release: &Release<'_>, name: &str) -> Value {
    let rules = yaml(&release.output())["spec"]["rules"].clone();
    let own = rules.as_array().unwrap().iter().find(|rule| rule["name"] == format!("{name} as tried"));
    own.cloned().unwrap_or_default()
}

#[test]
fn five_releases_keep_working_and_keep_their_data() {
    let node = Node::take();
    let releases = node.charts(FIVE);
    let said = each(&releases, |release| passed(node.run(&release.harden(""), "")));
    assert_eq!(left_by_rehearsals(&node), "");
    let expected = releases.iter().map(|release| Verdict::works(release.name != "vault", true));
    assert_eq!(each(&releases, Release::judge), Vec::from_iter(expected));

    let [ledger, _, vault, site, _] = &releases[..] else { panic!("there are not five") };
    assert!(
        said[0].contains("`own-data` is removed") && ledger.output().contains("`own-data` is removed"),
        "{}",
        said[0]
    );
    assert_eq!(rule(site, "site")["probes"]["readiness"]["httpGet"], yaml("{path: /-/ready, port: 9091}"));
    for release in &releases {
        let ran = node.run(&format!("export KUBECONFIG=/dev/null; {}", release.harden("")), "");
        ran.fails(0, "is current");
        assert!(ran.stdout.ends_with(&format!("--config={}.caulk.yaml\n", release.name)), "{}", ran.stdout);
    }

    // The step that it prints, on a live release.
    let step = said[2].split('`').find(|part| part.starts_with("chown")).unwrap();
    passed(node.run(&vault.harden("--new-volumes"), ""));
    let verdict = vault.judge_fresh();
    assert_eq!(verdict, (Ok(()), true));
    let live = node.namespace();
    let (helm, exec) =
        (format!("helm upgrade --install vault ./vault -n {} --wait", live.name), "exec deployment/vault -- sh -ec");
    node.run(&helm, "").ok();
    eventually("a record", || {
        (live.kubectl(&format!("{exec} 'echo kept >/data/files/old; {step}'"), "").status == 0).then_some(())
    });
    node.run(&format!("{helm} --post-renderer caulk --post-renderer-args --config=vault.caulk.yaml"), "").ok();
    assert_eq!(
        live.kubectl(&format!("{exec} 'id -u; busybox wget -qO- 127.0.0.1:8080/old'"), "").ok(),
        "65532\nkept\n"
    );
}

#[test]
fn what_try_proposes_for_the_five_keeps_their_data_too() {
    let node = Node::take();
    let releases = node.charts(FIVE);
    let verdicts = each(&releases, |release| {
        let (name, namespace) = (&release.name, node.namespace());
        let flags = format!("-n {} --set storageClass=lax", namespace.name);
        let script = format!(
            "helm install {name} ./{name} {flags} --wait; helm template {name} ./{name} {flags} >{name}.render
             caulk lock --plain-http {REGISTRY} {name}.render; caulk init {name}.render >{name}.policy
             caulk try --context local -n {} --yes --settle 3s -c {name}.policy --output {name}.proven {name}.render",
            namespace.name
        );
        passed(node.run(&script, ""));
        assert_eq!(namespace.list("pods,persistentvolumeclaims --selector caulk.dev/trial"), [] as [Value; 0]);
        drop(namespace);
        release.judge_under(&[&format!("{name}.policy"), &format!("{name}.proven")])
    });
    assert_eq!(verdicts, Vec::from_iter(releases.iter().map(|release| Verdict::works(release.name != "vault", true))));
}

#[test]
fn awkward_releases_get_the_tightest_settings_that_pass() {
    let node = Node::take();
    let releases = ["notes", "quorum", "bare", "late"].map(|name| node.chart_called(name));
    let verdicts = each(&releases, |release| {
        passed(node.run(&release.harden(""), ""));
        release.judge()
    });
    let expected = [(true, true), (true, false), (false, true), (false, true)];
    assert_eq!(verdicts, expected.map(|(is_restricted, is_probed)| Verdict::works(is_restricted, is_probed)));

    let [notes, _, bare, late] = &releases;
    assert_eq!(rule(notes, "notes")["probes"]["readiness"]["exec"]["command"][0], "/bin/sh");
    let levels = ["front", "back", "late-test"].map(|name| rule(late, name)["podSecurity"]["level"].clone());
    assert_eq!(levels, ["restricted", "baseline", "restricted"]);

    passed(node.run(&bare.harden(&format!("--output other.yaml --shell-image {REGISTRY}/stand-in/notes:1")), ""));
    assert_eq!(bare.judge_under(&["other.yaml"]), Verdict::works(true, true));
}

#[test]
fn data_survives_where_a_start_shows_nothing() {
    let node = Node::take();
    let releases = ["homely", "parting"].map(|name| node.chart_called(name));
    let verdicts = each(&releases, |release| {
        passed(node.run(&release.harden(""), ""));
        release.judge()
    });
    assert_eq!(verdicts, [Verdict::works(true, true), Verdict::works(true, true)]);
}

#[test]
fn only_a_pod_that_has_no_use_for_its_token_loses_it_and_an_enforced_probe_is_found() {
    let node = Node::take();
    // The API server listens only on the node's loopback. This relay passes on each caller's own token.
    let relay = "exec kubectl proxy --token none --address 10.87.0.1 --accept-hosts '.*' --port 8001";
    let _relay = Process(node.shell(relay).stdout(Stdio::null()).spawn().unwrap());
    let callers = node.chart_called("callers");
    node.write(
        "own.yaml",
        &policy("rules: [serviceAccountToken: auto, {enforce: true, podSecurity: true, probes: true}]"),
    );
    passed(node.run(&callers.harden("-c own.yaml"), ""));

    let live = node.namespace();
    node.run(&format!("helm install callers ./callers -n {} {}", live.name, under(&["callers.caulk.yaml"])), "").ok();
    assert_eq!(live.watch().restricted(), ["bound", "idle", "sly"]);
    let has_a_token = |name: &str| {
        live.kubectl(&format!("exec deployment/{name} -- sh -c 'cat /run/secrets/*/*/token'"), "").status == 0
    };
    assert_eq!(["bound", "idle", "sly"].map(has_a_token), [true, false, true]);
    assert_eq!(
        ["bound", "sly"].map(|name| rule(&callers, name)["serviceAccountToken"].clone()),
        [json!(null), json!(false)]
    );
}

#[test]
fn two_runs_take_turns_at_what_is_cluster_wide_and_show_no_secret() {
    let node = Node::take();
    let office = node.chart_called("office");
    node.write("licence.yaml", LICENCE);
    let harden = |output: &&str| {
        node.run(&format!("{},pin=open-sesame", office.harden(&format!("--with licence.yaml --output {output}"))), "")
    };

    node.run("kubectl create clusterrole office --verb get --resource pods", "").ok();
    let refused = harden(&"office.caulk.yaml");
    let left = left_by_rehearsals(&node);
    node.run("kubectl delete clusterrole office", "").ok();
    refused.fails(2, "ClusterRole/office, which is on the cluster already");
    assert_eq!(left, "clusterrole.rbac.authorization.k8s.io/office\n");

    let runs = each(&["office.caulk.yaml", "second.yaml"], harden);
    assert_eq!(left_by_rehearsals(&node), "");
    for ran in &runs {
        for part in [
            "ClusterRole/office",
            "ConfigMap/office in the namespace office-annex",
            "no login with (hidden) or (hidden)",
        ] {
            ran.fails(0, part);
        }
        assert!(!format!("{}{}{}", ran.stdout, ran.stderr, office.output()).contains("open-sesame"));
    }
    harden(&"office.caulk.yaml").fails(0, "is current");
    for name in ["office", "prepare", "migrate-1", "farewell", "backup"] {
        assert_eq!(rule(&office, name)["podSecurity"]["level"], "restricted", "{name}: {}", office.output());
    }

    // A later revision has other names, and the Job that stays can't be changed.
    let live = node.install(LICENCE);
    let helm = format!("helm upgrade --install office ./office -n {} --wait --wait-for-jobs", live.name);
    let hardened = format!("{helm} --post-renderer caulk --post-renderer-args --config=office.caulk.yaml");
    let ran = node.run(&format!("kubectl create namespace office-annex; {helm}; {helm}; {hardened}"), "");
    let migration =
        live.kubectl("get job migrate-3 --output jsonpath={.spec.template.spec.securityContext.runAsUser}", "");
    node.run(
        &format!(
            "helm uninstall office -n {}; kubectl delete namespace/office-annex crd/desks.office.example",
            live.name
        ),
        "",
    )
    .ok();
    passed(ran);
    assert_eq!(migration.ok(), "65532");
}

#[test]
fn under_helm_3_hooks_are_named_as_out_of_reach() {
    let node = Node::take_with(Era::Old);
    let releases = ["site", "broker"].map(|name| node.chart_called(name));
    let said = each(&releases, |release| passed(node.run(&release.harden(""), "")));
    assert_eq!(said[0].matches("Helm 3 passes no hook to caulk").count(), 2, "{}", said[0]);
    assert_eq!(each(&releases, Release::judge), [Verdict::works(false, true), Verdict::works(true, true)]);
}

#[test]
fn a_terminal_has_one_moving_line_that_leaves_no_trace() {
    const WIDTH: usize = 100;
    let node = Node::take();
    let command = node.chart_called("broker").harden("--new-volumes");
    let script = format!("stty cols {WIDTH} rows 30; TERM=xterm NO_COLOR=1 {}", command.replace("exec ", ""));
    let shown = node.run(&format!("script --quiet --return --command '{script}' /dev/null"), "").ok();

    // A moving line fills the width, so whatever follows before it is erased pushes it into the scrollback.
    let drawn = shown.split("\r\x1b[2K").filter_map(|piece| piece.rsplit('\n').next());
    let moving: Vec<_> = drawn.filter(|line| line.contains("s, ")).collect();
    assert!(moving.iter().any(|line| line.contains("install as it is")), "{shown}");
    assert_eq!(moving.iter().find(|line| line.chars().count() > WIDTH), None);
}

#[test]
fn the_users_check_judges_only_what_it_passed_before_hardening() {
    let node = Node::take();
    let vault = node.chart_called("vault");
    let needs_root = r#"echo $CAULK_STAGE $(kubectl config current-context) >>stages; test "$(kubectl exec -n $CAULK_NAMESPACE deployment/vault -- id -u)" = 0"#;
    let checks = [
        ("picky", needs_root, "--new-volumes"),
        ("broken", "echo no such host; false", "--new-volumes"),
        ("unfair", "test $CAULK_STAGE = original", ""),
    ];
    let old = policy("rules: [probes: true]");
    node.write("unfair.yaml", &old);
    let runs = each(&checks, |(name, check, flags)| {
        let elsewhere = format!(
            "kubectl config view --flatten >{name}.config; export KUBECONFIG=$PWD/{name}.config; kubectl config unset current-context"
        );
        node.run(
            &format!("{elsewhere}; {}", vault.harden(&format!("--output {name}.yaml --check '{check}' {flags}"))),
            "",
        )
    });
    let level = |file: &str| yaml(&read(node.home.path(file)))["spec"]["rules"][1]["podSecurity"]["level"].clone();

    runs[0].fails(0, "the rehearsal failed at `--check, fresh`");
    assert_eq!(level("picky.yaml"), "baseline");
    assert!(read(node.home.path("stages")).starts_with("original local\nfresh local\n"));
    runs[1].fails(0, "fails before any hardening, so it judged nothing: it failed, saying “no such host”");
    assert_eq!(level("broken.yaml"), "restricted");
    runs[2].fails(1, "without any hardening");
    assert_eq!(read(node.home.path("unfair.yaml")), old);
    assert_eq!(left_by_rehearsals(&node), "");
}

#[test]
fn after_a_new_tag_the_earlier_settings_come_first_and_the_users_rules_stay() {
    const BY_HAND: &str = "\n    # Asked for by the night shift.\n    - metadata: {labels: {team: night}}\n";
    let node = Node::take();
    let broker = node.chart_called("broker");
    passed(node.run(&broker.harden(""), ""));
    node.write("broker.caulk.yaml", &(broker.output() + BY_HAND).replace('\n', "\r\n"));
    let has_it = || broker.output().replace('\r', "").ends_with(BY_HAND);

    broker.retag("2", "");
    let said = passed(node.run(&broker.harden(""), ""));
    assert!(said.contains("as before") && !said.contains("as rendered") && has_it(), "{said}{}", broker.output());
    assert!(rule(&broker, "broker")["triedWith"]["broker"].as_str().unwrap().contains("broker:2@"));
    node.run("cp broker.caulk.yaml live.yaml", "").ok();

    broker.retag("3", "mkdir -p var/spool/mq; sed -i '1a date >/var/spool/mq/started || exit' usr/local/bin/start");
    let said = passed(node.run(&broker.harden(""), ""));
    assert!(said.contains("UID 1883, scratch /var/spool/mq, fsGroup 1883") && has_it(), "{said}");
    // From one hardened release to the next, with no step between.
    let live = format!("{} --set image={REGISTRY}/stand-in/broker:2", under(&["live.yaml"]));
    assert_eq!(broker.course(Some(&live), &(under(&["broker.caulk.yaml"]) + " --reset-values")), Ok(()));
}

#[test]
fn nothing_outlasts_an_interrupt_or_the_next_run() {
    let node = Node::take();
    let office = node.chart_called("office");
    node.write("licence.yaml", LICENCE);
    let stopped_by = |signal: &str| {
        let before = left_by_rehearsals(&node);
        let child = node
            .shell(&office.harden("--with licence.yaml"))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        eventually("the chart's own pod", || {
            let pods = node.run("kubectl get pods --all-namespaces --selector app=office --no-headers", "").ok();
            pods.split_whitespace().find(|word| word.starts_with("caulk-") && !before.contains(word)).map(drop)
        });
        node.run(&format!("kill -{signal} {}", child.id()), "").ok();
        child.wait_with_output().unwrap()
    };
    stopped_by("KILL");
    assert!(left_by_rehearsals(&node).contains("clusterrole"));

    let output = stopped_by("INT");
    assert_eq!((output.status.signal(), output.stdout), (Some(2), vec![]));
    assert_eq!(left_by_rehearsals(&node), "");
    assert!(!node.home.path("office.caulk.yaml").exists());
}

#[test]
fn the_clusters_faults_are_no_verdict_on_a_release() {
    let node = Node::take();
    let [vault, office] = ["vault", "office"].map(|name| node.chart_called(name));
    let absent = format!("{REGISTRY}/stand-in/vault:absent");
    node.write(
        "absent.lock",
        &format!("{{apiVersion: caulk.dev/v1, kind: ImageLock, images: [{{name: '{absent}', excluded: true}}]}}"),
    );
    node.write("open.yaml", &policy("rules: [podSecurity: true]"));
    let namespace = node.namespace();
    let token = namespace.kubectl("create token default", "").ok();
    let as_nobody = format!(
        "kubectl config view --flatten >own; export KUBECONFIG=own; kubectl config set-credentials admin --token {}",
        token.trim()
    );
    let cases = [
        (format!("{},storageClass=none", vault.harden("--timeout 10s")), "the claim `vault` never got a volume"),
        (format!("{},image={absent}", vault.harden("--lock absent.lock -c open.yaml")), "an image can't be pulled"),
        (format!("{as_nobody}; {}", vault.harden("")), "you may not create namespaces"),
        (office.harden("--timeout 10s"), "with `--with`"),
        (vault.harden("").replace("--yes", ""), "nothing was started"),
    ];
    for (ran, (_, saying)) in each(&cases, |(script, _)| node.run(script, "n\n")).iter().zip(&cases) {
        ran.fails(2, saying);
        assert!(!ran.stderr.contains('✗'), "{}", ran.stderr);
    }
    assert_eq!(left_by_rehearsals(&node) + &node.run("ls | grep caulk.yaml || true", "").ok(), "");
}

#[test]
fn under_openshifts_ids_the_policy_is_never_lowered() {
    let node = Node::take();
    let [ring, ledger] = ["ring", "ledger"].map(|name| node.chart_called(name));
    node.write("openshift.yaml", &policy("rules: [podSecurity: {removeFixedIds: true}]"));
    let runs = each(&[&ring, &ledger], |release| node.run(&release.harden("-c openshift.yaml"), ""));
    runs[0].fails(0, "restricted");
    runs[0].fails(0, "an arbitrary UID");
    let render = node.run("helm template ring ./ring | caulk -c ring.caulk.yaml", "").ok();
    let security = json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}});
    assert_eq!(objects(&render)[1]["spec"]["template"]["spec"]["securityContext"], security);
    // PostgreSQL refuses a user that has no account.
    runs[1].fails(1, "it doesn't work as a UID that OpenShift would give it");
    assert!(!node.home.path("ledger.caulk.yaml").exists());
}

#[test]
fn the_guide_takes_a_chart_to_a_hardened_install() {
    let node = Node::take();
    let ledger = node.chart_called("ledger");
    let namespace = node.namespace();
    node.run(
        &format!(
            "cp -r ledger chart; echo '{{}}' >values.yaml; helm install shop ./chart -n {} --wait",
            namespace.name
        ),
        "",
    )
    .ok();
    let guide = read(project("docs/guide.md"));
    let blocks: Vec<_> = guide.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap()).collect();
    let script = blocks.concat().replace("kind-test", "local").replace("-n shop", &format!("-n {}", namespace.name));
    let script = script.replace("--context local", &format!("--context local --plain-http {REGISTRY}"));
    let ran = node.run(&script, "y\n");
    ran.fails(0, "is current");
    assert!(!ran.stderr.contains("needs caulk's plugin"), "it is installed: {}", ran.stderr);
    assert_eq!(namespace.watch().restricted(), [ledger.name]);
}
