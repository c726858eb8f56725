//! Ways to lay one value over another: kustomize's two kinds of patch, and the policy's own fragments.

mod json;
pub mod overlay;
mod strategic;

use crate::decode::Invalid;
use crate::k8s::WorkloadKind;
use crate::value::Value;

pub use json::JsonPatch;
pub use strategic::{Options, StrategicPatch};

#[derive(Clone, Debug)]
pub enum Patch {
    Strategic(StrategicPatch),
    Json(JsonPatch),
}

/// An object after a patch.
pub struct Patched {
    /// Null if the patch deletes it.
    pub value: Value,
    /// The lists that held already what the patch appends.
    pub unchanged_lists: Vec<String>,
}

impl Patch {
    /// `kind` is the object's, if it is a workload. No error shows a value of the object or the patch.
    pub fn apply(&self, object: &Value, kind: Option<&WorkloadKind>) -> Result<Patched, Invalid> {
        match self {
            Self::Strategic(patch) => Ok(Patched { value: patch.apply(object, kind)?, unchanged_lists: Vec::new() }),
            Self::Json(patch) => patch.apply(object),
        }
    }
}
