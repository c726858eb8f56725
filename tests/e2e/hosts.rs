//! caulk under Helm 3, Helm 4 and kustomize.

use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::common::server::Process;
use crate::common::{entries, eventually, find, objects, policy, project, read, run, yaml};
use crate::examples::blocks;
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

#[test]
fn helm_4_hides_the_crds_folder_and_the_help_says_so() {
    let patch = policy("patches: [{target: {kind: CustomResourceDefinition}, patch: 'metadata: {labels: {a: b}}'}]");
    let crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a.example.com}\n";
    let outcomes = HELMS.map(|era| {
        let home = Home::with_post_renderer(era);
        std::fs::write(home.path("examples/quickstart/policy.yaml"), &patch).unwrap();
        let script = format!(
            "mkdir examples/quickstart/chart/crds; cat > examples/quickstart/chart/crds/a.yaml
             CAULK_REPORT=report.json setsid --wait helm template {CHART} --include-crds {CAULK}"
        );
        (
            run(&mut home.shell(&script), crd).status,
            read(home.path("report.json")).contains("Helm 4 never passes `crds/`"),
        )
    });
    assert_eq!(outcomes, [(0, false), (1, true)]);
}

#[test]
fn the_recipe_for_ci_prints_why_a_release_failed() {
    let page = read(project("docs/hosts.md"));
    let recipe = blocks(&page, "sh").into_iter().find(|block| block.contains("CAULK_REPORT")).unwrap();
    let home = Home::with_post_renderer(Era::Current);
    let helmfile = home.path("examples/helmfile/helmfile.yaml.gotmpl");
    let ci = || {
        let mut command = home.shell("setsid --wait bash -c \"$RECIPE\"");
        run(command.env("RECIPE", recipe).env("TMPDIR", home.path("")).current_dir(helmfile.parent().unwrap()), "")
    };
    let releases = "  - {name: before, namespace: before, chart: ../quickstart/chart}\n";
    std::fs::write(&helmfile, read(&helmfile) + releases).unwrap();
    assert_eq!(ci().ok().matches("kind: PodDisruptionBudget").count(), 2);

    // A release's own arguments take the place of the defaults, so this one has neither their policy nor a namespace.
    let own = "  - {name: own, chart: ../quickstart/chart, postRendererArgs: [--kube-version=1.34]}\n";
    std::fs::write(&helmfile, read(&helmfile) + own).unwrap();
    assert_eq!(ci().ok().matches("runAsUser: 65532").count(), 2);

    let failing = policy("rules: [{target: {name: shop-web}, probes: true}]");
    std::fs::write(home.path("examples/quickstart/policy.yaml"), failing).unwrap();
    ci().fails(1, "error: rules[0] of policy.yaml matches no workload");
}

/// What the plugin gives Argo CD for the application in `folder`.
fn generated_by_the_plugin(home: &Home, folder: &str, [name, namespace, apis]: [&str; 3]) -> Vec<Value> {
    let plugin = yaml(&read(project("examples/argocd-plugin/plugin.yaml")));
    let (generate, folder) = (&plugin["spec"]["generate"], home.path(folder));
    assert!(folder.join(plugin["spec"]["discover"]["fileName"].as_str().unwrap()).is_file());
    let mut command = home.shell("exec \"$@\"");
    let words = ["command", "args"].iter().flat_map(|key| generate[key].as_array().unwrap());
    command.arg("sh").args(words.map(|word| word.as_str().unwrap())).current_dir(folder);
    let names = ["ARGOCD_APP_NAME", "ARGOCD_APP_NAMESPACE", "KUBE_API_VERSIONS", "KUBE_VERSION"];
    objects(&run(command.envs(names.into_iter().zip([name, namespace, apis, "1.34"])), "").ok())
}

#[test]
fn the_argo_cd_plugin_takes_any_application_and_passes_the_clusters_apis() {
    let home = Home::new(Era::Current);
    let template =
        "{{ if .Capabilities.APIVersions.Has \"example.com/v1\" }}{kind: Served, apiVersion: example.com/v1}{{ end }}";
    std::fs::write(home.path("examples/quickstart/chart/templates/served.yaml"), template).unwrap();
    run(&mut home.shell("cd examples/quickstart; cp policy.yaml argocd.caulk.yaml"), "").ok();
    for application @ [_, _, apis] in [["shop", "shop", "v1,example.com/v1"], ["team_shop", "", ""]] {
        let output = generated_by_the_plugin(&home, "examples/quickstart", application);
        assert_eq!(find(&output, "PodDisruptionBudget")["metadata"]["name"], "shop-web");
        assert_eq!(output.iter().any(|object| object["kind"] == "Served"), !apis.is_empty());
    }
}

#[test]
fn the_argo_cd_plugin_fetches_what_a_wrapper_chart_has_locked_and_needs_no_network_once_it_is_there() {
    for era in HELMS {
        let home = Home::new(era);
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let serve = format!(
            "helm package examples/quickstart/chart --destination repository; helm repo index repository
             exec python3 -m http.server --bind 127.0.0.1 --directory repository {}",
            address.port()
        );
        let server = Process(home.shell(&serve).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        eventually("the repository", || TcpStream::connect(address).ok());
        let lock = format!(
            "cd examples/argocd-plugin/app; sed -i 's|file://.*|http://{address}|' Chart.yaml
             helm dependency update; rm -r charts"
        );
        run(&mut home.shell(&lock), "").ok();
        let generated = || generated_by_the_plugin(&home, "examples/argocd-plugin/app", ["shop", "shop", ""]);
        let fetched = generated();
        drop(server);
        assert_eq!((fetched.len(), &generated()), (3, &fetched));
    }
}

#[test]
fn the_flux_recipe_fails_ci_once_a_bot_has_moved_the_chart_and_passes_after_an_update() {
    let home = Home::new(Era::Current);
    let in_example = |script: &str| run(home.shell(script).current_dir(home.path("examples/flux")), "");
    in_example("./update; ./update --check").ok();
    in_example("sed -i 's/replicas: 3/replicas: 1/' helmrelease.yaml; ./update --check").fails(1, "export-stale");
    let updated = objects(&in_example("./update; ./update --check; cat helmrelease.yaml").ok());
    assert_eq!((updated.len(), updated[0]["spec"]["postRenderers"].as_array().unwrap().len()), (1, 2));
}

#[test]
fn a_caller_that_ignores_the_status_cannot_take_a_failed_run_for_an_empty_release() {
    let (cluster, home) = (Cluster::for_validation(), Home::new(Era::Old));
    let sh = |script: &str| run(home.shell(script).env("KUBECONFIG", cluster.kubeconfig()), "");
    sh(&format!("helm install {CHART}")).ok();
    sh("printf '#!/bin/sh\\ncaulk --config absent.yaml || true\\n' > careless; chmod +x careless").ok();
    sh(&format!("helm upgrade {CHART} --post-renderer ./careless")).fails(1, "cannot start any token");
    assert_eq!(cluster.list("default", "apps/v1", "Deployment").len(), 1);

    sh(&format!(
        "helm template {CHART} | ./careless > all.yaml || true; echo 'resources: [all.yaml]' > kustomization.yaml"
    ))
    .ok();
    for consumer in ["kubectl apply --prune --all --filename all.yaml", "kustomize build ."] {
        sh(consumer).fails(1, "cannot start any token");
    }
}
