//! The kinds of `testdata/faults/harm`, on other inputs than its files.

use serde_json::{Value, json};

use crate::common::workloads::{merge_at, smallest};
use crate::common::{deployment, find, findings, objects, policy, stream, with_policy, with_specs, yaml};
use crate::defaults::verdict;

const WEB: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web, tier: front}}
    spec:
      containers:
        - {name: main, image: main, env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: a}}}]}
        - {name: exporter, image: exporter, ports: [{name: metrics, containerPort: 9100}]}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: b, c: d}}
---
apiVersion: v1
kind: Service
metadata: {name: web, labels: {scrape: 'yes'}}
spec: {selector: {app: web}, ports: [{name: http, port: 80}, {name: admin, port: 443}]}
";

fn operation(kind: &str, operation: &str) -> String {
    format!("patches: [{{target: {{kind: {kind}}}, patch: '[{operation}]'}}]")
}

fn removal(kind: &str) -> String {
    format!("rules: [{{target: {{kind: {kind}}}, remove: true}}]")
}

#[test]
fn an_edit_that_breaks_a_reference_names_what_needed_it() {
    let no_admin_port = operation("Service", "{op: remove, path: /spec/ports/1}");
    let no_tier = operation("Deployment", "{op: remove, path: /spec/template/metadata/labels/tier}");
    let no_label = operation("Service", "{op: replace, path: /metadata/labels/scrape, value: never}");
    let no_exporter = "rules: [{remove: {containers: [exporter]}}]".to_owned();
    let ingress = "spec: {defaultBackend: {service: {name: web, port: {name: admin}}}}";
    let webhook = "webhooks: [{name: a.example.com, clientConfig: {service: {name: web, port: 443}}}]";
    let monitor = "spec: {selector: {matchLabels: {scrape: 'yes'}}, endpoints: [{port: admin}]}";
    let scaler = "spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}";
    for (version, kind, body, edits) in [
        ("networking.k8s.io/v1", "Ingress", ingress, vec![&removal("Service"), &no_admin_port]),
        (
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            webhook,
            vec![&removal("Service"), &no_admin_port],
        ),
        ("apiregistration.k8s.io/v1", "APIService", "spec: {service: {name: web}}", vec![&removal("Service")]),
        ("autoscaling/v2", "HorizontalPodAutoscaler", scaler, vec![&removal("Deployment")]),
        ("networking.k8s.io/v1", "NetworkPolicy", "spec: {podSelector: {matchLabels: {tier: front}}}", vec![&no_tier]),
        (
            "networking.k8s.io/v1",
            "NetworkPolicy",
            "spec: {podSelector: {matchLabels: {app: web}}, ingress: [{ports: [{port: metrics}]}]}",
            vec![&no_exporter],
        ),
        ("monitoring.coreos.com/v1", "ServiceMonitor", monitor, vec![&removal("Service"), &no_admin_port, &no_label]),
        (
            "monitoring.coreos.com/v1",
            "PodMonitor",
            "spec: {selector: {matchLabels: {tier: front}}, podMetricsEndpoints: [{port: metrics}]}",
            vec![&no_tier, &no_exporter],
        ),
        (
            "v1",
            "Service",
            "spec: {selector: {tier: front}, ports: [{port: 1, targetPort: metrics}]}",
            vec![&no_tier, &no_exporter, &removal("Deployment")],
        ),
    ] {
        let input = format!("{WEB}---\napiVersion: {version}\nkind: {kind}\nmetadata: {{name: needy}}\n{body}\n");
        for edit in edits {
            let edit = edit.replace("kind: Service}", "kind: Service, name: web}");
            let (ran, report) = with_specs(&[("p.yaml", &edit)], &["-c", "p.yaml"], &input);
            let broken = findings(&report, "reference-broken");
            let names_it = |found: &&Value| found["severity"] == "warning" && found.to_string().contains("needy");
            assert!(ran.status == 0 && broken.iter().any(names_it), "{kind}, {edit}: {}", ran.stderr);
        }
        let harmless = operation("Service", "{op: add, path: /metadata/annotations, value: {a: b}}");
        assert_eq!(verdict(&harmless, &objects(&input)), (0, vec![]), "{kind}");
    }
    let needed_key = operation("ConfigMap", "{op: remove, path: /data/a}");
    assert_eq!(verdict(&needed_key, &objects(WEB)), (0, vec!["no-restart".into(), "reference-broken".into()]));
}

#[test]
fn an_edit_of_the_reference_itself_that_leads_nowhere_warns() {
    let broken = (0, vec!["reference-broken".to_owned()]);
    for (edit, expected) in [
        ("{op: replace, path: /spec/selector/app, value: wb}", &broken),
        ("{op: add, path: /spec/ports/0/targetPort, value: htp}", &broken),
        ("{op: add, path: /spec/selector/tier, value: front}", &(0, vec![])),
        ("{op: add, path: /spec/ports/0/targetPort, value: metrics}", &(0, vec![])),
        ("{op: add, path: /spec/ports/0/targetPort, value: 81}", &(0, vec![])),
    ] {
        assert_eq!(&verdict(&operation("Service", edit), &objects(WEB)), expected, "{edit}");
    }
}

