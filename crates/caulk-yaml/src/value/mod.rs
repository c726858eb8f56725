//! The data that rules work on: JSON's model, with ordered maps and cheap copies.
//!
//! Collections are shared until written to. A copy of an object therefore costs one counter, and comparing it with
//! its edited self only visits the branches that were edited.

mod align;
mod json;
mod ordered;
mod path;
mod pool;

pub use align::{align, fingerprint};
use ecow::EcoVec;
pub use ordered::{Finder, Map, MapEditor, is_same_key};
pub use path::{Path, Step};
pub use pool::Pool;
use serde_json::Number;

/// An immutable string that is stored inline when it is short.
pub type Text = smol_str::SmolStr;

/// A list that is shared until written to.
pub type List = EcoVec<Value>;

#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(from = "serde_json::Value", into = "serde_json::Value")]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(Text),
    List(List),
    Map(Map),
}

/// What indexing yields for anything absent. To Kubernetes, absent and null are the same.
pub static NULL: Value = Value::Null;

/// Builds a [`Value::Map`], leaving out the entries that are null.
#[macro_export]
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        $crate::Value::take_set_entries(&mut [
            $(($crate::Text::from($key), $crate::Value::from($value))),*
        ])
    };
}

impl Value {
    pub fn list<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    /// A map of the entries that aren't null. The keys must be distinct.
    pub fn of_set_entries(entries: impl IntoIterator<Item = (Text, Self)>) -> Self {
        Self::take_set_entries(&mut Vec::from_iter(entries))
    }

    /// Like [`Self::of_set_entries`]. It counts them first, so as to allocate once.
    pub fn take_set_entries(entries: &mut [(Text, Self)]) -> Self {
        let mut count = 0;
        for at in 0..entries.len() {
            if entries[at].1.is_set() {
                entries.swap(count, at);
                count += 1;
            }
        }
        Self::Map(entries[..count].iter_mut().map(std::mem::take).collect())
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_set(&self) -> bool {
        !self.is_null()
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    pub fn is_false(&self) -> bool {
        matches!(self, Self::Bool(false))
    }

    pub fn is_map(&self) -> bool {
        matches!(self, Self::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self, Self::List(_))
    }

    /// Whether this is a list or map with something in it.
    pub fn has_children(&self) -> bool {
        !self.items().is_empty() || !self.entries().is_empty()
    }

    pub fn as_text(&self) -> Option<&Text> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// The string, or `""` for anything else: Go's reading of an absent string field.
    pub fn str(&self) -> &str {
        self.as_text().map_or("", Text::as_str)
    }

    /// The integer, also where a template put quotes around it.
    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Number(number) => number.as_i64(),
            Self::String(text) => text.parse().ok(),
            _ => None,
        }
    }

    /// The items of a list; none for anything else.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    /// The strings of a list.
    pub fn strings(&self) -> impl Iterator<Item = &str> + Clone {
        self.items().iter().map(Self::str)
    }

    /// The entries of a map; none for anything else.
    pub fn entries(&self) -> &[(Text, Self)] {
        match self {
            Self::Map(map) => map.entries(),
            _ => &[],
        }
    }

    /// This value, or `fallback` where it is null.
    pub fn or<'a>(&'a self, fallback: &'a Self) -> &'a Self {
        if self.is_null() { fallback } else { self }
    }

    /// A copy of this map with `key` set. Anything but a map counts as an empty one.
    #[must_use]
    pub fn with(&self, key: &str, value: impl Into<Self>) -> Self {
        let mut map = self.to_map();
        map.insert(key, value.into());
        Self::Map(map)
    }

    /// A copy of this map without `key`. Anything but a map counts as an empty one.
    #[must_use]
    pub fn without(&self, key: &str) -> Self {
        let mut map = self.to_map();
        map.remove(key);
        Self::Map(map)
    }

    /// A copy of this map; an empty one for anything else.
    pub fn to_map(&self) -> Map {
        match self {
            Self::Map(map) => map.clone(),
            _ => Map::default(),
        }
    }

    /// A number or a boolean as a string, and anything else as it is.
    #[must_use]
    pub fn stringified(&self) -> Self {
        if matches!(self, Self::Bool(_) | Self::Number(_)) { self.to_string().into() } else { self.clone() }
    }

    /// What kind of value this is, for messages that must not show the value itself.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "nothing",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::List(_) => "a list",
            Self::Map(_) => "a mapping",
        }
    }
}

/// Maps are equal whatever the order of their keys.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::String(a), Self::String(b)) => a == b,
            (Self::List(a), Self::List(b)) => std::ptr::eq(a.as_slice(), b.as_slice()) || a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            _ => false,
        }
    }
}

/// Compact JSON.
impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        serde_json::Value::from(self.clone()).fmt(f)
    }
}

impl std::ops::Index<&str> for Value {
    type Output = Self;

    #[inline]
    fn index(&self, key: &str) -> &Self {
        if let Self::Map(map) = self { map.get(key) } else { &NULL }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Number(value.into())
    }
}

impl From<&str> for Value {
    fn from(value: &str) -> Self {
        Self::String(value.into())
    }
}

impl From<String> for Value {
    fn from(value: String) -> Self {
        Self::String(value.into())
    }
}

impl From<Text> for Value {
    fn from(value: Text) -> Self {
        Self::String(value)
    }
}

impl From<&Self> for Value {
    fn from(value: &Self) -> Self {
        value.clone()
    }
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
