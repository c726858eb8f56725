//! What public registries and their images do, and the reference registry doesn't.

use std::time::{Duration, Instant};

use serde_json::json;

use super::Scene;
use crate::common::image::{Image, accounts, digest, layer, render};
use crate::common::stub::{Reply, Stub};
use crate::common::{caulk, objects, policy, run};

#[test]
fn docker_hub_gets_the_password_and_not_the_browsers_session_under_either_name() {
    for name in ["docker.io/team/a:1", "registry-1.docker.io/team/a:1"] {
        // The stub is the proxy, so nothing leaves this machine.
        let scene = Scene::new();
        scene.registry.push("team/a:1", &Image::of_app(1));
        scene.registry.behave(|request, reply| match request.authorization() {
            Some("Basic cmlnaHQ=") => reply,
            _ => Reply::new(401, "").with("WWW-Authenticate", "Basic realm=\"stub\""),
        });
        let auths = json!({
            "https://index.docker.io/v1/": {"auth": "cmlnaHQ="},
            "https://index.docker.io/v1/access-token": {"auth": "d3Jvbmc="},
            "https://index.docker.io/v1/refresh-token": {"auth": "d3Jvbmc="},
        });
        scene.write(".docker/config.json", &json!({"auths": auths}).to_string());
        let (mut command, proxy) =
            (scene.command(&["--plain-http", "registry-1.docker.io"]), format!("http://{}", scene.registry.host));
        run(command.env("HTTP_PROXY", &proxy).env("HTTPS_PROXY", &proxy), render(&[name])).ok();
        assert_eq!(scene.uid(name), 1);
    }
}

#[test]
fn a_mirror_of_docker_hub_takes_its_long_name_too() {
    let scene = Scene::new();
    let (moved, name) = (scene.registry.push("hub/team/a:1", &Image::of_app(1)), "registry-1.docker.io/team/a:1");
    let mirrors = format!("{{docker.io: '{0}/hub', '*': '{0}'}}", scene.registry.host);
    scene.write(
        "policy.yaml",
        &policy(&format!("{{lock: caulk.lock, pinDigests: true, registries: {{mirrors: {mirrors}}}}}")),
    );
    scene.lock(&["-c", "policy.yaml"], &[name]).ok();
    let mend = |input: &str| run(caulk(&["-c", "policy.yaml"]).current_dir(&scene.home), input).ok();
    let mended = mend(&render(&[name]));
    assert!(scene.uid(name) == 1 && mended.contains(&format!("{moved}@sha256:")), "{mended}");
    assert_eq!(mend(&mended), mended);
}

#[test]
fn a_layer_comes_through_a_link_that_is_cut_every_two_megabytes() {
    const BETWEEN_CUTS: usize = 2 << 20;
    let mut random = fastrand::Rng::with_seed(1);
    let noise = String::from_iter((0..16 << 20).map(|_| random.alphanumeric()));
    let large = layer(&[("noise", &noise), ("etc/passwd", "app:x:7:7::/:")]);
    let (scene, length) = (Scene::new(), large.len());
    let name = scene.registry.push("a:1", &Image::new("linux/amd64", json!({"User": "app"}), &[large]));
    scene.registry.behave(move |request, reply| {
        let range = request.headers.get("range").map(|it| it.trim_matches(|c: char| !c.is_numeric()).parse().unwrap());
        let rest = reply.body[range.unwrap_or(0)..].to_vec();
        let reply = match range {
            Some(start) => {
                Reply::new(206, rest).with("Content-Range", format!("bytes {start}-{}/{length}", length - 1))
            }
            None => reply,
        };
        Reply { cut_after: Some(BETWEEN_CUTS), ..reply }
    });
    scene.lock(&[], &[&name]).ok();
    assert_eq!((scene.uid(&name), scene.requests().len()), (json!(7), 2 + length.div_ceil(BETWEEN_CUTS)));
}

