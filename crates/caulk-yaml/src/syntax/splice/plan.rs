//! Decides, for one collection, which written entries stay, go or move, and what is added where.

use std::ops::Range;

use foldhash::HashMap;

use super::Splicer;
use crate::syntax::positions::{NodeId, SourceEntry};
use crate::value::{Finder, Text, Value, align};

/// An entry of a collection in the text.
#[derive(Clone, Copy)]
pub struct Child {
    pub key: Option<NodeId>,
    pub value: NodeId,
}

/// The edits name every child once as kept or dropped, in the order of the text.
pub enum Edit<'v> {
    Keep {
        at: usize,
        old: &'v Value,
        new: &'v Value,
    },
    Drop {
        at: usize,
    },
    Add {
        key: Option<&'v str>,
        value: &'v Value,
    },
    /// Writes here the text of an item that is dropped elsewhere.
    Move {
        at: usize,
        old: &'v Value,
        new: &'v Value,
    },
}

impl<'a> Splicer<'a> {
    pub(super) fn children(&self, id: NodeId, value: &Value) -> Vec<Child> {
        if value.is_map() {
            self.positions.pairs(id).map(|(key, value)| Child { key: Some(key), value }).collect()
        } else {
            self.positions.children(id).map(|value| Child { key: None, value }).collect()
        }
    }

    pub(super) fn nodes_of(&self, child: Child) -> Range<NodeId> {
        child.key.unwrap_or(child.value)..self.positions.nodes.at(child.value).after()
    }

    pub(super) fn plan<'v>(&self, id: NodeId, children: &[Child], old: &'v Value, new: &'v Value) -> Vec<Edit<'v>>
    where
        'a: 'v,
    {
        match self.positions.written(id) {
            _ if old.is_list() => plan_list(old.items(), new.items(), self.can_move_items(id)),
            Some(written) => self.plan_irregular_map(children, written, new.entries()),
            None => self.plan_map(children, old.entries(), new.entries()),
        }
    }

    /// A move could put an alias before its anchor.
    fn can_move_items(&self, list: NodeId) -> bool {
        self.positions.aliases.is_empty()
            || !self.positions.subtree(list).any(|node| self.positions.nodes.at(node).has_anchor)
    }

    /// Whether an edit, an earlier one or one in this same map, may change what the aliases among `nodes` stand for.
    fn may_go_stale(&self, nodes: Range<NodeId>, siblings: &[Child]) -> bool {
        let first_sibling = siblings.first().map_or(nodes.start, |child| self.nodes_of(*child).start);
        let is_sibling = |anchor: Option<NodeId>| anchor.is_some_and(|anchor| anchor >= first_sibling);
        self.has_stale_alias(nodes.clone())
            || self.positions.aliases_in(nodes).iter().any(|&(_, anchor)| is_sibling(anchor))
    }

    /// Whether a key must be written afresh. kubectl takes no colon after one that spans lines.
    fn has_unsafe_key(&self, child: Child, siblings: &[Child]) -> bool {
        let Some(key) = child.key else { return false };
        self.text.as_bytes()[self.span(key)].contains(&b'\n')
            || !self.positions.aliases.is_empty() && self.may_go_stale(key..key + 1, siblings)
    }

    fn plan_map<'v>(&self, children: &[Child], old: &'v [(Text, Value)], new: &'v [(Text, Value)]) -> Vec<Edit<'v>> {
        let (in_old, in_new) = (Finder::new(old), Finder::new(new));
        let mut edits = Vec::with_capacity(new.len() + 1);
        for (at, ((key, old), &child)) in old.iter().zip(children).enumerate() {
            match in_new.get(key, at) {
                Some(new) if self.has_unsafe_key(child, children) => edits.extend([Edit::Drop { at }, add(key, new)]),
                Some(new) => edits.push(Edit::Keep { at, old, new }),
                None => edits.push(Edit::Drop { at }),
            }
        }
        let added = new.iter().enumerate().filter(|(at, (key, _))| in_old.position(key, *at).is_none());
        edits.extend(added.map(|(_, (key, value))| add(key, value)));
        edits
    }

    /// A merge stays while the map keeps all its keys; a changed one is then overridden at the end of the map, where
    /// it wins in every dialect. Otherwise the merge is written out.
    fn plan_irregular_map<'v>(
        &self,
        children: &[Child],
        written: &'v [SourceEntry],
        new: &'v [(Text, Value)],
    ) -> Vec<Edit<'v>> {
        let in_new = Finder::new(new);
        let stays = |(entry, &child): (&SourceEntry, &Child)| match &entry.key {
            Some(key) => in_new.get(key, 0).is_some() && !self.has_unsafe_key(child, children),
            None => {
                entry.value.entries().iter().all(|(key, _)| in_new.get(key, 0).is_some())
                    && !self.may_go_stale(self.nodes_of(child), children)
            }
        };
        let staying: Vec<bool> = written.iter().zip(children).map(stays).collect();

        // For each key, the entry that has the last word, and what a merge says there.
        let mut deciders: HashMap<&str, (usize, Option<&Value>)> = HashMap::default();
        for (at, entry) in written.iter().enumerate().filter(|(at, _)| staying[*at]) {
            match &entry.key {
                Some(key) => _ = deciders.insert(key, (at, None)),
                None => {
                    deciders.extend(entry.value.entries().iter().map(|(key, value)| (key.as_str(), (at, Some(value)))))
                }
            }
        }

        let edits = written.iter().enumerate().map(|(at, SourceEntry { key, value: old })| {
            let decides = |key: &&Text| deciders.get(key.as_str()).is_some_and(|(decider, _)| *decider == at);
            let new = key.as_ref().filter(decides).and_then(|key| in_new.get(key, at)).unwrap_or(old);
            if staying[at] { Edit::Keep { at, old, new } } else { Edit::Drop { at } }
        });
        let is_unsaid = |(key, value): &&(Text, Value)| {
            deciders.get(key.as_str()).is_none_or(|(_, merged)| merged.is_some_and(|merged| merged != value))
        };
        edits.chain(new.iter().filter(is_unsaid).map(|(key, value)| add(key, value))).collect()
    }
}

fn add<'v>(key: &'v str, value: &'v Value) -> Edit<'v> {
    Edit::Add { key: Some(key), value }
}

fn plan_list<'v>(old: &'v [Value], new: &'v [Value], can_move: bool) -> Vec<Edit<'v>> {
    let sources = align(old, new);
    let mut targets = vec![None; old.len()];
    for (target, source) in sources.iter().enumerate() {
        if let Some(source) = source {
            targets[*source] = Some(target);
        }
    }
    let arrival = |target: usize| match sources[target] {
        Some(at) if can_move => Edit::Move { at, old: &old[at], new: &new[target] },
        _ => Edit::Add { key: None, value: &new[target] },
    };

    let mut edits = Vec::with_capacity(new.len() + 1);
    let mut next = 0;
    for (at, target) in targets.into_iter().enumerate() {
        match target {
            Some(target) if target >= next => {
                edits.extend((next..target).map(arrival));
                edits.push(Edit::Keep { at, old: &old[at], new: &new[target] });
                next = target + 1;
            }
            _ => edits.push(Edit::Drop { at }),
        }
    }
    edits.extend((next..new.len()).map(arrival));
    edits
}
