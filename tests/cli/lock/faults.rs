//! Registries that are busy, broken or dishonest.

use serde_json::json;

use super::Scene;
use crate::common::image::{self, Image, accounts, digest, render};
use crate::common::run;
use crate::common::stub::{Reply, Request};

/// Locks a sound image and one whose requests get `behaviour`. Only the second may fail, and it must.
#[track_caller]
fn fails_alone(bad: &Image, mut behaviour: impl FnMut(&Request, Reply) -> Reply + Send + 'static, saying: &str) {
    let scene = Scene::new();
    let (bad, good) = (scene.registry.push("bad:1", bad), scene.registry.push("good:1", &Image::of_app(1)));
    scene
        .registry
        .behave(move |request, reply| if request.path.contains("/bad/") { behaviour(request, reply) } else { reply });
    let ran = scene.lock(&[], &[&bad, &good]);
    ran.fails(1, saying);
    ran.fails(1, &format!("error[image-unreadable]: {bad}: "));
    assert_eq!((scene.entry(&bad), scene.uid(&good)), (json!(null), json!(1)));
}

/// Changes the reply that holds `part`.
fn at(part: Vec<u8>, change: impl Fn(&mut Reply)) -> impl Fn(&Request, Reply) -> Reply {
    move |_, mut reply| {
        if reply.body == part {
            change(&mut reply);
        }
        reply
    }
}

#[test]
fn every_part_must_have_its_digest() {
    let image = Image::index(&[Image::of_app(2)]);
    for part in image.parts.values() {
        let flip = |reply: &mut Reply| *reply.body.last_mut().unwrap() ^= 1;
        fails_alone(&image, at(part.clone(), flip), "has another digest");
    }
}

#[test]
fn a_part_may_be_no_larger_than_is_said_or_allowed() {
    fails_alone(&Image::of_app(2), at(accounts(2), |reply| reply.body.extend([0; 999])), "sent more than");
    fails_alone(&Image::of_app(2), |_, _| Reply::new(200, vec![b' '; 5 << 20]), "sent more than the 4194304 bytes");
    let talkative = Image::new("linux/amd64", json!({"Cmd": ["x".repeat(1 << 20)]}), &[]);
    fails_alone(&talkative, |_, reply| reply, "its facts take more than 1 MiB");
}

#[test]
fn a_cut_connection_is_tried_again_a_few_times() {
    fails_alone(&Image::of_app(2), at(accounts(2), |reply| reply.cut_after = Some(9)), "was cut");

    let scene = Scene::new();
    let name = scene.registry.push("a:1", &Image::of_app(2));
    let mut is_cut = false;
    scene.registry.behave(move |_, reply| {
        is_cut = !is_cut;
        Reply { cut_after: is_cut.then_some(9), ..reply }
    });
    scene.lock(&[], &[&name]).ok();
    assert_eq!(scene.uid(&name), 2);
}

#[test]
fn a_decompression_bomb_is_refused() {
    const CHUNK: usize = 16 << 20;
    let mut header = tar::Header::new_gnu();
    header.set_path("zeros").unwrap();
    header.set_size(4096 * CHUNK as u64);
    header.set_cksum();
    let frame = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    let bomb = [frame(header.as_bytes()), frame(&vec![0; CHUNK]).repeat(4096)].concat();
    fails_alone(&Image::new("linux/amd64", json!({}), &[bomb]), |_, reply| reply, "unpacks to more than 4 GiB");
}

#[test]
fn a_busy_registry_is_waited_for_within_reason() {
    let busy = |seconds: &'static str| move |_: &Request, _| Reply::new(429, "").with("Retry-After", seconds);
    fails_alone(&Image::of_app(2), busy("21600"), "again in 360 minutes");
    fails_alone(&Image::of_app(2), busy("0"), "limits how often");

    let scene = Scene::new();
    let name = scene.registry.push("a:1", &Image::of_app(2));
    let mut first = None;
    scene.registry.behave(move |request, reply| {
        let has_waited = first.get_or_insert_with(std::time::Instant::now).elapsed().as_secs() >= 1;
        if has_waited { reply } else { busy("1")(request, reply) }
    });
    scene.lock(&[], &[&name]).ok();
    assert_eq!(scene.requests().iter().filter(|request| request.contains("manifests")).count(), 2);
}

