//! The value of a key as a policy writes it: its settings, `true` or `false`.

use std::borrow::Cow;
use std::marker::PhantomData;

use caulk_k8s::Version;
use caulk_k8s::decode::Invalid;
use caulk_yaml::Text;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserialize, Deserializer, IntoDeserializer};

/// The settings of one key.
pub trait Setting: Clone {
    /// What `true` stands for, if anything.
    fn when_true() -> Option<Self> {
        None
    }

    /// What to write in the place of a bare word that belongs one level down.
    fn spelling_of(_word: &str) -> Option<String> {
        None
    }

    /// Checks what the types alone don't.
    fn check(&self) -> Result<(), Invalid> {
        Ok(())
    }

    /// Takes in what a later rule says.
    fn refine(&mut self, later: &Self);

    /// The fields in which it asks for less than `other`, in a cluster of this version.
    fn below(&self, _other: &Self, _: Version) -> Vec<Text> {
        Vec::new()
    }

    /// Whether it asks for nothing to be done.
    fn only_exempts(&self) -> bool {
        false
    }
}

#[derive(Clone, Debug)]
pub enum Switch<S> {
    /// `false`, which discards what earlier rules said.
    Off,
    Set(S),
}

impl<S: Setting> Switch<S> {
    pub fn check(&self) -> Result<(), Invalid> {
        self.setting().map_or(Ok(()), S::check)
    }

    pub fn only_exempts(&self) -> bool {
        self.setting().is_none_or(S::only_exempts)
    }

    pub fn setting(&self) -> Option<&S> {
        match self {
            Self::Off => None,
            Self::Set(setting) => Some(setting),
        }
    }
}

impl<'de, S: Setting + Deserialize<'de>> Deserialize<'de> for Switch<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SwitchVisitor(PhantomData))
    }
}

/// An untagged enum would do, but for its one error message for every mistake.
struct SwitchVisitor<S>(PhantomData<S>);

impl<'de, S: Setting + Deserialize<'de>> de::Visitor<'de> for SwitchVisitor<S> {
    type Value = Switch<S>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the key's settings, or false")
    }

    fn visit_bool<E: de::Error>(self, is_on: bool) -> Result<Switch<S>, E> {
        match S::when_true() {
            _ if !is_on => Ok(Switch::Off),
            Some(setting) => Ok(Switch::Set(setting)),
            None => Err(E::custom("`true` has no meaning for this key; give its settings, or `false`")),
        }
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Switch<S>, E> {
        S::deserialize(number.into_deserializer()).map(Switch::Set)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Switch<S>, E> {
        S::deserialize(number.into_deserializer()).map(Switch::Set)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Switch<S>, E> {
        match S::spelling_of(text) {
            Some(spelling) => Err(E::custom(format_args!("expected a mapping; write `{spelling}`"))),
            None => S::deserialize(text.into_deserializer()).map(Switch::Set),
        }
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Switch<S>, A::Error> {
        S::deserialize(ListOnly(SeqAccessDeserializer::new(items))).map(Switch::Set)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, entries: A) -> Result<Switch<S>, A::Error> {
        S::deserialize(MapAccessDeserializer::new(entries)).map(Switch::Set)
    }
}

/// Keeps serde from reading a list as the fields of a struct, in order.
struct ListOnly<D>(D);

impl<'de, D: Deserializer<'de>> Deserializer<'de> for ListOnly<D> {
    type Error = D::Error;

    fn deserialize_any<V: de::Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_any(visitor)
    }

    fn deserialize_struct<V: de::Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, D::Error> {
        Err(de::Error::invalid_type(de::Unexpected::Seq, &visitor))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<S: Setting + JsonSchema> JsonSchema for Switch<S> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Switch{}", S::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let flags: &[bool] = if S::when_true().is_some() { &[true, false] } else { &[false] };
        schemars::json_schema!({"anyOf": [generator.subschema_for::<S>(), {"enum": flags}]})
    }
}
