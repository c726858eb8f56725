//! A policy file that holds the rules of trials among the user's own. Only the former are ever replaced.

use std::sync::Arc;

use caulk_engine::error::Error;
use caulk_engine::policy::KIND;
use caulk_engine::report::Id;
use caulk_k8s::resource;
use caulk_yaml::{Dialect, Document, Path, Source, Value, map, words};

use crate::render::rule_text;
use crate::rule::NAME_ENDING;

/// What the name ends in of a rule that stands for a trial that failed.
pub const NO_RESULT: &str = " has no result";
/// What the comment above a trial's rule starts with.
pub const TRIED_FOR: &str = "Tried for ";

#[derive(Clone, PartialEq)]
pub struct TriedRule {
    /// Whole lines, not indented.
    pub comment: String,
    pub rule: Value,
}

impl TriedRule {
    /// As an item of `rules` whose dash stands in `column`.
    pub fn text(&self, column: usize) -> String {
        textwrap::indent(&(self.comment.clone() + &rule_text(&self.rule)), &" ".repeat(column))
    }
}

/// Lines of a comment that fit 80 columns once they are indented by `column`.
pub fn comment(column: usize, bullet: &str, text: &str) -> String {
    let (first, later) = (format!("# {bullet}"), format!("# {:1$}", "", bullet.len()));
    let options =
        textwrap::Options::new(80 - column).initial_indent(&first).subsequent_indent(&later).break_words(false);
    textwrap::fill(&words::printable(text), options.word_splitter(textwrap::WordSplitter::NoHyphenation)) + "\n"
}

pub struct PolicyFile {
    source: Arc<Source>,
    documents: Vec<Document>,
    /// The document that has the rules of trials, or is to get them.
    at: usize,
}

fn is_tried(rule: &Value) -> bool {
    rule["triedWith"].is_map() && [NAME_ENDING, NO_RESULT].iter().any(|ending| rule["name"].str().ends_with(ending))
}

impl PolicyFile {
    pub fn read(source: Arc<Source>) -> Result<Self, Error> {
        let documents = caulk_yaml::read(&source, Dialect::Kubectl).map_err(invalid)?;
        let find = |is_wanted: fn(&Value) -> bool| documents.iter().position(|document| is_wanted(document.value()));
        let at = find(|it| it["spec"]["rules"].items().iter().any(is_tried))
            .or_else(|| find(|it| resource::kind(it) == KIND));
        let Some(at) = at else {
            let message = format!("{} is there already, and is not a policy", source.name);
            return Err(Error::new(Id::InvalidCall, message, "name another file with `--output`"));
        };
        Ok(Self { source, documents, at })
    }

    pub fn text(&self) -> &str {
        &self.source.text
    }

    pub fn value(&self) -> &Value {
        self.documents[self.at].value()
    }

    fn with_text(&self, text: String) -> Result<Self, Error> {
        Self::read(Source::new(&*self.source.name, text))
    }

    /// The same file, changed only where it must be to have `value` at these keys.
    pub fn with(&self, keys: &[&str], value: Value) -> Result<Self, Error> {
        let mut whole = self.value().clone();
        whole.put(&Path::of(keys), value);
        let mut text = self.documents[0].byte_order_mark().to_owned();
        for (at, document) in self.documents.iter().enumerate() {
            text += &if at == self.at { document.rewrite(&whole).map_err(invalid)? } else { document.text().into() };
        }
        self.with_text(text)
    }

    /// Each rule of a trial, with the numbers of the lines of its comment, from 0.
    fn places(&self) -> Vec<(&Value, std::ops::Range<usize>)> {
        let lines: Vec<_> = self.text().lines().map(str::trim).collect();
        let rules = self.documents[self.at].root().get("spec").get("rules").items();
        let places = rules.filter(|rule| is_tried(rule.value)).map(|rule| {
            let own = rule.location().line().saturating_sub(1).min(lines.len());
            let mut above = (0..own).rev().take_while(|&at| lines[at].starts_with('#'));
            (rule.value, above.find(|&at| lines[at].starts_with(&format!("# {TRIED_FOR}"))).unwrap_or(own)..own)
        });
        places.collect()
    }

    pub fn tried_rules(&self) -> Vec<TriedRule> {
        let lines: Vec<_> = self.text().lines().map(|line| format!("{}\n", line.trim())).collect();
        let rule = |(rule, at): (&Value, std::ops::Range<usize>)| TriedRule {
            comment: lines[at].concat(),
            rule: rule.clone(),
        };
        self.places().into_iter().map(rule).collect()
    }