#[test]
fn the_address_of_a_renamed_service_warns_and_its_bare_name_does_not() {
    let renaming = operation("Service", "{op: replace, path: /metadata/name, value: new}");
    for (data, is_an_address) in [
        ("url: 'http://web/api'", true),
        ("peer: 'web:443'", true),
        ("name: web.shop.svc", true),
        ("dbHost: web", true),
        ("role: web", false),
        ("image: 'web:1'", false),
        ("site: 'https://web.example.com'", false),
    ] {
        let input = objects(&WEB.replace("c: d", data));
        assert_eq!(verdict(&renaming, &input).1.len(), usize::from(is_an_address), "{data}");
    }
}

#[test]
fn a_removed_volume_that_an_argument_names_warns() {
    let pod = "{containers: [{name: a, image: a, args: [--config=/etc/web/c.yaml], volumeMounts: [{name: a, mountPath: /etc/web}, \
               {name: b, mountPath: /etc/we}]}], volumes: [{name: a, emptyDir: {}}, {name: b, emptyDir: {}}]}";
    let removing = |name| verdict(&format!("rules: [remove: {{volumes: [{name}]}}]"), &[deployment("web", pod)]).1;
    assert_eq!([removing("a"), removing("b")], [vec!["reference-broken"], vec![]]);
}

const CLAIM: &str = "
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, annotations: {helm.sh/resource-policy: keep, note: old}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
";

#[test]
fn the_mark_that_keeps_an_object_survives_a_wholesale_change() {
    for edit in [
        "{op: replace, path: /metadata/annotations, value: {team: a}}",
        "{op: add, path: /metadata/annotations, value: {}}",
        "{op: remove, path: /metadata/annotations}",
    ] {
        let output = with_policy(&policy(&operation("PersistentVolumeClaim", edit)), &[], CLAIM).ok();
        let annotations = objects(&output)[0]["metadata"]["annotations"].clone();
        assert_eq!(
            (&annotations["helm.sh/resource-policy"], &annotations["note"]),
            (&json!("keep"), &Value::Null),
            "{edit}"
        );
    }
    let by_name =
        operation("PersistentVolumeClaim", "{op: remove, path: /metadata/annotations/helm.sh~1resource-policy}");
    assert!(!with_policy(&policy(&by_name), &[], CLAIM).ok().contains("resource-policy"));
}

fn with_a_claim() -> Value {
    let mount = "containers: [{name: a, image: a, volumeMounts: [{name: data, mountPath: /data}]}]";
    let mut web =
        deployment("web", &format!("{mount}\nvolumes: [{{name: data, persistentVolumeClaim: {{claimName: data}}}}]"));
    web["spec"]["replicas"] = 1.into();
    web
}

#[test]
fn an_edit_that_loses_storage_warns() {
    let input = [with_a_claim(), yaml(&CLAIM.replace("helm.sh/resource-policy: keep, ", ""))];
    let in_memory = "{op: replace, path: /spec/template/spec/volumes/0, value: {name: data, emptyDir: {}}}";
    for (edit, id) in [
        ("rules: [{remove: {volumes: [data]}}]".to_owned(), "storage-dropped"),
        (operation("Deployment", in_memory), "storage-dropped"),
        (
            operation("Deployment", "{op: remove, path: /spec/template/spec/containers/0/volumeMounts}"),
            "storage-dropped",
        ),
        (
            operation(
                "Deployment",
                "{op: add, path: /spec/template/spec/containers/0/volumeMounts/0/subPath, value: x}",
            ),
            "storage-dropped",
        ),
        (removal("PersistentVolumeClaim"), "object-removed"),
        (operation("PersistentVolumeClaim", "{op: replace, path: /metadata/name, value: new}"), "object-removed"),
    ] {
        let (status, ids) = verdict(&edit, &input);
        assert!(status == 0 && ids.iter().any(|found| found == id), "{edit}: {ids:?}");
    }
    let stateless = [deployment("web", "containers: [{name: a, image: a}]\nvolumes: [{name: data, emptyDir: {}}]")];
    assert_eq!(verdict("rules: [{remove: {volumes: [data]}}]", &stateless), (0, vec![]));
}

#[test]
fn a_surge_that_cannot_finish_warns() {
    let surge = "rules: [{strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}]";
    let mut on_a_port =
        deployment("web", "containers: [{name: a, image: a, ports: [{containerPort: 80, hostPort: 80}]}]");
    on_a_port["spec"]["strategy"] = json!({"type": "Recreate"});
    let blocked = (0, vec!["surge-blocked".to_owned()]);
    assert_eq!(verdict(surge, &[on_a_port]), blocked);
    assert_eq!(verdict(surge, &[with_a_claim(), yaml(CLAIM)]), blocked);
    assert_eq!(verdict(surge, &[with_a_claim(), yaml(&CLAIM.replace("ReadWriteOnce", "ReadWriteMany"))]), (0, vec![]));
}

