//! Tells an init container that only sets the owner or the mode of a volume, which `fsGroup` can do without root.

use caulk_k8s::{Container, Role};

const SETTERS: [&str; 3] = ["chown", "chmod", "chgrp"];
/// What such scripts use besides. None of it puts anything into a file.
const HARMLESS: [&str; 16] =
    ["[", "[[", ":", "cut", "done", "echo", "exit", "fi", "for", "id", "ls", "mkdir", "set", "stat", "test", "true"];
/// Words after which another command starts.
const LEADS: [&str; 9] = ["!", "do", "elif", "else", "exec", "if", "then", "xargs", "-exec"];

pub fn only_sets_owner(container: Container<'_>) -> bool {
    if container.role != Role::Init || container.is_long_lived() || !container.value["volumeMounts"].has_children() {
        return false;
    }
    let words: Vec<_> = container.words().collect();
    match words.as_slice() {
        [shell, flags @ .., script] if ["sh", "bash", "ash"].contains(&program(shell)) => {
            flags.iter().all(|flag| flag.starts_with('-')) && script_only_sets_owner(script)
        }
        [first, ..] => SETTERS.contains(&program(first)),
        [] => false,
    }
}

fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

fn script_only_sets_owner(script: &str) -> bool {
    let lines = script.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut script = Vec::from_iter(lines).join("\n").replace("\\\n", " ");
    for silence in ["2>&1", "2>/dev/null", ">/dev/null", "> /dev/null", "\\;"] {
        script = script.replace(silence, " ");
    }
    // What follows a substitution belongs to the command before it.
    let script = script.replace("$(", ";").replace(')', "; : ");
    let script = String::from_iter(script.split('`').enumerate().map(|(at, part)| match at % 2 {
        0 => part.to_owned(),
        _ => format!(";{part}; : "),
    }));
    let programs: Vec<_> = script.split([';', '\n', '&', '|']).flat_map(programs_of).collect();
    let is_known = |name: &&str| SETTERS.contains(name) || HARMLESS.contains(name) || *name == "find";
    !script.contains(['>', '<'])
        && !script
            .split_whitespace()
            .any(|word| ["-delete", "-execdir", "-ok"].contains(&word) || word.starts_with("-fp"))
        && programs.iter().all(is_known)
        && programs.iter().any(|name| SETTERS.contains(name))
}

/// The command's own program, and those that it starts.
fn programs_of(command: &str) -> Vec<&str> {
    let (mut programs, mut expects_one) = (Vec::new(), true);
    for word in command.split_whitespace() {
        if LEADS.contains(&word) {
            expects_one = true;
        } else if expects_one && !word.starts_with('-') && !word.contains('=') {
            programs.push(program(word));
            expects_one = false;
        }
    }
    programs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_that_does_anything_else_stays() {
        for script in [
            "chown -R 1001:1001 /var/db",
            "mkdir -p /a/b\n# of its own\nchmod 700 /a/b\nfind /a -mindepth 1 -not -name lost+found | xargs -r \\\n chown -R 1:1",
            "chown `id -u`:`id -G | cut -d ' ' -f2` /a || true",
            "if [ -d /a ]; then /bin/chown $(id -u) /a 2>/dev/null; fi",
            "find /a -type d -exec chmod g+s {} \\;",
        ] {
            assert!(script_only_sets_owner(script), "{script}");
        }
        for script in [
            "mkdir /a/b",
            "cp /etc/a /a && chown 1 /a",
            "echo 1 >/a/id; chown 1 /a",
            "chown 1 /a; find /a -name lock -delete",
            "chown 1 /a; find /a -exec rm {} +",
            "chown $(migrate) /a",
            "chown 1 /a; ls /a | xargs rm",
            "sysctl -w vm.max_map_count=1; chmod 700 /a",
        ] {
            assert!(!script_only_sets_owner(script), "{script}");
        }
    }
}
