//! Seeded properties of reading and splicing, over documents in every style.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};

use super::readers::readers_agree;
use super::tests::documents;
use super::to_yaml;
use crate::map;
use crate::value::{Path, Text, Value};

fn config(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").ok().and_then(|cases| cases.parse().ok()).unwrap_or(cases);
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() }
}

/// Checks a property that has nothing to say about some cases, and tells so by returning false. It fails if fewer than
/// `percent` of the cases were judged, as it would otherwise pass by judging none.
#[track_caller]
fn holds_for_at_least<S: Strategy>(percent: u32, cases: S, property: impl Fn(S::Value) -> bool) {
    let (mut runner, judged) = (TestRunner::new(config(3000)), Cell::new(0));
    let count = |case| {
        judged.set(judged.get() + u32::from(property(case)));
        Ok(())
    };
    runner.run(&cases, count).unwrap();
    let all = runner.config().cases;
    assert!(judged.get() * 100 >= all * percent, "only {} of {all} cases were judged", judged.get());
}

fn tricky_string() -> impl Strategy<Value = String> {
    let parts = [
        "a", "on", "0644", "1e3", " ", "\n", "\r", "\t", "#", ": ", "-", "'", "\"", "\\", "é", "\u{85}", "\u{2028}",
        "~", "{", "]", ",", "?", "&", "*", "<<", "=", "---", "...", "\u{7f}", "\u{feff}", "|", "10", "m", "\0",
    ];
    prop::collection::vec(select(parts.to_vec()), 0..4).prop_map(|parts| parts.concat())
}

fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (0..3i64).prop_map(Value::from),
        select(vec!["a", "b", "two\nlines\n", "kept\n\n"]).prop_map(Value::from),
        tricky_string().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![prop::collection::vec(inner.clone(), 0..4).prop_map(Value::list), map_of(inner, 0)]
    })
}

fn map_of(values: impl Strategy<Value = Value>, fewest: usize) -> impl Strategy<Value = Value> {
    let keys = select(vec!["a", "b", "c", "name", "on", "x y"]).prop_map(Text::from);
    prop::collection::btree_map(keys, values, fewest..4).prop_map(|entries| Value::Map(entries.into_iter().collect()))
}

/// Writes a value as people and templates might, taking each choice of style from a list of dice rolls.
struct Scribe {
    dice: std::iter::Cycle<std::vec::IntoIter<u8>>,
    out: String,
    anchors: Vec<Value>,
}

impl Scribe {
    fn write(value: &Value, dice: Vec<u8>) -> String {
        let mut scribe = Self { dice: dice.into_iter().cycle(), out: String::new(), anchors: Vec::new() };
        if scribe.one_in(3) {
            scribe.out += "---\n# Source: é\n";
        }
        if scribe.one_in(6) {
            scribe.flow_content(value, 0)
        } else {
            scribe.block(value, 0)
        }
        if !scribe.one_in(5) {
            scribe.out += "\n";
        }
        if scribe.one_in(5) { scribe.out.replace('\n', "\r\n") } else { scribe.out }
    }

    fn roll(&mut self, sides: u8) -> usize {
        usize::from(self.dice.next().unwrap_or(1) % sides)
    }

    fn one_in(&mut self, sides: u8) -> bool {
        self.roll(sides) == usize::from(sides) - 1
    }

    fn new_line(&mut self, column: usize) {
        self.out += &format!("\n{:column$}", "");
    }

    fn comment(&mut self) {
        if self.one_in(4) {
            self.out += " # é: [x,";
        }
    }

    /// Writes an alias for `value` and returns `None`, or else tells whether it wrote an anchor.
    fn properties(&mut self, value: &Value) -> Option<bool> {
        if let Some(anchor) = self.anchors.iter().position(|known| known == value).filter(|_| !self.one_in(3)) {
            self.out += &format!(" *a{anchor} ");
            return None;
        }
        let is_anchored = !value.items().iter().chain(value.entries().iter().map(|(_, v)| v)).any(Value::has_children)
            && self.one_in(3);
        if is_anchored {
            self.out += &format!(" &a{}", self.anchors.len());
            self.anchors.push(value.clone());
        }
        Some(is_anchored)
    }

