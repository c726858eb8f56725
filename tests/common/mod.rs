//! What both test suites share. Each uses only a part of it.
#![allow(dead_code)]

pub mod faults;
pub mod generated;
#[cfg(feature = "registry")]
pub mod image;
pub mod server;
#[cfg(feature = "registry")]
pub mod stub;
pub mod verdicts;
pub mod workloads;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;

/// All that the filter writes when it fails.
pub const FAILED: &str = "@caulk failed, and wrote no manifests; its messages say why\n";

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(&path).unwrap_or_else(|cause| panic!("{}: {cause}", path.as_ref().display()))
}

/// The entries of a folder, by name.
pub fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let found = std::fs::read_dir(&folder).unwrap_or_else(|cause| panic!("{}: {cause}", folder.as_ref().display()));
    let mut paths: Vec<_> = found.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// A temporary folder with these files.
pub fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// Standard output, of a run that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, 0, "{}\n{}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn fails(&self, status: i32, saying: &str) {
        assert_eq!(self.status, status, "{}", self.stderr);
        assert!(self.stderr.contains(saying), "no `{saying}` in: {}", self.stderr);
    }
}

pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Ran {
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
    let output = std::thread::scope(|scope| {
        // A program may refuse its input without reading it all.
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran {
        status: output.status.code().expect("killed by a signal"),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

/// The path of the binary under test: cargo's, or the one that `CAULK` names.
pub fn binary() -> String {
    std::env::var("CAULK").unwrap_or_else(|_| env!("CARGO_BIN_EXE_caulk").into())
}

/// The binary, free of the settings of whoever runs the tests.
pub fn caulk(args: &[&str]) -> Command {
    let mut command = Command::new(binary());
    for variable in ["CAULK_CONFIG", "CAULK_REPORT", "CLICOLOR_FORCE", "NO_COLOR", "HELM_PLUGIN_NAME"] {
        command.env_remove(variable);
    }
    command.args(args);
    command
}

/// A Policy with this `spec`.
pub fn policy(spec: &str) -> String {
    let indented: String = spec.lines().map(|line| format!("  {line}\n")).collect();
    format!("apiVersion: caulk.dev/v1\nkind: Policy\nspec:\n{indented}")
}

/// Runs the binary with `policy` as the file `policy.yaml`.
pub fn with_policy(policy: &str, args: &[&str], input: impl AsRef<[u8]>) -> Ran {
    let folder = folder(&[("policy.yaml", policy)]);
    run(caulk(args).args(["--config", "policy.yaml"]).current_dir(&folder), input)
}

/// Runs the binary in a folder with a Policy for each of these specs, and returns its report too.
pub fn with_specs(specs: &[(&str, &str)], args: &[&str], input: impl AsRef<[u8]>) -> (Ran, Value) {
    let texts: Vec<_> = specs.iter().map(|(name, spec)| (*name, policy(spec))).collect();
    let folder = folder(&Vec::from_iter(texts.iter().map(|(name, text)| (*name, text.as_str()))));
    let ran = run(caulk(args).args(["--report", "report.json"]).current_dir(&folder), input);
    (ran, yaml(&read(folder.path().join("report.json"))))
}

/// The findings of a report that have this id.
pub fn findings<'a>(report: &'a Value, id: &str) -> Vec<&'a Value> {
    report["findings"].as_array().unwrap().iter().filter(|finding| finding["id"] == id).collect()
}

/// The objects of a stream, as a reader other than caulk's sees them.
pub fn objects(text: &str) -> Vec<Value> {
    let documents = serde_yaml::Deserializer::from_str(text).map(|document| Value::deserialize(document).unwrap());
    documents.filter(|document| !document.is_null()).collect()
}

pub fn yaml(text: &str) -> Value {
    serde_yaml::from_str(text).unwrap()
}

/// Objects as a stream.
pub fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{}", serde_yaml::to_string(object).unwrap())).collect()
}

#[track_caller]
pub fn find<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    objects.iter().find(|object| object["kind"] == kind).unwrap_or_else(|| panic!("no {kind}"))
}

/// Whether `whole` has every value of `part`, in the same place.
pub fn keeps(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Null => true,
        Value::Object(map) => whole.is_object() && map.iter().all(|(key, part)| keeps(&whole[key], part)),
        Value::Array(items) => whole.is_array() && items.iter().enumerate().all(|(at, part)| keeps(&whole[at], part)),
        scalar => whole == scalar,
    }
}

/// Whether `output` has all the values of `input`, in the objects that caulk didn't generate.
pub fn loses_nothing(input: &[Value], output: &[Value]) -> bool {
    let own: Vec<_> =
        output.iter().filter(|object| object["metadata"]["annotations"]["caulk.dev/generated-for"].is_null()).collect();
    own.len() == input.len() && own.iter().zip(input).all(|(whole, part)| keeps(whole, part))
}

/// A Deployment with two replicas, whose pod has this `spec`.
pub fn deployment(name: &str, spec: &str) -> Value {
    serde_json::json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {
            "replicas": 2,
            "selector": {"matchLabels": {"app": name}},
            "template": {"metadata": {"labels": {"app": name}}, "spec": yaml(spec)},
        },
    })
}

pub const ONE_CONTAINER: &str = "containers: [{name: main, image: main, ports: [{containerPort: 8080}]}]";

/// Waits until `attempt` gives something, for two minutes at most.
#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = std::time::Instant::now();
    while start.elapsed().as_secs() < 120 {
        if let Some(found) = attempt() {
            return found;
        }
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    panic!("gave up waiting for {what}");
}
