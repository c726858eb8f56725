//! Logins, from the files and the helper programs of Docker and Podman.
//!
//! Nothing here implements `Debug`, and no error quotes a file or a helper.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError, mpsc};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_k8s::Image;
use caulk_k8s::image::{DOCKER_HUB, DOCKER_HUB_SERVER};
use serde::Deserialize;

use crate::go_json;
use crate::limits::{HELPER_TIME, TOKEN_BYTES};

/// What Docker files the login for Docker Hub under.
const HUB_KEY: &str = "https://index.docker.io/v1/";

/// On Windows only `.exe` is tried unasked, and gcloud's helper is a `.cmd`.
const ENDINGS: &[&str] = if cfg!(windows) { &["", ".cmd", ".bat"] } else { &[""] };

#[derive(Clone, PartialEq)]
pub enum Login {
    /// `user:password`, in base64.
    Password(String),
    /// To be exchanged for a token.
    IdentityToken(String),
    /// To be sent to the registry as it is.
    RegistryToken(String),
}

/// An error says why a login that may exist couldn't be had.
pub type FoundLogin = Result<Option<Login>, String>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct AuthFile {
    auths: Option<BTreeMap<String, Auth>>,
    #[serde(rename = "credhelpers")]
    cred_helpers: Option<BTreeMap<String, String>>,
    #[serde(rename = "credsstore")]
    creds_store: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Auth {
    auth: String,
    username: String,
    password: String,
    identitytoken: String,
    registrytoken: String,
}

#[derive(Default)]
pub struct Credentials {
    /// The answer of each helper for each registry, since a helper may ask the user to unlock it.
    answers: Mutex<BTreeMap<(String, String), FoundLogin>>,
}

impl Credentials {
    /// The first login for `image`. A place that can't be read only matters if no other has one.
    pub fn find(&self, image: &Image) -> FoundLogin {
        let (image, mut trouble) = (&image.canonical(), None);
        for file in auth_files() {
            match file.and_then(|file| self.find_in(&file, image)) {
                Ok(None) => {}
                Ok(login) => return Ok(login),
                Err(why) => trouble = trouble.or(Some(why)),
            }
        }
        trouble.map_or(Ok(None), Err)
    }

    fn find_in(&self, file: &AuthFile, image: &Image) -> FoundLogin {
        let own_helper = file.cred_helpers.iter().flatten().find(|(key, _)| scope_of(key) == image.registry());
        let helper = own_helper.map(|(_, helper)| helper).or(file.creds_store.as_ref());
        let mut from_helper = Ok(None);
        if let Some(helper) = helper.filter(|helper| !helper.is_empty()) {
            let server = server_key(image);
            let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
            from_helper = answers.entry((helper.clone(), server.into())).or_insert_with(|| ask(helper, server)).clone();
        }
        match (from_helper, file.stored(image)) {
            (Ok(None) | Err(_), Some(login)) => Ok(Some(login)),
            (from_helper, _) => from_helper,
        }
    }
}

impl AuthFile {
    /// Podman's keys may name a part of a registry, and the longest wins. Of equals, the one that Docker looks up first does.
    fn stored(&self, image: &Image) -> Option<Login> {
        let name = format!("{}/", image.name());
        // Docker's login by browser keeps its own session under these.
        let is_a_session =
            |key: &str| key.contains("://") && ["/access-token", "/refresh-token"].iter().any(|end| key.ends_with(end));
        let keys = self.auths.iter().flatten().filter(|(key, _)| !is_a_session(key));
        let fitting = keys.filter(|(key, _)| name.starts_with(&format!("{}/", scope_of(key))));
        let logins = fitting.filter_map(|(key, auth)| Some((key, auth.login()?)));
        logins.max_by_key(|(key, _)| (scope_of(key).len(), *key == server_key(image))).map(|(_, login)| login)
    }
}

impl Auth {
    fn login(&self) -> Option<Login> {
        if !self.registrytoken.is_empty() {
            Some(Login::RegistryToken(self.registrytoken.clone()))
        } else if !self.identitytoken.is_empty() {
            Some(Login::IdentityToken(self.identitytoken.clone()))
        } else if !self.auth.is_empty() {
            // `base64` breaks its lines, and Docker takes that.
            Some(Login::Password(self.auth.split_whitespace().collect()))
        } else {
            (!self.username.is_empty()).then(|| password(&self.username, &self.password))
        }
    }
}

fn server_key(image: &Image) -> &str {
    if image.registry() == DOCKER_HUB { HUB_KEY } else { image.registry() }
}

fn password(user: &str, password: &str) -> Login {
    Login::Password(BASE64_STANDARD.encode(format!("{user}:{password}")))
}

/// The registry, or the part of one, that a key stands for. Of a URL, only the host counts.
fn scope_of(key: &str) -> &str {
    let scope = key.split_once("://").map_or(key, |(_, rest)| rest.split('/').next().unwrap_or_default());
    match scope.trim_end_matches('/') {
        "index.docker.io" | DOCKER_HUB_SERVER => DOCKER_HUB,
        scope => scope,
    }
}

/// Every place that exists, the most explicit first.
fn auth_files() -> Vec<Result<AuthFile, String>> {
    let path_in = |variable| std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
    let in_home = |folder| std::env::home_dir().map(|home| home.join(folder));
    let files = [
        path_in("REGISTRY_AUTH_FILE"),
        path_in("DOCKER_CONFIG").or_else(|| in_home(".docker")).map(|folder| folder.join("config.json")),
        path_in("XDG_RUNTIME_DIR").map(|folder| folder.join("containers/auth.json")).or_else(podmans_own),
        path_in("XDG_CONFIG_HOME").or_else(|| in_home(".config")).map(|folder| folder.join("containers/auth.json")),
    ];
    let mut auth_files = Vec::from_iter(std::env::var("DOCKER_AUTH_CONFIG").map(|it| parse("DOCKER_AUTH_CONFIG", &it)));
    for path in files.into_iter().flatten().filter(|path| path.exists()) {
        let text = std::fs::read_to_string(&path).map_err(|cause| format!("can't read {}: {cause}", path.display()));
        auth_files.push(text.and_then(|text| parse(&path.to_string_lossy(), &text)));
    }
    auth_files
}

/// Where Podman logs in on Linux without `XDG_RUNTIME_DIR`, as under `sudo` and in CI.
fn podmans_own() -> Option<PathBuf> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let uid = status.lines().find_map(|line| line.strip_prefix("Uid:"))?.split_whitespace().next()?;
    Some(format!("/run/containers/{uid}/auth.json").into())
}

