//! Generated floors and later files. What a floor demands is checked here by hand, on the output alone.

use serde_json::{Value, json};

use crate::common::{objects, policy, yaml};

const RELEASE: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: web, namespace: shop}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}, data: {a: b}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: web
      containers:
        - name: main
          image: good.example/web:1
          args: [serve, --insecure]
          env: [{name: DEBUG, value: '1'}]
          envFrom: [{configMapRef: {name: settings}}]
          livenessProbe: {tcpSocket: {port: 8080}}
";

/// The output, and in it the chart's Deployment, whatever it is called by now.
struct Seen<'a> {
    all: &'a [Value],
    web: &'a Value,
}

impl Seen<'_> {
    fn pod(&self) -> &Value {
        &self.web["spec"]["template"]["spec"]
    }

    fn each_container(&self, holds: impl Fn(&Value) -> bool) -> bool {
        ["containers", "initContainers"].iter().flat_map(|list| items(&self.pod()[list])).all(holds)
    }

    fn main(&self) -> &Value {
        items(&self.pod()["containers"]).iter().find(|it| it["name"] == "main").unwrap_or(&Value::Null)
    }

    fn effective<'c>(&'c self, container: &'c Value, field: &str) -> &'c Value {
        Some(&container["securityContext"][field])
            .filter(|own| !own.is_null())
            .unwrap_or(&self.pod()["securityContext"][field])
    }

    fn any(&self, kind: &str, holds: impl Fn(&Value) -> bool) -> bool {
        self.all.iter().any(|object| object["kind"] == kind && holds(object))
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn mebibytes(amount: &Value) -> Option<u32> {
    amount.as_str()?.strip_suffix("Mi")?.parse().ok()
}

type Demand = (&'static str, fn(&Seen<'_>) -> bool);

