//! Writes a lock: sorted, and with one fact on each line, so that a diff reads as a list of what changed.

use std::fmt::Write;

use caulk_yaml::{Value, map};

use super::entry::{Entry, Known};
use super::facts::Facts;
use super::outline::{ENTRY_START, OPENING};

pub fn to_text<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> String {
    let mut entries: Vec<_> = entries.into_iter().map(|entry| (entry.name.to_string(), entry)).collect();
    entries.sort_by(|a, b| a.0.cmp(&b.0));

    let mut text = format!("# Written by `caulk lock`. Commit it beside the policy.\n{}", OPENING.join("\n"));
    text.push_str(if entries.is_empty() { " []\n" } else { "\n" });
    for (name, entry) in entries {
        // Only the bracket of an IPv6 address means anything to YAML.
        let quote = if name.starts_with('[') { "\"" } else { "" };
        _ = writeln!(text, "{ENTRY_START}{quote}{name}{quote}");
        let Some(known) = &entry.known else {
            text.push_str("    excluded: true\n");
            continue;
        };
        _ = writeln!(text, "    digest: {}", known.digest);
        if known.platforms.is_empty() {
            text.push_str("    mounted: true\n");
            continue;
        }
        if known.revision != Known::FIRST_REVISION {
            _ = writeln!(text, "    revision: {}", known.revision);
        }
        if !known.lacks.is_empty() {
            _ = writeln!(text, "    lacks: {}", caulk_yaml::inline(&strings(&known.lacks)));
        }
        text.push_str("    platforms:\n");
        for (platform, facts) in &known.platforms {
            _ = writeln!(text, "      {platform}:");
            write_facts(&mut text, &facts_as_value(facts));
        }
    }
    text
}

fn write_facts(text: &mut String, facts: &Value) {
    for (key, value) in facts.entries() {
        match value.items().first() {
            Some(Value::Map(_)) => {
                _ = writeln!(text, "        {key}:");
                for item in value.items() {
                    _ = writeln!(text, "          - {}", caulk_yaml::inline(item));
                }
            }
            None if value.is_list() => {}
            _ => _ = writeln!(text, "        {key}: {}", caulk_yaml::inline(value)),
        }
    }
}

fn facts_as_value(facts: &Facts) -> Value {
    let account = facts.account.as_ref().map(|it| map! {"name" => it.name.clone(), "uid" => i64::from(it.uid)});
    let volumes = facts.volumes.iter().map(|it| map! {"path" => it.path.as_str(), "hasFiles" => it.has_files});
    let programs = facts.file_capabilities.iter().map(|program| {
        map! {
            "path" => program.path.as_str(),
            "capabilities" => strings(&program.capabilities),
            "effective" => program.effective,
            "started" => program.started,
        }
    });
    map! {
        "user" => Some(facts.user.as_str()).filter(|user| !user.is_empty()),
        "uid" => facts.uid.map(i64::from),
        "account" => account,
        "entrypoint" => strings(&facts.entrypoint),
        "command" => strings(&facts.command),
        "healthcheck" => strings(&facts.healthcheck),
        "workingDir" => Some(facts.working_dir.as_str()).filter(|folder| !folder.is_empty()),
        "ports" => strings(&facts.ports),
        "volumes" => Value::list(volumes),
                "fileCapabilities" => Value::list(programs),
        "setuid" => Value::list(facts.setuid.iter().map(|it| map! {"path" => it.path.as_str(), "started" => it.started})),
        "sandbox" => facts.sandbox.as_deref(),
    }
}

fn strings(items: impl IntoIterator<Item = impl ToString>) -> Value {
    Value::list(items.into_iter().map(|item| item.to_string()))
}