fn parse(name: &str, text: &str) -> Result<AuthFile, String> {
    match text.trim_start_matches('\u{feff}') {
        blank if blank.trim().is_empty() => Ok(AuthFile::default()),
        json => go_json::read(json.as_bytes()).map_err(|fault| format!("{name} {fault}")),
    }
}

fn ask(helper: &str, server: &str) -> FoundLogin {
    #[derive(Deserialize)]

    struct HelperAnswer {
        #[serde(default)]
        username: String,
        secret: String,
    }

    let program = format!("docker-credential-{helper}");
    let output = run(&program, ENDINGS, server).map_err(|cause| format!("{program} can't be run: {cause}"))?;
    match go_json::read::<HelperAnswer>(output.as_bytes()) {
        Ok(answer) if answer.secret.is_empty() => Ok(None),
        Ok(answer) if answer.username == "<token>" => Ok(Some(Login::IdentityToken(answer.secret))),
        Ok(answer) => Ok(Some(password(&answer.username, &answer.secret))),
        Err(_) if output.contains("credentials not found") => Ok(None),
        Err(_) => Err(format!("`{program} get` failed")),
    }
}

/// Runs the first that exists of `program` with each ending.
fn run(program: &str, endings: &[&str], server: &str) -> std::io::Result<String> {
    let start = |ending: &&str| {
        let mut command = Command::new(format!("{program}{ending}"));
        command.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()
    };
    let found =
        endings.iter().map(start).find(|it| !it.as_ref().is_err_and(|cause| cause.kind() == ErrorKind::NotFound));
    let mut child = found.unwrap_or(Err(ErrorKind::NotFound.into()))?;
    let (sender, receiver) = mpsc::channel();
    if let Some((mut stdin, stdout)) = child.stdin.take().zip(child.stdout.take()) {
        // A helper may answer without reading.
        _ = stdin.write_all(server.as_bytes());
        std::thread::spawn(move || sender.send(std::io::read_to_string(stdout.take(TOKEN_BYTES))));
    }
    let output = receiver.recv_timeout(HELPER_TIME).unwrap_or_else(|_| Err(ErrorKind::TimedOut.into()));
    _ = child.kill();
    _ = child.wait();
    output
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_key_that_fits_gives_the_login() {
        let text = r#"{"auths": {
            "https://index.docker.io/v1/": {"auth": "hub"},
                        "https://index.docker.io/v1/access-token": {"auth": "session"},
            "https://index.docker.io/v1/refresh-token": {"auth": "session"},
            "registry-1.docker.io": {"auth": "older"},
            "https://a.example/v2/": {"username": "me", "password": "a:b"},
            "a.example/team": {"auth": "ignored", "identityToken": "team"},
            "a.example/team/app": {}
        }}"#;
        let Ok(file) = parse("config.json", &format!("\u{feff}{text}")) else { panic!() };
        for (image, expected) in [
            ("redis", Some(Login::Password("hub".into()))),
            ("a.example/teams/app", Some(Login::Password("bWU6YTpi".into()))),
            ("a.example/team/app", Some(Login::IdentityToken("team".into()))),
            ("a.example:5000/app", None),
            ("a.example.org/app", None),
        ] {
            assert!(file.stored(&image.parse().unwrap()) == expected, "{image}");
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_helper_is_found_under_any_of_its_endings() {
        assert_eq!(run("ech", &["", "o"], "").ok().as_deref(), Some("get\n"));
        assert!(run("ech", &[""], "").is_err());
    }

    #[test]
    fn a_mistake_in_a_file_is_not_quoted() {
        let why = parse("config.json", "{\n\"auths\": {\"a\": \"hunter2\"}}").err();
        assert_eq!(why.as_deref(), Some("config.json is malformed: a field is missing, or has the wrong type"));
    }
}
