//! The serde plumbing of strict reading.

use caulk_yaml::{NULL, Text, Value};
use serde::de::value::StrDeserializer;
use serde::de::{DeserializeSeed, Deserializer, Visitor};
use serde::{de, forward_to_deserialize_any};

use super::invalid::{Invalid, Within};
use crate::Quantity;

pub struct Strict<'a>(pub &'a Value);

impl<'de> Deserializer<'de> for Strict<'_> {
    type Error = Invalid;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        match self.0 {
            Value::Null => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(natural), _) => visitor.visit_u64(natural),
                (_, Some(negative)) => visitor.visit_i64(negative),
                _ => visitor.visit_f64(number.as_f64().unwrap_or_default()),
            },
            Value::String(text) => visitor.visit_str(text),
            Value::List(items) => visitor.visit_seq(Items(items.iter().enumerate())),
            Value::Map(map) => visitor.visit_map(MapEntries::new(map.entries().iter())),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    /// In a map of labels or resources, null stands for deletion and has no type.
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        match self.0 {
            Value::Map(map) => {
                visitor.visit_map(MapEntries::new(map.entries().iter().filter(|(_, value)| value.is_set())))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Invalid> {
        if let Some((key, _)) = self.0.entries().iter().find(|(key, _)| !fields.contains(&key.as_str())) {
            return Err(Invalid::unknown_key(key, fields));
        }
        match self.0 {
            // serde would read a list as the fields in order.
            Value::List(_) => Err(de::Error::invalid_type(de::Unexpected::Seq, &visitor)),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Invalid> {
        if name == "Quantity" && Quantity::of(self.0).is_none() {
            let text = self.0.as_text().map_or_else(|| self.0.to_string(), Text::to_string);
            text.parse::<Quantity>()?;
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Invalid> {
        match self.0 {
            Value::String(text) => visitor.visit_enum(StrDeserializer::new(text)),
            other => Err(de::Error::unknown_variant(&other.to_string(), variants)),
        }
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct seq tuple
        tuple_struct identifier ignored_any
    }
}

struct Items<I>(I);

impl<'de, 'a, I: Iterator<Item = (usize, &'a Value)>> de::SeqAccess<'de> for Items<I> {
    type Error = Invalid;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Invalid> {
        self.0.next().map(|(at, item)| seed.deserialize(Strict(item)).at_index(at)).transpose()
    }
}

struct MapEntries<'a, I> {
    rest: I,
    key: &'a str,
    value: &'a Value,
}

impl<I> MapEntries<'_, I> {
    fn new(rest: I) -> Self {
        Self { rest, key: "", value: &NULL }
    }
}

impl<'de, 'a, I: Iterator<Item = &'a (Text, Value)>> de::MapAccess<'de> for MapEntries<'a, I> {
    type Error = Invalid;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Invalid> {
        let Some((key, value)) = self.rest.next() else { return Ok(None) };
        (self.key, self.value) = (key, value);
        seed.deserialize(StrDeserializer::new(key)).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Invalid> {
        seed.deserialize(Strict(self.value)).at(self.key)
    }
}
