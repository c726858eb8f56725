//! Reads a rewritten document back, to prove that it means what was intended.

use super::build::Stream;
use super::event::{Event, Events};
use super::positions::Shape;
use super::readers::{General, Simple};
use super::scalar::Dialect;
use super::{build, kubectl};
use crate::value::{Finder, Value};

pub fn reads_as(text: &str, expected: &Value) -> bool {
    let parsed = kubectl::as_parsed(text);
    matches_in_one_pass(Simple::new(&parsed), expected)
        || matches_in_one_pass(General::new(&parsed), expected)
        || build::build(text, &Stream::new(Dialect::Kubectl, None)).is_ok_and(|built| built.value == *expected)
}

/// Compares events with the value as they come, which builds nothing. A document that only a full reading can settle,
/// one with aliases, merges or repeated keys, doesn't match.
fn matches_in_one_pass<'a>(mut events: impl Events<'a>, expected: &Value) -> bool {
    next_matches(&mut events, expected) && matches!(events.next(), Ok(Event::Finish))
}

fn next_matches<'a>(events: &mut impl Events<'a>, expected: &Value) -> bool {
    let Ok(Event::Node(node)) = events.next() else { return false };
    let children_match = match node.shape {
        Shape::Alias => return false,
        Shape::BlockList | Shape::FlowList => {
            expected.is_list() && expected.items().iter().all(|item| next_matches(events, item))
        }
        Shape::BlockMap | Shape::FlowMap | Shape::FlowPair => expected.is_map() && entries_match(events, expected),
        _ => {
            return match node.non_string(Dialect::Kubectl) {
                Ok(Some(value)) => value == *expected,
                Ok(None) => expected.as_text().is_some_and(|text| *text == *node.text),
                Err(_) => false,
            };
        }
    };
    children_match && matches!(events.next(), Ok(Event::Close(_)))
}

fn entries_match<'a>(events: &mut impl Events<'a>, expected: &Value) -> bool {
    let entries = expected.entries();
    let finder = Finder::new(entries);
    // Stays empty while the keys come in the expected order, in which none can repeat.
    let mut order = Vec::new();
    for count in 0..entries.len() {
        let Ok(Event::Node(key)) = events.next() else { return false };
        let position = if entries[count].0 == *key.text { Some(count) } else { finder.search(&key.text) };
        let Some(at) = position.filter(|_| key.is_string_key()) else { return false };
        if at != count || !order.is_empty() {
            order.extend(order.len()..count);
            order.push(at);
        }
        if !next_matches(events, &entries[at].1) {
            return false;
        }
    }
    order.sort_unstable();
    order.iter().copied().eq(0..order.len())
}
