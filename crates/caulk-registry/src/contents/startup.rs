//! Follows what an image does when it starts: from its entrypoint, through wrappers and scripts, to its programs.

use std::collections::{BTreeMap, BTreeSet};

use super::files::{File, ImageFiles};
use super::shell;
use super::shell::{CommandWords, SHELLS, base_name};

/// What a runtime sets if the image doesn't.
const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
/// Programs that run one of their arguments, beside those of [`step_down`].
const WRAPPERS: &str = "authbind busybox catatonit chrt docker-init dumb-init env fixuid flock ionice nice nohup numactl \
        rootlesskit s6-overlay-suexec setsid stdbuf taskset timeout tini tini-static unshare with-contenv";
/// Words of the shell that a command follows.
const OPENERS: &str = "! -- { command do elif else eval exec if set then time until while";
/// Words of the shell that assignments follow.
const DECLARERS: &str = "declare export local readonly";

/// The image is someone else's, so its scripts only get so much attention.
const DEEPEST: usize = 12;
const MOST_LOOKUPS: usize = 300_000;
/// Of the words of a command, of variables, and of the names that are remembered.
const MOST_WORDS: usize = 4096;
const MOST_USERS: usize = 64;

pub struct Startup<'a> {
    files: ImageFiles<'a>,
    working_dir: &'a str,
    variables: BTreeMap<String, String>,
    scripts_read: BTreeSet<String>,
    lookups: usize,
    /// The paths of the programs that are run, without links.
    programs: BTreeSet<String>,
    /// The names of those that weren't found, as after `cd` or behind a variable that is only set at run time.
    not_found: BTreeSet<String>,
    /// The users that it changes to, as written and in order.
    pub users: Vec<String>,
}

impl<'a> Startup<'a> {
    pub fn follow(files: ImageFiles<'a>, command: &[String], env: &[String], working_dir: &'a str) -> Self {
        let pairs = env.iter().filter_map(|pair| pair.split_once('='));
        let variables = [("PATH", USUAL_PATH)].into_iter().chain(pairs).map(|(a, b)| (a.into(), b.into())).collect();
        let (scripts_read, programs, not_found, users) = Default::default();
        let mut startup = Self { files, working_dir, variables, scripts_read, lookups: 0, programs, not_found, users };
        startup.note_paths(command);
        startup.run(command, 0);
        startup
    }

    pub fn runs(&self, path: &str) -> bool {
        self.programs.contains(path) || self.not_found.contains(base_name(path))
    }

    pub fn runs_one_called(&self, name: &str) -> bool {
        self.not_found.contains(name) || self.programs.iter().any(|path| base_name(path) == name)
    }

    /// Whether a program of this name is on the `PATH`.
    pub fn finds(&mut self, name: &str) -> bool {
        self.program(name).is_some()
    }

    fn run(&mut self, command: &[String], depth: usize) {
        let Some((program, arguments)) = command.split_first().filter(|_| depth < DEEPEST) else { return };
        let (file, name) = (self.program(program), base_name(program));
        match &file {
            Some(file) => _ = self.programs.insert(file.path.clone()),
            None if self.not_found.len() < MOST_WORDS => _ = self.not_found.insert(name.into()),
            None => {}
        }
        let given_script = arguments.iter().position(|word| is_command_flag(word)).and_then(|at| arguments.get(at + 1));

        if let Some(step) = parse(name, arguments) {
            self.users.extend(step.user.map(String::from));
            self.users.truncate(MOST_USERS);
            match given_script.filter(|_| step.rest.is_empty()) {
                Some(script) => self.read_script(script, &[], depth),
                None => self.run_first_program(step.rest, depth),
            }
        } else if SHELLS.contains(&name) || matches!(name, "." | "source") {
            let operands = &arguments[arguments.iter().take_while(|word| word.starts_with('-')).count()..];
            match (given_script.filter(|script| operands.first() == Some(script)), operands.split_first()) {
                // The first word after the script is its `$0`.
                (Some(script), _) => self.read_script(script, operands.get(2..).unwrap_or_default(), depth),
                (None, Some((path, rest))) => {
                    if let Some(script) = self.file(path).or_else(|| self.program(path)) {
                        self.run_script(&script, rest, depth);
                    }
                }
                (None, None) => {}
            }
        } else if is_one_of(WRAPPERS, name) {
            self.run_first_program(arguments, depth);
        } else if let Some(file) = file {
            self.run_script(&file, arguments, depth);
        }
    }

    /// Passes over a wrapper's own options and operands, whatever they are.
    fn run_first_program(&mut self, words: &[String], depth: usize) {
        let seems_a_program = |word: &str| SHELLS.contains(&word) || word.starts_with(['.', '$']) && word.contains('/');
        let first = words.iter().position(|word| seems_a_program(word) || self.program(word).is_some());
        self.run(&words[first.unwrap_or(words.len())..], depth + 1);
    }

    /// Does nothing for a file that is no script.
    fn run_script(&mut self, file: &File<'_>, arguments: &[String], depth: usize) {
        if !self.scripts_read.insert(file.path.clone()) {
            return;
        }
        let first_line = file.text.lines().next().unwrap_or_default();
        if let Some(interpreter) = first_line.strip_prefix("#!") {
            self.run(&Vec::from_iter(interpreter.split_whitespace().map(String::from)), depth + 1);
            // A script in another language isn't read, and may well run its arguments.
            if !shell::is_script(&file.path, first_line) {
                self.run(arguments, depth + 1);
            }
        }
        self.read_script(file.text, arguments, depth);
    }