#[test]
fn sixteen_images_come_from_a_registry_that_allows_one_pull_a_second() {
    let scene = Scene::new();
    let names = Vec::from_iter((1..=16).map(|uid| scene.registry.push(&format!("a{uid}:1"), &Image::of_app(uid))));
    let mut next = Instant::now();
    scene.registry.behave(move |request, reply| match request.path.contains("/manifests/") {
        true if Instant::now() < next => Reply::new(429, ""),
        true => {
            next = Instant::now() + Duration::from_secs(1);
            reply
        }
        false => reply,
    });
    scene.lock(&[], &Vec::from_iter(names.iter().map(String::as_str))).ok();
    assert!(names.iter().zip(1..).all(|(name, uid)| scene.uid(name) == uid));
}

#[test]
fn a_token_is_renewed_before_its_end_and_when_it_is_called_bad() {
    for life in [json!(1), json!(null)] {
        let scene = Scene::new();
        let name = scene.registry.push("a:1", &Image::of_app(1));
        let (challenge, mut issued) =
            (format!("Bearer realm=\"http://{}/token\"", scene.registry.host), Instant::now());
        // With a stated life, an old token is a failure that no retry hides.
        let refusal = if life.is_null() { 400 } else { 418 };
        scene.registry.behave(move |request, reply| match request.authorization() {
            _ if request.path.starts_with("/token") => {
                issued = Instant::now();
                Reply::new(
                    200,
                    json!({"token": format!("{issued:?}").replace(' ', ""), "expires_in": life}).to_string(),
                )
            }
            None => Reply::new(401, "").with("WWW-Authenticate", &challenge),
            Some(_) if request.path.contains("/manifests/") => Reply { delay: Duration::from_secs(3), ..reply },
            Some(_) if issued.elapsed() >= Duration::from_secs(3) => Reply::new(refusal, ""),
            Some(_) => reply,
        });
        scene.lock(&[], &[&name]).ok();
    }
}

#[test]
fn a_token_that_ends_during_a_wait_is_renewed() {
    let scene = Scene::new();
    let name = scene.registry.push("a:1", &Image::of_app(1));
    let challenge =
        Reply::new(401, "").with("WWW-Authenticate", format!("Bearer realm=\"http://{}/token\"", scene.registry.host));
    let mut refusals = vec![
        Reply { headers: challenge.headers.clone(), ..Reply::new(401, "") },
        Reply::new(429, "").with("Retry-After", "1"),
        challenge,
    ];
    scene.registry.behave(move |request, reply| match request.path.starts_with("/token") {
        true => Reply::new(200, r#"{"token": "a"}"#),
        false => refusals.pop().unwrap_or(reply),
    });
    scene.lock(&[], &[&name]).ok();
}

#[test]
fn what_a_proxy_says_of_a_slow_server_is_tried_again() {
    let scene = Scene::new();
    let (name, mut statuses) = (scene.registry.push("a:1", &Image::of_app(1)), vec![408, 499, 522]);
    scene
        .registry
        .behave(move |_, reply| statuses.pop().map_or(reply, |it| Reply::new(it, "").with("Retry-After", "0")));
    scene.lock(&[], &[&name]).ok();
}

#[test]
fn a_storage_hosts_refusal_asks_for_no_login() {
    let (scene, storage) = (Scene::new(), Stub::start());
    let (name, address) = (scene.registry.push("a:1", &Image::of_app(1)), format!("http://{}/a", storage.host));
    storage.behave(|_, _| Reply::new(403, ""));
    scene.registry.behave(move |request, reply| match request.path.contains("/blobs/") {
        true => Reply::new(307, "").with("Location", &address),
        false => reply,
    });
    let ran = scene.lock(&["--plain-http", &storage.host], &[&name]);
    ran.fails(1, &format!("have it allow {}", storage.host));
    assert!(!ran.stderr.contains("login"), "{}", ran.stderr);
}

#[test]
fn a_volume_is_pinned_by_its_digest_alone_whatever_it_holds() {
    let scene = Scene::new();
    let model =
        Image::of_app(1).edited(|manifest| manifest["config"]["mediaType"] = "application/vnd.example.model".into());
    let [model, files] =
        [("model:1", &model), ("files:1", &Image::of_app(2))].map(|(name, it)| scene.registry.push(name, it));
    let volumes =
        [&model, &files].map(|name| json!({"name": &digest(name.as_bytes())[7..15], "image": {"reference": name}}));
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [], "volumes": volumes}});
    run(&mut scene.command(&[]), pod.to_string()).ok();
    run(&mut scene.command(&[]), pod.to_string()).ok();
    assert_eq!(scene.requests().len(), 2);

    scene.write("policy.yaml", &policy("{lock: caulk.lock, pinDigests: true, rules: [podSecurity: true]}"));
    let mend = |input: &str| run(caulk(&["-c", "policy.yaml"]).current_dir(&scene.home), input);
    assert_eq!(mend(&pod.to_string()).ok().matches(":1@sha256:").count(), 2);
    mend(&render(&[&files])).fails(1, "image-unlocked");
    scene.lock(&[], &[&files]).ok();
    run(&mut scene.command(&["--update"]), pod.to_string()).ok();
    assert_eq!(scene.uid(&files), 2);
}

