//! An object as a target sees it.

use caulk_k8s::{Identity, Kinds};
use caulk_yaml::Value;

/// What a target is held against.
#[derive(Clone, Copy)]
pub struct Matchable<'a> {
    pub identity: Identity<'a>,
    pub source: Option<&'a str>,
    pub pods: Pods<'a>,
}

/// The pod templates that `podLabelSelector` is held against.
#[derive(Clone, Copy)]
pub enum Pods<'a> {
    One(&'a Value),
    /// Any that the object has, if it is of one of these kinds.
    Any(&'a Kinds),
}

impl Matchable<'_> {
    pub(super) fn templates(self) -> Vec<Value> {
        let object = self.identity.object();
        match self.pods {
            Pods::One(template) => vec![template.clone()],
            Pods::Any(kinds) => {
                let Some(kind) = kinds.of(object) else { return Vec::new() };
                let view = kind.view_of(object);
                kind.templates_in(&view).iter().map(|path| view.at(path).clone()).collect()
            }
        }
    }
}
