//! The user's own Helm, 3 or 4, aimed at one chart and one context.

use std::process::Command;

use caulk_yaml::Value;

use super::flags::HelmFlags;
use super::process::{Ended, Process};
use crate::error::TrialError;

/// With these, Helm would reach another cluster or account than the context's, or store a release outside its namespace.
const OVERRIDES: [&str; 11] = [
    "HELM_DEBUG",
    "HELM_DRIVER",
    "HELM_KUBEAPISERVER",
    "HELM_KUBEASGROUPS",
    "HELM_KUBEASUSER",
    "HELM_KUBECAFILE",
    "HELM_KUBECONTEXT",
    "HELM_KUBEINSECURE_SKIP_TLS_VERIFY",
    "HELM_KUBETLS_SERVER_NAME",
    "HELM_KUBETOKEN",
    "HELM_NAMESPACE",
];

pub struct Helm {
    pub release: String,
    pub chart: String,
    pub flags: HelmFlags,
    context: String,
    pub is_3: bool,
}

impl Helm {
    pub fn find(release: &str, chart: &str, flags: HelmFlags, context: &str) -> Result<Self, TrialError> {
        let mut helm =
            Self { release: release.into(), chart: chart.into(), flags, context: context.into(), is_3: false };
        let version = Self::ask(helm.command(&["version", "--short"]))?;
        helm.is_3 = version.starts_with("v3.");
        if !helm.is_3 && !version.starts_with("v4.") {
            return Err(TrialError::new(format!("`helm` has the version {}", version.trim()), "use Helm 3 or 4"));
        }
        Ok(helm)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("helm");
        command.args(arguments).arg(format!("--kube-context={}", self.context));
        for name in OVERRIDES {
            command.env_remove(name);
        }
        command
    }

    /// One that takes the release's name, such as `test`.
    pub fn on_release(&self, verb: &str, namespace: &str) -> Command {
        let mut command = self.command(&[verb, &self.release, &format!("--namespace={namespace}")]);
        // Out of Ctrl-C's reach, so that caulk sees the signal before it sees Helm fail.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command
    }

    /// One that renders the chart, such as `install`.
    pub fn on_chart(&self, verb: &str, namespace: &str) -> Command {
        let mut command = self.on_release(verb, namespace);
        command.arg(&self.chart).args(self.flags.words());
        command
    }

    pub fn start(mut command: Command) -> Result<Process, TrialError> {
        let unstarted = |cause| {
            TrialError::new(format!("can't run `helm`: {cause}"), "install Helm 3 or 4, and put it on the PATH")
        };
        Process::spawn(&mut command).map_err(unstarted)
    }

    /// The output of a command that has to succeed.
    pub fn ask(command: Command) -> Result<String, TrialError> {
        let verb = command.get_args().next().unwrap_or_default().to_string_lossy().into_owned();
        let ended = Self::start(command)?.wait();
        if ended.is_success {
            return Ok(ended.stdout);
        }
        let remedy = "check the chart and the flags, by running Helm with them yourself";
        Err(TrialError::new(format!("`helm {verb}` failed: {}", complaint(&ended)), remedy))
    }

    /// Whether the user's own install would fail for want of caulk's plugin. A rehearsal brings its own.
    pub fn lacks_plugin(&self) -> bool {
        let has_it = |list: String| list.lines().any(|row| row.split_whitespace().next() == Some("caulk"));
        !self.is_3 && !Self::ask(self.command(&["plugin", "list"])).is_ok_and(has_it)
    }

    /// Needs no cluster.
    pub fn template(&self, namespace: &str, more: &[String]) -> Result<String, TrialError> {
        let mut command = self.on_chart("template", namespace);
        command.args(more);
        Self::ask(command)
    }

    /// Helm's record of a release, from a command that prints one.
    pub fn record(mut command: Command) -> Result<Value, TrialError> {
        command.arg("--output=json");
        let text = Self::ask(command)?;
        // Helm says first where it has pulled a chart from.
        let json = text.lines().find_map(|line| serde_json::from_str(line).ok().filter(Value::is_map));
        json.ok_or_else(|| {
            TrialError::new("Helm printed no record of the release", "check that `helm` on the PATH is the real one")
        })
    }
}

/// The manifests and the hooks of a record, as `helm template` prints them.
pub fn manifests(record: &Value) -> String {
    let hook = |hook: &Value| format!("\n---\n# Source: {}\n{}", hook["path"].str(), hook["manifest"].str());
    record["manifest"].str().to_owned() + &String::from_iter(record["hooks"].items().iter().map(hook)) + "\n"
}

/// Helm's error, without the warnings before it.
pub fn complaint(ended: &Ended) -> String {
    let start = ended.stderr.match_indices("Error: ").find(|(at, _)| *at == 0 || ended.stderr[..*at].ends_with('\n'));
    let text = start.map_or(&*ended.stderr, |(at, lead)| &ended.stderr[at + lead.len()..]);
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("Use --debug"));
    Vec::from_iter(lines).join(" ")
}
