//! What applying a patch gives.

use caulk_yaml::Value;

/// An object after a patch.
pub struct Patched {
    /// Null if the patch deletes it.
    pub value: Value,
    /// The lists that held already what the patch appends.
    pub unchanged_lists: Vec<String>,
}
