//! clap's complaints as errors of caulk's own, so that they reach the report, and the user under Helm too.

use std::error::Error as _;

use caulk_engine::error::Error;
use caulk_engine::report::Id;
use caulk_yaml::words;
use clap::Command;
use clap::error::{ContextKind, ContextValue, ErrorKind};

/// `error` is what `root` made of the process's arguments.
pub fn misuse(error: &clap::Error, root: &Command) -> Error {
    let manual = match called_command(root) {
        Some(name) => format!("see `caulk {name} --help`"),
        None => Id::InvalidCall.remedy().into(),
    };
    let help = match hint(error, root) {
        Some(hint) if hint.ends_with('?') => format!("{hint} If not, {manual}"),
        Some(hint) => format!("{hint}; {manual}"),
        None => manual,
    };
    Error::new(Id::InvalidCall, problem(error), help)
}

/// An error doesn't tell its command, so the arguments are read again, as far as they make sense.
pub fn called_command(root: &Command) -> Option<&str> {
    let matches = root.clone().ignore_errors(true).try_get_matches().ok()?;
    root.find_subcommand(matches.subcommand_name()?).map(Command::get_name)
}

fn problem(error: &clap::Error) -> String {
    let flag = flags(error, ContextKind::InvalidArg);
    let value = first(error, ContextKind::InvalidValue);
    match error.kind() {
        ErrorKind::UnknownArgument => format!("`{}` is not expected here", first(error, ContextKind::InvalidArg)),
        ErrorKind::InvalidSubcommand => format!("`{}` is not a command", first(error, ContextKind::InvalidSubcommand)),
        ErrorKind::MissingRequiredArgument => format!("this command needs {flag}"),
        ErrorKind::TooManyValues => format!("{flag} takes no value"),
        ErrorKind::InvalidValue if value.is_empty() => format!("{flag} needs a value"),
        ErrorKind::InvalidValue | ErrorKind::ValueValidation => match error.source() {
            Some(why) => format!("{flag} can't be `{value}`: {why}"),
            None => format!("{flag} can't be `{value}`"),
        },
        ErrorKind::ArgumentConflict => match flags(error, ContextKind::PriorArg) {
            earlier if earlier == flag => format!("{flag} is given more than once"),
            earlier => format!("{flag} doesn't go with {earlier}"),
        },
        ErrorKind::InvalidUtf8 => "an argument is not UTF-8".into(),
        other => other.as_str().unwrap_or("the arguments can't be read").into(),
    }
}

/// What was probably meant.
fn hint(error: &clap::Error, root: &Command) -> Option<String> {
    if error.kind() == ErrorKind::UnknownArgument {
        let flag = first(error, ContextKind::InvalidArg);
        let is_helms = ["-f", "--values", "--version", "--repo"].contains(&flag) || flag.starts_with("--set");
        if is_helms && called_command(root) == Some("harden") {
            return Some("Helm's flags go at the end, after `--`".into());
        }
        let commands = commands_with(flag, root);
        if !commands.is_empty() {
            return Some(format!("it goes after a command that has it: {}", quoted(commands)));
        }
    }
    for kind in [ContextKind::SuggestedArg, ContextKind::SuggestedValue, ContextKind::SuggestedSubcommand] {
        if let Some(meant) = texts(error, kind).last() {
            return Some(format!("did you mean `{meant}`?"));
        }
    }
    let choices = texts(error, ContextKind::ValidValue);
    (!choices.is_empty()).then(|| format!("use one of {}", quoted(choices.iter().map(String::as_str))))
}

fn commands_with<'a>(flag: &str, root: &'a Command) -> Vec<&'a str> {
    let Some(name) = flag.strip_prefix("--") else { return Vec::new() };
    let has_it = |command: &&Command| command.get_arguments().any(|argument| argument.get_long() == Some(name));
    root.get_subcommands().filter(has_it).map(Command::get_name).collect()
}

fn texts(error: &clap::Error, kind: ContextKind) -> &[String] {
    match error.get(kind) {
        Some(ContextValue::String(text)) => std::slice::from_ref(text),
        Some(ContextValue::Strings(texts)) => texts,
        _ => &[],
    }
}

fn first(error: &clap::Error, kind: ContextKind) -> &str {
    texts(error, kind).first().map_or("", String::as_str)
}

/// Without the names of their values, which clap writes after them: `--report <FILE>`.
fn flags(error: &clap::Error, kind: ContextKind) -> String {
    quoted(texts(error, kind).iter().filter_map(|usage| usage.split(' ').next()))
}

fn quoted<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    words::list(names.into_iter().map(|name| format!("`{name}`")), usize::MAX)
}
