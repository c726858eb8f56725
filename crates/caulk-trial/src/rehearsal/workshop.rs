//! A run's private folder. It has the post-renderer for Helm, and a lock that shows whether the run still lives.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use caulk_yaml::{Value, map};
use tempfile::TempDir;

use super::helm::Helm;
use super::post_render::{COMMAND, Cue};
use crate::error::TrialError;

const PLUGIN: &str = "caulk-rehearsal";
const LOCK: &str = "lock";

pub struct Workshop {
    _lock: File,
    folder: TempDir,
    binary: PathBuf,
    /// For Helm 4: the user's folders of plugins, and ours.
    plugins: Option<std::ffi::OsString>,
}

fn unwritable(cause: io::Error) -> TrialError {
    TrialError::new(format!("can't write a temporary file: {cause}"), "set TMPDIR to a folder that has room")
}

impl Workshop {
    pub fn new(run: &str, context: &str, helm: &Helm) -> Result<Self, TrialError> {
        let own_plugins = (!helm.is_3).then(|| Helm::ask(helm.command(&["env", "HELM_PLUGINS"]))).transpose()?;
        Self::write(run, context, own_plugins.as_deref().map(str::trim)).map_err(unwritable)
    }

    fn write(run: &str, context: &str, own_plugins: Option<&str>) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(&format!("caulk-{run}-")).tempdir()?;
        let lock = File::create(folder.path().join(LOCK))?;
        // Where the file system has no locks, other runs go by the heartbeat.
        _ = lock.try_lock();
        fs::write(
            folder.path().join("kubeconfig"),
            map! {"apiVersion" => "v1", "kind" => "Config", "current-context" => context}.to_string(),
        )?;

        let (binary, plugins) = (std::env::current_exe()?, folder.path().join("plugins"));
        let Some(own_plugins) = own_plugins else { return Ok(Self { _lock: lock, folder, binary, plugins: None }) };
        fs::create_dir_all(plugins.join(PLUGIN))?;
        let manifest = map! {
            "apiVersion" => "v1",
            "type" => "postrenderer/v1",
            "name" => PLUGIN,
            "version" => env!("CARGO_PKG_VERSION"),
            "runtime" => "subprocess",
            // Helm splits a command at spaces before it fills in variables.
            "runtimeConfig" => map! {"platformCommand" => Value::list([map! {"command" => "$CAULK_BINARY"}])},
        };
        fs::write(plugins.join(PLUGIN).join("plugin.yaml"), manifest.to_string())?;
        let plugins = std::env::join_paths([plugins].into_iter().chain(std::env::split_paths(own_plugins)))
            .map_err(io::Error::other)?;
        Ok(Self { _lock: lock, folder, binary, plugins: Some(plugins) })
    }

    pub fn lock(&self) -> PathBuf {
        self.folder.path().join(LOCK)
    }

    fn file_of(&self, cue: &Cue) -> PathBuf {
        self.folder.path().join(&cue.namespace).with_extension("json")
    }

    /// Has a command of Helm's pass its render through this binary.
    pub fn post_render(&self, command: &mut Command, cue: &Cue) -> Result<(), TrialError> {
        _ = fs::remove_file(self.file_of(cue).with_extension("error"));
        serde_json::to_vec(cue)
            .map_err(io::Error::other)
            .and_then(|json| fs::write(self.file_of(cue), json))
            .map_err(unwritable)?;
        match &self.plugins {
            Some(plugins) => {
                command.env("HELM_PLUGINS", plugins).env("CAULK_BINARY", &self.binary).args(["--post-renderer", PLUGIN])
            }
            None => command.arg("--post-renderer").arg(&self.binary),
        };
        command
            .args(["--post-renderer-args", COMMAND, "--post-renderer-args"])
            .arg(self.file_of(cue))
            .env_remove("CAULK_REPORT");
        Ok(())
    }

    /// Why the post-renderer refused the last render, if it did.
    pub fn objection(&self, cue: &Cue) -> Option<String> {
        fs::read_to_string(self.file_of(cue).with_extension("error")).ok()
    }

    /// The user's own kubeconfig behind a file that makes the test cluster the current one, for `--check`.
    pub fn kubeconfig(&self) -> std::ffi::OsString {
        let own = std::env::var_os("KUBECONFIG").filter(|own| !own.is_empty());
        let own = own.or_else(|| Some(std::env::home_dir()?.join(".kube").join("config").into())).unwrap_or_default();
        std::env::join_paths([self.folder.path().join("kubeconfig")].into_iter().chain(std::env::split_paths(&own)))
            .unwrap_or(own)
    }
}

/// Whether `lock` is that of a run on this machine, which has ended without cleaning up.
pub fn is_abandoned(lock: &Path, run: &str) -> bool {
    let folder = lock.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let is_a_workshops = lock.ends_with(LOCK) && folder.starts_with(&format!("caulk-{run}-")) && lock.is_file();
    is_a_workshops && File::open(lock).is_ok_and(|file| file.try_lock_shared().is_ok())
}

/// The path comes from the cluster, so only a workshop in this user's own temporary folder goes.
pub fn remove_abandoned(lock: &Path, run: &str) {
    if let Some(folder) =
        lock.parent().filter(|it| is_abandoned(lock, run) && it.parent() == Some(&std::env::temp_dir()))
    {
        _ = fs::remove_dir_all(folder);
    }
}
