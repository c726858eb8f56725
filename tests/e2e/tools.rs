//! The programs that `scripts/install-tools` installs.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::common::{binary, project, run};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Era {
    /// Helm 4.2 and Kubernetes 1.34.
    Current,
    /// Helm 3.19 and Kubernetes 1.24.
    Old,
}

pub fn bin(era: Era) -> PathBuf {
    let tools = std::env::var_os("CAULK_TOOLS").expect("run these tests with scripts/e2e");
    Path::new(&tools).join(if era == Era::Old { "old/bin" } else { "current/bin" })
}

pub fn tool(name: &str) -> Command {
    Command::new(bin(Era::Current).join(name))
}

/// A user's machine: a home folder with a copy of the examples, and caulk and the tools on the `PATH`.
pub struct Home {
    pub folder: TempDir,
    era: Era,
}

impl Home {
    pub fn new(era: Era) -> Self {
        let folder = TempDir::new().unwrap();
        run(Command::new("cp").arg("-r").args([project("examples"), project("functions")]).arg(folder.path()), "").ok();
        Self { folder, era }
    }

    /// Like [`Self::new`], and ready for `--post-renderer caulk`.
    pub fn with_post_renderer(era: Era) -> Self {
        let home = Self::new(era);
        if era == Era::Current {
            run(&mut home.shell("caulk helm-plugin plugin && helm plugin install ./plugin"), "").ok();
        }
        home
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn shell(&self, script: &str) -> Command {
        let binary = PathBuf::from(binary());
        let own = [self.path("bin"), binary.parent().unwrap().into(), bin(self.era), bin(Era::Current)];
        let inherited = std::env::var_os("PATH").unwrap();
        let path = std::env::join_paths(own.into_iter().chain(std::env::split_paths(&inherited))).unwrap();
        let mut command = Command::new("bash");
        command.args(["-e", "-o", "pipefail", "-c", script]).current_dir(&self.folder).env("PATH", path);
        command.env("HELM_DATA_HOME", self.folder.path()).env_remove("HELM_PLUGINS").env("KUBECONFIG", "/dev/null");
        // Rust and podman keep their own settings in the real home.
        if !script.contains("cargo") && !script.contains("podman") {
            command.env("HOME", self.folder.path());
        }
        command
    }

    /// All that shows on a terminal while `script` runs on it, and the exit status.
    pub fn on_a_terminal(&self, script: &str) -> (String, i32) {
        let mut command = self.shell("script --quiet --return --command \"stty cols 80; $SCRIPT\" /dev/null");
        let ran = run(command.env("SCRIPT", script).env("NO_COLOR", "1").env("SHELL", "/bin/sh"), "");
        (ran.stdout.replace('\r', ""), ran.status)
    }
}

/// The objects of a stream, as kubectl reads them.
pub fn read_by_kubectl(text: &str) -> Vec<Value> {
    let mut kubectl = tool("kubectl");
    kubectl.args(["annotate", "--local", "--filename=-", "--output=json", "absent-"]).env("KUBECONFIG", "/dev/null");
    let ran = run(&mut kubectl, text);
    if ran.stderr.contains("no objects passed") {
        return Vec::new();
    }
    serde_json::Deserializer::from_str(&ran.ok()).into_iter().map(Result::unwrap).collect()
}
