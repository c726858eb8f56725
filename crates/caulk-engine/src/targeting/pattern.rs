//! A regular expression for a whole text.

use regex_lite::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

const REPEATS: [char; 3] = ['*', '+', '?'];
/// With none of these, a pattern is a row of characters and dots, some of them repeated.
const STRUCTURE: [char; 10] = ['\\', '(', ')', '[', ']', '{', '}', '|', '^', '$'];

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, with = "String")]
pub struct Pattern {
    text: String,
    /// None where it matches only its own text, as most do.
    anchored: Option<Regex>,
}

fn is_wild(c: char) -> bool {
    c == '.' || REPEATS.contains(&c)
}

impl Pattern {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn matches(&self, text: &str) -> bool {
        self.anchored.as_ref().map_or(self.text == text, |regex| regex.is_match(text))
    }

    pub fn is_literal(&self) -> bool {
        self.anchored.is_none()
    }

    /// A text that it matches, if one shows: its first alternative, without the wildcards.
    pub fn example(&self) -> Option<String> {
        let mut is_in_another = false;
        let first = self.text.chars().filter(|&c| {
            is_in_another = c == '|' || is_in_another && c != ')';
            !is_in_another
        });
        let plain =
            String::from_iter(first).replace(".*", "").replace(".+", "x").replace(STRUCTURE, "").replace(REPEATS, "");
        Some(plain).filter(|text| !text.is_empty() && self.matches(text))
    }

    /// What every match starts with, and what it ends with. Either may be empty.
    pub fn ends(&self) -> (&str, &str) {
        let text = if self.text.contains(STRUCTURE) { "" } else { &*self.text };
        let (before, rest) = text.split_at(text.find(is_wild).unwrap_or(text.len()));
        let start = if rest.starts_with(REPEATS) { before.strip_suffix(|_| true).unwrap_or_default() } else { before };
        (start, text.rsplit(is_wild).next().unwrap_or_default())
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if !text.contains(STRUCTURE) && !text.contains(is_wild) {
            return Ok(Self { text, anchored: None });
        }
        // Compiled bare first, since `a)(b` would pass inside the group that anchors it.
        let anchored = Regex::new(&text).and_then(|_| Regex::new(&format!("^(?:{text})$"))).map_err(|cause| {
            let help = if text.contains('*') {
                "write `.*` for any text"
            } else {
                "put `\\` before a literal `(`, `[` or `+`"
            };
            format!("`{text}` is not a regular expression: {cause}; {help}")
        })?;
        Ok(Self { text, anchored: Some(anchored) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_match_has_the_ends_that_its_pattern_gives() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut word =
            |letters: &[char]| String::from_iter((0..random.usize(..6)).map(|_| random.choice(letters).unwrap()));
        let mut matches = 0;
        for _ in 0..20_000 {
            let (text, name) = (word(&['a', 'a', 'é', '.', '*', '?', '+', '|']), word(&['a', 'é']));
            let (Ok(pattern), Ok(regex)) = (Pattern::try_from(text.clone()), Regex::new(&format!("^(?:{text})$")))
            else {
                continue;
            };
            assert_eq!(pattern.matches(&name), regex.is_match(&name), "{text} {name}");
            if pattern.matches(&name) {
                matches += 1;
                assert!(name.starts_with(pattern.ends().0) && name.ends_with(pattern.ends().1), "{text} {name}");
            }
        }
        assert!(matches > 1000);
    }
}
