//! `caulk images`, and the ways in which a lock reaches a run. The golden cases show what each key does.

use serde_json::json;

use crate::common::{Ran, caulk, folder, objects, policy, project, read, run, with_policy, yaml};

fn in_case(case: &str, args: &[&str]) -> Ran {
    let case = project("testdata/cases").join(case);
    run(caulk(args).current_dir(&case), read(case.join("input.yaml")))
}

#[test]
fn the_list_has_each_image_once_as_written_and_as_pulled() {
    let listed = in_case("images", &["images", "-c", "mirrors.yaml"]).ok();
    let expected = [
        "busybox\tmirror.example/hub/library/busybox",
        "docker.io/library/nginx:1.25\tmirror.example/hub/library/nginx:1.25",
        "ghcr.io/shop/agent:2\tmirror.example/ghcr.io/shop/agent:2",
        "quay.io/prometheus/prometheus:v3\tmirror.example/quay.io/prometheus/prometheus:v3",
        "quay.io/shop/operator:1\tmirror.example/quay.io/shop/operator:1",
        "registry:5000/models:4\tmirror.example/registry-5000/models:4",
        "victoriametrics/victoria-metrics:v1\tmirror.example/hub/victoriametrics/victoria-metrics:v1",
    ];
    assert_eq!(Vec::from_iter(listed.lines()), expected);

    let rows = yaml(&in_case("images", &["images", "-c", "pinned.yaml", "--format=json"]).ok());
    assert_eq!((&rows[0]["chart"], &rows[0]["source"]), (&json!("busybox"), &json!("busybox:1.37")));
    let pulled = rows[0]["pulled"].as_str().unwrap();
    assert!(pulled.starts_with("mirror.example/library/busybox:1.37@sha256:"));
    assert!(in_case("images", &["-c", "pinned.yaml"]).ok().contains(pulled));
    assert!(in_case("images", &["images", "-c", "pinned.yaml"]).stderr.contains("not what to copy"));
}

#[test]
fn a_lock_is_the_same_as_a_file_a_flag_a_part_of_the_policy_and_a_key_of_a_config_map() {
    let case = project("testdata/cases/lock-users");
    let (lock, input) = (read(case.join("caulk.lock")), read(case.join("input.yaml")));
    let expected = in_case("lock-users", &["-c", "policy.yaml"]).ok();
    let naming = |lock: &str| policy(&format!("lock: {lock}\nrules: [podSecurity: true]"));
    let config_map =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"caulk.lock": lock, "policy": naming("caulk.lock")}});
    let files = folder(&[
        ("elsewhere.yaml", &naming("absent.lock")),
        ("inline.yaml", &naming(&yaml(&lock).to_string())),
        ("map.yaml", &config_map.to_string()),
        ("mount/caulk.lock", &lock),
        ("mount/policy.yaml", &naming("caulk.lock")),
    ]);
    let calls: [&[&str]; 5] = [
        &["-c", "elsewhere.yaml", "--lock", "mount/caulk.lock"],
        &["-c", "inline.yaml"],
        &["-c", "map.yaml"],
        &["-c", "mount"],
        &["-c", "mount/policy.yaml"],
    ];
    for args in calls {
        assert_eq!(run(caulk(args).current_dir(&files), &input).ok(), expected, "{args:?}");
    }
    run(caulk(&["-c", "elsewhere.yaml"]).current_dir(&files), &input).fails(2, "write it with `caulk lock`");
    with_policy(&policy("pinDigests: true"), &[], &input).fails(2, "`pinDigests` needs a lock");
}

