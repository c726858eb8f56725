//! Ways to lay one value over another: kustomize's two kinds of patch, and the policy's own fragments.

mod json;
pub mod overlay;
mod strategic;

use caulk_yaml::Value;
pub use json::{JsonPatch, Patched};
pub use strategic::{PatchOptions, StrategicPatch};

use crate::decode::Invalid;
use crate::{WorkloadKind, bookkeeping};

#[derive(Clone, Debug)]
pub enum Patch {
    Strategic(StrategicPatch),
    Json(JsonPatch),
}

impl Patch {
    /// `kind` is the object's, if it is a workload. If the patch `may_be_repeated`, to remove what is absent is no
    /// error. No error shows a value of the object or the patch.
    pub fn apply(
        &self,
        object: &Value,
        kind: Option<&WorkloadKind>,
        may_be_repeated: bool,
    ) -> Result<Patched, Invalid> {
        let mut patched = match self {
            Self::Strategic(patch) => Patched { value: patch.apply(object, kind)?, unchanged_lists: Vec::new() },
            Self::Json(patch) => patch.apply(object, may_be_repeated)?,
        };
        // The next patch may know the object by a name that only these remember.
        bookkeeping::restore(&mut patched.value, object);
        Ok(patched)
    }
}