#[test]
fn a_new_tag_reaches_each_copy_of_the_reference_and_nothing_else() {
    let container = "{name: a, image: 'example.com/op:1', args: ['--agent-image=example.com/op:1', --about=example.com/op:10], \
                     env: [{name: SELF, value: 'example.com/op:1'}, {name: DOCS, value: 'https://example.com/op'}]}";
    let input = stream(&[deployment("op", &format!("containers: [{container}]"))]);
    let output = with_policy(&policy("images: [{name: example.com/op, newTag: '2'}]"), &[], &input).ok();
    assert_eq!(output, input.replace("example.com/op:1\n", "example.com/op:2\n"));
    assert_eq!(output.matches("op:2").count(), 3);
}

#[test]
fn a_mirror_reports_each_other_place_that_may_name_an_image_and_shows_no_secret() {
    for object in [
        "{apiVersion: example.com/v1, kind: Cache, metadata: {name: a}, spec: {exporter: {source: 'quay.io/x/y:1'}}}",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {config: 'sidecar: quay.io/x/y:1'}}",
        "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {config: 'image: quay.io/x/y:1'}}",
    ] {
        let (ran, report) =
            with_specs(&[("p.yaml", "registries: {mirrors: {quay.io: mirror.example}}")], &["-c", "p.yaml"], object);
        assert_eq!((ran.stdout.as_str(), findings(&report, "image-not-moved").len()), (object, 1), "{}", ran.stderr);
        assert_eq!(format!("{report}{}", ran.stderr).contains("x/y"), !object.contains("Secret"));
    }
}

#[test]
fn the_token_of_an_account_with_a_role_stays() {
    let spec = policy("rules: [{podDefaults: {spec: {automountServiceAccountToken: false}}}]");
    for (subject, is_bound) in [
        ("{kind: ServiceAccount, name: op}", true),
        ("{kind: User, name: 'system:serviceaccount:shop:op'}", true),
        ("{kind: ServiceAccount, name: other}", false),
    ] {
        let binding = format!(
            "{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {{name: op}}, \
             roleRef: {{kind: ClusterRole, name: view}}, subjects: [{subject}]}}"
        );
        let input =
            stream(&[deployment("op", "{serviceAccountName: op, containers: [{name: a, image: a}]}"), yaml(&binding)]);
        assert_eq!(with_policy(&spec, &[], &input).ok() == input, is_bound, "{subject}");
    }
}

#[test]
fn the_token_of_a_program_that_reads_it_stays() {
    let pod = "containers: [{name: a, image: a, args: [--token=/var/run/secrets/kubernetes.io/serviceaccount/token]}]";
    let spec = "rules: [{podDefaults: {spec: {automountServiceAccountToken: false}}}]";
    assert_eq!(verdict(spec, &[deployment("web", pod)]), (0, vec!["default-skipped".into()]));
}

#[test]
fn a_default_limit_is_not_put_below_a_databases_buffers() {
    let spec = policy("rules: [{resources: {limits: {memory: 256Mi}}}]");
    for (fields, gets_it) in [
        ("image: postgres, args: [-c, shared_buffers=1GB]", false),
        ("image: mysql, args: [--innodb-buffer-pool-size=2G]", false),
        ("image: redis, args: [--maxmemory, 512mb]", false),
        ("image: memcached, args: [-m, '1024']", false),
        ("image: postgres, args: [-c, shared_buffers=32MB]", true),
    ] {
        let mut set = smallest("StatefulSet", "db");
        merge_at(&mut set, "/spec/template/spec", &yaml(&format!("containers: [{{name: db, {fields}}}]")));
        assert_eq!(with_policy(&spec, &[], stream(&[set])).ok().contains("256Mi"), gets_it, "{fields}");
    }
}

#[test]
fn a_flag_goes_with_the_next_word_only_where_the_policy_says_so() {
    let input =
        stream(&[deployment("web", "containers: [{name: a, image: a, args: [--debug, serve, --level, info]}]")]);
    let removing =
        |flag: &str| with_policy(&policy(&format!("rules: [{{remove: {{args: ['{flag}']}}}}]")), &[], &input);
    removing("--debug").fails(1, "--debug=*");
    let output = objects(&removing("--level=*").ok());
    assert_eq!(
        find(&output, "Deployment")["spec"]["template"]["spec"]["containers"][0]["args"],
        json!(["--debug", "serve"])
    );
}

#[test]
fn a_document_whose_block_starts_on_the_next_line_is_edited_with_its_bytes_kept() {
    let input = "apiVersion: v1\nkind: ConfigMap\ndata:\n  script:\n  |\n    echo a\n  next: b\nmetadata:\n  name: c\n";
    let output =
        with_policy(&policy(&operation("ConfigMap", "{op: add, path: /data/more, value: c}")), &[], input).ok();
    assert_eq!(output, input.replace("  next: b\n", "  next: b\n  more: c\n"));
}