#[test]
fn one_lock_serves_every_mirror_and_caulks_own_output() {
    let case = project("testdata/cases/lock-users");
    let lock = case.join("caulk.lock");
    let mend = |mirrors: &str, input: &str| {
        let spec = format!("pinDigests: true\nregistries: {{mirrors: {mirrors}}}\nrules: [podSecurity: true]");
        with_policy(&policy(&spec), &["--lock", lock.to_str().unwrap()], input).ok()
    };
    let plain = mend("{}", &read(case.join("input.yaml")));
    for (mirrors, place) in [("{'*': m.example}", "m.example/r.example/"), ("{r.example: m.example/r}", "m.example/r/")]
    {
        let moved = mend(mirrors, &read(case.join("input.yaml")));
        assert_eq!(moved, plain.replace("r.example/", place));
        assert_eq!(mend(mirrors, &moved), moved);
    }
}

#[test]
fn diff_cites_the_image() {
    let shown = in_case("lock-users", &["diff", "-c", "policy.yaml"]).ok();
    for reason in [
        "r.example/named:1 runs as `memcache` (11211)",
        "/usr/bin/caddy in r.example/binder:1",
        "r.example/binder:1 serves port 80",
    ] {
        assert!(shown.contains(reason), "{reason}");
    }
}

#[test]
fn init_names_the_lock_that_it_finds_and_assumes_nothing_without_one() {
    let spec = |ran: Ran| objects(&ran.ok()).remove(0)["spec"].take();
    let with_lock = spec(in_case("lock-users", &["init", "-"]));
    assert_eq!(
        (&with_lock["lock"], &with_lock["rules"][0]["podSecurity"]),
        (&json!("caulk.lock"), &json!({"level": "restricted"}))
    );
    let without = spec(in_case("layering", &["init", "-"]));
    assert_eq!(
        without["rules"],
        yaml(
            "[{name: every workload, podSecurity: {level: restricted, assumeNonRoot: false}, \
        probes: {readiness: auto, guess: false}, podDisruptionBudget: {maxUnavailable: 1}}]"
        )
    );
    in_case("images", &["init", "-"]).fails(2, "is not in the lock");
}

#[test]
fn a_moved_image_in_extra_arguments_is_not_appended_again() {
    let policy = policy("registries: {mirrors: {'*': m.example}}\nrules: [extraArgs: ['--with-image=quay.io/a/b:1']]");
    let once = with_policy(
        &policy,
        &[],
        "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a, args: [run]}]}}",
    )
    .ok();
    assert_eq!(
        objects(&once)[0]["spec"]["containers"][0]["args"],
        json!(["run", "--with-image=m.example/quay.io/a/b:1"])
    );
    assert_eq!(with_policy(&policy, &[], &once).ok(), once);
}

#[cfg(feature = "serve")]
#[test]
fn the_webhook_reloads_the_lock_assumes_nothing_of_other_images_and_enforces_the_registries() {
    use base64::Engine;

    use crate::common::eventually;
    use crate::common::server::{Server, request};

    let lock = read(project("testdata/cases/lock-users/caulk.lock"));
    let spec = "lock: caulk.lock\nregistries: {allowed: [r.example]}\nrules: [podSecurity: true]";
    let server = Server::start_in(folder(&[("policy.yaml", &policy(spec)), ("caulk.lock", &lock)]), "policy.yaml", &[]);
    let review = |route: &str, image: &str| {
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"name": "a", "image": image}]}});
        server.review(route, &request(&pod, None))
    };
    let patch = |image: &str| {
        let patch = base64::prelude::BASE64_STANDARD.decode(review("/mutate", image)["patch"].as_str().unwrap());
        String::from_utf8(patch.unwrap()).unwrap()
    };
    assert!(patch("r.example/named:1").contains("11211"));
    assert!(patch("r.example/named:2").contains("RuntimeDefault") && !patch("r.example/named:2").contains("runAs"));
    std::fs::write(server.path("caulk.lock"), lock.replace("named:1", "named:2")).unwrap();
    eventually("the new lock", || patch("r.example/named:2").contains("11211").then_some(()));
    assert_eq!(
        ["r.example/named:2", "r.example.org/named:2"].map(|image| review("/validate", image)["allowed"].take()),
        [true, false]
    );
}
