//! What a 401 asks for, in its `WWW-Authenticate` headers.

#[derive(Debug, PartialEq, Eq)]
pub enum Challenge {
    Basic,
    /// A token from the server at `realm`.
    Bearer {
        realm: String,
        service: Option<String>,
        scope: Option<String>,
    },
}

impl Challenge {
    /// `text` is the headers, joined by commas. A token is preferred, since it can be had without a login.
    pub fn parse(text: &str) -> Option<Self> {
        let (mut scheme, mut offers_basic) = ("", false);
        let (mut realm, mut service, mut scope) = (None, None, None);
        let mut rest = text;
        while !rest.is_empty() {
            rest = rest.trim_start_matches([',', ' ', '\t']);
            let (word, after) = rest.split_at(rest.find([',', ' ', '\t', '=']).unwrap_or(rest.len()));
            let Some(after) = after.trim_start().strip_prefix('=') else {
                (scheme, rest) = (word, after);
                offers_basic |= scheme.eq_ignore_ascii_case("basic");
                continue;
            };
            let (value, after) = value(after.trim_start());
            rest = after;
            match word.to_ascii_lowercase().as_str() {
                _ if !scheme.eq_ignore_ascii_case("bearer") => {}
                "realm" => realm = Some(value),
                "service" => service = Some(value),
                "scope" => scope = Some(value),
                _ => {}
            }
        }
        realm.map(|realm| Self::Bearer { realm, service, scope }).or(offers_basic.then_some(Self::Basic))
    }
}

/// The value that `text` starts with, quoted or bare, and what follows it.
fn value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (bare, rest) = text.split_at(text.find([',', ' ']).unwrap_or(text.len()));
        return (bare.into(), rest);
    };
    let (mut value, mut chars) = (String::new(), quoted.chars());
    while let Some(c) = chars.next() {
        match c {
            '"' => break,
            '\\' => value.extend(chars.next()),
            _ => value.push(c),
        }
    }
    (value, chars.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn challenges_are_read_in_each_form() {
        let bearer = |realm: &str, service: Option<&str>, scope: Option<&str>| {
            Some(Challenge::Bearer {
                realm: realm.into(),
                service: service.map(Into::into),
                scope: scope.map(Into::into),
            })
        };
        for (text, expected) in [
            (
                r#"Bearer realm="r",service="s",scope="repository:a:pull,push""#,
                bearer("r", Some("s"), Some("repository:a:pull,push")),
            ),
            (r#"bearer Realm = r, error="a \"b\", realm=c""#, bearer("r", None, None)),
            (r#"Basic realm="x", Bearer realm="r", Other service="s""#, bearer("r", None, None)),
            (r#"Negotiate abc==, BASIC realm="x""#, Some(Challenge::Basic)),
            (r#"Bearer service="unclosed"#, None),
            ("=,=", None),
            ("", None),
        ] {
            assert_eq!(Challenge::parse(text), expected, "{text}");
        }
    }
}