    /// The same file, with `new` where the first rule of a trial stood, or else last.
    pub fn with_tried_rules(&self, new: &[TriedRule]) -> Result<Self, Error> {
        const HOLDER: &str = "caulk-holds-this-place";
        let old = self.value()["spec"]["rules"].items();
        let at = old.iter().position(is_tried).unwrap_or(old.len());
        let among_the_users = |middle: &mut dyn Iterator<Item = Value>| {
            let rules = Value::list(
                old[..at].iter().cloned().chain(middle).chain(old[at..].iter().filter(|it| !is_tried(it)).cloned()),
            );
            Value::from(Some(rules).filter(Value::has_children))
        };
        let wanted = among_the_users(&mut new.iter().map(|it| it.rule.clone()));

        let mut lines: Vec<_> = self.text().split_inclusive('\n').collect();
        for (_, comment) in self.places() {
            // The blank line before it was written with it.
            let has_gap = !comment.is_empty() && comment.start > 0 && lines[comment.start - 1].trim().is_empty();
            lines[comment.start - usize::from(has_gap)..comment.end].fill("");
        }
        let bare = self.with_text(lines.concat())?;
        let bare = bare.with(&["spec", "rules"], among_the_users(&mut std::iter::empty()))?;

        // Values have no comments, so the rules go in as text, in the place of one that the splicer has put there.
        let held = bare.with(&["spec", "rules"], among_the_users(&mut [map! {"name" => HOLDER}].into_iter()))?;
        let line_break = self.documents[self.at].line_break();
        let text = held.text().split_inclusive('\n').map(|line| match line.contains(HOLDER) {
            true => {
                let column = line.len() - line.trim_start().len();
                let rules = String::from_iter(new.iter().map(|rule| format!("\n{}", rule.text(column))));
                rules[usize::from(at == 0 && !rules.is_empty())..].replace('\n', line_break)
            }
            false => line.to_owned(),
        });
        match self.with_text(text.collect()) {
            Ok(file)
                if file.value().with("spec", file.value()["spec"].without("rules"))
                    == held.value().with("spec", held.value()["spec"].without("rules"))
                    && file.value()["spec"]["rules"] == wanted
                    && !new.is_empty()
                    && !self.documents[self.at].is_json() =>
            {
                Ok(file)
            }
            _ => bare.with(&["spec", "rules"], wanted),
        }
    }
}

fn invalid(error: caulk_yaml::Error) -> Error {
    Error::of_yaml(Id::InvalidPolicy, error)
}

#[cfg(test)]
mod tests {
    use super::*;

    const OPENING: &str = "# Mine.\napiVersion: caulk.dev/v1\nkind: Policy\n";

    fn file(text: &str) -> PolicyFile {
        PolicyFile::read(Source::new("a", text)).unwrap()
    }

    fn tried(name: &str) -> TriedRule {
        let rule = map! {"name" => format!("{name} as tried"), "triedWith" => map! {name => "a:1"}};
        TriedRule { comment: format!("# Tried for {name}:\n# - serves\n"), rule }
    }

    #[test]
    fn the_users_rules_and_comments_stay_around_the_new_rules() {
        let with = |rules: &str| {
            format!(
                "{OPENING}spec:\n  rules:\n    - probes: true # first\n{rules}\n    # Why.\n    - skip: true\n  mark: true\n"
            )
        };
        let text = |names: &[&str]| with(&String::from_iter(names.iter().map(|it| format!("\n{}", tried(it).text(4)))));
        for line_break in ["\n", "\r\n"] {
            let old = file(&text(&["a", "b"]).replace('\n', line_break));
            assert!(old.tried_rules() == [tried("a"), tried("b")]);
            assert_eq!(old.with_tried_rules(&[tried("c")]).unwrap().text(), text(&["c"]).replace('\n', line_break));
            assert_eq!(old.with_tried_rules(&[]).unwrap().text(), text(&[]).replace('\n', line_break));
        }
    }

    #[test]
    fn a_file_in_any_style_takes_rules() {
        let json = r#"{"apiVersion": "caulk.dev/v1", "kind": "Policy", "spec": {"rules": [{"skip": true}]}}"#;
        let specs = [
            "",
            "spec: {}",
            "spec:\n  rules: []\n",
            "spec:\n  rules:\n  - skip: true",
            "spec: {rules: [skip: true]}\n",
        ];
        let texts = specs.map(|spec| format!("{OPENING}{spec}")).into_iter();
        for text in texts.chain([json.into(), format!("\u{feff}---\n---\n{OPENING}")]) {
            let old = file(&text);
            let new = old.with_tried_rules(&[tried("a")]).unwrap().with_tried_rules(&[tried("b")]).unwrap();
            let expected = old.value()["spec"]["rules"].items().iter().cloned().chain([tried("b").rule]);
            assert_eq!(new.value()["spec"]["rules"], Value::list(expected), "{text}");
            assert!(new.text().starts_with(&text[..20]), "{}", new.text());
        }
    }
}