#[test]
fn what_is_no_image_is_named() {
    let answer = |body: String| move |_: &Request, _| Reply::new(200, body.clone());
    let config = json!({"mediaType": "application/vnd.cncf.helm.config.v1+json", "digest": digest(b""), "size": 0});
    let image = Image::of_app(2);
    fails_alone(&image, answer(json!({"schemaVersion": 2, "config": config}).to_string()), "no container image");
    fails_alone(&image, answer(json!({"schemaVersion": 1, "fsLayers": []}).to_string()), "schema 1");
    fails_alone(&image, answer("<html>".into()), "its manifest is malformed");
    fails_alone(&image, |_, _| Reply::new(404, ""), "has no such image");
    fails_alone(&image, |request, _| Reply::new(307, "").with("Location", &request.path), "redirects more than");
    fails_alone(&Image::new("linux/amd64", json!({}), &[vec![b'x'; 999]]), |_, reply| reply, "no valid tar archive");
    let deep = (0..40).fold(image, |inner, _| Image::index(&[inner]));
    fails_alone(&deep, |_, reply| reply, "more than 32 manifests");
}

#[test]
fn a_shared_layer_is_taken_from_a_repository_that_has_it() {
    let scene = Scene::new();
    let [a, b] = ["a:1", "b:1"].map(|name| scene.registry.push(name, &Image::of_app(1)));
    let lost = format!("/v2/a/blobs/{}", digest(&accounts(1)));
    scene.registry.behave(move |request, reply| if request.path == lost { Reply::new(404, "") } else { reply });
    scene.lock(&[], &[&a]).fails(1, "lacks its part");
    scene.lock(&[], &[&a, &b]).ok();
    assert_eq!(scene.uid(&b), 1);
}

#[test]
fn a_failed_update_keeps_the_entry() {
    let scene = Scene::new();
    let name = scene.registry.push("a:1", &Image::of_app(1));
    scene.lock(&[], &[&name]).ok();
    let before = scene.text();
    scene.registry.behave(|_, _| Reply::new(404, ""));
    let ran = scene.lock(&["--update", "--prune"], &[&name, &name.to_uppercase()]);
    ran.fails(1, "has no such image");
    ran.fails(1, "is not an image name");
    assert_eq!(scene.text(), before);
}

#[test]
fn a_host_that_is_not_named_is_only_asked_over_https() {
    let scene = Scene::new();
    let name = scene.registry.push("a:1", &Image::of_app(1));
    scene.write("ca.crt", &rcgen::generate_simple_self_signed([]).unwrap().cert.pem());
    let ran = run(&mut image::lock(scene.home.path(), &["--plain-http", "127.0.0.1:1"]), render(&[&name]));
    ran.fails(1, &format!("pass `--plain-http {}`", scene.registry.host));
    assert!(scene.requests().is_empty() && !scene.home.path().join("caulk.lock").exists());
}

#[test]
fn a_proxy_is_used_unless_the_host_is_exempt() {
    let (scene, proxy) = (Scene::new(), crate::common::stub::Stub::start());
    let name = scene.registry.push("a:1", &Image::of_app(1));
    proxy.push("a:1", &Image::of_app(2));
    for (exempt, uid) in [("other.example", 2), ("other.example, 127.0.0.0/8", 1)] {
        let mut command = scene.command(&["--update"]);
        run(
            command.env("http_proxy", format!("http://me:pw@{}", proxy.host)).env("NO_PROXY", exempt),
            render(&[&name]),
        )
        .ok();
        assert_eq!(scene.uid(&name), uid);
    }
    let tunnel = &proxy.requests()[0];
    assert_eq!([&tunnel.path, &tunnel.headers["proxy-authorization"]], [&scene.registry.host, "Basic bWU6cHc="]);
}
