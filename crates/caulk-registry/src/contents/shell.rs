//! Splits a shell script into commands, roughly. It runs nothing, and takes every branch.
//!
//! Each line is read by itself, so that a quote that is misjudged spoils no other.

use std::collections::BTreeMap;

pub const SHELLS: [&str; 7] = ["ash", "bash", "dash", "hush", "ksh", "sh", "zsh"];
/// What a word may grow to as its variables are filled in.
const LONGEST_WORD: usize = 1024;

/// A program and its arguments.
pub type CommandWords = Vec<String>;

pub fn is_script(path: &str, first_line: &str) -> bool {
    match first_line.strip_prefix("#!") {
        Some(line) => line.split_whitespace().any(|word| SHELLS.contains(&base_name(word))),
        None => path.ends_with(".sh"),
    }
}

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The words of each command, without their quotes.
pub fn commands(script: &str) -> Vec<CommandWords> {
    let script = script.replace("\\\r\n", "").replace("\\\n", "");
    let mut commands = Vec::new();
    let mut lines = script.lines();
    let mut seeks_ends = true;
    while let Some(line) = lines.next() {
        let found = commands_of_line(line);
        if let Some(end) = found.iter().find_map(|command| end_of_here_document(command)) {
            let mut after = lines.clone();
            // A here-document that never ends is read as commands. Seeking no later ends keeps the time linear.
            seeks_ends = seeks_ends && after.any(|line| line.trim() == end);
            if seeks_ends {
                lines = after;
            }
        }
        commands.extend(found.iter().flatten().flat_map(|word| substitutions(word)));
        commands.extend(found);
    }
    commands
}

/// The commands of each `$(…)` that stood in quotes, and so is still part of a word.
fn substitutions(word: &str) -> impl Iterator<Item = CommandWords> {
    let in_parentheses = word.split("$(").skip(1).filter_map(|rest| rest.split(')').next());
    in_parentheses.chain(word.split('`').skip(1).step_by(2)).flat_map(commands_of_line)
}

fn end_of_here_document(command: &[String]) -> Option<&str> {
    let at = command.iter().position(|word| word.starts_with("<<") && !word.starts_with("<<<"))?;
    let end = match command[at].trim_start_matches(['<', '-']) {
        "" => command.get(at + 1)?,
        joined => joined,
    };
    // Otherwise it is a shift, in arithmetic.
    end.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_').then_some(end)
}

fn commands_of_line(line: &str) -> Vec<CommandWords> {
    let (mut commands, mut command) = (Vec::new(), CommandWords::new());
    let mut word: Option<String> = None;
    let (mut quote, mut depth) = (None, 0_usize);
    let mut chars = line.chars();
    while let Some(c) = chars.next() {
        match (c, quote) {
            (_, Some(open)) if c == open => quote = None,
            ('\\', None | Some('"')) => word.get_or_insert_default().extend(chars.next()),
            (_, Some(_)) => word.get_or_insert_default().push(c),
            ('"' | '\'', None) => (quote, word) = (Some(c), Some(word.unwrap_or_default())),
            ('#', None) if word.is_none() => break,
            (' ' | '\t', None) => command.extend(word.take()),
            // What came before was a pattern of `case`.
            (')', None) if depth == 0 => (commands, command, word) = Default::default(),
            (';' | '&' | '|' | '(' | ')' | '`', None) => {
                depth = depth + usize::from(c == '(') - usize::from(c == ')');
                command.extend(word.take());
                commands.push(std::mem::take(&mut command));
            }
            _ => word.get_or_insert_default().push(c),
        }
    }
    command.extend(word);
    commands.push(command);
    commands.retain(|command| !command.is_empty());
    commands
}

/// The name and the value, if `word` is `NAME=value`.
pub fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| !name.is_empty() && name.chars().all(is_in_name))
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// `word` with `$NAME`, `${NAME}` and `${NAME:-default}` filled in. Any other `$` stays.
pub fn expand(word: &str, variables: &BTreeMap<String, String>) -> String {
    let mut parts = word.split('$');
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (inside, rest) = match part.strip_prefix('{').and_then(|braced| braced.split_once('}')) {
            Some(halves) => halves,
            None => part.split_at(part.find(|c| !is_in_name(c)).unwrap_or(part.len())),
        };
        let (name, operation) = inside.split_at(inside.find(|c| !is_in_name(c)).unwrap_or(inside.len()));
        let default = operation.trim_start_matches(':').strip_prefix(['-', '=']);
        let value = variables.get(name).map(String::as_str).filter(|it| !it.is_empty() && !it.contains('$'));
        match value.or(default) {
            Some(value) if expanded.len() + value.len() <= LONGEST_WORD => expanded.extend([value, rest]),
            _ => expanded.extend(["$", part]),
        }
    }
    expanded
}
