//! Two readers that give the same events.
//!
//! [`General`] is granit-parser, which reads all of YAML and words every error. [`Simple`] reads only the plain block
//! style that nearly all charts render, several times as fast, and gives up at anything else.

mod general;
mod simple;

pub use general::General;
pub use simple::Simple;

/// Whether the two readers agree on `text`; `None` if the simple one gives up on it.
#[cfg(any(test, fuzzing))]
pub fn readers_agree(text: &str) -> Option<bool> {
    use super::event::{Event, Events, Token};
    use super::positions::Shape;

    fn all<'a>(mut events: impl Events<'a>) -> Option<Vec<Event<'a>>> {
        let mut all = Vec::new();
        loop {
            match events.next().ok()? {
                Event::Finish => return Some(all),
                // The splicer finds a list's first dash by itself.
                Event::Node(node) if node.shape == Shape::BlockList => {
                    all.push(Event::Node(Token { span: 0..0, ..node }))
                }
                event => all.push(event),
            }
        }
    }
    all(Simple::new(text)).map(|simple| all(General::new(text)) == Some(simple))
}
