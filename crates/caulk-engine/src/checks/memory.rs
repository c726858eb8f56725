//! The memory that a manifest tells a program to set aside.

use caulk_k8s::{Container, Quantity, Workload, pod_view};
use caulk_yaml::Value;

use super::program::{expanded, mounts_of, words_in};
use crate::surroundings::Surroundings;

pub struct Need {
    pub amount: Quantity,
    pub purpose: String,
}

/// The heap and the buffers that the program is told to use, and the volumes in memory, which count towards its limit.
pub fn need(container: Container<'_>, workload: &Workload<'_>, surroundings: &Surroundings<'_>) -> Option<Need> {
    let variables = surroundings.variables_of(container, workload, may_set_a_size);
    let texts = container.words().chain(variables.iter().map(|(_, value)| *value));
    let texts: Vec<_> = texts.map(|text| expanded(text, &variables)).collect();
    let files = surroundings.config_files_of(container, workload, may_set_a_size);
    let lines = files.iter().flat_map(|file| file.lines()).filter(|line| !line.trim_start().starts_with(['#', ';']));
    let texts = texts.iter().map(|text| &**text).chain(lines);
    let [heap, buffers] = heap_and_buffers(texts, &variables, container.program_name() == "memcached");
    let buffers = buffers.max(operators_buffers(container, workload));

    let in_memory = |volume: &&Value| {
        volume["emptyDir"]["medium"].str() == "Memory" && mounts_of(volume, container).next().is_some()
    };
    let sizes =
        workload.volumes().iter().filter(in_memory).filter_map(|volume| Quantity::of(&volume["emptyDir"]["sizeLimit"]));
    let parts =
        [(heap, "its heap"), (buffers, "its buffers"), (sizes.reduce(|sum, size| sum + size), "a volume in memory")];
    let purposes: Vec<_> = parts.iter().filter(|(amount, _)| amount.is_some()).map(|(_, purpose)| *purpose).collect();
    let amount = parts.into_iter().filter_map(|(amount, _)| amount).reduce(|sum, amount| sum + amount)?;
    Some(Need { amount, purpose: purposes.join(" and ") })
}

fn may_set_a_size(name: &str, text: &str) -> bool {
    heap_and_buffers([text].into_iter(), &[(name, text)], true) != [None; 2]
}

fn heap_and_buffers<'a>(
    texts: impl Iterator<Item = &'a str>,
    variables: &[(&'a str, &'a str)],
    is_memcached: bool,
) -> [Option<Quantity>; 2] {
    let words: Vec<_> = texts.flat_map(words_in).filter(|word| *word != "=").collect();
    let in_one_word = words.iter().filter_map(|word| word.split_once('='));
    let in_two_words = words.windows(2).map(|pair| (pair[0].trim_end_matches([':', '=']), pair[1]));
    let settings = || in_one_word.clone().chain(in_two_words.clone()).chain(variables.iter().copied());
    let heap = words.iter().filter_map(|word| heap_of_flag(word)).chain(settings().filter_map(heap_of_setting));
    let of_memcached = settings().filter(|(name, _)| is_memcached && matches!(*name, "-m" | "--memory-limit"));
    let buffers =
        settings().filter_map(buffers_of_setting).chain(of_memcached.filter_map(|(_, size)| sized(size, "Mi")));
    [heap.max(), buffers.max()]
}

/// The buffers that an operator's resource gives its own container.
pub fn operators_buffers(container: Container<'_>, workload: &Workload<'_>) -> Option<Quantity> {
    let layout = workload.kind.layout.filter(|layout| layout.container == container.name())?;
    buffers_of_setting(("shared_buffers", workload.value.at(&pod_view::path(layout.buffers?)).stringified().str()))
}

fn heap_of_flag(word: &str) -> Option<Quantity> {
    const JVM: [&str; 4] = ["-Xmx", "-Xms", "-XX:MaxHeapSize=", "-XX:InitialHeapSize="];
    const NODE: [&str; 2] = ["--max-old-space-size=", "--max_old_space_size="];
    let after = |flags: &[&str]| flags.iter().find_map(|flag| Some(word.split_once(flag)?.1));
    after(&JVM).and_then(|size| sized(size, "")).or_else(|| sized(after(&NODE)?, "Mi"))
}

fn heap_of_setting((name, value): (&str, &str)) -> Option<Quantity> {
    match name {
        "--max-old-space-size" | "--max_old_space_size" => sized(value, "Mi"),
        _ if name == "GOMEMLIMIT" || name.ends_with("HEAP_SIZE") || name.ends_with("HEAPSIZE") => sized(value, ""),
        _ => None,
    }
}

/// A flag, a variable and a line of a file spell one setting in different ways, but they all end alike.
fn buffers_of_setting((name, value): (&str, &str)) -> Option<Quantity> {
    /// Of PostgreSQL, MySQL, Redis and MongoDB, each with the unit of a bare number.
    const SETTINGS: [(&str, &str); 4] =
        [("sharedbuffers", "8Ki"), ("innodbbufferpoolsize", "1"), ("maxmemory", "1"), ("cachesizegb", "1Gi")];
    if !value.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let letters = || name.chars().rev().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase());
    let (_, unit) = SETTINGS.iter().find(|(end, _)| letters().take(end.len()).eq(end.chars().rev()))?;
    let size = sized(value, "")?;
    Some(if value.ends_with(|c: char| c.is_ascii_digit()) { size.scaled_by(unit.parse().ok()?) } else { size })
}

/// A size as programs read it, in which `2g`, `2GB` and `2GiB` are all 2Gi. `unit` is that of a bare number.
fn sized(text: &str, unit: &str) -> Option<Quantity> {
    let text = text.to_uppercase();
    let (number, letters) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let suffix = match letters.trim_end_matches('B').trim_end_matches('I') {
        "" => unit.into(),
        prefix => format!("{prefix}i"),
    };
    format!("{}{suffix}", Some(number.trim()).filter(|number| !number.is_empty())?).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heap_sizes_are_read_in_each_runtimes_units() {
        let flags = [
            ("-Xmx2g", "2Gi"),
            ("OPTS=-Xms512M", "512Mi"),
            ("-XX:MaxHeapSize=1048576", "1Mi"),
            ("--max-old-space-size=4096", "4Gi"),
        ];
        for (word, size) in flags {
            assert_eq!(heap_of_flag(word), size.parse().ok(), "{word}");
        }
        assert_eq!(["-Xmx$(HEAP)", "-Xmx", "-Xss1m", "-XX:MaxRAMPercentage=75"].map(heap_of_flag), [None; 4]);
        assert_eq!(heap_of_setting(("GOMEMLIMIT", "3GiB")), "3Gi".parse().ok());
        assert_eq!(heap_of_setting(("MAX_HEAP_SIZE", "2048M")), "2Gi".parse().ok());
        assert_eq!(heap_of_setting(("GOMEMLIMIT", "off")), None);
    }

    #[test]
    fn buffers_are_read_in_each_databases_units() {
        for (name, value, size) in [
            ("shared_buffers", "1GB", "1Gi"),
            ("POSTGRESQL_SHARED_BUFFERS", "16384", "128Mi"),
            ("--innodb-buffer-pool-size", "2G", "2Gi"),
            ("maxmemory", "512mb", "512Mi"),
            ("--wiredTigerCacheSizeGB", "0.5", "512Mi"),
        ] {
            assert_eq!(buffers_of_setting((name, value)), size.parse().ok(), "{name}");
        }
        assert_eq!([("maxmemory-samples", "5"), ("maxmemory", "75%")].map(buffers_of_setting), [None; 2]);
    }
}