    fn read_script(&mut self, script: &str, arguments: &[String], depth: usize) {
        let commands = shell::commands(script);
        // A function may use a variable that is set below it.
        for command in &commands {
            self.assign(command);
        }
        for command in &commands {
            let rest = self.assign(command);
            let words = self.expand(rest);
            self.note_paths(&words);
            self.run(&words, depth + 1);
        }
        // Entrypoints end by running their arguments, after any amount of shuffling.
        if ["$@", "${@", "$*", "$1"].iter().any(|all| script.contains(all)) {
            self.run(arguments, depth + 1);
        }
    }

    /// Takes in the assignments that `command` starts with, and gives the rest.
    fn assign<'c>(&mut self, mut command: &'c [String]) -> &'c [String] {
        while let Some((word, rest)) = command.split_first() {
            if let Some((name, value)) = shell::assignment(word) {
                // Which branch is taken is unknown, so no folder leaves the search.
                let kept = if name == "PATH" && !value.contains("PATH") { ":$PATH" } else { "" };
                let value = shell::expand(&format!("{value}{kept}"), &self.variables);
                if self.variables.len() < MOST_WORDS {
                    self.variables.insert(name.into(), value);
                }
            } else if !is_one_of(OPENERS, word) && !is_one_of(DECLARERS, word) {
                break;
            }
            command = rest;
        }
        command
    }

    fn expand(&self, command: &[String]) -> CommandWords {
        let mut words = CommandWords::new();
        for word in command {
            if words.len() > MOST_WORDS {
                break;
            }
            let expanded = shell::expand(word, &self.variables);
            if word.starts_with('$') && !word.contains(' ') {
                words.extend(expanded.split_whitespace().map(String::from));
            } else {
                words.push(expanded);
            }
        }
        let openers = words.iter().take_while(|word| is_one_of(OPENERS, word)).count();
        words.split_off(openers)
    }

    /// A program that is named by its full path counts as run, since a wrapper that caulk doesn't know may run it.
    fn note_paths(&mut self, words: &[String]) {
        for word in words.iter().filter(|word| word.starts_with('/')) {
            let file = self.program(word);
            self.programs.extend(file.map(|file| file.path));
        }
    }

    fn program(&mut self, word: &str) -> Option<File<'a>> {
        if word.contains('/') {
            return self.file(word).filter(|file| file.is_executable);
        }
        let folders = self.variables.get("PATH").filter(|_| self.lookups < MOST_LOOKUPS)?.clone();
        folders.split(':').find_map(|folder| self.file(&format!("{folder}/{word}")).filter(|file| file.is_executable))
    }

    fn file(&mut self, path: &str) -> Option<File<'a>> {
        self.lookups += 1;
        if self.lookups >= MOST_LOOKUPS {
            return None;
        }
        let base = if path.starts_with('/') { "" } else { self.working_dir };
        self.files.file(&format!("{base}/{path}"))
    }
}

fn is_one_of(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// `-c`, alone or among other letters.
fn is_command_flag(word: &str) -> bool {
    word == "--command" || word.starts_with('-') && !word.starts_with("--") && word.contains('c')
}

pub struct StepDown<'a> {
    /// A name or a UID, without a group.
    pub user: Option<&'a str>,
    /// The words that hold the program that it runs. Empty where that is a script after `-c`.
    pub rest: &'a [String],
}

/// `None` if `program` is none of them.
pub fn parse<'a>(program: &str, arguments: &'a [String]) -> Option<StepDown<'a>> {
    let (user, rest) = match program {
        "gosu" | "su-exec" | "setuidgid" | "s6-setuidgid" | "setuser" => {
            (arguments.first().map(String::as_str), arguments.get(1..).unwrap_or_default())
        }
        "setpriv" => option(arguments, &["--reuid", "--ruid", "--euid"]),
        "chroot" => option(arguments, &["--userspec"]),
        "chpst" | "sudo" => option(arguments, &["-u", "--user"]),
        "runuser" | "su" => match option(arguments, &["-u", "--user"]) {
            (None, _) => (operand(arguments), &[][..]),
            found => found,
        },
        _ => return None,
    };
    // A group may have the name of a program, as the user may.
    let groups = rest.iter().rposition(|word| matches!(word.as_str(), "--regid" | "--groups" | "--group"));
    let rest = groups.and_then(|at| rest.get(at + 2..)).unwrap_or(rest);
    Some(StepDown { user: user.and_then(|user| user.split(':').next()), rest })
}

/// The value of one of `names`, given after it or after `=`, and the words that follow.
fn option<'a>(arguments: &'a [String], names: &[&str]) -> (Option<&'a str>, &'a [String]) {
    for (at, word) in arguments.iter().enumerate() {
        match word.split_once('=') {
            Some((name, value)) if names.contains(&name) => return (Some(value), &arguments[at + 1..]),
            None if names.contains(&word.as_str()) && at + 1 < arguments.len() => {
                return (Some(&arguments[at + 1]), &arguments[at + 2..]);
            }
            _ => {}
        }
    }
    (None, arguments)
}

/// The first word of `su` that is neither an option nor an option's value.
fn operand(arguments: &[String]) -> Option<&str> {
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        let takes_value = match word.strip_prefix("--") {
            Some(long) => matches!(long, "command" | "shell" | "group" | "supp-group"),
            None if word.starts_with('-') => word.ends_with(['c', 's', 'g', 'G']),
            None => return Some(word),
        };
        if takes_value {
            words.next();
        }
    }
    None
}
