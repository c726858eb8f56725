//! Checks a node that nobody will look at, without building it.

use std::borrow::Cow;

use super::event::{Event, Events, Token};
use super::positions::Shape;
use super::scalar::Dialect;
use crate::limits;

/// Reads past `node` and tells where it ends. `None` if building it would have anything to report or to remember.
///
/// `keys` is scratch space.
pub fn skim<'a>(
    events: &mut impl Events<'a>,
    node: &Token<'a>,
    depth: usize,
    keys: &mut Vec<Cow<'a, str>>,
) -> Option<usize> {
    let is_map = match node.shape {
        _ if node.anchor != 0 || node.shape == Shape::Alias || depth > limits::DEPTH => return None,
        Shape::BlockMap | Shape::FlowMap | Shape::FlowPair => true,
        Shape::BlockList | Shape::FlowList => false,
        _ => return node.non_string(Dialect::Kubectl).ok().map(|_| node.span.end),
    };
    let (first_key, mut end, mut expects_key) = (keys.len(), node.span.end, is_map);
    loop {
        match events.next().ok()? {
            Event::Node(key) if expects_key => {
                keys.push(Some(key).filter(|key| key.is_string_key() && key.anchor == 0)?.text)
            }
            Event::Node(child) => end = skim(events, &child, depth + 1, keys)?,
            Event::Close(bracket) => break end = bracket.unwrap_or(end),
            Event::Finish => return None,
        }
        expects_key = is_map && !expects_key;
    }
    keys[first_key..].sort_unstable();
    let are_distinct = keys[first_key..].windows(2).all(|pair| pair[0] != pair[1]);
    keys.truncate(first_key);
    are_distinct.then_some(end)
}
