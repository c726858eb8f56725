//! A line for each pod as it ends, and on a terminal a last line that keeps moving.

use std::fmt::Write;
use std::io::{self, IsTerminal};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anstyle::{AnsiColor, Style};
use caulk_trial::{Specimen, Turn};
use caulk_yaml::words;

use crate::cli::args::Options;
use crate::cli::console;

pub struct TrialProgress {
    began: Instant,
    workloads: usize,
    name_width: usize,
    is_quiet: bool,
    /// The line that moves, as it stands on the terminal.
    ticker: Mutex<String>,
}

impl TrialProgress {
    pub fn new(specimens: &[Specimen], options: &Options) -> Self {
        const WIDEST_NAME: usize = 28;
        let widths = specimens.iter().map(|specimen| specimen.resource.name.chars().count());
        Self {
            began: Instant::now(),
            workloads: specimens.len(),
            name_width: widths.max().unwrap_or(0).min(WIDEST_NAME),
            is_quiet: console::is_quiet(options),
            ticker: Mutex::default(),
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    pub fn tell(&self, turn: &Turn<'_>) {
        let (mark, colour) = if turn.is_good { ('✓', AnsiColor::Green) } else { ('✗', AnsiColor::Red) };
        let (style, width) = (colour.on_default(), self.name_width);
        let lead = format!("{:width$}  ", words::printable(&turn.specimen.resource.name));
        let text = words::printable(&format!("{}: {}", turn.pod, turn.result));
        let line = super::summary::hanging(&lead, width + 2, &text, 2).replace('\n', "\n  ");
        if !self.is_quiet {
            self.write(&format!("{style}{mark}{style:#} {line}\n"), None);
        }
    }

    pub fn tick(&self, done: usize, pods: usize) {
        if io::stderr().is_terminal() && !self.is_quiet {
            let (seconds, pods) = (self.elapsed().as_secs(), words::count(pods, "pod"));
            self.write("", Some(format!("{seconds}s, {pods} on trial, {done} of {} done", self.workloads)));
        }
    }

    pub fn finish(&self, is_interrupted: bool) {
        self.write(if is_interrupted { "Interrupted. Deleting the trial pods…\n" } else { "" }, Some(String::new()));
    }

    /// Puts `lines` above the ticker. Spaces erase it, as they work on any terminal.
    fn write(&self, lines: &str, new_ticker: Option<String>) {
        let mut ticker = self.ticker.lock().unwrap_or_else(PoisonError::into_inner);
        let mut text =
            if ticker.is_empty() { String::new() } else { format!("\r{:1$}\r", "", ticker.len() + "^C".len()) };
        if let Some(new) = new_ticker {
            *ticker = new;
        }
        text += lines;
        if !ticker.is_empty() {
            let dim = Style::new().dimmed();
            _ = write!(text, "{dim}{ticker}{dim:#}");
        }
        console::eprint_styled(&text);
    }
}
