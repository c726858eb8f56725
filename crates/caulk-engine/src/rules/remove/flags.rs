//! Finds a flag among the words of a command line, with its value.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, with = "String")]
pub struct Flag {
    name: String,
    value: FlagValue,
}

#[derive(Clone, Debug)]
enum FlagValue {
    /// `--x`: any value after `=`, or none. The policy doesn't say whether the next word is one.
    Unsaid,
    /// `--x=*`: any value, after `=` or as the next word, or none.
    Any,
    /// `--x=`: the next word is never its value.
    Attached,
    /// `--x=y` or `--x y`.
    Just(String),
}

impl TryFrom<String> for Flag {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (name, value) = match text.split_once(['=', ' ']) {
            Some((name, "")) => (name, FlagValue::Attached),
            Some((name, "*")) => (name, FlagValue::Any),
            Some((name, value)) => (name, FlagValue::Just(value.into())),
            None => (text.as_str(), FlagValue::Unsaid),
        };
        if !name.starts_with('-') || name.trim_start_matches('-').is_empty() {
            return Err("this is not a flag; write one like `--insecure`, or replace `args` with `podTemplate`");
        }
        Ok(Self { name: name.into(), value })
    }
}

impl Flag {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it may take a word along that the policy doesn't name.
    pub fn guesses_its_value(&self) -> bool {
        matches!(self.value, FlagValue::Unsaid)
    }

    /// The words that each use of the flag takes up.
    pub fn uses_in(&self, words: &[&str]) -> Vec<Range<usize>> {
        let is_value = |word: &&str| !word.starts_with('-') || *word == "-" || word.parse::<f64>().is_ok();
        let mut uses = Vec::new();
        for (at, word) in words.iter().enumerate() {
            let (name, attached) = word.split_once('=').map_or((*word, None), |(name, value)| (name, Some(value)));
            let next = words.get(at + 1).copied().filter(|_| attached.is_none());
            let length = match &self.value {
                _ if name != self.name => continue,
                FlagValue::Just(value) if attached == Some(value) => 1,
                FlagValue::Just(value) if next == Some(value) => 2,
                FlagValue::Just(_) => continue,
                FlagValue::Any | FlagValue::Unsaid if next.as_ref().is_some_and(is_value) => 2,
                FlagValue::Any | FlagValue::Unsaid | FlagValue::Attached => 1,
            };
            uses.push(at..at + length);
        }
        uses
    }
}

#[cfg(test)]
mod tests {
    use super::Flag;

    fn without(flag: &str, line: &str) -> String {
        let words: Vec<_> = line.split(' ').collect();
        let uses = Flag::try_from(flag.to_owned()).unwrap().uses_in(&words);
        let kept = words.iter().enumerate().filter(|(at, _)| !uses.iter().any(|range| range.contains(at)));
        kept.map(|(_, word)| *word).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_flag_goes_in_each_of_its_spellings_and_no_other_does() {
        assert_eq!(without("--x=*", "--x --xy --x=1 -x --x -1 --x y z"), "--xy -x z");
        assert_eq!(without("--x=1", "--x=1 --x=2 --x 1 --x 3"), "--x=2 --x 3");
        assert_eq!(without("--x 1", "--x=1 --x 1 run"), "run");
        assert_eq!(without("--x=", "--x run --x=1"), "run");
    }
}
