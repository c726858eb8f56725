//! The settings of `podSecurity`.

use caulk_k8s::Version;
use caulk_k8s::decode::{Invalid, Within};
use caulk_k8s::pod_security::{Level, Standard};
use caulk_yaml::{Text, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::rules::switch::Setting;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct PodSecurity {
    /// The level to reach. The default is `restricted`.
    level: Option<Level>,
    /// The version of the standard, `v1.N` or `latest`. The default is the cluster's.
    #[serde(default)]
    #[schemars(with = "Option<String>")]
    version: Value,
    /// Makes a pod that can't reach the level an error.
    pub enforce: Option<bool>,
    /// The UID for containers whose manifest names none, and whose image isn't known to have a user other than root.
    pub run_as_user: Option<u32>,
    /// For images that no lock describes. `true` bets that they work without root and capabilities, and `false` adds
    /// only what is safe for any image. Without this or `runAsUser`, a change that could stop one is an error.
    assume_non_root: Option<bool>,
    /// Lets a pod bind ports below 1024, with a sysctl, if it serves one. The default is to do so for locked images.
    pub low_ports: Option<bool>,
    /// Fills `readOnlyRootFilesystem: true`.
    read_only_root_filesystem: Option<bool>,
    /// Paths that get an emptyDir, in containers with a read-only root.
    writable_paths: Option<Vec<Text>>,
    /// With `true`, fills the `warn` and `audit` labels of Namespaces in the input; with `enforce`, that label too.
    #[serde(default)]
    #[schemars(extend("enum" = [true, false, "enforce"]))]
    label_namespace: Value,
    /// Removes `runAsUser`, `runAsGroup` and `fsGroup`, which OpenShift assigns.
    remove_fixed_ids: Option<bool>,
    /// Whether these settings come from a trial.
    #[serde(skip)]
    pub is_tried: bool,
}

/// What the policy stakes on an image that no lock describes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bet {
    /// It doesn't say.
    Unstated,
    Nothing,
    /// That it needs no capabilities and doesn't escalate, where the manifest shows that it isn't root.
    NoCapabilities,
    /// The same, and that it isn't root.
    NonRoot,
}

impl PodSecurity {
    pub fn standard(&self, cluster: Version) -> Standard {
        Standard { level: self.level.unwrap_or(Level::Restricted), version: self.pinned_version().unwrap_or(cluster) }
    }

    pub fn pinned_version(&self) -> Option<Version> {
        Version::of_standard(self.version.str())
    }

    pub fn enforces(&self) -> bool {
        self.enforce == Some(true)
    }

    /// A UID is a bet too, and so is leaving it to OpenShift, which also drops all capabilities.
    pub fn bet(&self) -> Bet {
        match self.assume_non_root {
            Some(true) => Bet::NonRoot,
            Some(false) if self.is_tried => Bet::NoCapabilities,
            Some(false) => Bet::Nothing,
            None if self.is_tried || self.run_as_user.is_some() || self.removes_fixed_ids() => Bet::NonRoot,
            None => Bet::Unstated,
        }
    }

    /// Whether they would refuse a pod for its unknown image.
    pub fn lack_a_bet(&self) -> bool {
        self.level != Some(Level::Baseline) && self.bet() == Bet::Unstated
    }

    pub fn wants_read_only_root(&self) -> bool {
        self.read_only_root_filesystem == Some(true)
    }

    pub fn writable_paths(&self) -> &[Text] {
        self.writable_paths.as_deref().unwrap_or_default()
    }

    pub fn removes_fixed_ids(&self) -> bool {
        self.remove_fixed_ids == Some(true)
    }

    /// The Namespace labels to fill.
    pub fn namespace_modes(&self) -> &'static [&'static str] {
        match &self.label_namespace {
            Value::Bool(true) => &["warn", "audit"],
            Value::String(_) => &["warn", "audit", "enforce"],
            _ => &[],
        }
    }
}

impl Setting for PodSecurity {
    fn when_true() -> Option<Self> {
        Some(Self { level: Some(Level::Restricted), ..Self::default() })
    }

    fn spelling_of(word: &str) -> Option<String> {
        matches!(word, "restricted" | "baseline").then(|| format!("{{level: {word}}}"))
    }

    fn below(&self, floor: &Self, cluster: Version) -> Vec<Text> {
        let is_dropped = |flag: fn(&Self) -> Option<bool>| flag(floor) == Some(true) && flag(self) != Some(true);
        let (ours, theirs) = (self.standard(cluster), floor.standard(cluster));
        let fields = [
            ("level", ours.level < theirs.level),
            ("version", ours.version < theirs.version),
            ("enforce", is_dropped(|settings| settings.enforce)),
            ("assumeNonRoot", floor.bet() == Bet::NonRoot && self.assume_non_root == Some(false)),
            ("readOnlyRootFilesystem", is_dropped(|settings| settings.read_only_root_filesystem)),
            ("labelNamespace", self.namespace_modes().len() < floor.namespace_modes().len()),
        ];
        fields.into_iter().filter(|(_, is_below)| *is_below).map(|(field, _)| field.into()).collect()
    }

    fn check(&self) -> Result<(), Invalid> {
        let refuse = |key: &str, message: &str, help: &str| Err(Invalid::new(message, help).at(key));
        if self.version.is_set() && self.pinned_version().is_none() {
            refuse("version", "this is not a version of the standard", "write one like `v1.34`, or `latest`")
        } else if self.run_as_user.is_some_and(|uid| uid == 0 || i32::try_from(uid).is_err()) {
            refuse(
                "runAsUser",
                "this is not the UID of an ordinary user",
                "use one from 1 to 2147483647, such as 65532",
            )
        } else if self.run_as_user.is_some() && self.removes_fixed_ids() {
            refuse("runAsUser", "`runAsUser` sets what `removeFixedIds` removes", "keep one of them")
        } else if !matches!(self.label_namespace, Value::Null | Value::Bool(_))
            && self.label_namespace.str() != "enforce"
        {
            refuse("labelNamespace", "unknown value", "use `true`, `false` or `enforce`")
        } else if self.writable_paths().iter().any(|path| !path.starts_with('/') || path.trim_matches('/').is_empty()) {
            refuse("writablePaths", "a writable path must be absolute, and not the root", "write one like /tmp")
        } else {
            Ok(())
        }
    }

    fn refine(&mut self, later: &Self) {
        *self = Self {
            level: later.level.or(self.level),
            version: later.version.or(&self.version).clone(),
            enforce: later.enforce.or(self.enforce),
            run_as_user: later.run_as_user.or(self.run_as_user),
            assume_non_root: later.assume_non_root.or(self.assume_non_root),
            low_ports: later.low_ports.or(self.low_ports),
            read_only_root_filesystem: later.read_only_root_filesystem.or(self.read_only_root_filesystem),
            writable_paths: later.writable_paths.clone().or(self.writable_paths.take()),
            label_namespace: later.label_namespace.or(&self.label_namespace).clone(),
            remove_fixed_ids: later.remove_fixed_ids.or(self.remove_fixed_ids),
            is_tried: later.is_tried || self.is_tried,
        };
    }
}
