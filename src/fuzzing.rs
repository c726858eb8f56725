//! What the targets in `fuzz/` run. Each function panics where a promise is broken.

use caulk_engine::images::{Mirrors, Prefix, full_reference};
use caulk_engine::lock::{Lock, to_text};
use caulk_k8s::{Image, Labels, Quantity, Selector};
#[cfg(feature = "fuzzing")]
pub use caulk_registry::fuzzing::*;
use caulk_yaml::{Dialect, Document, Source, Value};

fn read(text: &str) -> Vec<Document> {
    caulk_yaml::read(&Source::new("fuzz", text), Dialect::Kubectl).unwrap_or_default()
}

/// Any text is read or refused. What is read keeps every byte, and can be written afresh.
pub fn tree(text: &str) {
    #[cfg(fuzzing)]
    assert_ne!(caulk_yaml::readers_agree(text), Some(false));
    let documents = read(text);
    let Some(first) = documents.first() else { return };
    assert_eq!(documents.iter().fold(first.byte_order_mark().to_owned(), |all, one| all + one.text()), text);
    for document in documents.iter().filter(|document| document.value().is_map()) {
        assert!(document.write_sibling(document.value()).is_ok());
        assert!(document.root().nearest(&caulk_yaml::Path::of(&["a", "a"])).location().line() > 0);
    }
}

/// Any mapping can be edited into any other.
pub fn splice(text: &str) {
    let Some((before, after)) = text.split_once('\u{1}') else { return };
    let is_object = |document: &Document| document.value().is_map() && document.value().has_children();
    if let Some((before, after)) =
        read(before).into_iter().rfind(is_object).zip(read(after).into_iter().rfind(is_object))
    {
        assert!(before.rewrite(after.value()).is_ok());
    }
}

/// A selector means the same as text and as an object.
pub fn selector(text: &str) {
    let Some((selector, labels)) = text.split_once('\n') else { return };
    let Ok(selector) = selector.parse::<Selector>() else { return };
    let labels = read(labels).first().map_or(Value::Null, |document| document.value().clone());
    let matches = selector.matches(Labels::of(&labels));
    assert!(
        selector.to_exact_value().is_none_or(|object| Selector::of(&object).matches(Labels::of(&labels)) == matches)
    );
}

/// A quantity reads back from how it is shown.
pub fn quantity(text: &str) {
    if let Ok(quantity) = text.parse::<Quantity>() {
        assert_eq!(quantity.to_string().parse(), Ok(quantity));
    }
}

/// A reference reads back from how it is shown, and a mirror moves it once.
pub fn image(text: &str) {
    _ = full_reference(text);
    _ = Prefix::try_from(text.to_owned());
    let Ok(image) = text.parse::<Image>() else { return };
    assert_eq!(image.to_string().parse().as_ref(), Ok(&image));

    let mut mirrors = Mirrors::default();
    mirrors.set(None, Prefix::try_from("mirror.example".to_owned()).ok());
    if let Some(Ok(moved)) = mirrors.moved(&image).map(|moved| moved.parse::<Image>()) {
        assert_eq!(mirrors.moved(&moved), None);
        _ = mirrors.origins_of(&moved);
    }
}

/// A lock that can be read is written so that it reads the same.
pub fn lock(text: &str) {
    let rewrite = |text: &str| Some(to_text(Lock::read(&Source::new("fuzz", text)).ok()?.entries().ok()?));
    if let Some(written) = rewrite(text) {
        assert_eq!(rewrite(&written), Some(written));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A target that fails on plain input would go unnoticed until somebody fuzzes.
    #[test]
    fn each_target_keeps_its_promise_for_an_ordinary_input() {
        tree("a: 1 # kept\n---\nb: [2]\n");
        splice("a: 1\n\u{1}b: 2\n");
        selector("app=web\napp: web");
        quantity("500m");
        image("quay.io/a/b:1");
        lock(include_str!("../examples/quickstart/caulk.lock"));
    }
}
