//! Finds the address of a Service that is removed or renamed, in arguments, configuration and certificates.

use caulk_k8s::resource;
use caulk_yaml::{Path, Value};
use foldhash::HashMap;

use crate::release::Release;
use crate::report::{Finding, Id, Report};

pub fn report(release: &Release<'_>, unpatched: &[Value], report: &mut Report) {
    let services = unpatched.iter().filter(|object| resource::is(object, "", "Service"));
    let mut gone: HashMap<_, _> = services.map(|service| (resource::name(service), service)).collect();
    for (_, service) in release.of_kind("", "Service") {
        gone.remove(resource::name(service));
    }
    if gone.is_empty() {
        return;
    }
    for (id, object) in release.present() {
        let search = Search { gone: &gone, release };
        let mut fields = object.entries().iter().filter(|(key, _)| key != "metadata");
        if let Some((path, name)) = fields.find_map(|(key, value)| search.below(value, key, Path::of(&[key]))) {
            let message = format!("`{path}` has the address of Service/{name}, which the policy removes or renames");
            report.add(Finding::warning(Id::ReferenceBroken, message).about(id, object, path));
        }
    }
}

struct Search<'a> {
    gone: &'a HashMap<&'a str, &'a Value>,
    release: &'a Release<'a>,
}

impl<'a> Search<'a> {
    /// `key` is the name of the field or the variable that has `value`.
    fn below(&self, value: &Value, key: &str, path: Path) -> Option<(Path, &'a str)> {
        let mut items = value.items().iter().enumerate();
        let key_of = |field| if field == "value" { value["name"].str() } else { field };
        (items.find_map(|(at, item)| self.below(item, key, path.index(at))))
            .or_else(|| {
                value.entries().iter().find_map(|(field, it)| self.below(it, key_of(field.as_str()), path.key(field)))
            })
            .or_else(|| Some((path, self.addressed(value.str(), key)?)))
    }

    /// A bare name is too common a word, so it counts with its namespace or port, in a URL, or under a key for a host.
    fn addressed(&self, text: &str, key: &str) -> Option<&'a str> {
        text.split(|c: char| !c.is_ascii_alphanumeric() && !".-:/@".contains(c)).find_map(|word| {
            let (start, rest) = word.rsplit_once('@').or(word.split_once("//")).unwrap_or(("", word));
            let address = rest.split('/').next()?;
            let (host, port) = address.split_once(':').unwrap_or((address, ""));
            let (name, domain) = host.split_once('.').unwrap_or((host, ""));
            let (name, service) = self.gone.get_key_value(name)?;
            let is_its_port = |own: &Value| own["port"].stringified().str() == port;
            let is_meant = match domain.split('.').next().filter(|_| !domain.is_empty()) {
                Some(namespace) => {
                    domain.contains(".svc") || self.release.cluster.namespace_of(service) == Some(namespace)
                }
                None if key.to_lowercase().contains("host") || !start.is_empty() => true,
                None => !port.is_empty() && service["spec"]["ports"].items().iter().any(is_its_port),
            };
            is_meant.then_some(*name)
        })
    }
}
