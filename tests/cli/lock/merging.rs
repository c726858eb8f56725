//! What gets into the lock, what stays, and what is asked for.

use serde_json::json;

use super::Scene;
use crate::common::image::{Image, accounts, digest, layer, render};
use crate::common::{entries, policy, run};

#[test]
fn a_new_image_is_locked_and_described() {
    let scene = Scene::new();
    let config = json!({
        "User": "app", "Cmd": ["serve", "\u{1b}[2J"], "Env": ["KEY=hunter2"],
        "ExposedPorts": {"80/tcp": {}}, "Volumes": {"/etc": {}},
    });
    let image = Image::new("linux/amd64", config, &[accounts(11211)]);
    let name = scene.registry.push("team/cache:1", &image);
    let said = scene.lock(&[], &[&name]).ok();
    let expected = "runs as `app` (11211)\n  starts `serve \\u{1b}[2J`\n  exposes 80/tcp\n  has a volume at /etc, with files in it";
    assert_eq!(said, format!("added {name}\n  {expected}\ncaulk.lock has 1 image: 1 added\n"));
    let facts = json!({
        "user": "app", "uid": 11211, "command": ["serve", "\u{1b}[2J"], "ports": ["80/tcp"],
        "volumes": [{"path": "/etc", "hasFiles": true}],
    });
    assert_eq!(
        scene.entry(&name),
        json!({"name": name, "digest": image.digest(), "revision": 2, "platforms": {"linux/amd64": facts}})
    );
    assert_eq!(entries(&scene.home).len(), 1, "nothing is left beside the lock");
}

#[test]
fn an_unchanged_lock_makes_no_request_and_keeps_its_bytes() {
    let scene = Scene::new();
    let image = Image::of_app(1);
    let name = scene.registry.push("a:latest", &image);
    scene.lock(&[], &[&name]).ok();
    let saved = format!("\u{feff}# Ours.\r\n{}", scene.text().replace('\n', "\r\n"));
    scene.write("caulk.lock", &saved);
    scene.requests();
    let said =
        scene.lock(&["--prune"], &[name.trim_end_matches(":latest"), &format!("{name}@{}", image.digest())]).ok();
    assert_eq!(said, "caulk.lock has 1 image: nothing changed\n");
    assert_eq!((scene.requests(), scene.text()), (vec![], saved));
}

#[test]
fn the_same_images_give_the_same_bytes_and_share_their_layers() {
    let scene = Scene::new();
    let base = accounts(5);
    let names = ["b", "a", "c"].map(|name| {
        let image = Image::new("linux/amd64", json!({"User": "app"}), &[base.clone(), layer(&[(name, "")])]);
        scene.registry.push(&format!("{name}:1"), &image)
    });
    scene.lock(&[], &names.each_ref().map(String::as_str)).ok();
    assert_eq!(scene.requests().iter().filter(|request| request.ends_with(&digest(&base))).count(), 1);
    for name in &names {
        scene.lock(&["--lock", "one-by-one"], &[name]).ok();
    }
    assert_eq!(crate::common::read(scene.home.path().join("one-by-one")), scene.text());
}

#[test]
fn runs_at_the_same_time_lose_nothing() {
    let scene = &Scene::new();
    let names = [1, 2, 3, 4].map(|uid| scene.registry.push(&format!("a:{uid}"), &Image::of_app(uid)));
    std::thread::scope(|scope| names.iter().for_each(|name| _ = scope.spawn(|| scene.lock(&[], &[name]).ok())));
    assert_eq!(names.map(|name| scene.uid(&name)), [1, 2, 3, 4]);
}

#[test]
fn images_that_the_policy_adds_are_locked_though_it_fails_the_render() {
    let scene = Scene::new();
    let [own, added] = [1, 2].map(|uid| scene.registry.push(&format!("a:{uid}"), &Image::of_app(uid)));
    let sidecar = format!("{{spec: {{hostPID: true, containers: [{{name: proxy, image: '{added}'}}]}}}}");
    let rule = format!("rules: [{{podTemplate: {sidecar}, podSecurity: {{level: baseline, enforce: true}}}}]");
    scene.write("policy.yaml", &policy(&rule));
    scene.lock(&["-c", "policy.yaml"], &[&own]).ok();
    assert_eq!([scene.uid(&own), scene.uid(&added)], [1, 2]);
}

