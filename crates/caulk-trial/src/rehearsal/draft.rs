//! A policy that isn't on disk yet, and the stamp that says what it was rehearsed with.

use std::path::PathBuf;

use caulk_engine::error::Error;
use caulk_engine::host::{Input, Run};
use caulk_engine::policy::Policy;
use caulk_k8s::{Cluster, Version, resource};
use caulk_yaml::{Source, Value, map, words};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The output as it will be read once it is saved, with the flags of this call.
#[derive(Clone, Serialize, Deserialize)]
pub struct Draft {
    pub path: PathBuf,
    pub text: String,
    /// The policy of `CAULK_CONFIG`.
    pub standing: Option<PathBuf>,

    /// Where the real release is installed.
    pub namespace: String,
    pub minor_version: Option<u32>,
}

impl Draft {
    pub fn with_text(&self, text: &str) -> Self {
        Self { text: text.into(), ..self.clone() }
    }

    pub fn cluster(&self) -> Cluster {
        Cluster { stated_version: self.minor_version.map(Version), namespace: Some(self.namespace.as_str().into()) }
    }

    /// With no lock opened yet.
    pub fn read(&self) -> Result<Policy, Error> {
        let floor = Some(Policy::load(self.standing.as_deref(), &[], None)?).filter(|it| !it.floors.is_empty());
        let mut policy = floor.unwrap_or_default();
        let source = Source::new(self.path.to_string_lossy(), &*self.text);
        policy.add_source(&source, self.path.parent().unwrap_or(&self.path))?;

        Ok(policy)
    }

    /// A render, and the whole policy for it.
    pub fn open(&self, render: &str) -> Result<(Input, Policy), Error> {
        let policy = self.read()?;
        let input = Input::read(&[Source::new("the render", render)], &policy)?;
        let policy = input.complete(policy, &self.cluster())?;
        Ok((input, policy))
    }
}

/// A digest of what the policy makes of the chart, from the runs on two renders, and of the `terms` of the rehearsal.
///
/// It leaves out what differs between the two, such as a new password, and all that a Secret's value could be guessed by.
pub fn stamp(runs: [&Run<'_>; 2], terms: &[&str]) -> String {
    let [one, other] = runs.map(|run| Value::list(run.release.values().map(without_secrets)));
    let mut said = serde_json::Value::from(Value::list([common(&one, &other), Value::list(terms.iter().copied())]));
    said.sort_all_objects();
    format!("sha256:{}", words::hex(&Sha256::digest(said.to_string())))
}

fn without_secrets(object: &Value) -> Value {
    let keys = |field: &str| Value::list(object[field].entries().iter().map(|(key, _)| key.clone()));
    if resource::is_secret(object) {
        object.with("data", keys("data")).with("stringData", keys("stringData"))
    } else {
        object.clone()
    }
}

fn common(one: &Value, other: &Value) -> Value {
    match one {
        Value::Map(_) => Value::of_set_entries(one.entries().iter().map(|(key, value)| match key.as_str() {
            "annotations" => (key.clone(), common(&lasting_annotations(value), &other[key])),
            _ => (key.clone(), common(value, &other[key])),
        })),
        Value::List(_) => {
            let others = other.items().iter().chain(std::iter::repeat(&caulk_yaml::NULL));
            Value::list(one.items().iter().zip(others).map(|(one, other)| common(one, other)))
        }
        _ if one == other => one.clone(),
        // A file with a random line in it still has the others.
        _ => Value::list(one.str().lines().zip(other.str().lines()).filter(|(a, b)| a == b).map(|(line, _)| line)),
    }
}

/// Without checksums, which may be a Secret's, and without times, which two renders in one second share.
fn lasting_annotations(annotations: &Value) -> Value {
    let is_a_time = |text: &str| text.starts_with(['1', '2']) && text.bytes().filter(u8::is_ascii_digit).count() >= 10;
    let is_a_checksum =
        |text: &str| text.len() >= 32 && text.trim_start_matches("sha256:").bytes().all(|it| it.is_ascii_hexdigit());
    let lasting = annotations
        .entries()
        .iter()
        .filter(|(_, value)| !is_a_time(value.stringified().str()) && !is_a_checksum(value.str()));
    lasting.fold(map! {}, |all, (key, value)| all.with(key, value))
}
