//! Programs that gain rights as they start, by file capabilities or by setuid. They fail in a container that forbids that.

use caulk_k8s::{Container, PROBES};
use caulk_yaml::Value;

use super::candidate::Candidate;
use crate::lock::{CapableProgram, SetuidProgram};
use crate::surroundings::LockedImage;

/// The one capability that `restricted` lets a container add.
pub const BIND: &str = "NET_BIND_SERVICE";

type Found<'a> = (&'a LockedImage<'a>, &'a CapableProgram);

pub fn binding_program<'a>(candidate: &'a Candidate<'a>) -> Option<Found<'a>> {
    let image = candidate.in_lock()?;
    Some((image, image.capable_programs().find(|program| program.capabilities.iter().any(|name| name == BIND))?))
}

/// A program with another capability that the container runs. One that merely lies there, as `ping` does, is none.
pub fn needed_program<'a>(candidate: &'a Candidate<'a>) -> Option<Found<'a>> {
    let image = candidate.in_lock()?;
    let mut capable = image.capable_programs().filter(|program| program.capabilities.iter().any(|name| name != BIND));
    Some((image, capable.find(|program| is_run(candidate.container, image, &program.path, program.started))?))
}

pub fn needed_setuid_program<'a>(candidate: &'a Candidate<'a>) -> Option<(&'a LockedImage<'a>, &'a SetuidProgram)> {
    let image = candidate.in_lock()?;
    Some((image, image.setuid_programs().find(|it| is_run(candidate.container, image, &it.path, it.started))?))
}

/// `is_started` says whether the image as it is built runs it.
fn is_run(container: Container<'_>, image: &LockedImage<'_>, path: &str, is_started: bool) -> bool {
    let named = programs_named_by(container);
    let is_named = |path: &str| named.contains(&file_name(path));
    // A script of the chart's most likely ends in the image's own program.
    let runs_as_built = !container.value["command"].has_children()
        || image.own_programs().any(is_named)
        || named.iter().any(|program| program.ends_with(".sh"));
    is_started && runs_as_built || is_named(path)
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// The file names of what the container's command, arguments, probes and hooks run.
fn programs_named_by(container: Container<'_>) -> Vec<&str> {
    let spec = container.value;
    let handlers =
        PROBES.iter().map(|probe| &spec[probe]).chain(["postStart", "preStop"].map(|hook| &spec["lifecycle"][hook]));
    let lines =
        [&spec["command"], &spec["args"]].into_iter().chain(handlers.map(|handler| &handler["exec"]["command"]));
    let mut programs = Vec::new();
    for line in lines {
        programs.extend(first_program(line.strings()));
        for script in line.items().iter().map(Value::str).filter(|word| word.contains(char::is_whitespace)) {
            let commands = script.split(['\n', ';', '&', '|', '(', ')', '`']);
            programs.extend(commands.filter_map(|command| first_program(command.split_whitespace())));
        }
    }
    programs
}

/// The first word that is neither a wrapper, a keyword of the shell, a flag nor a setting.
fn first_program<'a>(words: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    const PASSED_OVER: [&str; 15] = [
        "sh",
        "bash",
        "ash",
        "env",
        "exec",
        "tini",
        "dumb-init",
        "nice",
        "timeout",
        "if",
        "then",
        "while",
        "until",
        "do",
        "!",
    ];
    let is_program = |word: &&str| {
        !word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            && !word.contains('=')
            && !PASSED_OVER.contains(&file_name(word))
    };
    words.filter(is_program).map(file_name).next()
}