#[test]
fn an_update_asks_by_head_and_reads_only_what_has_moved() {
    let scene = Scene::new();
    let [a, b] = ["a:1", "b:1"].map(|name| scene.registry.push(name, &Image::of_app(1)));
    scene.lock(&[], &[&a, &b]).ok();
    scene.registry.push("b:1", &Image::of_app(2));
    scene.requests();

    scene.lock(&["--update", "/a:"], &[&a, &b]).ok();
    assert_eq!(scene.requests(), ["HEAD /v2/a/manifests/1"]);

    scene.write("render.yaml", &render(&[&a, &b]));
    let said = run(&mut scene.command(&["--update", "render.yaml"]), "").ok();
    assert!(said.contains("before: runs as `app` (1)\n  now: runs as `app` (2)\n"), "{said}");
    assert!(!scene.requests().iter().any(|request| request.starts_with("GET /v2/a/")));
    assert_eq!([scene.uid(&a), scene.uid(&b)], [1, 2]);

    scene.lock(&["--update", "c:1"], &[&a, &b]).fails(2, "matches no image");
}

#[test]
fn an_update_works_where_head_tells_nothing() {
    let scene = Scene::new();
    let name = scene.registry.push("a:1", &Image::of_app(1));
    scene.registry.behave(|request, mut reply| {
        reply.headers.clear();
        reply.status = if request.method == "HEAD" { 405 } else { reply.status };
        reply
    });
    scene.lock(&[], &[&name]).ok();
    scene.requests();
    scene.lock(&["--update"], &[&name]).ok();
    assert_eq!(scene.requests(), ["HEAD /v2/a/manifests/1", "GET /v2/a/manifests/1"]);
}

#[test]
fn a_pinned_image_keeps_its_facts_when_its_tag_moves() {
    let scene = Scene::new();
    let name = scene.registry.push("a:1", &Image::of_app(1));
    let pinned = format!("{name}@{}", Image::of_app(1).digest());
    scene.lock(&[], &[&name]).ok();
    scene.registry.push("a:1", &Image::of_app(2));
    scene.lock(&["--update", "--prune"], &[&name, &pinned]).ok();
    assert_eq!([scene.uid(&pinned), scene.uid(&name)], [1, 2]);
}

#[test]
fn images_are_excluded_for_good_and_pruned_on_request() {
    let scene = Scene::new();
    let [a, b] = ["a:1", "b:1"].map(|name| scene.registry.push(name, &Image::of_app(1)));
    scene.lock(&["--exclude", "/b:|TODO"], &[&a, &b, "TODO"]).ok();
    scene.lock(&["--update"], &[&b]).ok();
    assert!(!scene.requests().iter().any(|request| request.contains("/b/")));
    assert_eq!((scene.uid(&a), scene.entry(&b)), (json!(1), json!({"name": b, "excluded": true})));

    run(&mut scene.command(&["--prune"]), "").fails(2, "would empty the lock");
    assert_eq!(scene.lock(&["--prune"], &[&b]).ok(), format!("dropped {a}\ncaulk.lock has 1 image: 1 dropped\n"));
    assert!(scene.entry(&a).is_null());
}

#[test]
fn a_platform_is_added_to_the_locked_digest_and_then_kept() {
    let scene = Scene::new();
    let arm = Image::new("linux/arm64", json!({"User": "app"}), &[accounts(2)]);
    let both = Image::index(&[arm.attestation(), Image::index(std::slice::from_ref(&arm)), Image::of_app(1)]);
    let (a, b) = (scene.registry.push("a:1", &both), scene.registry.push("b:1", &Image::of_app(3)));
    scene.lock(&[], &[&a]).ok();
    scene.registry.push("a:1", &Image::of_app(9));

    let said = scene.lock(&["--platform", "linux/arm64"], &[&a]).ok();
    assert!(said.contains("now: runs as `app` (2), on linux/arm64"), "{said}");
    assert_eq!((&scene.entry(&a)["digest"], scene.uid(&a)), (&json!(both.digest()), json!(1)));

    scene.lock(&[], &[&b]).ok();
    assert_eq!(scene.entry(&b)["lacks"], json!(["linux/arm64"]));
    scene.requests();
    scene.lock(&[], &[&a, &b]).ok();
    scene.lock(&["--prune", "--platform", "linux/amd64"], &[&a, &b]).ok();
    assert!(scene.requests().is_empty() && !scene.text().contains("arm64"));

    let only_arm = scene.registry.push("c:1", &arm);
    scene.lock(&[], &[&only_arm]).fails(1, "isn't built for linux/amd64, only for linux/arm64");
}

#[test]
fn a_broken_lock_is_left_alone() {
    let scene = Scene::new();
    let name = scene.registry.push("a:1", &Image::of_app(1));
    scene.write("caulk.lock", &policy("{}"));
    scene.lock(&[], &[&name]).fails(2, "this is not a lock");
    assert_eq!((scene.requests(), scene.text()), (vec![], policy("{}")));
}
