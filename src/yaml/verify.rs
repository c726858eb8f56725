//! Reads a rewritten document back, to prove that it means what was intended.

use granit_parser::Event;

use super::build::{self, Stream};
use super::scalar::Dialect;
use crate::value::{Finder, Value};

pub fn reads_as(text: &str, expected: &Value) -> bool {
    matches_in_one_pass(text, expected)
        || build::build(text, &Stream::new(Dialect::Kubectl)).is_ok_and(|built| built.value == *expected)
}

/// Compares events with the value as they come, which builds nothing. A document that only a full reading can settle,
/// one with aliases, merges or repeated keys, doesn't match.
fn matches_in_one_pass(text: &str, expected: &Value) -> bool {
    let mut is_valid = true;
    let mut events =
        build::events(text).map_while(|event| event.inspect_err(|_| is_valid = false).ok()).filter_map(|(event, _)| {
            match event {
                Event::StreamStart { .. } | Event::DocumentStart { .. } | Event::DocumentEnd { .. } => None,
                event => Some(event),
            }
        });
    let matched = events.next().is_some_and(|first| node_matches(first, &mut events, expected))
        && matches!(events.next(), Some(Event::StreamEnd { .. }));
    matched && is_valid
}

fn node_matches<'a>(event: Event<'a>, events: &mut impl Iterator<Item = Event<'a>>, expected: &Value) -> bool {
    match (event, expected) {
        (Event::Scalar { value, style, tag, .. }, _) => {
            build::scalar_value(&value, style, tag.as_deref(), Dialect::Kubectl).as_ref() == Ok(expected)
        }
        (Event::SequenceStart { .. }, Value::List(items)) => {
            items.iter().all(|item| events.next().is_some_and(|event| node_matches(event, events, item)))
                && matches!(events.next(), Some(Event::SequenceEnd { .. }))
        }
        (Event::MappingStart { .. }, Value::Map(_)) => map_matches(events, expected),
        _ => false,
    }
}

fn map_matches<'a>(events: &mut impl Iterator<Item = Event<'a>>, expected: &Value) -> bool {
    let entries = expected.entries();
    let finder = Finder::new(entries);
    // Stays empty while the keys come in the expected order, in which none can repeat.
    let mut order = Vec::new();
    for count in 0..entries.len() {
        let Some(Event::Scalar { value, style, tag: None, .. }) = events.next() else { return false };
        let key = build::scalar_value(&value, style, None, Dialect::Kubectl);
        let is_string = matches!(key, Ok(Value::String(_))) && value != "<<";
        let Some(at) = finder.position(&value, count).filter(|_| is_string) else { return false };
        if at != count || !order.is_empty() {
            order.extend(order.len()..count);
            order.push(at);
        }
        if !events.next().is_some_and(|event| node_matches(event, events, &entries[at].1)) {
            return false;
        }
    }
    order.sort_unstable();
    order.iter().copied().eq(0..order.len()) && matches!(events.next(), Some(Event::MappingEnd { .. }))
}
