//! The flags that the user passes on to Helm. Only those that choose the chart and its values may be among them.

use std::path::Path;

use caulk_yaml::words::quoted;

use crate::error::TrialError;

const SETTING: [&str; 5] = ["--set", "--set-string", "--set-json", "--set-literal", "--set-file"];
const WITH_A_VALUE: [&str; 13] = [
    "-f",
    "--values",
    "--version",
    "--repo",
    "--username",
    "--password",
    "--ca-file",
    "--cert-file",
    "--key-file",
    "--keyring",
    "--registry-config",
    "--repository-cache",
    "--repository-config",
];
const SWITCHES: [&str; 8] = [
    "--devel",
    "--disable-openapi-validation",
    "--enable-dns",
    "--insecure-skip-tls-verify",
    "--pass-credentials",
    "--plain-http",
    "--skip-schema-validation",
    "--verify",
];

/// Each with its value, if it has one.
#[derive(Clone, Default)]
pub struct HelmFlags(Vec<(String, Option<String>)>);

impl HelmFlags {
    pub fn read(words: &[String]) -> Result<Self, TrialError> {
        let (mut flags, mut words) = (Vec::new(), words.iter());
        while let Some(word) = words.next() {
            let (name, value) = word.split_once('=').map_or((&**word, None), |(name, value)| (name, Some(value)));
            let value = match name {
                _ if SWITCHES.contains(&name) => value,
                _ if SETTING.contains(&name) || WITH_A_VALUE.contains(&name) => {
                    let value = value.or_else(|| words.next().map(String::as_str));
                    Some(value.ok_or_else(|| TrialError::new(format!("Helm's `{name}` has no value"), "give it one"))?)
                }
                "-n" | "--namespace" | "--kube-version" | "--context" | "--yes" | "--check" | "--output" | "--with"
                | "--new-volumes" | "--force" | "-c" | "--config" => {
                    return Err(TrialError::new(
                        format!("`{name}` stands among Helm's flags"),
                        "put it before the `--`",
                    ));
                }
                // It may be a value that has lost its flag, and so isn't shown.
                _ => {
                    let what = if name.starts_with("--") { format!("`{name}`") } else { "a word after `--`".into() };
                    let remedy =
                        "pass only those that choose the chart and its values, such as -f, --set, --version and --repo";
                    return Err(TrialError::new(format!("{what} is not a flag that caulk passes to Helm"), remedy));
                }
            };
            let is_a_stream = |path: &str| path == "-" || Path::new(path).metadata().is_ok_and(|it| !it.is_file());
            if ["-f", "--values"].contains(&name) && value.is_some_and(is_a_stream) {
                let problem = "the values come from a pipe or a folder, and Helm must read them several times";
                return Err(TrialError::new(problem, "put them in a file"));
            }
            flags.push((name.into(), value.map(String::from)));
        }
        Ok(Self(flags))
    }

    pub fn words(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(name, value)| value.as_ref().map_or(name.clone(), |value| format!("{name}={value}")))
    }

    /// What no message may show.
    pub fn secrets(&self) -> Vec<String> {
        let mut secrets = Vec::new();
        for (name, value) in self.0.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_deref()?))) {
            if name == "--password" {
                secrets.push(value.into());
            } else if name == "--repo" {
                secrets.extend(login_in(value).map(String::from));
            } else if SETTING.contains(&name) {
                // The whole, and each part however Helm may split it.
                let whole = value.split_once('=').map_or(value, |(_, value)| value);
                let value = value.replace("\\,", "\0");
                let parts = value.split(',').map(|part| part.split_once('=').map_or(part, |(_, value)| value));
                secrets
                    .extend(parts.map(|part| part.trim_matches(['{', '}']).replace('\0', ",")).chain([whole.into()]));
                let quoted = whole.split('"').skip(1).step_by(2).filter(|_| name == "--set-json");
                secrets.extend(quoted.map(String::from));
            }
        }
        secrets
    }

    /// As a person would type them, with `…` for what is secret.
    pub fn shown(&self) -> Vec<String> {
        let mut words = Vec::new();
        for (name, value) in &self.0 {
            let value = match (name.as_str(), value) {
                (_, None) => None,
                (_, Some(value)) if SWITCHES.contains(&name.as_str()) => {
                    words.push(format!("{name}={}", quoted(value)));
                    continue;
                }
                ("--password", _) => Some("…".into()),
                ("--repo", Some(url)) => {
                    Some(quoted(&login_in(url).map_or(url.clone(), |login| url.replace(login, "…"))))
                }
                (_, Some(value)) if SETTING.contains(&name.as_str()) => {
                    Some(value.split_once('=').map_or("…".into(), |(key, _)| format!("{}=…", quoted(key))))
                }
                (_, Some(value)) => Some(quoted(value)),
            };
            words.push(value.map_or(name.clone(), |value| format!("{name} {value}")));
        }
        words
    }
}

fn login_in(url: &str) -> Option<&str> {
    Some(url.split_once("://")?.1.split('/').next()?.rsplit_once('@')?.0).filter(|login| !login.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<HelmFlags, TrialError> {
        HelmFlags::read(&Vec::from_iter(text.split(' ').map(String::from)))
    }

    #[test]
    fn no_flag_can_aim_helm_elsewhere() {
        for text in
            ["--kube-context=b", "--kubeconfig b", "-n b", "--post-renderer b", "--take-ownership", "-f -", "--set"]
        {
            assert!(read(text).is_err(), "{text}");
        }
    }

    #[test]
    fn what_is_set_is_a_secret() {
        let flags =
            read(r#"-f a;b --set a=one,b={two,th\,ree} --set-json=c={"d":"four"} --repo https://e:five@f/g --devel"#)
                .unwrap();
        assert_eq!(flags.shown().join(" "), "-f 'a;b' --set a=… --set-json c=… --repo 'https://…@f/g' --devel");
        for secret in ["one", "two", "th,ree", "four", "e:five"] {
            assert!(flags.secrets().contains(&secret.into()), "{secret}");
        }
    }
}
