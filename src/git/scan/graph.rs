//! The result of a scan: every stored object, with its size and the objects that it refers to.

use std::collections::HashMap;

use super::checksums::Checksums;
use super::ids::{Ids, NONE, Number};
use super::shard::{Body, Builder, Label, Link, RunEntry, Shard};
use crate::git::{Error, IdSet, ObjectKind, Result};

#[derive(Clone, Copy)]
pub(super) struct Object {
    pub bytes: u64,
    pub disk_bytes: u64,
    /// `None` if it could not be read.
    pub kind: Option<ObjectKind>,
    body: u32,
}

impl Default for Object {
    fn default() -> Self {
        Self {
            bytes: 0,
            disk_bytes: 0,
            kind: None,
            body: NONE,
        }
    }
}

/// The objects of a repository, reachable or not.
pub struct Graph {
    pub(super) ids: Ids,
    pub(super) stored: u64,
    pub(super) objects: Vec<Object>,
    pub(super) bodies: Vec<Body>,
    pub(super) shards: Vec<Shard>,
    /// For each shard, the number of runs in the shards before it. The last element is the total.
    pub(super) runs_before: Vec<usize>,
    /// Every distinct name in a tree.
    pub(super) names: Vec<Box<[u8]>>,
    pub(super) faults: HashMap<Number, String>,
    pub(super) shallow: IdSet,
    pub(super) is_partial: bool,
    pub(super) checksums: Checksums,
}

/// A run: consecutive entries of a tree, which other trees may share.
#[derive(Clone, Copy)]
pub(super) struct EntryRun<'a> {
    /// Unique in the graph, and less than [`Graph::runs`].
    pub key: usize,
    pub shard: &'a Shard,
    within_shard: u32,
}

impl<'a> EntryRun<'a> {
    pub fn entries(self) -> impl Iterator<Item = (Label, Link)> + 'a {
        let labelled =
            move |entry: &RunEntry| (self.shard.labels[entry.label as usize], entry.link);
        self.shard.run(self.within_shard).iter().map(labelled)
    }
}

impl Graph {
    pub(super) fn assemble(
        ids: Ids,
        stored: u64,
        objects: Vec<Object>,
        builders: Vec<Builder>,
        checksums: Checksums,
    ) -> Self {
        let mut graph = Self {
            ids,
            stored,
            objects,
            bodies: Vec::with_capacity(builders.iter().map(|b| b.bodies.len()).sum()),
            shards: Vec::new(),
            runs_before: vec![0],
            names: Vec::new(),
            faults: HashMap::new(),
            shallow: IdSet::default(),
            is_partial: false,
            checksums,
        };
        let mut names = HashMap::<Box<[u8]>, u32, foldhash::fast::RandomState>::default();
        for mut builder in builders {
            for (text, label) in builder.labels {
                let label = &mut builder.shard.labels[label as usize];
                let name = &text[text.len() - label.name_bytes as usize..];
                label.name = *names.entry(name.into()).or_insert_with(|| {
                    graph.names.push(name.into());
                    graph.names.len() as u32 - 1
                });
            }
            let shard = graph.shards.len() as u32;
            for body in builder.bodies {
                let object = &mut graph.objects[body.object as usize];
                (object.bytes, object.body) = (body.bytes.into(), graph.bodies.len() as u32);
                graph.bodies.push(Body { shard, ..body });
            }
            for (number, cause) in builder.faults {
                graph.objects[number as usize].kind = None;
                graph.faults.insert(number, cause);
            }
            graph.runs_before.push(graph.runs() + builder.shard.runs());
            graph.shards.push(builder.shard);
        }
        graph
    }

    /// How many distinct objects are stored, and the bytes that all their copies take on disk.
    pub fn stored(&self) -> (u64, u64) {
        (self.stored, self.objects.iter().map(|o| o.disk_bytes).sum())
    }

    pub(super) fn runs(&self) -> usize {
        self.runs_before.last().copied().unwrap_or(0)
    }

    pub(super) fn kind(&self, number: Number) -> Result<ObjectKind> {
        self.objects[number as usize].kind.ok_or_else(|| {
            let cause = self.faults.get(&number).map_or("", String::as_str);
            Error::corrupt(self.ids.id(number), cause)
        })
    }

    /// The parsed content of a commit, tree or tag that was read successfully.
    pub(super) fn body(&self, number: Number) -> &Body {
        &self.bodies[self.objects[number as usize].body as usize]
    }

    /// The links of a commit or a tag.
    pub(super) fn links(&self, number: Number) -> (&Shard, &[Link]) {
        let body = self.body(number);
        let shard = &self.shards[body.shard as usize];
        (shard, &shard.lists[body.list.clone()])
    }

    pub(super) fn runs_of(&self, tree: Number) -> impl Iterator<Item = EntryRun<'_>> {
        let before = self.runs_before[self.body(tree).shard as usize];
        let (shard, runs) = self.links(tree);
        runs.iter().map(move |run| EntryRun {
            key: before + *run as usize,
            shard,
            within_shard: *run,
        })
    }
}
