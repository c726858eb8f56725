//! Groups findings by their object. Objects of which just the same is said share a block.

use caulk_yaml::words;
use foldhash::HashMap;

use super::{Finding, Severity};

/// For each object, its findings. There is at least one of each, and the worst comes last.
pub struct Block<'f>(Vec<Vec<&'f Finding>>);

/// `findings` are all about objects, and in order of severity. The blocks are in the order of the objects.
pub fn of(mut findings: Vec<&Finding>) -> Vec<Block<'_>> {
    findings.sort_by_key(|finding| finding.object());
    let (mut blocks, mut places) = (Vec::new(), HashMap::default());
    for own in findings.chunk_by(|a, b| a.object() == b.object()) {
        let said: Vec<_> = own.iter().map(|it| (it.severity, it.id, &it.message, &it.help)).collect();
        let place = *places.entry(said).or_insert_with(|| {
            blocks.push(Block(Vec::new()));
            blocks.len() - 1
        });
        blocks[place].0.push(own.to_vec());
    }
    blocks
}

impl<'f> Block<'f> {
    /// Those of its first object.
    pub fn findings(&self) -> &[&'f Finding] {
        self.0.first().map_or(&[], Vec::as_slice)
    }

    pub fn into_findings(self) -> impl Iterator<Item = &'f Finding> {
        self.0.into_iter().flatten()
    }

    pub fn severity(&self) -> Option<Severity> {
        self.findings().last().map(|worst| worst.severity)
    }

    /// The names of its objects, and what else there is to say of them.
    pub fn heading(&self) -> (String, String) {
        const BY_NAME: usize = 12;
        let subjects = || self.0.iter().filter_map(|own| own.first()?.subject.as_deref());
        let names = words::list(subjects().map(|subject| &subject.resource), BY_NAME);
        let aside = match subjects().next().filter(|_| self.0.len() == 1) {
            Some(subject) => {
                let namespace = subject.resource.namespace.as_ref().map(|name| format!(" in {name}"));
                let source = subject.source.as_ref().map(|source| format!(", from {source}"));
                namespace.into_iter().chain(source).collect()
            }
            None => ", each alike".into(),
        };
        (names, aside)
    }
}
