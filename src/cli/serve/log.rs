//! The server's log, on standard error. It never holds any part of an object.

use caulk_engine::policy::Policy;
use caulk_engine::report::Severity;
use caulk_engine::report::terminal::Detail;
use caulk_yaml::words;

use crate::cli::args::Options;
use crate::cli::console;

pub fn log(message: &str) {
    console::eprint_styled(&format!("caulk: {}\n", words::printable(message)));
}

pub fn log_limits(policy: &Policy) {
    log("with no API access, this webhook creates no objects and enforces no quota `total`");
    if policy.selects_by_source() {
        log("an admission request doesn't tell which file an object came from, so `source` matches nothing here");
    }
    let idle = policy.keys_for_a_whole_release();
    if !idle.is_empty() {
        log(&format!("these keys of the policy have no effect here: {}", words::list(idle, usize::MAX)));
    }
}

pub fn log_idle_flags(options: &Options) {
    let flags = [
        (options.report().is_some(), "`--report` has no effect once the server runs: findings go into the answers"),
        (options.fail_on() != Severity::Error, "`--fail-on` has no effect here: only errors refuse an object"),
        (options.detail() != Detail::Summary, "`--quiet` and `--verbose` have no effect once the server runs"),
    ];
    for (_, message) in flags.iter().filter(|(is_given, _)| *is_given) {
        log(&format!("warning: {message}"));
    }
}

/// The usual message of a panic can quote the text that was being worked on.
pub fn log_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
        log(&format!("a task failed{place}; this is a bug in caulk, and the server goes on"));
    }));
}