#[test]
fn a_layer_that_is_no_file_system_is_skipped() {
    let scene = Scene::new();
    let image = Image::new("linux/amd64", json!({"user": "app"}), &[accounts(5), vec![b'x'; 999]]);
    let image = image.edited(|manifest| manifest["layers"][1]["mediaType"] = "application/vnd.in-toto+json".into());
    let name = scene.registry.push("a:1", &image);
    scene.lock(&[], &[&name]).ok();
    assert_eq!(scene.uid(&name), 5);
}

#[cfg(unix)]
#[test]
fn what_a_killed_run_left_stops_no_other() {
    let scene = Scene::new();
    let name = scene.registry.push("a:1", &Image::of_app(1));
    let script =
        format!(": >caulk.lock.$$.tmp; : >.caulk-draft-a.tmp; exec \"$0\" lock --plain-http {}", scene.registry.host);
    let mut command = std::process::Command::new("sh");
    command.args(["-c", &script, &crate::common::binary()]).current_dir(&scene.home).env("NO_PROXY", "*");
    run(&mut command, render(&[&name])).ok();
    assert_eq!(scene.uid(&name), 1);
}

#[test]
fn an_older_entry_is_read_again_at_its_digest_and_stays_if_it_cant_be() {
    let scene = Scene::new();
    let builder = Image::new("linux/amd64", json!({"User": "7"}), &[layer(&[("bin/rootlesskit", "")])]);
    let name = scene.registry.push("a:1", &builder);
    let entry = format!(
        "{{name: '{name}', digest: '{}', platforms: {{linux/amd64: {{user: '7', uid: 7}}}}}}",
        builder.digest()
    );
    let old = format!("{{apiVersion: caulk.dev/v1, kind: ImageLock, images: [{entry}]}}");
    scene.write("caulk.lock", &old);
    scene.write("policy.yaml", &policy("{lock: caulk.lock, rules: [podSecurity: true]}"));
    let has_a_profile = || {
        let mended = run(caulk(&["-c", "policy.yaml"]).current_dir(&scene.home), render(&[&name])).ok();
        objects(&mended)[0]["spec"]["securityContext"]["seccompProfile"].is_object()
    };
    scene.registry.behave(|_, _| Reply::new(404, ""));
    scene.lock(&[], &[&name]).fails(0, "so its entry stays");
    assert!(scene.text() == old && has_a_profile());

    scene.registry.behave(|_, reply| reply);
    scene.registry.push("a:1", &Image::of_app(2));
    scene.lock(&[], &[&name]).ok();
    assert!(scene.entry(&name)["digest"] == builder.digest() && !has_a_profile());
    scene.requests();
    scene.lock(&[], &[&name]).ok();
    assert_eq!(scene.requests(), [""; 0]);
}
