//! Writes the report where `--report` says, and over nothing that a user would miss.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::{fs, io};

use caulk_engine::error::Error;
use caulk_engine::report::{Id, Report};

use super::args::Options;

pub fn save(report: &Report, options: &Options) -> Result<(), Error> {
    let Some(path) = options.report() else { return Ok(()) };
    let refuse = |message: String, help: &str| Err(Error::new(Id::InvalidCall, message, help));
    if path == Path::new("-") {
        let help = "name a file; `caulk check --format json` prints a report";
        return refuse("the report can't go to `-`, as standard output is taken".into(), help);
    }
    let is_read = is_among(&path, &options.configs()) || is_among(&path, &options.installation.existing);
    if is_read || holds_objects(&path) {
        let message = format!("the report would overwrite or join a policy or manifests at {}", path.display());
        return refuse(message, "give `--report` a path of its own");
    }
    write(report, &path, options.cluster().namespace.as_deref())
        .or_else(|cause| refuse(format!("can't write {}: {cause}", path.display()), "check the path of `--report`"))
}

fn write(report: &Report, path: &Path, namespace: Option<&str>) -> io::Result<()> {
    let is_folder = path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
    let mut file = BufWriter::new(if is_folder { create_in(path, namespace)? } else { File::create(path)? });
    serde_json::to_writer_pretty(&mut file, report)?;
    file.write_all(b"\n")?;
    file.flush()
}

/// A new file, so that releases which are rendered side by side each keep their report.
fn create_in(folder: &Path, namespace: Option<&str>) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let mut number = 1;
    loop {
        match File::create_new(folder.join(format!("{}-{number}.json", namespace.unwrap_or("report")))) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => number += 1,
            created => return created,
        }
    }
}

/// A file in one of the folders counts too: in that of a mounted ConfigMap, every file is a key of the policy.
fn is_among(path: &Path, inputs: &[PathBuf]) -> bool {
    let folder = std::path::absolute(path).ok().and_then(|path| path.parent()?.canonicalize().ok());
    let places = [path.canonicalize().ok(), folder];
    inputs.iter().filter_map(|input| input.canonicalize().ok()).any(|input| places.contains(&Some(input)))
}

/// Goes by the content, since a run that fails early hasn't learnt of every file that it was to read.
fn holds_objects(path: &Path) -> bool {
    /// Every manifest, policy, lock and patch has one of these keys, or `metadata`, which ends like one.
    const KEYS: [&str; 5] = ["kind", "spec", "data", "Data", "path"];
    let Some(text) = path.is_file().then(|| fs::read_to_string(path).ok()).flatten() else { return false };
    let is_report =
        text.split('"').take(2).map(str::trim).eq(["{", "findings"]) || text.contains("\n  \"findings\": [");
    let has_a_key = KEYS.iter().any(|key| text.contains(&format!("{key}:")) || text.contains(&format!("{key}\"")));
    // A chart's values have no key to tell them by.
    let is_yaml = path.extension().is_some_and(|end| end == "yaml" || end == "yml") && !text.trim().is_empty();
    !is_report && (has_a_key || is_yaml)
}
