//! Reads a log for what a program was denied. These are only guesses at the next step, which a trial then judges.

use std::collections::BTreeSet;

pub const BIND: &str = "NET_BIND_SERVICE";

/// How the kernel's refusals are worded.
const DENIALS: [&str; 8] = [
    "permission denied",
    "not permitted",
    "read-only file system",
    "accessdenied",
    "eacces",
    "eperm",
    "erofs",
    "not writable",
];
/// What programs write when they keep the cause to themselves, or when scratch space hid a folder that they expect.
const COMPLAINTS: [&str; 8] =
    ["unable to", "cannot ", "can't ", "could not", "couldn't", "failed to", "no such file", "not writeable"];
const FATAL: [&str; 3] = ["emerg", "fatal", "panic"];

/// The capabilities that a call needs, by words in the complaint.
const CALLS: [(&[&str], &[&str]); 6] = [
    (&["chown", "ownership"], &["CHOWN"]),
    (&["setuid", "setgid", "set uid", "set gid", "groups", "switching to", "privileges"], &["SETGID", "SETUID"]),
    (&["chmod", "changing permissions", "change permissions"], &["FOWNER"]),
    (&["chroot"], &["SYS_CHROOT"]),
    (&["permission denied"], &["DAC_OVERRIDE"]),
    // A shell names no call when the kernel refuses to run a program whose file capabilities the container lacks.
    (&["not permitted"], &[BIND]),
];

/// A path that a program couldn't write. It may be relative to its working folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denied {
    pub path: String,
    /// Whether the program meant to make a folder there.
    pub is_folder: bool,
}

fn mentions(line: &str, phrases: &[&str]) -> bool {
    let line = line.to_lowercase();
    phrases.iter().any(|phrase| line.contains(phrase))
}

pub fn is_denial(line: &str) -> bool {
    mentions(line, &DENIALS)
}

/// A master process may keep its port open while each worker dies, and only the log tells.
pub fn is_fatal_denial(line: &str) -> bool {
    is_denial(line) && mentions(line, &FATAL)
}

/// The lines of `log` that `usual` lacks, whatever their times and process numbers.
pub fn unusual(log: &str, usual: &str) -> Vec<String> {
    let shape = |line: &str| line.replace(|c: char| c.is_ascii_digit(), "");
    let usual: BTreeSet<_> = usual.lines().map(shape).collect();
    log.lines().filter(|line| !line.trim().is_empty() && !usual.contains(&shape(line))).map(String::from).collect()
}

/// The line that best says what went wrong.
pub fn best_line(log: &[String]) -> Option<&str> {
    let last = |is_wanted: fn(&str) -> bool| log.iter().rev().map(String::as_str).find(|line| is_wanted(line));
    last(is_denial).or_else(|| last(|line| mentions(line, &COMPLAINTS))).or_else(|| last(|_| true))
}

pub fn could_not_bind(log: &[String]) -> bool {
    log.iter().any(|line| is_bind_denial(line))
}

fn is_bind_denial(line: &str) -> bool {
    is_denial(line) && mentions(line, &["bind", "listen"]) && !mentions(line, &["unix", ".sock"])
}

/// About anything but a port.
fn is_complaint(line: &str) -> bool {
    (is_denial(line) || mentions(line, &COMPLAINTS)) && !is_bind_denial(line)
}

pub fn capabilities(log: &[String]) -> BTreeSet<&'static str> {
    let mut needed = BTreeSet::new();
    for line in log.iter().filter(|line| is_complaint(line)) {
        if let Some((_, capabilities)) = CALLS.iter().find(|(words, _)| mentions(line, words)) {
            needed.extend(*capabilities);
        }
    }
    needed
}

/// The paths in the last complaints, the latest first.
pub fn denied_paths(log: &[String]) -> Vec<Denied> {
    const MOST: usize = 8;
    let mut found: Vec<Denied> = Vec::new();
    for line in log.iter().rev().filter(|line| is_complaint(line)) {
        let is_folder = mentions(line, &["mkdir", "makedirs", "create dir", "creating dir", "make dir"]);
        let mut paths: Vec<_> = line.split(|c| !is_in_path(c)).filter(|word| is_absolute(word)).collect();
        if paths.is_empty() && is_denial(line) {
            paths.extend(relative_path(line).into_iter().chain(["."]));
        }
        for path in paths {
            let path = if path == "." { path } else { path.trim_end_matches(['/', '.']) };
            if !path.is_empty() && !path.contains("..") && found.iter().all(|earlier| earlier.path != path) {
                found.push(Denied { path: path.into(), is_folder });
            }
        }
    }
    found.truncate(MOST);
    found
}

