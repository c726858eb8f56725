//! What a manifest shows of the program in a container: the files that it needs, its habits.

use std::borrow::Cow;

use caulk_k8s::{Container, Workload, names};
use caulk_yaml::Value;

use crate::surroundings::Surroundings;

/// With each `$(NAME)` filled in, as the kubelet does.
pub(super) fn expanded<'a>(text: &'a str, variables: &[(&str, &str)]) -> Cow<'a, str> {
    /// Longer values are no size and no switch, and repeating one could fill the memory.
    const LONGEST: usize = 256;
    let Some((start, rest)) = text.split_once("$(") else { return text.into() };
    let mut result = start.to_owned();
    for part in rest.split("$(") {
        let (name, after) = part.split_once(')').unwrap_or(("", part));
        let value = variables.iter().rfind(|(own, value)| *own == name && value.len() <= LONGEST);
        result.push_str(value.map_or("?", |(_, value)| value));
        result.push_str(after);
    }
    result.into()
}

/// An argument may be a whole script, and a variable a list of options.
pub(super) fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"';".contains(c)).filter(|word| !word.is_empty())
}

pub(super) fn mounts_of<'a>(volume: &'a Value, container: Container<'a>) -> impl Iterator<Item = &'a Value> {
    container.value["volumeMounts"].items().iter().filter(|mount| mount["name"] == volume["name"])
}

/// A mounted Secret or ConfigMap whose modes shut out users other than root, who owns its files.
pub struct ClosedVolume<'a> {
    pub name: &'a str,
    /// False if root's group may use the files, and only the image can tell whether the user will be in it.
    pub is_certain: bool,
}

pub fn closed_volume<'a>(container: Container<'_>, workload: &'a Workload<'_>) -> Option<ClosedVolume<'a>> {
    const READ: i64 = 0o4;
    const EXECUTE: i64 = 0o1;
    // With an fsGroup, the files are that group's, and the kubelet lets it read them all.
    let has_fs_group = workload.security()["fsGroup"].is_set();
    let own_group = container.effective("runAsGroup");
    let mut groups = workload.security()["supplementalGroups"].items().iter().chain([own_group]);
    let is_in_group = has_fs_group || groups.any(|group| group.as_int() == Some(0));

    let mut closed = Vec::new();
    for volume in workload.volumes() {
        let Some(mount) = mounts_of(volume, container).next() else { continue };
        let program = container.value["command"].strings().next().unwrap_or_default();
        let holds_program = names::is_within(program, mount["mountPath"].str());
        for mode in file_modes(volume) {
            let needed = if holds_program { READ | (mode >> 6 & EXECUTE) } else { READ };
            let group_may = (mode >> 3 | if has_fs_group { READ } else { 0 }) & needed == needed;
            let may = if is_in_group { group_may } else { mode & needed == needed };
            if !may {
                closed.push(ClosedVolume { name: volume["name"].str(), is_certain: !group_may || own_group.is_set() });
            }
        }
    }
    closed.into_iter().min_by_key(|volume| !volume.is_certain)
}

/// The modes that the manifest gives to the files of a volume that the kubelet writes.
fn file_modes(volume: &Value) -> Vec<i64> {
    let holder = volume["secret"].or(&volume["configMap"]).or(&volume["downwardAPI"]).or(&volume["projected"]);
    let mut sources = vec![holder];
    if volume["projected"].is_set() {
        // A projected token is given to the pod's user, whatever its mode.
        let projections = holder["sources"].items().iter();
        sources =
            projections.map(|source| source["secret"].or(&source["configMap"]).or(&source["downwardAPI"])).collect();
    }
    let mut modes = Vec::new();
    for source in sources.into_iter().filter(|source| source.is_set()) {
        match source["items"].items() {
            [] => modes.extend(holder["defaultMode"].as_int()),
            items => modes.extend(items.iter().filter_map(|item| item["mode"].or(&holder["defaultMode"]).as_int())),
        }
    }
    modes
}

/// Whether a flag or a variable switches leader election on.
pub fn elects_a_leader(container: Container<'_>, workload: &Workload<'_>, surroundings: &Surroundings<'_>) -> bool {
    let mut settings = surroundings.variables_of(container, workload, |name, _| election_switch(name).is_some());
    let texts: Vec<_> = container.words().map(|text| expanded(text, &settings)).collect();
    let words: Vec<&str> = texts.iter().flat_map(|text| words_in(text)).collect();
    for (at, word) in words.iter().enumerate().filter(|(_, word)| word.starts_with('-')) {
        let next = words.get(at + 1).copied().filter(|next| as_flag(next).is_some());
        settings.push(word.split_once('=').unwrap_or((word, next.unwrap_or("true"))));
    }
    settings
        .into_iter()
        .any(|(name, value)| election_switch(name).is_some_and(|means_on| as_flag(value) == Some(means_on)))
}

/// For the name of the switch itself, and not of a setting such as a lease's duration: the value that means "on".
fn election_switch(name: &str) -> Option<bool> {
    const WORD: &str = "leaderelect";
    if name.len() < WORD.len() {
        return None;
    }
    let letters: String = name.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()).collect();
    let (before, after) = letters.split_once(WORD)?;
    match after.strip_prefix("ion").unwrap_or(after) {
        "" | "enable" | "enabled" => Some(!["disable", "skip", "no"].iter().any(|word| before.ends_with(word))),
        "disable" | "disabled" => Some(false),
        _ => None,
    }
}

fn as_flag(value: &str) -> Option<bool> {
    match value.to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Some(true),
        "false" | "0" | "no" | "off" => Some(false),
        _ => None,
    }
}

/// What shows that a pod uses its account's token, apart from a role: a clause.
pub fn sign_of_token_use(workload: &Workload<'_>, surroundings: &Surroundings<'_>) -> Option<String> {
    const FOLDER: &str = "secrets/kubernetes.io/serviceaccount";
    const VAULT: &str = "vault.hashicorp.com/agent-inject";
    let sieve = |_: &str, text: &str| text.contains(FOLDER);
    let names_the_folder = |container: &Container<'_>| {
        let mounts_its_own =
            container.value["volumeMounts"].items().iter().any(|it| it["mountPath"].str().contains(FOLDER));
        let values = surroundings.variables_of(*container, workload, sieve).into_iter().map(|(_, value)| value);
        let mut texts =
            container.words().chain(values).chain(surroundings.config_files_of(*container, workload, sieve));
        !mounts_its_own && texts.any(|text| text.contains(FOLDER))
    };
    let of_vault = (workload.pod_annotations()[VAULT].str() == "true").then(|| "it asks for Vault's agent".into());
    of_vault.or_else(|| Some(format!("{} reads its account's files", workload.containers().find(names_the_folder)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_switch_of_leader_election_counts() {
        for name in
            ["--leader-elect", "--enable-leader-election", "LEADER_ELECTION_ENABLED", "--controller.leaderElection"]
        {
            assert_eq!(election_switch(name), Some(true), "{name}");
        }
        assert_eq!(["--disable-leader-election", "--no-leader-elect"].map(election_switch), [Some(false); 2]);
        assert_eq!(
            ["--leader-election-namespace", "--leader-elect-retry-period", "--election-id"].map(election_switch),
            [None; 3]
        );
    }
}