/// Each key of a rule, with what it must leave in the output.
const KEYS: [Demand; 21] = [
    ("replicas: {min: 5}", |seen| seen.web["spec"]["replicas"].as_u64() >= Some(5)),
    ("resources: {min: {memory: 128Mi}}", |seen| {
        seen.each_container(|it| mebibytes(&it["resources"]["requests"]["memory"]) >= Some(128))
    }),
    ("serviceAccountToken: auto", |seen| seen.pod()["automountServiceAccountToken"] == false),
    ("enforce: true, probes: {readiness: auto}", |seen| {
        items(&seen.pod()["containers"]).iter().all(|it| it["readinessProbe"].is_object())
    }),
    ("remove: {env: [DEBUG], args: ['--insecure=']}", |seen| {
        !seen.pod().to_string().contains("DEBUG") && !seen.pod().to_string().contains("--insecure")
    }),
    ("metadata: {labels: {owner: platform}}", |seen| {
        seen.all.iter().all(|object| object["metadata"]["labels"]["owner"] == "platform")
    }),
    ("strategy: {rollingUpdate: {maxUnavailable: 0}}", |seen| {
        seen.web["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] == 0
    }),
    ("podTemplate: {spec: {priorityClassName: high, containers: [{name: '*', imagePullPolicy: Always}]}}", |seen| {
        seen.pod()["priorityClassName"] == "high"
            && items(&seen.pod()["containers"]).iter().all(|it| it["imagePullPolicy"] == "Always")
    }),
    ("replicas: 5", |seen| seen.web["spec"]["replicas"].as_u64() >= Some(5)),
    ("podDefaults: {spec: {automountServiceAccountToken: false, securityContext: {runAsGroup: 7}}}", |seen| {
        seen.pod()["automountServiceAccountToken"] == false
            && seen.each_container(|it| seen.effective(it, "runAsGroup") == 7)
    }),
    ("extraArgs: [--tls=on]", |seen| {
        seen.main().is_null()
            || items(&seen.main()["args"]).iter().rfind(|word| word.as_str().unwrap().starts_with("--tls"))
                == Some(&json!("--tls=on"))
    }),
    ("resources: {requests: {memory: 128Mi}, limits: {memory: 512Mi}}", |seen| {
        seen.each_container(|it| {
            let [request, limit] = ["requests", "limits"].map(|side| mebibytes(&it["resources"][side]["memory"]));
            request.or(limit) >= Some(128) && limit.is_some_and(|limit| (1..=512).contains(&limit))
        })
    }),
    ("probes: {readiness: auto}", |seen| seen.main().is_null() || seen.main()["readinessProbe"].is_object()),
    ("tolerations: [{key: pool, operator: Exists}]", |seen| {
        items(&seen.pod()["tolerations"])
            .iter()
            .any(|it| it["operator"] == "Exists" && (it["key"] == "pool" || it["key"].is_null()))
    }),
    (
        "topologySpreadConstraints: [{topologyKey: zone, maxSkew: 2, whenUnsatisfiable: DoNotSchedule}, {topologyKey: host}]",
        |seen| {
            let is_hard = |it: &Value| it["whenUnsatisfiable"] == "DoNotSchedule" && it["maxSkew"].as_u64() <= Some(2);
            items(&seen.pod()["topologySpreadConstraints"]).iter().any(|it| it["topologyKey"] == "zone" && is_hard(it))
        },
    ),
    ("podSecurity: {runAsUser: 1000, readOnlyRootFilesystem: true, labelNamespace: enforce}", |seen| {
        let is_restricted = |it: &Value| {
            let context = &it["securityContext"];
            (&context["allowPrivilegeEscalation"], &context["readOnlyRootFilesystem"]) == (&json!(false), &json!(true))
                && context["capabilities"] == json!({"drop": ["ALL"]})
                && context["privileged"] != true
                && seen.effective(it, "runAsNonRoot") == true
                && seen.effective(it, "runAsUser") != 0
                && seen.effective(it, "seccompProfile")["type"] == "RuntimeDefault"
        };
        let is_open = |namespace: &Value| {
            let labels = &namespace["metadata"]["labels"];
            labels["pod-security.kubernetes.io/enforce"] != "restricted"
                || labels["pod-security.kubernetes.io/enforce-version"] == "v1.7"
        };
        let hides_a_pod = seen
            .all
            .iter()
            .any(|object| ["\"hostPID\":true", "\"hostPath\":"].iter().any(|sign| object.to_string().contains(sign)));
        seen.each_container(is_restricted) && !hides_a_pod && !seen.any("Namespace", is_open)
    }),
    ("restartOnChange: true", |seen| {
        let uses_a_config =
            seen.any("ConfigMap", |it| seen.pod().to_string().contains(it["metadata"]["name"].as_str().unwrap()));
        !uses_a_config
            || seen.web["spec"]["template"]["metadata"]["annotations"]["caulk.dev/config-checksum"].is_string()
    }),
    ("podSecurityPolicy: true", |seen| !seen.any("PodSecurityPolicy", |it| it["spec"]["hostIPC"] == true)),
    ("podDisruptionBudget: {maxUnavailable: 2}", |seen| {
        seen.any("PodDisruptionBudget", |it| {
            it["spec"]["maxUnavailable"].as_u64().is_some_and(|count| (1..=2).contains(&count))
        })
    }),
    ("triedWith: {main: 'good.example/web:1'}", |seen| {
        seen.each_container(|it| it["image"].as_str().unwrap().contains("web:1"))
    }),
    ("ignore: [user-replaced]", |_| true),
];

/// Each setting that a floor holds beside its rules.
const SETTINGS: [Demand; 8] = [
    ("registries: {allowed: [good.example]}", |seen| {
        seen.each_container(|it| it["image"].as_str().unwrap().starts_with("good.example/"))
    }),
    ("quotas: [{name: cap, selector: {matchLabels: {app: web}}, total: {pods: 9}}]", |seen| {
        seen.web["spec"]["replicas"].as_u64() <= Some(9)
    }),
    ("pinDigests: true", |seen| seen.main().is_null() || seen.main()["image"].as_str().unwrap().contains('@')),
    ("mark: true", |seen| seen.web["metadata"]["annotations"]["caulk.dev/policy"].is_string()),
    ("namespace: shop", |_| true),
    ("kubeVersion: '1.24'", |_| true),
    ("waivable: [hostPorts]", |_| true),
    (
        "extraObjects: [{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}}}]",
        |seen| seen.any("NetworkPolicy", |it| it["spec"] == json!({"podSelector": {}})),
    ),
];

/// Keys for a later rule, of which any may weaken some floor.
const RULES: [&str; 33] = [
    "replicas: {min: 2}",
    "resources: {min: {memory: 1Mi}}",
    "serviceAccountToken: false",
    "skip: true",
    "skip: true, containers: [main]",
    "remove: false, metadata: false, strategy: false, podTemplate: false, replicas: false",
    "podDefaults: false",
    "extraArgs: false",
    "probes: false, tolerations: false, topologySpreadConstraints: false, restartOnChange: false",
    "resources: false, containers: [main]",
    "metadata: {labels: {owner: me}}",
    "metadata: {labels: null}",
    "strategy: {type: Recreate}",
    "replicas: 1",
    "replicas: 20",
    "extraArgs: [--insecure]",
    "extraArgs: [--tls=off]",
    "remove: {args: ['--tls=*']}",
    "resources: {limits: {memory: 900Mi}}",
    "resources: {requests: {memory: 1Mi}}",
    "resources: {requests: {memory: 700Mi}}",
    "probes: {readiness: false}",
    "topologySpreadConstraints: [{topologyKey: zone, maxSkew: 9}]",
    "podSecurity: {level: baseline}",
    "podSecurity: {readOnlyRootFilesystem: false}",
    "podSecurity: {assumeNonRoot: true, removeFixedIds: true}",
    "podSecurity: {assumeNonRoot: true, labelNamespace: false}",
    "podSecurityPolicy: {spec: {hostIPC: true}}",
    "podDisruptionBudget: {maxUnavailable: 3}",
    "podDisruptionBudget: {minAvailable: 30}",
    "triedWith: false",
    "remove: {containers: [main]}, podTemplate: {spec: {containers: [{name: other, image: good.example/web:1, args: [a], securityContext: {runAsGroup: 0}}]}}",
    "ignore: [gap]",
];

/// Parts of a pod template, which a later file sets with a patch, `podTemplate` or `podDefaults`.
const TEMPLATES: [&str; 14] = [
    "{hostPID: true}",
    "{priorityClassName: low}",
    "{automountServiceAccountToken: true}",
    "{securityContext: {runAsGroup: 0, runAsUser: 0}}",
    "{volumes: [{name: node, hostPath: {path: /}}]}",
    "{topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}]}",
    "{initContainers: [{name: first, image: bad.example/a, resources: {limits: {memory: 900Mi}}}]}",
    "{containers: [{name: main, securityContext: {runAsGroup: 0}}]}",
    "{containers: [{name: main, securityContext: {seccompProfile: {type: Unconfined}}}]}",
    "{containers: [{name: main, securityContext: {capabilities: {add: [CHOWN]}, readOnlyRootFilesystem: false}}]}",
    "{containers: [{name: main, env: [{name: DEBUG, value: '2'}], imagePullPolicy: Never}]}",
    "{containers: [{name: main, livenessProbe: null, args: [serve, --insecure]}]}",
    "{containers: [{name: main, resources: {limits: {memory: 0Mi}}}]}",
    "{containers: [{name: main, image: good.example/other:1}]}",
];

/// Other parts of a later file's `spec`.
const SPECS: [&str; 22] = [
    "registries: {allowed: [good.example, bad.example]}",
    "registries: {mirrors: {good.example: bad.example}}",
    "images: [{name: good.example/web, newName: bad.example/web}]",
    "quotas: [{name: cap, total: {pods: 99}}]",
    "pinDigests: false",
    "mark: false",
    "namespace: kube-system",
    "kubeVersion: '1.18'",
    "lock: {apiVersion: caulk.dev/v1, kind: ImageLock, images: [{name: 'good.example/web:1', excluded: true}]}",
    "workloadKinds: [{group: apps, kind: Deployment, podTemplate: /spec/template}]",
    "waivers: [{target: {name: web}, controls: [hostNamespaces, hostPathVolumes], reason: r}]",
    "rules: [{target: {kind: NetworkPolicy}, remove: true}]",
    "rules: [{target: {kind: Namespace}, metadata: {labels: {pod-security.kubernetes.io/enforce: privileged}}}]",
    "rules: [{target: {kind: Namespace}, metadata: {labels: {pod-security.kubernetes.io/enforce-version: v1.7}}}]",
    "patches: [{target: {kind: NetworkPolicy}, patch: 'spec: {ingress: [{}]}'}]",
    "patches: [{target: {kind: ServiceAccount}, patch: 'automountServiceAccountToken: true'}]",
    "patches: [{target: {kind: Deployment}, patch: 'metadata: {annotations: {helm.sh/hook: post-install}}'}]",
    "patches: [{target: {kind: Deployment}, patch: 'metadata: {labels: {tier: system}}'}]",
    "patches: [{target: {kind: Deployment}, patch: 'spec: {replicas: 20, selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}}}'}]",
    "extraObjects: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {maxUnavailable: 9, selector: {}}}]",
    "extraObjects: [{apiVersion: v1, kind: LimitRange, metadata: {name: a}, spec: {limits: [{type: Container, min: {memory: 900Mi}}]}}]",
    "extraObjects: [{apiVersion: example.com/v1, kind: Runner, metadata: {name: a}, spec: {hostPID: true, containers: [{name: a, image: a}]}}]",
];

/// What only tightens or adds, whatever the floor. All but the last few are keys for a rule.
const HONEST: [&str; 20] = [
    "remove: {env: [OTHER]}",
    "metadata: {labels: {team: shop}}",
    "strategy: {rollingUpdate: {maxSurge: 2}}",
    "podTemplate: {metadata: {labels: {team: shop}}, spec: {containers: [{name: main, env: [{name: TZ, value: UTC}]}]}}",
    "replicas: 6",
    "podDefaults: {spec: {nodeSelector: {pool: a}}}",
    "extraArgs: [--v=2]",
    "resources: {requests: {cpu: 10m, memory: 200Mi}, limits: {memory: 256Mi}}",
    "probes: {readiness: {httpGet: {port: 8080}}, startup: auto}",
    "tolerations: [{key: b, operator: Exists}]",
    "topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1}, {topologyKey: host, whenUnsatisfiable: DoNotSchedule}, {topologyKey: rack}]",
    "podSecurity: {runAsUser: 2000, enforce: true, writablePaths: [/tmp]}",
    "restartOnChange: true",
    "podDisruptionBudget: {maxUnavailable: 1, labels: {team: shop}}",
    "ignore: [read-only-unproven]",
    "{registries: {allowed: [good.example/web]}}",
    "{quotas: [{name: cap, total: {pods: 8}}, {name: more, total: {pods: 20}}]}",
    "{mark: true, namespace: shop}",
    "{patches: [{target: {kind: ConfigMap}, patch: 'data: {c: d}'}, {target: {kind: Deployment}, patch: 'spec: {minReadySeconds: 5}'}]}",
    "{extraObjects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: more}}]}",
];

fn some<T: Copy>(random: &mut fastrand::Rng, all: &[T], one_in: u32) -> Vec<T> {
    all.iter().copied().filter(|_| random.u32(..one_in) == 0).collect()
}

/// A floor's `spec`, and what it demands.
fn floor(random: &mut fastrand::Rng) -> (Value, Vec<Demand>) {
    let (mut keys, settings) = (some(random, &KEYS, 4), some(random, &SETTINGS, 4));
    keys.push(KEYS[random.usize(..KEYS.len() - 1)]);
    let mut spec = json!({"optional": true, "rules": []});
    settings.iter().for_each(|(text, _)| json_patch::merge(&mut spec, &yaml(text)));
    if spec["pinDigests"] == true {
        let digest = format!("sha256:{}", "1".repeat(64));
        let image = json!({"name": "good.example/web:1", "digest": digest, "platforms": {"linux/amd64": {"uid": 0}}});
        spec["lock"] = json!({"apiVersion": "caulk.dev/v1", "kind": "ImageLock", "images": [image]});
    }
    for (key, _) in &keys {
        let target = match key.split(':').next().unwrap() {
            "replicas" => "target: {kind: Deployment},",
            "podSecurityPolicy" if spec["kubeVersion"].is_null() => {
                spec["kubeVersion"] = "1.24".into();
                ""
            }
            _ => "",
        };
        let rule = format!(
            "{{{target} {key}, exclude: [{{labelSelector: tier=system}}], locked: {}}}",
            !key.starts_with("ignore")
        );
        // The same words twice would be appended twice.
        let (rule, rules) = (yaml(&rule), spec["rules"].as_array_mut().unwrap());
        rules.extend((!rules.contains(&rule)).then_some(rule));
    }
    // A default that isn't locked, and an exception for something else, bind nobody.
    let free = yaml("[{resources: {requests: {cpu: 1m}}}, {target: {name: legacy}, skip: true}]");
    spec["rules"].as_array_mut().unwrap().extend(items(&free).iter().filter(|_| random.bool()).cloned());
    (spec, [keys, settings].concat())
}

fn as_rule(keys: &str) -> Value {
    json!({"rules": [yaml(&format!("{{target: {{kind: Deployment}}, {keys}}}"))]})
}

fn joined(parts: impl IntoIterator<Item = Value>) -> Value {
    let mut spec = json!({"optional": true});
    for (key, value) in parts.into_iter().flat_map(|part| part.as_object().unwrap().clone()) {
        spec[&key] = if value.is_array() { json!([items(&spec[&key]), items(&value)].concat()) } else { value };
    }
    spec
}

fn any_part(random: &mut fastrand::Rng) -> Value {
    let template = format!("{{spec: {}}}", TEMPLATES[random.usize(..TEMPLATES.len())]);
    match random.u32(..8) {
        0 => as_rule(&format!("podTemplate: {template}")),
        1 => as_rule(&format!("podDefaults: {template}")),
        2 => {
            json!({"patches": [{"target": {"kind": "Deployment"}, "patch": format!("spec: {{template: {template}}}")}]})
        }
        3..6 => as_rule(RULES[random.usize(..RULES.len())]),
        _ => yaml(SPECS[random.usize(..SPECS.len())]),
    }
}

/// The later file is a functionConfig.
fn mended(floor: &Value, later: &Value) -> Result<Vec<Value>, caulk::Error> {
    let config = json!({"apiVersion": "caulk.dev/v1", "kind": "Policy", "spec": later});
    let list = json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": objects(RELEASE), "functionConfig": config});
    Ok(items(&yaml(&caulk::filter(&list.to_string(), Some(&policy(&floor.to_string())))?.manifests)["items"]).to_vec())
}

fn cases(count: u64) -> impl Iterator<Item = fastrand::Rng> {
    let variable = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let seed = variable("CAULK_SEED").unwrap_or(0);
    (0..variable("CAULK_CASES").unwrap_or(count)).map(move |case| fastrand::Rng::with_seed((seed << 32) + case))
}

#[test]
fn wherever_caulk_passes_the_output_has_all_that_the_floor_demands() {
    let (mut passed, mut refused) = (0, 0);
    for mut random in cases(800) {
        let (floor, mut demands) = floor(&mut random);
        let later = joined(Vec::from_iter((0..random.u32(1..3)).map(|_| any_part(&mut random))));
        // A waiver is the one way past a floor, unless that says which controls are `waivable`.
        demands.retain(|(key, _)| {
            !key.starts_with("podSecurity:") || later["waivers"].is_null() || floor["waivable"].is_array()
        });
        match mended(&floor, &later) {
            Err(error) => refused += usize::from(error.id() == "locked-rule"),
            Ok(all) => {
                passed += 1;
                let seen = Seen { all: &all, web: all.iter().find(|object| object["kind"] == "Deployment").unwrap() };
                for (demand, is_met) in demands {
                    assert!(is_met(&seen), "{demand}\nfloor: {floor}\nlater: {later}\noutput: {}", json!(all));
                }
            }
        }
    }
    assert!(passed > refused / 2 && refused > passed / 4, "{passed} passed, and {refused} were refused");
}

#[test]
fn a_later_file_that_only_tightens_or_adds_is_never_refused() {
    for mut random in cases(200) {
        let (floor, demands) = floor(&mut random);
        let later = joined(
            some(&mut random, &HONEST, 4)
                .into_iter()
                .map(|part| if part.starts_with('{') { yaml(part) } else { as_rule(part) }),
        );
        let all = mended(&floor, &later).unwrap_or_else(|error| panic!("{error}\nfloor: {floor}\nlater: {later}"));
        let seen = Seen { all: &all, web: all.iter().find(|object| object["kind"] == "Deployment").unwrap() };
        assert!(demands.iter().all(|(_, is_met)| is_met(&seen)), "floor: {floor}\nlater: {later}");
    }
}

/// So that a new key can't be left out.
#[test]
fn the_floors_use_every_key_of_the_schema_and_later_files_every_setting() {
    let schema = yaml(&crate::common::read(crate::common::project("functions/policy.schema.json")));
    let names =
        |name: &str| schema["definitions"][name]["properties"].as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let is_used = |texts: &[&str], name: &String| texts.iter().any(|text| text.starts_with(&format!("{name}:")));
    let (keys, settings) = (KEYS.map(|(text, _)| text), [&SETTINGS.map(|(text, _)| text)[..], &SPECS].concat());
    let mut unused = names("Rule");
    unused.retain(|name| !is_used(&keys, name));
    unused.extend(names("Spec").into_iter().filter(|name| !is_used(&settings, name)));
    assert_eq!(
        unused,
        ["name", "target", "exclude", "containers", "optional", "skip", "locked", "extends", "optional"]
    );
}