/// Narrower than what a file system allows, since a path from a log ends up in a command and in a policy.
fn is_in_path(c: char) -> bool {
    c.is_ascii_alphanumeric() || "/._-+@".contains(c)
}

/// Not what follows the scheme of a URL.
pub fn is_absolute(word: &str) -> bool {
    const LONGEST: usize = 255;
    word.starts_with('/') && !word.starts_with("//") && word.len() <= LONGEST && word.chars().all(is_in_path)
}

/// As Go and the shell write it, before the cause, or as most others do, in quotes.
fn relative_path(line: &str) -> Option<&str> {
    let lower = line.to_ascii_lowercase();
    let cause = DENIALS.iter().find_map(|denial| lower.find(&format!(": {denial}")));
    let before_cause = cause.and_then(|at| line[..at].rsplit(' ').next()).map(|word| word.trim_matches(['\'', '"']));
    let quoted = line.split(['\'', '"']).nth(1);
    before_cause.into_iter().chain(quoted).find(|word| !word.is_empty() && word.chars().all(is_in_path))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log(text: &str) -> Vec<String> {
        unusual(text, "")
    }

    #[test]
    fn paths_are_found_however_a_program_words_its_complaint() {
        for (line, paths, is_folder) in [
            (r#"2026/01/02 [emerg] 1#1: mkdir() "/var/cache/a" failed (13: Permission denied)"#, "/var/cache/a", true),
            (
                r#"level=error msg="Unable to create data directory" err="mkdir /srv/a: permission denied""#,
                "/srv/a",
                true,
            ),
            (r#"{"error":"open \"/var/a.db\": read-only file system"}"#, "/var/a.db", false),
            ("PermissionError: [Errno 13] Permission denied: '/.cache'", "/.cache", false),
            ("java.nio.file.AccessDeniedException: /opt/a/logs/", "/opt/a/logs", false),
            ("Error: Unable to open log file /var/log/a.log.", "/var/log/a.log", false),
            ("mkdir data/: permission denied", "data .", true),
            ("mkdir: cannot create directory 'state': Permission denied", "state .", true),
            ("writing the journal failed (EROFS)", ".", false),
            ("cannot reach https://a.example/b", "", false),
            ("open /a/../etc/b: permission denied", "", false),
            ("listen tcp :80: bind: permission denied", "", false),
            ("serving /var/www", "", false),
        ] {
            let expected = paths.split_whitespace().map(|path| Denied { path: path.into(), is_folder });
            assert_eq!(denied_paths(&log(line)), Vec::from_iter(expected), "{line}");
        }
    }

    #[test]
    fn a_port_is_told_from_a_socket_file() {
        assert!(could_not_bind(&log("httpd: bind: Permission denied")));
        assert!(!could_not_bind(&log("bind() to unix:/run/a.sock failed (13: Permission denied)")));
        assert!(!could_not_bind(&log("bind: address already in use")));
    }

    #[test]
    fn a_refused_call_names_its_capabilities() {
        let needed = |line| Vec::from_iter(capabilities(&log(line)));
        assert_eq!(needed("chown: changing ownership of '.': Operation not permitted"), ["CHOWN"]);
        assert_eq!(needed(r#"error: failed switching to "app": operation not permitted"#), ["SETGID", "SETUID"]);
        assert_eq!(needed("[ALERT] Cannot chroot(/var/empty)."), ["SYS_CHROOT"]);
        assert_eq!(needed("/start: 3: server: Operation not permitted"), [BIND]);
        assert_eq!(needed("will chown the data"), [""; 0]);
    }

    #[test]
    fn what_the_control_logged_too_is_no_clue() {
        let usual = "10:01 [7] setrlimit: Operation not permitted";
        assert_eq!(unusual("10:59 [12] setrlimit: Operation not permitted\n\nnew", usual), ["new"]);
    }
}
