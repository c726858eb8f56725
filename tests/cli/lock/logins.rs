//! Where logins come from, and where they go.

use serde_json::{Value, json};

use super::Scene;
use crate::common::image::{Image, render};
use crate::common::stub::{Reply, Stub};
use crate::common::{Ran, read, run};

/// `me:hunter2`
const LOGIN: &str = "bWU6aHVudGVyMg==";

impl Scene {
    fn log_in(&self, auth: Value) {
        self.write(".docker/config.json", &json!({"auths": {&self.registry.host: auth}}).to_string());
    }

    /// Makes the registry demand `LOGIN`, and echo what it is sent otherwise.
    fn demand_basic(&self) {
        self.registry.behave(|request, reply| match request.authorization().and_then(|it| it.strip_prefix("Basic ")) {
            Some(LOGIN) => reply,
            sent => Reply::new(401, format!("{sent:?}")).with("WWW-Authenticate", "Basic realm=\"stub\""),
        });
    }
}

/// Makes `registry` demand a token from its own `/token`. Each is good for `uses` requests.
fn demand_token(registry: &Stub, uses: usize) {
    let challenge = format!("Bearer realm=\"http://{}/token\",service=\"stub, inc\"", registry.host);
    let (mut issued, mut left) = (0, 0);
    registry.behave(move |request, reply| {
        if request.path.starts_with("/token") {
            (issued, left) = (issued + 1, uses);
            let key = if request.method == "POST" { "access_token" } else { "token" };
            Reply::new(200, json!({key: format!("hunter2-{issued}")}).to_string())
        } else if left > 0 && request.authorization() == Some(&format!("Bearer hunter2-{issued}")) {
            left -= 1;
            reply
        } else {
            Reply::new(401, "").with("WWW-Authenticate", &challenge)
        }
    });
}

#[track_caller]
fn shows_no_secret(ran: &Ran) {
    let shown = format!("{}{}", ran.stdout, ran.stderr);
    assert!(!shown.contains("hunter") && !shown.contains(&LOGIN[..8]), "{shown}");
}

#[test]
fn a_token_is_fetched_once_and_again_when_it_expires() {
    for (uses, tokens) in [(9, 1), (1, 3)] {
        let scene = Scene::new();
        let name = scene.registry.push("team/a:1", &Image::of_app(1));
        demand_token(&scene.registry, uses);
        scene.lock(&[], &[&name]).ok();
        let asked: Vec<_> = scene.requests().into_iter().filter(|request| request.contains("/token")).collect();
        assert_eq!(asked, vec!["GET /token?service=stub%2C%20inc&scope=repository%3Ateam%2Fa%3Apull"; tokens]);
    }
}

#[test]
fn a_token_that_grants_nothing_means_denied() {
    let scene = Scene::new();
    let name = scene.registry.push("a:1", &Image::of_app(1));
    demand_token(&scene.registry, 0);
    let ran = scene.lock(&[], &[&name]);
    ran.fails(1, "denies access without a login");
    ran.fails(1, &format!("run `docker login {}`", scene.registry.host));
    shows_no_secret(&ran);
}

#[test]
fn an_identity_token_is_exchanged_by_post() {
    let scene = Scene::new();
    let name = scene.registry.push("a:1", &Image::of_app(1));
    scene.log_in(json!({"identitytoken": "a&b"}));
    demand_token(&scene.registry, 9);
    scene.lock(&[], &[&name]).ok();
    let post = scene.registry.requests().into_iter().find(|request| request.method == "POST").unwrap();
    assert!(post.body.contains("&grant_type=refresh_token&refresh_token=a%26b&"), "{}", post.body);
}

#[test]
fn logins_are_found_in_each_place() {
    for (variable, value, file) in [
        ("UNUSED", "", ".docker/config.json"),
        ("UNUSED", "", ".config/containers/auth.json"),
        ("DOCKER_CONFIG", "own", "own/config.json"),
        ("XDG_RUNTIME_DIR", "run", "run/containers/auth.json"),
        ("REGISTRY_AUTH_FILE", "auth.json", "auth.json"),
        ("DOCKER_AUTH_CONFIG", "CONFIG", "unused"),
    ] {
        let scene = Scene::new();
        let name = scene.registry.push("a:1", &Image::of_app(1));
        scene.demand_basic();
        let config = json!({"auths": {&scene.registry.host: {"auth": LOGIN}}}).to_string();
        scene.write(file, &config);
        let ran = run(scene.command(&["-v"]).env(variable, value.replace("CONFIG", &config)), render(&[&name]));
        shows_no_secret(&ran);
        ran.ok();
        assert!(!scene.text().contains(LOGIN));
    }
}

