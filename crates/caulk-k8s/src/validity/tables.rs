//! Holds values against the tables.

use caulk_yaml::{Value, words};

use super::constraint::{Constraint, Expected, INT32};
use super::inspector::Inspector;
use super::place::{Place, repeats};

impl Inspector<'_> {
    pub fn apply(&mut self, map: Place<'_>, rules: &[Constraint]) {
        for (key, field) in map.entries() {
            for rule in rules.iter().filter(|rule| rule.is_for(key)) {
                match rule {
                    Constraint::Needs(_, expected) if field.is_given() => self.expect(field, expected),
                    Constraint::May(_, expected) => self.expect(field, expected),
                    Constraint::With(_, check) => check(self, map),
                    Constraint::Unique(_, by) => self.unique(field, by),
                    Constraint::Longest(_, most) if field.value.items().len() > *most => {
                        self.refuse(field, format_args!("can have at most {most} items"));
                    }
                    _ => {}
                }
            }
        }
        // Most rules are of these two kinds, and are passed over faster here than by the `match`.
        for rule in rules.iter().filter(|rule| !matches!(rule, Constraint::May(..) | Constraint::With(..))) {
            match rule {
                Constraint::Needs(name, _) if !map.get(name).is_given() => self.lacks(map, name),
                Constraint::ExactlyOne(fields) => self.choice(map, fields, 1),
                Constraint::AtMostOne(fields) => self.choice(map, fields, 0),
                Constraint::Always(check) => check(self, map),
                Constraint::Also(rules) => self.apply(map, rules),
                _ => {}
            }
        }
    }

    pub fn expect(&mut self, place: Place<'_>, expected: &Expected) {
        let value = place.value;
        // Go reads a null item as an empty one.
        let text = value.as_text().map(|text| text.as_str()).or(value.is_null().then_some(""));
        match expected {
            Expected::Flag if !matches!(value, Value::Bool(_)) => self.refuse(place, "must be `true` or `false`"),
            Expected::Range(least, most) if !is_within(value, *least, *most) => {
                let has_top = *most < INT32 || value.as_int() > Some(*most);
                let range = if has_top { format!("from {least} to {most}") } else { format!("of {least} or more") };
                self.refuse(place, format_args!("must be a number {range}"));
            }
            Expected::OneOf(choices) if !text.is_some_and(|text| choices.contains(&text)) => {
                self.refuse(place, format_args!("must be {}", listed(choices, "or")));
            }
            Expected::Text(test, what) if !text.is_some_and(test) => self.refuse(place, format_args!("must be {what}")),
            Expected::Such(test, what) if !test(value) => self.refuse(place, format_args!("must be {what}")),
            Expected::OrEmpty(expected) if place.is_given() => self.expect(place, expected),
            Expected::List(_) if !value.is_list() => self.refuse(place, "must be a list"),
            Expected::List(expected) => place.items().for_each(|item| self.expect(item, expected)),
            Expected::Map(_) | Expected::Entries(..) if value.is_set() && !value.is_map() => {
                self.refuse(place, "must be a mapping");
            }
            Expected::Map(rules) => self.apply(place, rules),
            Expected::Entries(is_key, expected) => {
                for (key, entry) in place.entries() {
                    if is_key(key) { self.expect(entry, expected) } else { self.refuse(entry, "is not a valid key") }
                }
            }
            _ => {}
        }
    }

    #[cold]
    fn lacks(&mut self, map: Place<'_>, field: &str) {
        let operator_supplies_it = matches!(field, "image" | "containers") && self.workload.is_partial();
        if !operator_supplies_it {
            self.add(&[map.get(field), map], format!("{map} needs `{field}`"));
        }
    }

    fn choice(&mut self, map: Place<'_>, fields: &[&str], least: usize) {
        let chosen = map.entries().filter(|(key, field)| fields.contains(key) && field.is_given());
        if !(least..=1).contains(&chosen.clone().count()) {
            let parts: Vec<_> = chosen.map(|(_, field)| field).chain([map]).collect();
            let demand = if least == 1 { "needs exactly" } else { "can have only" };
            self.add(&parts, format!("{map} {demand} one of {}", listed(fields, "and")));
        }
    }

    fn unique(&mut self, list: Place<'_>, by: &str) {
        let keyed = list.items().map(|item| (item.value[by].str(), item)).filter(|(key, _)| !key.is_empty());
        for (later, earlier) in repeats(keyed) {
            let message = format!("{list} has two items whose `{by}` is `{}`", later.get(by).str());
            self.add(&[later.get(by), earlier.get(by), later, earlier], message);
        }
    }
}

/// Whether it is a whole number in that range. The API server takes none in quotes.
pub fn is_within(value: &Value, least: i64, most: i64) -> bool {
    let Value::Number(number) = value else { return false };
    let whole = || number.as_f64().filter(|float| float.fract() == 0.0).map(|float| float as i64);
    number.as_i64().or_else(whole).is_some_and(|number| (least..=most).contains(&number))
}

/// "`a`, `b` or `c`".
fn listed(choices: &[&str], conjunction: &str) -> String {
    let quoted: Vec<_> = choices.iter().map(|choice| format!("`{choice}`")).collect();
    match quoted.as_slice() {
        [most @ .., last] if !most.is_empty() => format!("{} {conjunction} {last}", words::list(most, usize::MAX)),
        _ => quoted.concat(),
    }
}
