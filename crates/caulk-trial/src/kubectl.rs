//! Calls `kubectl`, always with the context and the namespace that the user confirmed.

use std::io;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use caulk_yaml::Value;

/// For any one call. A call that hangs would otherwise keep the pods from being deleted.
const PATIENCE: Duration = Duration::from_secs(60);
/// A list of pods or a log is far smaller.
const MOST_OUTPUT: u64 = 64 << 20;

#[derive(Clone)]
pub struct Kubectl {
    pub context: String,
    pub namespace: String,
}

pub struct Reply {
    pub is_success: bool,
    pub stdout: String,
    pub stderr: String,
}

/// A process that doesn't outlive its owner.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

impl Kubectl {
    fn spawn(&self, arguments: &[&str]) -> Result<Process, TrialError> {
        let mut command = Command::new("kubectl");
        command.arg(format!("--context={}", self.context));
        if !self.namespace.is_empty() {
            command.arg(format!("--namespace={}", self.namespace));
        }
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Out of Ctrl-C's reach, so that a pod that is being created exists by the time that all are deleted.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        {
            const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
            std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NEW_PROCESS_GROUP);
        }
        command.spawn().map(Process).map_err(|cause| TrialError::Cluster {
            problem: format!("can't run `kubectl`: {cause}"),
            remedy: "install kubectl, and put it on the PATH",
        })
    }

    pub fn call(&self, arguments: &[&str], input: String) -> Result<Reply, TrialError> {
        let mut process = self.spawn(arguments)?;
        let stdin = process.0.stdin.take();
        std::thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        let [stdout, stderr] = [drain(process.0.stdout.take()), drain(process.0.stderr.take())];
        let stdout = stdout.recv_timeout(PATIENCE).map_err(|_| silence(arguments))?;
        let stderr = stderr.recv_timeout(PATIENCE).map_err(|_| silence(arguments))?;
        Ok(Reply { is_success: process.0.wait().is_ok_and(|status| status.success()), stdout, stderr })
    }

    /// The output of a call that has to succeed.
    pub fn ask(&self, arguments: &[&str]) -> Result<String, TrialError> {
        let reply = self.call(arguments, String::new())?;
        if reply.is_success { Ok(reply.stdout) } else { Err(reply.error(arguments)) }
    }

    pub fn json(&self, arguments: &[&str]) -> Result<Value, TrialError> {
        let text = self.ask(&[arguments, &["--output=json"]].concat())?;
        serde_json::from_str(&text).map_err(|cause| TrialError::Cluster {
            problem: format!("{} wrote no JSON: {cause}", title(arguments)),
            remedy: "check that `kubectl` on the PATH is the real one",
        })
    }

    /// Whether a port of a pod accepts a connection. The user's machine can't reach a pod's address, so kubectl forwards it.
    pub fn accepts(&self, pod: &str, port: u16) -> Result<bool, TrialError> {
        let (pod, ports) = (format!("pod/{pod}"), format!(":{port}"));
        let arguments = ["port-forward", "--address=127.0.0.1", &pod, &ports];
        let mut process = self.spawn(&arguments)?;
        let stderr = drain(process.0.stderr.take());
        let local = lines(process.0.stdout.take()).recv_timeout(PATIENCE).ok().and_then(|line| local_port(&line));
        let is_knocked = local.is_some_and(|local| knock(local).is_ok());
        drop(process);
        let stderr = stderr.recv_timeout(PATIENCE).unwrap_or_default();
        let complaint = stderr.to_lowercase();
        // What kubectl, the kubelet and the runtime say of a pod that has ended since it was last seen to run.
        const ENDED: [&str; 5] =
            ["not running", "pod not found", "pod does not exist", "failed to find sandbox", "is closed"];
        let has_ended = ENDED.iter().any(|end| complaint.contains(end));
        if has_ended || is_knocked && (complaint.contains("refused") || complaint.contains("failed to connect")) {
            Ok(false)
        } else if is_knocked {
            Ok(true)
        } else {
            Err(Reply { is_success: false, stdout: String::new(), stderr }.error(&arguments))
        }
    }
}

impl Reply {
    pub fn error(&self, arguments: &[&str]) -> TrialError {
        let said = self.stderr.lines().rev().find(|line| !line.trim().is_empty()).unwrap_or("it failed");
        let remedy = if said.contains("quota") {
            "make room in the namespace's quota, or use another namespace"
        } else if said.contains("not found") {
            "install the chart as it is in that namespace first"
        } else if said.contains("violates PodSecurity") {
            "use a namespace that admits the chart as it is"
        } else if said.contains("orbidden") {
            "use a context that is allowed to do that"
        } else {
            "check the context and the cluster with `kubectl`"
        };
        TrialError::Cluster { problem: format!("{} failed: {said}", title(arguments)), remedy }
    }
}

fn title(arguments: &[&str]) -> String {
    format!("`kubectl {}`", arguments.first().unwrap_or(&""))
}

fn silence(arguments: &[&str]) -> TrialError {
    TrialError::Cluster {
        problem: format!("{} gave no answer in {} seconds", title(arguments), PATIENCE.as_secs()),
        remedy: "check that the cluster is up, and that you are logged in to it",
    }
}

/// Reads a pipe to its end, on a thread of its own so that the wait can be bounded.
fn drain(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        _ = pipe.map(|pipe| pipe.take(MOST_OUTPUT).read_to_end(&mut bytes));
        sender.send(String::from_utf8_lossy(&bytes).into_owned())
    });
    receiver
}

/// Reads a pipe line by line, and to its end, since a closed pipe would kill its writer.
fn lines(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        for line in BufReader::new(pipe?).lines() {
            _ = sender.send(line.ok()?);
        }
        Some(())
    });
    receiver
}

/// From `Forwarding from 127.0.0.1:40001 -> 80`.
fn local_port(line: &str) -> Option<u16> {
    line.split_once("127.0.0.1:")?.1.split(' ').next()?.parse().ok()
}

/// Connects, sends nothing, and waits for the other end. kubectl reports a refusal before it closes the connection.
fn knock(port: u16) -> io::Result<()> {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    stream.set_read_timeout(Some(Duration::from_secs(10)))?;
    _ = stream.shutdown(Shutdown::Write).and_then(|()| stream.read(&mut [0]));
    Ok(())
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TrialError {
    Interrupted,
    Cluster { problem: String, remedy: &'static str },
}