#[test]
fn a_refused_login_is_not_shown() {
    let scene = Scene::new();
    let name = scene.registry.push("a:1", &Image::of_app(1));
    scene.demand_basic();
    for (auth, saying) in [
        (json!({"username": "me", "password": "hunter3"}), "denies access with your login"),
        (json!({"registrytoken": "hunter2\n"}), "is malformed"),
        (json!("hunter2"), "config.json is malformed"),
    ] {
        scene.log_in(auth);
        let ran = scene.lock(&["--report", "report.json"], &[&name]);
        ran.fails(1, saying);
        shows_no_secret(&Ran { stdout: read(scene.home.path().join("report.json")), ..ran });
    }
}

#[cfg(unix)]
#[test]
fn a_helper_is_asked_once_and_only_when_a_login_is_needed() {
    let scene = Scene::new();
    let [a, b, c] = ["a:1", "b:1", "c:1"].map(|name| scene.registry.push(name, &Image::of_app(1)));
    let config = json!({"credsStore": "absent", "credHelpers": {&scene.registry.host: "own"}});
    scene.write(".docker/config.json", &config.to_string());
    // The shell is the helper, and `get` its script: no test may run a file that it has only just written.
    scene.write("get", r#"read -r host; echo "$host" >>asked; echo '{"Username": "me", "Secret": "hunter2"}'"#);
    scene.write("bin/.keep", "");
    std::os::unix::fs::symlink("/bin/sh", scene.home.path().join("bin/docker-credential-own")).unwrap();

    scene.lock(&[], &[&a]).ok();
    scene.demand_basic();
    scene.lock(&[], &[&b, &c]).ok();
    assert_eq!(read(scene.home.path().join("asked")), format!("{}\n", scene.registry.host));

    scene.write("get", "echo hunter2; echo hunter2 >&2; exit 1");
    let ran = scene.lock(&["--update"], &[&a]);
    ran.fails(1, "`docker-credential-own get` failed");
    shows_no_secret(&ran);

    scene.write(".docker/config.json", r#"{"credsStore": "absent"}"#);
    scene.lock(&["--update"], &[&a]).fails(1, "docker-credential-absent can't be run");
    demand_token(&scene.registry, 9);
    scene.lock(&["--update"], &[&a]).ok();
}

#[test]
fn a_redirect_carries_no_login_to_another_server() {
    let (scene, storage) = (Scene::new(), Stub::start());
    let name = scene.registry.push("a:1", &Image::of_app(1));
    storage.push("a:1", &Image::of_app(1));
    scene.log_in(json!({"auth": LOGIN}));
    let elsewhere = storage.host.clone();
    scene.registry.behave(move |request, reply| match (request.authorization(), request.path.as_str()) {
        (None, _) => Reply::new(401, "").with("WWW-Authenticate", "Basic"),
        (_, path) if path.contains("blobs") => {
            Reply::new(307, "").with("Location", format!("http://{elsewhere}{path}?signature=hunter2"))
        }
        (_, path) if !path.contains('?') => Reply::new(302, "").with("Location", format!("{path}?moved")),
        _ => reply,
    });

    let ran = scene.lock(&[], &[&name]);
    ran.fails(1, &format!("sends caulk to {} without TLS", storage.host));
    shows_no_secret(&ran);
    assert!(storage.requests().is_empty());

    scene.lock(&["--plain-http", "127.0.0.1", "--lock", "other"], &[&name]).ok();
    assert_eq!(Vec::from_iter(storage.requests().iter().map(|it| it.authorization())), [None, None]);

    // Nor does the other server get the login by asking for it.
    demand_token(&storage, 9);
    scene.lock(&["--plain-http", "127.0.0.1"], &[&name]).ok();
    assert!(storage.requests().iter().all(|it| it.authorization().is_none_or(|it| it.starts_with("Bearer "))));
}
