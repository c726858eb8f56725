//! caulk under Helm 3, Helm 4 and kustomize.

use serde_json::json;

use crate::cluster::Cluster;
use crate::common::{entries, find, objects, project, read, run, yaml};
use crate::tools::{Era, Home};

const HELMS: [Era; 2] = [Era::Old, Era::Current];
const CHART: &str = "shop examples/quickstart/chart";
const CAULK: &str = "--post-renderer caulk --post-renderer-args --config=examples/quickstart/policy.yaml";

#[test]
fn both_helms_template_what_a_pipe_gives() {
    for era in HELMS {
        let home = Home::with_post_renderer(era);
        let sh = |script: String| run(&mut home.shell(&script), "").ok();
        assert!(sh("helm version --short".into()).starts_with(if era == Era::Old { "v3.19" } else { "v4.2" }));
        let piped = objects(&sh(format!("helm template {CHART} | caulk --config examples/quickstart/policy.yaml")));
        let rendered = sh(format!("helm template {CHART} {CAULK}"));
        assert!(rendered.contains("# comments stay"));
        assert!(
            piped.len() == 3
                && objects(&rendered).len() == 3
                && objects(&rendered).iter().all(|object| piped.contains(object))
        );
        let only = objects(&sh(format!("helm template {CHART} {CAULK} --show-only templates/web.yaml")));
        assert_eq!(find(&only, "PodDisruptionBudget"), find(&piped, "PodDisruptionBudget"));
    }
}

#[test]
fn both_helms_install_upgrade_and_uninstall_what_caulk_adds() {
    let cluster = Cluster::for_validation();
    for (era, namespace) in HELMS.into_iter().zip(["three", "four"]) {
        let home = Home::with_post_renderer(era);
        let helm = |args: &str| {
            run(home.shell(&format!("helm --namespace {namespace} {args}")).env("KUBECONFIG", cluster.kubeconfig()), "")
        };
        let counts = || {
            [("apps/v1", "Deployment"), ("policy/v1", "PodDisruptionBudget")]
                .map(|(api, kind)| cluster.list(namespace, api, kind).len())
        };
        cluster.namespace(namespace, Some("warn"));

        let installed = helm(&format!("install {CHART} {CAULK}"));
        assert!(installed.status == 0 && !installed.stderr.contains("PodSecurity"), "{installed:?}");
        assert_eq!(counts(), [1, 1]);
        // A policy as a file argument must fail the upgrade, and not empty the release.
        assert_ne!(helm(&format!("upgrade {CHART} {}", CAULK.replace("--config=", ""))).status, 0);
        assert_eq!(counts(), [1, 1]);
        helm(&format!("upgrade {CHART} {CAULK} --set replicas=1")).ok();
        assert_eq!(counts(), [1, 0]);
        helm(&format!("upgrade {CHART} {CAULK} --set replicas=3")).ok();
        assert_eq!(counts(), [1, 1]);
        helm("uninstall shop").ok();
        assert_eq!(counts(), [0, 0]);
    }
}

#[test]
fn warnings_and_errors_reach_the_user_once_under_both_helms() {
    for era in HELMS {
        let home = Home::with_post_renderer(era);
        let case = project("testdata/cases/helm4-plugin");
        let enforcing = read(case.join("policy.yaml"));
        std::fs::write(home.path("examples/quickstart/chart/templates/web.yaml"), read(case.join("input.yaml")))
            .unwrap();
        for (policy, status, severity) in
            [(enforcing.replace(", enforce: true", ""), 0, "warning"), (enforcing, 1, "error")]
        {
            std::fs::write(home.path("examples/quickstart/policy.yaml"), policy).unwrap();
            let (screen, exit) = home.on_a_terminal(&format!("helm template {CHART} {CAULK} >out.yaml"));
            assert_eq!(
                (screen.matches(&format!("{severity}[pod-security-violation]")).count(), exit),
                (1, status),
                "{era:?}: {screen}"
            );
            assert!(screen.contains("hostPID") && screen.contains("shop/templates/web.yaml"));

            // With no terminal, the report tells.
            run(&mut home.shell(&format!("CAULK_REPORT=report.json setsid --wait helm template {CHART} {CAULK}")), "");
            assert_eq!(yaml(&read(home.path("report.json")))["findings"][0]["severity"], severity);
        }
    }
}

#[test]
fn on_a_terminal_caulk_fits_80_columns_and_does_not_wait_for_input() {
    let home = Home::new(Era::Current);
    for command in ["caulk", "caulk check"] {
        let (screen, status) = home.on_a_terminal(command);
        assert!(status == 2 && screen.contains("Usage: caulk"), "{screen}");
    }
    std::fs::copy(project("testdata/cases/privileged-no-escalation/input.yaml"), home.path("input.yaml")).unwrap();
    let (screen, _) = home.on_a_terminal("caulk check input.yaml; caulk diff input.yaml; caulk explain; caulk --help");
    assert!(screen.contains("needs a person") && screen.lines().all(|line| line.chars().count() <= 80), "{screen}");
}

#[test]
fn kustomize_builds_an_overlay_and_another_over_that() {
    let home = Home::new(Era::Current);
    std::fs::write(home.path("examples/kustomization.yaml"), "namePrefix: eu-\nresources: [kustomize/overlay]\n")
        .unwrap();
    for (folder, name) in [("examples/kustomize/overlay", "prod-web"), ("examples", "eu-prod-web")] {
        let built = objects(
            &run(&mut home.shell(&format!("kustomize build --enable-alpha-plugins --enable-exec {folder}")), "").ok(),
        );
        let (workload, budget) = (find(&built, "Deployment"), find(&built, "PodDisruptionBudget"));
        assert_eq!(workload["spec"]["template"]["spec"]["securityContext"]["runAsUser"], 65532);
        assert_eq!(budget["spec"]["selector"], workload["spec"]["selector"]);
        let annotations = json!({"caulk.dev/generated-for": "Deployment/prod-web"});
        assert_eq!(budget["metadata"], json!({"name": name, "namespace": "shop", "annotations": annotations}));
    }
    let ready = "cp functions/kustomize/exec.yaml examples/kustomize/overlay/caulk.yaml
                 kustomize build --enable-alpha-plugins --enable-exec examples/kustomize/overlay";
    assert!(run(&mut home.shell(ready), "").ok().contains("RuntimeDefault"));
}

#[test]
fn a_function_run_in_place_changes_nothing_the_second_time() {
    let home = Home::new(Era::Current);
    let function = |settings: &str| {
        let script = format!(
            "kustomize fn run examples/kpt/package --enable-exec --exec-path \"$(command -v caulk)\" -- {settings}"
        );
        run(&mut home.shell(&script), "").ok();
        entries(home.path("examples/kpt/package")).iter().map(read).collect::<Vec<_>>()
    };
    let first = function("podSecurity=restricted runAsUser=7 probes=auto maxUnavailable=1");
    assert_eq!(first.len(), 4);
    assert!(first[3].contains("# comments stay") && first[3].contains("runAsUser: 7"));
    for (after, name) in first.iter().zip(["Kptfile", "caulk.yaml"]) {
        assert_eq!(yaml(after), yaml(&read(project("examples/kpt/package").join(name))));
    }
    assert_eq!(function("podSecurity=restricted runAsUser=7 probes=auto maxUnavailable=1"), first);
    let recomputed = function("minAvailable=1");
    assert!(
        recomputed.len() == 4 && recomputed[2].contains("minAvailable: 1") && !recomputed[2].contains("maxUnavailable")
    );
}
