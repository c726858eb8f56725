//! A program that runs beside a rehearsal, and never outlives it.

use std::io::{self, Read};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

/// A render is far smaller.
const MOST_OUTPUT: u64 = 256 << 20;

pub struct Process {
    child: Child,
    output: [mpsc::Receiver<String>; 2],
}

pub struct Ended {
    pub is_success: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Process {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let output = [drain(child.stdout.take()), drain(child.stderr.take())];
        Ok(Self { child, output })
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    pub fn wait(mut self) -> Ended {
        let is_success = self.child.wait().is_ok_and(|status| status.success());
        // A child of its own may hold the pipes open.
        let [stdout, stderr] =
            self.output.each_ref().map(|pipe| pipe.recv_timeout(Duration::from_secs(5)).unwrap_or_default());
        Ended { is_success, stdout, stderr }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Reads a pipe to its end on a thread of its own, since a full one would stop its writer.
fn drain(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        _ = pipe.map(|pipe| pipe.take(MOST_OUTPUT).read_to_end(&mut bytes));
        sender.send(String::from_utf8_lossy(&bytes).into_owned())
    });
    receiver
}