    fn block(&mut self, value: &Value, column: usize) {
        let entries = value.entries().iter().map(|(key, value)| (Some(key), value));
        for (at, (key, value)) in entries.chain(value.items().iter().map(|item| (None, item))).enumerate() {
            if at > 0 {
                let ends_in_literal = self.out.ends_with(['\n', '¶']);
                match self.roll(8) {
                    5 if !ends_in_literal => self.out += "\n",
                    6 if !ends_in_literal => self.out += &format!("\n{:column$}     # deep", ""),
                    7 => self.out += &format!("\n{:column$}# level", ""),
                    _ => {}
                }
                self.new_line(column);
            }
            let label = key.map_or("-".into(), |key| format!("{}:", super::inline(&key.clone().into())));
            match self.roll(12) {
                10 if key.is_some() => self.out += &format!("{label} shadowed\n{:column$}{label}", ""),
                11 if key.is_some() => {
                    self.out += "<<: {";
                    self.out += &label;
                    self.flow(value, column + 1);
                    self.out += "}";
                    self.comment();
                    continue;
                }
                _ => self.out += &label,
            }
            self.block_value(value, key.is_some(), column);
        }
    }

    fn block_value(&mut self, value: &Value, is_under_key: bool, column: usize) {
        let Some(is_anchored) = self.properties(value) else { return };
        if value.has_children() && !self.one_in(4) {
            if !is_under_key && !is_anchored && !self.one_in(4) {
                self.out += " ";
                return self.block(value, column + 2);
            }
            let inner = column + if is_under_key && value.is_list() { 2 * self.roll(3) } else { 1 + self.roll(4) };
            self.comment();
            self.new_line(inner);
            return self.block(value, inner);
        }
        match value.str() {
            "two\nlines\n" => self.out += &format!(" | # header\n{0:column$}  two\n{0:column$}  lines¶", ""),
            "kept\n\n" => self.out += &format!(" |+\n{:column$}  kept\n¶", ""),
            _ if value.is_null() && !self.one_in(3) => self.comment(),
            _ => {
                if self.one_in(6) {
                    self.new_line(column + 1)
                } else {
                    self.out += " "
                }
                self.flow_content(value, column + 1);
                self.comment();
            }
        }
    }

    fn flow(&mut self, value: &Value, column: usize) {
        if self.properties(value).is_some() {
            self.out += " ";
            self.flow_content(value, column);
        }
    }

    fn flow_content(&mut self, value: &Value, column: usize) {
        if !value.has_children() {
            let is_tagged = value.as_text().is_some() && self.one_in(9);
            self.out += &format!("{}{}", if is_tagged { "!!str " } else { "" }, super::inline(value));
            return;
        }
        let is_multiline = self.one_in(3);
        self.out += if value.is_map() { "{" } else { "[" };
        let entries = value.entries().iter().map(|(key, value)| (Some(key), value));
        for (at, (key, value)) in entries.chain(value.items().iter().map(|item| (None, item))).enumerate() {
            if at > 0 {
                self.out += ",";
            }
            if is_multiline {
                self.comment();
                self.new_line(column + 2);
            }
            if let Some(key) = key {
                self.out += &format!("{}:", super::inline(&key.clone().into()));
            }
            self.flow(value, column + 2);
        }
        if self.one_in(5) {
            self.out += ",";
        }
        if is_multiline {
            self.comment();
            self.new_line(column);
        }
        self.out += if value.is_map() { "}" } else { "]" };
    }
}

/// A value and a text of it. `¶` only marks the end of a literal block while the text is written.
fn any_document() -> impl Strategy<Value = (Value, String)> {
    (map_of(any_value(), 1), prop::collection::vec(any::<u8>(), 1..60)).prop_map(|(value, dice)| {
        let text = Scribe::write(&value, dice);
        let text = if text.ends_with("\n¶") { text + "\n" } else { text };
        (value, text.replace('¶', ""))
    })
}

