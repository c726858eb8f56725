//! Keeps the values of Secrets, and those that are set for a chart, out of what is shown of a log.

use std::collections::BTreeSet;
use std::sync::{PoisonError, RwLock};

use caulk_k8s::secret::{self, SHORT};
use caulk_yaml::{Value, words};

const MASK: &str = "(hidden)";
const LONGEST_SHOWN: usize = 300;

#[derive(Default)]
pub struct Secrets(RwLock<BTreeSet<String>>);

impl Secrets {
    pub fn of<'a>(objects: impl Iterator<Item = &'a Value>) -> Self {
        let secrets = Self::default();
        secrets.learn(objects);
        secrets
    }

    pub fn learn<'a>(&self, objects: impl Iterator<Item = &'a Value>) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).extend(objects.flat_map(secret::forms));
    }

    pub fn add(&self, value: &str) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).extend(secret::forms_of(value));
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.hidden_bytes(text).contains(&true)
    }

    /// Values may overlap, so all are found before any is replaced.
    fn hidden_bytes(&self, text: &str) -> Vec<bool> {
        let mut hidden = vec![false; text.len()];
        for value in &*self.0.read().unwrap_or_else(PoisonError::into_inner) {
            for (start, _) in text.match_indices(value.as_str()) {
                let end = start + value.len();
                let is_in_a_word =
                    text[..start].ends_with(char::is_alphanumeric) || text[end..].starts_with(char::is_alphanumeric);
                if value.len() >= SHORT || !is_in_a_word {
                    hidden[start..end].fill(true);
                }
            }
        }
        hidden
    }

    /// One line of bounded length, with no Secret's value and no control character.
    pub fn show(&self, text: &str) -> String {
        let hidden = self.hidden_bytes(text);
        let mut masked = String::new();
        for (at, c) in text.char_indices() {
            if !hidden[at] {
                masked.push(if c == '\t' { ' ' } else { c });
            } else if at == 0 || !hidden[at - 1] {
                masked.push_str(MASK);
            }
        }
        let masked = masked.trim();
        let end = masked.floor_char_boundary(LONGEST_SHOWN);
        // YAML forbids these two even in a comment.
        let shown = words::printable(&masked[..end]).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
        shown + if end < masked.len() { "…" } else { "" }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets() -> Secrets {
        let data = serde_json::json!({"password": "aHVudGVyMg=="});
        let plain = serde_json::json!({"key": "first line\n{\nsecond line\n", "url": "p@ss \"word\"", "pin": 42, "more": "ter2000", "none": ""});
        let secret = serde_json::json!({"kind": "Secret", "data": data, "stringData": plain});
        Secrets::of([Value::from(secret)].iter())
    }

    #[test]
    fn values_are_hidden_in_each_form_that_a_log_has() {
        for (line, shown) in [
            ("login hunter2 failed", "login (hidden) failed"),
            ("header aHVudGVyMg==", "header (hidden)"),
            ("{ bad key: second line", "{ bad key: (hidden)"),
            (r#"db://a:p%40ss%20%22word%22@b "p@ss \"word\"""#, r#"db://a:(hidden)@b "(hidden)""#),
            ("pin 42, port 4222", "pin (hidden), port 4222"),
            ("hunter2000", "(hidden)"),
        ] {
            assert_eq!(secrets().show(line), shown);
        }
    }

    #[test]
    fn a_password_inside_a_value_is_hidden_on_its_own() {
        let plain = serde_json::json!({"url": "db://app:first@db/x", "file": "user=app\npassword = second\n"});
        let secrets = Secrets::of([Value::from(serde_json::json!({"kind": "Secret", "stringData": plain}))].iter());
        assert_eq!(secrets.show("app tried first and second"), "app tried (hidden) and (hidden)");
    }

    #[test]
    fn a_line_is_masked_before_it_is_cut_and_steers_no_terminal() {
        let shown = secrets().show(&format!("{}hunter2", "x".repeat(LONGEST_SHOWN - 4)));
        assert!(shown.ends_with("x(hid…"), "{shown}");
        assert_eq!(secrets().show("a\x1b[2J\rb\nc: d\u{85}"), r"a\u{1b}[2J\rb\nc: d");
    }
}
