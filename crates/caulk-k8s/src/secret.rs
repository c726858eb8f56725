//! The forms in which a Secret's values may turn up elsewhere.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use caulk_yaml::Value;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::resource;

/// A value shorter than this, such as `1`, stands inside other words by chance.
pub const SHORT: usize = 4;

/// None for an object that is no Secret.
pub fn forms(object: &Value) -> Vec<String> {
    let mut forms = Vec::new();
    for (_, encoded) in object["data"].entries().iter().filter(|_| resource::is_secret(object)) {
        let encoded: String = encoded.stringified().str().split_whitespace().collect();
        forms.extend(forms_of(&encoded));
        if let Ok(bytes) = STANDARD.decode(encoded) {
            forms.extend(forms_of(&String::from_utf8_lossy(&bytes)));
        }
    }
    for (_, plain) in object["stringData"].entries().iter().filter(|_| resource::is_secret(object)) {
        forms.extend(forms_of(plain.stringified().str()));
    }
    forms
}

/// Line by line, and as it is written into JSON and into a URL.
pub fn forms_of(value: &str) -> Vec<String> {
    const URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    let lines = value.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric) || *line == value);
    let logins = Vec::from_iter(basic_logins(value));
    let passwords = logins.iter().filter_map(|login| Some(login.split_once(':')?.1)).filter(|it| it.len() >= SHORT);
    let parts = lines.flat_map(|line| passwords_in(line).into_iter().chain([line])).chain(passwords);
    let forms = parts.flat_map(|part| {
        let json = Value::from(part).to_string();
        [part.into(), json[1..json.len() - 1].into(), utf8_percent_encode(part, URL).to_string()]
    });
    forms.collect()
}

/// Each `user:password` that a text has in base64, as an HTTP header or a registry's login does.
pub fn basic_logins(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c)).filter(|word| word.len() >= 8);
    words.filter_map(|word| String::from_utf8(STANDARD.decode(word).ok()?).ok()).filter(|login| login.contains(':'))
}

/// The parts of a URL or of a line of settings that may stand alone elsewhere.
fn passwords_in(line: &str) -> Vec<&str> {
    let names_one =
        |key: &str| ["pass", "pwd", "secret", "token", "key", "auth"].iter().any(|it| key.to_lowercase().contains(it));
    let login = line.split_once("://").map_or(line, |(_, rest)| rest).rsplit_once('@');
    let mut found = Vec::from_iter(login.and_then(|(login, _)| login.split_once(':')).map(|(_, password)| password));
    let settings = line.split([',', ';', '&']).chain(line.split_whitespace());
    found.extend(settings.filter_map(|it| it.split_once(['=', ':'])).filter(|(key, _)| names_one(key)).map(|it| it.1));
    let words = Vec::from_iter(line.split_whitespace());
    found.extend(words.windows(2).filter(|pair| names_one(pair[0])).map(|pair| pair[1]));
    // What looks generated needs no key to say so.
    let is_random = |word: &&str| {
        word.len() >= 12 && word.contains(|c: char| c.is_ascii_digit()) && word.contains(char::is_alphabetic)
    };
    found.extend(line.split(|c: char| !c.is_alphanumeric()).filter(is_random));
    let bare = found.into_iter().map(|password| password.trim_matches([' ', '"', '\'', '}', ';', ',']));
    bare.filter(|password| password.len() >= SHORT).collect()
}