/// Replaces, inserts, deletes or moves something, at the place that `way` leads to.
fn edit(value: &Value, way: &[u8], new: &Value) -> Value {
    let children = value.items().len() + value.entries().len();
    let (choice, rest) = way.split_first().map_or((0, &[][..]), |(choice, rest)| (usize::from(*choice), rest));
    let at = choice % children.max(1);
    match value {
        Value::Map(_) => match (value.entries().get(at), choice / 8 % 5) {
            (None, _) | (_, 0) => value.with("added", new),
            (Some((key, _)), 1) if children > 1 => value.without(key),
            (Some((key, _)), 2) => value.with(key, new),
            (Some((key, child)), _) => value.with(key, edit(child, rest, new)),
        },
        Value::List(items) => {
            let mut items = items.to_vec();
            match choice / 8 % 7 {
                _ if items.is_empty() => items.push(new.clone()),
                0 => items.insert(choice % (children + 1), new.clone()),
                1 => _ = items.remove(at),
                2 => items[..=at].rotate_right(1),
                3 => items[at] = new.clone(),
                _ => items[at] = edit(&items[at], rest, new),
            }
            Value::list(items)
        }
        _ => new.clone(),
    }
}

fn any_edits() -> impl Strategy<Value = Vec<(Vec<u8>, Value)>> {
    prop::collection::vec((prop::collection::vec(any::<u8>(), 1..6), any_value()), 1..4)
}

/// Lines of block YAML, which often don't go together.
fn any_line() -> impl Strategy<Value = String> {
    let leads = vec!["", "a: ", "b: ", "'c': ", "- ", "- d: ", "- - "];
    let values = vec![
        "",
        "x",
        "x y:z",
        "x #c",
        "x: y",
        "-1",
        "'q'",
        "'it''s'",
        "\"a\\n\"",
        "'open",
        "end'",
        "|",
        "|-",
        ">",
        "| #c",
        "[1, b]",
        "{}",
        "{k: v} #c",
        "[",
        "]",
        "#c",
        " ",
        "é",
    ];
    (0..3usize, select(leads), select(values))
        .prop_map(|(depth, lead, value)| format!("{}{lead}{value}\n", "  ".repeat(depth)))
}

proptest! {
    #![proptest_config(config(3000))]

    #[test]
    fn a_document_in_any_style_reads_as_its_value((value, text) in any_document()) {
        prop_assert_eq!(documents(&text).unwrap()[0].value().clone(), value, "{}", text);
    }

    #[test]
    fn any_edit_of_any_document_reads_back((value, text) in any_document(), edits in any_edits()) {
        let edited = edits.iter().fold(value, |value, (way, new)| edit(&value, way, new));
        let read = documents(&text).unwrap();
        let spliced = read[0].rewrite(&edited).map_err(|_| read[0].unverified(&edited));
        let spliced = spliced.unwrap_or_else(|spliced| panic!("\n{text}\n=> {edited}\n{spliced}"));
        prop_assert_eq!(documents(&spliced).unwrap()[0].value().clone(), edited);
    }

    #[test]
    fn any_string_reads_back_here_and_in_another_parser(key in tricky_string(), text in tricky_string()) {
        let value = map! {key.as_str() => Value::list([text.as_str()])};
        for written in [to_yaml(&value), super::inline(&value)] {
            prop_assert_eq!(documents(&written).unwrap()[0].value().clone(), value.clone(), "{}", written);
            prop_assert_eq!(serde_yaml::from_str::<Value>(&written).unwrap(), value.clone(), "{}", written);
        }
    }
}

#[test]
fn the_simple_reader_agrees_with_the_general_one() {
    let agrees = |text: String| readers_agree(&text).inspect(|agrees| assert!(agrees, "{text}")).is_some();
    holds_for_at_least(15, prop::collection::vec(any_line(), 1..6), |lines| {
        agrees(format!("top:\n{}", lines.concat()))
    });
    holds_for_at_least(10, any_document(), |(_, text)| agrees(text));
    holds_for_at_least(80, map_of(any_value(), 1), |value| agrees(to_yaml(&value)));
}

#[test]
fn lines_outside_the_edit_are_unchanged() {
    holds_for_at_least(50, (any_document(), any_edits()), |((value, text), edits)| {
        let read = documents(&text).unwrap();
        if !read[0].root().is_block_map() || text.contains(['*', '<']) {
            return false;
        }
        let (key, child) = &value.entries()[0];
        let edited = value.with(key, edits.iter().fold(child.clone(), |value, (way, new)| edit(&value, way, new)));
        let start_of = |key: &str| read[0].root().nearest(&Path::of(&[key])).location().span.start;
        let next = value.entries().get(1).map_or(text.len(), |(next, _)| start_of(next));
        let spliced = read[0].rewrite(&edited).unwrap();
        assert!(spliced.starts_with(&text[..start_of(key)]) && spliced.ends_with(&text[next..]), "{spliced}");
        true
    });
}
