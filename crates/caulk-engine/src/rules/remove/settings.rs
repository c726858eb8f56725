//! The settings of `remove`.

use caulk_k8s::decode::{Invalid, Within};
use caulk_yaml::Text;
use schemars::JsonSchema;
use serde::Deserialize;

use super::flags::Flag;
use crate::rules::switch::Setting;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Remove {
    /// `remove: true`.
    #[serde(skip)]
    pub(super) is_whole: bool,
    /// Containers and init containers, by name.
    pub(super) containers: Vec<Text>,
    /// Volumes by name, with their mounts.
    pub(super) volumes: Vec<Text>,
    /// Variables, by name.
    pub(super) env: Vec<Text>,
    /// Flags. `--x=*` goes with any value, `--x=y` only with that one, and `--x=` never takes the next word along.
    /// A plain `--x` is an error where a word follows that may be its value or not.
    pub(super) args: Vec<Flag>,
}

impl Setting for Remove {
    fn when_true() -> Option<Self> {
        Some(Self { is_whole: true, ..Self::default() })
    }

    fn check(&self) -> Result<(), Invalid> {
        let names = self.containers.len() + self.volumes.len() + self.env.len() + self.args.len();
        if !self.is_whole && names == 0 {
            return Err(Invalid::new(
                "this removes nothing",
                "list `containers`, `volumes`, `env` or `args`, or write `true`",
            ));
        }
        match self.containers.iter().position(|name| name == "*") {
            Some(at) => {
                Err(Invalid::new("a pod needs a container", "name those that should go").at_index(at).at("containers"))
            }
            None => Ok(()),
        }
    }

    fn refine(&mut self, later: &Self) {
        self.is_whole |= later.is_whole;
        self.containers.extend_from_slice(&later.containers);
        self.volumes.extend_from_slice(&later.volumes);
        self.env.extend_from_slice(&later.env);
        self.args.extend_from_slice(&later.args);
    }
}
