//! The programs that entrypoints use to become another user, and where each takes that user.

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
