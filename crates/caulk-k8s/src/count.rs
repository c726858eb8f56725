//! A number of pods, or a share of them.

use caulk_yaml::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    Pods(i64),
    Percent(i64),
}

impl Count {
    pub fn of(value: &Value) -> Option<Self> {
        match value.str().strip_suffix('%') {
            Some(percent) => percent.parse().ok().map(Self::Percent),
            None => value.as_int().map(Self::Pods),
        }
    }

    pub fn to_value(self) -> Value {
        match self {
            Self::Pods(pods) => pods.into(),
            Self::Percent(_) => self.to_string().into(),
        }
    }

    /// How many of `total` pods this is. Budgets and surges both round up.
    pub fn among(self, total: i64) -> i64 {
        match self {
            Self::Pods(pods) => pods,
            Self::Percent(percent) => percent.saturating_mul(total).saturating_add(99) / 100,
        }
    }
}

impl std::fmt::Display for Count {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Pods(pods) => write!(f, "{pods}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}
