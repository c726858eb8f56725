//! The signs in an image that its program builds a sandbox of its own, as rootless builders and browsers do.

use caulk_k8s::sandbox::{OFF, PROGRAMS, VARIABLES};

use super::files::File;
use super::shell::base_name;
use super::startup::Startup;

/// What such a program starts by itself, to gain the rights for it.
pub const HELPERS: [&str; 6] = ["newuidmap", "newgidmap", "fusermount", "fusermount3", "bwrap", CHROMIUMS];
const CHROMIUMS: &str = "chrome-sandbox";
const BROWSERS: [&str; 8] = [
    "chrome",
    "chrome-headless-shell",
    "chromium",
    "chromium-browser",
    "firefox",
    "firefox-esr",
    "google-chrome",
    "headless-shell",
];
/// Images that have no use for these have them too.
const COMMON: [&str; 2] = ["unshare", "bwrap"];

/// The name of a program or a variable. `privileged` are the programs that gain rights as they start.
pub fn sign(startup: &mut Startup<'_>, command: &[String], env: &[String], privileged: &[File<'_>]) -> Option<String> {
    // In a script, the flag may be for only one of its branches.
    let browsers = if command.iter().any(|word| word == OFF) { &[][..] } else { &BROWSERS };
    let has_chromiums = !browsers.is_empty() && privileged.iter().any(|program| base_name(&program.path) == CHROMIUMS);
    // A program that isn't a script may start any that is installed.
    let mut programs = PROGRAMS.iter().chain(browsers).copied();
    let program = programs.find(|name| startup.runs_one_called(name) || !COMMON.contains(name) && startup.finds(name));
    let variable = || env.iter().filter_map(|pair| Some(pair.split_once('=')?.0)).find(|name| VARIABLES.contains(name));
    program.or_else(variable).or(has_chromiums.then_some(CHROMIUMS)).map(String::from)
}
