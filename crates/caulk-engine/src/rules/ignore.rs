//! `ignore`: accepts warnings and notes. Errors can't be accepted.

use caulk_yaml::{Text, words};
use schemars::JsonSchema;
use serde::de::{Deserialize, Deserializer, Error};

use super::key::{Declaration, Effect, Key, Reach};
use super::switch::Setting;
use crate::report::Id;

#[derive(Clone, Debug, serde::Deserialize, JsonSchema)]
#[serde(from = "Vec<NamedId>")]
pub struct Ignore(#[schemars(with = "Vec<NamedId>")] pub Vec<Id>);

/// One that `ignore` works for.
struct NamedId(Id);

fn offered() -> impl Iterator<Item = &'static str> {
    Id::ALL.iter().filter(|id| id.can_be_ignored()).map(|id| id.name())
}

impl<'de> Deserialize<'de> for NamedId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = Text::deserialize(deserializer)?;
        Id::named(&name).filter(|id| id.can_be_ignored()).map(Self).ok_or_else(|| {
            match words::closest(&name, offered()) {
                _ if Id::named(&name).is_some() => {
                    Error::custom(format_args!("`{name}` can't be ignored; delete it from the list"))
                }
                Some(near) => Error::custom(format_args!("no finding has the id `{name}`; did you mean `{near}`?")),
                None => Error::custom(format_args!("no finding has the id `{name}`; `caulk explain` lists them")),
            }
        })
    }
}

impl JsonSchema for NamedId {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "FindingId".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "enum": Vec::from_iter(offered())})
    }
}

impl From<Vec<NamedId>> for Ignore {
    fn from(ids: Vec<NamedId>) -> Self {
        Self(ids.into_iter().map(|named| named.0).collect())
    }
}

impl Setting for Ignore {
    fn refine(&mut self, later: &Self) {
        self.0.extend(&later.0);
    }

    fn only_exempts(&self) -> bool {
        true
    }
}

impl Key for Ignore {
    const DECLARATION: Declaration = Declaration::new(Effect::Reports, Reach::AnyObject);
}
