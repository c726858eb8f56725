//! A digest of what a policy says, whatever its comments, its layout and the names of its files.
//!
//! Clusters keep it in the annotation of `mark`, so the same policy must give the same digest in every release.

use caulk_yaml::{Text, Value};
use sha2::{Digest, Sha256};

use super::Policy;

/// What these keys name is in the digest by its content, or in the case of the lock is no part of the policy.
const FILE_NAMES: [&str; 2] = ["extends", "lock"];

impl Policy {
    pub(super) fn digest_spec(&mut self, spec: &Value) {
        let mut said = spec.clone();
        for key in FILE_NAMES {
            said = said.without(key);
        }
        // The content of each patch is taken in by itself, whether it is inline or in a file.
        if said["patches"].is_list() {
            let entries = said["patches"].items().iter().map(|entry| entry.without("path").without("patch"));
            said = said.with("patches", Value::list(entries));
        }
        if said.has_children() {
            self.said.push(said);
        }
    }

    pub(super) fn digest_patch(&mut self, patch: &Value) {
        self.said.push(patch.clone());
    }

    /// Whether the policy has this very text as a value.
    pub fn says(&self, text: &str) -> bool {
        fn has(value: &Value, text: &str) -> bool {
            value.str() == text
                || value.items().iter().chain(value.entries().iter().map(|(_, it)| it)).any(|it| has(it, text))
        }
        self.said.iter().any(|said| has(said, text))
    }

    pub fn digest(&self) -> Text {
        let mut said = serde_json::Value::from(Value::list(&self.said));
        said.sort_all_objects();
        format!("sha256:{}", caulk_yaml::words::hex(&Sha256::digest(said.to_string()))).into()
    }
}
