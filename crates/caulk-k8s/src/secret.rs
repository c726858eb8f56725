//! The forms in which a Secret's values may turn up elsewhere.

use caulk_yaml::Value;
use k8s_openapi::ByteString;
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
        if let Ok(ByteString(bytes)) = serde_json::from_value(encoded.into()) {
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
    let parts = lines.flat_map(|line| passwords_in(line).into_iter().chain([line]));
    let forms = parts.flat_map(|part| {
        let json = Value::from(part).to_string();
        [part.into(), json[1..json.len() - 1].into(), utf8_percent_encode(part, URL).to_string()]
    });
    forms.collect()
}

/// The parts of a URL or of a line of settings that may stand alone elsewhere.
fn passwords_in(line: &str) -> Vec<&str> {
    let mut found = Vec::new();
    let login = line.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
    found.extend(login.and_then(|(login, _)| login.split_once(':')).map(|(_, password)| password));
    for (key, value) in line.split([',', ';', '&']).filter_map(|setting| setting.split_once(['=', ':'])) {
        if ["pass", "pwd", "secret", "token", "key"].iter().any(|word| key.to_lowercase().contains(word)) {
            found.push(value.trim_matches([' ', '"', '\'', '}']));
        }
    }
    found.retain(|password| password.len() >= SHORT);
    found
}
