//! The user's side of a run on a cluster: the question before it, its progress, and Ctrl-C.

use std::io;
use std::io::{BufRead, IsTerminal};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use caulk_engine::error::Error;
use caulk_engine::files::Purpose;
use caulk_engine::report::Id;
use caulk_trial::{PolicyFile, Secrets, TestCluster, TrialError, Turn};
use caulk_yaml::words;
use indicatif::ProgressBar;
use signal_hook::consts::TERM_SIGNALS;

use super::summary;
use crate::cli::args::Options;
use crate::cli::console::{self, Status};
use crate::cli::saving;

pub fn refusal(error: &TrialError, secrets: &Secrets) -> Error {
    let (problem, remedy) = error.in_words();
    Error::new(Id::TrialImpossible, secrets.show(&problem), remedy)
}

/// `is_stdin_spent` is whether the manifests came from there.
pub fn confirm(is_stdin_spent: bool) -> Result<(), Error> {
    let refusal = |message| Error::new(Id::InvalidCall, message, "answer `y` on a terminal, or pass `--yes`");
    let mut keyboard: Box<dyn BufRead> = if is_stdin_spent {
        let terminal = console::keyboard().filter(|_| io::stderr().is_terminal());
        Box::new(io::BufReader::new(terminal.ok_or_else(|| refusal("nothing was started, as there is nobody to ask"))?))
    } else {
        Box::new(io::stdin().lock())
    };
    console::eprint_styled("Go on? [y/N] ");
    let mut answer = String::new();
    _ = keyboard.read_line(&mut answer);
    console::eprint_styled("\n");
    if ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) {
        Ok(())
    } else {
        Err(refusal("nothing was started"))
    }
}

/// From here on, a signal only asks the run to stop, so that it cleans up first.
pub fn stop_on_signals(cluster: &TestCluster) -> Result<(), Error> {
    #[cfg(unix)]
    let signals = TERM_SIGNALS.iter().chain(&[signal_hook::consts::SIGHUP]);
    #[cfg(not(unix))]
    let signals = TERM_SIGNALS.iter();
    for &signal in signals {
        let number = signal.unsigned_abs() as usize;
        signal_hook::flag::register_usize(signal, Arc::clone(&cluster.signal), number).map_err(|cause| {
            Error::new(Id::TrialImpossible, format!("can't catch Ctrl-C: {cause}"), "run it from an ordinary shell")
        })?;
    }
    Ok(())
}

/// A shell only stops its script if the program ends by the signal.
pub fn end_by_signal(cluster: &TestCluster) -> Status {
    _ = i32::try_from(cluster.signal.load(Ordering::Relaxed)).map(signal_hook::low_level::emulate_default_handler);
    Status::Refused
}

/// A line for each thing that has ended, and in a terminal one more that keeps moving.
pub struct Progress {
    bar: ProgressBar,
    is_quiet: bool,
    /// Of the column of names.
    width: usize,
}

impl Progress {
    pub fn new<'a>(names: impl Iterator<Item = &'a str>, options: &Options) -> Self {
        const WIDEST_NAME: usize = 28;
        let width = names.map(|name| name.chars().count()).max().unwrap_or(0).min(WIDEST_NAME);
        Self {
            bar: console::progress_bar("{spinner} {elapsed}, {wide_msg}", options),
            is_quiet: console::is_quiet(options),
            width,
        }
    }

    /// Until then, it leaves the terminal to the question.
    pub fn start(&self) {
        self.bar.reset_elapsed();
        self.bar.enable_steady_tick(Duration::from_millis(150));
    }

    pub fn doing(&self, what: &str) {
        self.bar.set_message(words::printable(what));
    }

    pub fn turn(&self, turn: &Turn<'_>) {
        self.say(&summary::line(turn, self.width));
    }

    pub fn say(&self, lines: &str) {
        if !self.is_quiet {
            self.aside(|| console::eprint_styled(lines));
        }
    }

    /// Takes the moving line away while `work` has the terminal.
    pub fn aside<T>(&self, work: impl FnOnce() -> T) -> T {
        self.bar.suspend(work)
    }

    /// Tells how long it has been.
    pub fn finish(&self) -> Duration {
        self.bar.finish_and_clear();
        self.bar.elapsed()
    }
}

/// The policy at the path of `--output`, if there is one. It fails now if it couldn't be replaced at the end.
pub fn earlier_output(path: &Path) -> Result<Option<PolicyFile>, Error> {
    saving::check_is_writable(path)?;
    let source = path.exists().then(|| Purpose::Policy.read_file(path)).transpose()?;
    source.filter(|source| !source.is_blank()).map(PolicyFile::read).transpose()
}
