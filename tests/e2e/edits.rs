//! The everyday edits and operators' layouts, under both Helms and on public charts.

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::common::{ONE_CONTAINER, deployment, find, keeps, policy, read, run, with_policy, yaml};
use crate::tools::{Era, Home, read_by_kubectl};

#[test]
fn a_strategy_is_warned_of_just_where_an_upgrade_fails_and_the_remedy_works() {
    let cluster = Cluster::for_validation();
    let cases = [
        ("Deployment", "{}", "Recreate"),
        ("Deployment", "{strategy: {rollingUpdate: {maxSurge: 1}}}", "Recreate"),
        ("StatefulSet", "{}", "OnDelete"),
        ("StatefulSet", "{updateStrategy: {type: RollingUpdate}}", "OnDelete"),
        ("DaemonSet", "{replicas: null}", "OnDelete"),
    ];
    for era in [Era::Old, Era::Current] {
        let home = Home::with_post_renderer(era);
        std::fs::create_dir_all(home.path("chart/templates")).unwrap();
        std::fs::write(home.path("chart/Chart.yaml"), "{apiVersion: v2, name: chart, version: 1.0.0}").unwrap();
        for (at, (kind, own, new)) in cases.into_iter().enumerate() {
            let mut workload = deployment("web", ONE_CONTAINER);
            json_patch::merge(&mut workload, &json!({"kind": kind, "spec": yaml(own)}));
            let (manifest, policy) =
                (serde_yaml::to_string(&workload).unwrap(), policy(&format!("rules: [strategy: {{type: {new}}}]")));
            std::fs::write(home.path("chart/templates/web.yaml"), &manifest).unwrap();
            std::fs::write(home.path("policy.yaml"), &policy).unwrap();
            let namespace = format!("{era:?}-{at}").to_lowercase();
            cluster.namespace(&namespace, None);
            let shell = |script: &str| {
                run(
                    home.shell(&format!("{script} --namespace {namespace}")).env("KUBECONFIG", cluster.kubeconfig()),
                    "",
                )
            };
            let upgrade = "helm upgrade web chart --post-renderer caulk --post-renderer-args --config=policy.yaml";

            shell("helm install web chart").ok();
            let told = with_policy(&policy, &[], &manifest).stderr;
            let is_foretold = told.contains(if era == Era::Old { "fails under Helm 3" } else { "[strategy-upgrade]" });
            assert_eq!(shell(upgrade).status != 0, is_foretold, "{era:?} {kind} {own}");
            if is_foretold {
                shell(told.lines().find_map(|line| Some(line.split_once("once: ")?.1)).unwrap()).ok();
                shell(upgrade).ok();
            }
            let live = &cluster.list(&namespace, "apps/v1", kind)[0]["spec"];
            assert!(live["strategy"]["type"] == new || live["updateStrategy"]["type"] == new);
        }
    }
}

mod corpus {
    use super::*;
    use crate::corpus::{admitted, charts, corpus, mend};

    #[test]
    fn all_the_edits_at_once_leave_no_object_invalid() {
        let policy = policy(
            "optional: true
workloadKinds: [{group: monitoring.coreos.com, kind: Prometheus}, {group: monitoring.coreos.com, kind: Alertmanager}]
patches: [{target: {kind: Service}, exclude: [source: .*headless.*], patch: 'spec: {ports: [{name: metrics-of-none, $patch: delete}]}'}]
rules:
  - metadata: {labels: {team: platform, heritage: null}, annotations: {example.com/audited: 'yes'}}
    restartOnChange: true
    podDisruptionBudget: true
    remove: {containers: [metrics, init-chmod-data], volumes: [empty-dir, config], env: [BITNAMI_DEBUG], args: ['--log-level=*', --v]}
  - {target: {kind: Deployment}, strategy: {type: Recreate}}
  - {target: {kind: StatefulSet|DaemonSet}, strategy: {rollingUpdate: {maxSurge: 1, partition: 0}}}
  - {target: {kind: NetworkPolicy|ServiceMonitor}, exclude: [source: .*/metrics/.*], remove: true}",
        );
        let cluster = Cluster::for_validation();
        cluster.namespace("demo", None);
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for (name, chart) in charts() {
            before.extend(read_by_kubectl(&chart));
            after.extend(read_by_kubectl(&mend(&name, &policy, &chart)));
        }
        assert_eq!(admitted(&cluster, &after)[0], 297);
        assert!(after.iter().all(|object| object["metadata"]["labels"]["team"] == "platform"));

        let valid = |objects: &[Value]| {
            let kinds =
                ["ConfigMap", "Secret", "ServiceAccount", "Service", "PersistentVolumeClaim", "Role", "RoleBinding"];
            let others = objects.iter().filter(|object| {
                kinds.iter().any(|kind| object["kind"] == *kind) && !object["apiVersion"].to_string().contains("beta")
            });
            others.filter(|object| cluster.dry_run("demo", object).is_created()).count()
        };
        let count = valid(&before);
        assert!(count > 800, "{count}");
        assert_eq!(valid(&after), count);
    }

    #[test]
    fn prometheus_and_alertmanager_are_mended_and_keep_what_the_chart_set() {
        let policy = policy(
            "workloadKinds: [{group: monitoring.coreos.com, kind: Prometheus}, {group: monitoring.coreos.com, kind: Alertmanager}]
rules:
  - target: {kind: Prometheus|Alertmanager}
    tolerations: [{key: pool, operator: Exists}]
    podDefaults: {metadata: {labels: {team: platform}}, spec: {priorityClassName: platform}}
    resources: {requests: {cpu: 1m}, limits: {example.com/dongle: 1}}
    podSecurity: {removeFixedIds: true}",
        );
        let chart = read(corpus("charts/bitnami-kube-prometheus.yaml"));
        let (before, after) = (read_by_kubectl(&chart), read_by_kubectl(&mend("kube-prometheus", &policy, &chart)));
        for kind in ["Prometheus", "Alertmanager"] {
            let (mut old, new) = (find(&before, kind)["spec"].clone(), &find(&after, kind)["spec"]);
            let added = "{tolerations: [{key: pool, operator: Exists}], priorityClassName: platform, podMetadata: {labels: {team: platform}},
                resources: {limits: {example.com/dongle: 1}}}";
            assert!(keeps(new, &yaml(added)), "{new:#}");
            assert!(old.to_string().contains(":1001") && !new.to_string().contains(":1001"), "{new:#}");
            old["securityContext"]["fsGroup"] = Value::Null;
            for container in old["containers"].as_array_mut().unwrap() {
                json_patch::merge(container, &json!({"securityContext": {"runAsUser": null, "runAsGroup": null}}));
            }
            assert!(keeps(new, &old), "{new:#}");
        }
    }
}
