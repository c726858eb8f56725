//! Reads the layers of many images: each once, several at a time, and held only until its images are done.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io;
use std::io::Read;
use std::sync::{Arc, OnceLock};

use caulk_engine::lock::Facts;
use caulk_k8s::Image;
use caulk_yaml::parallel::on_threads;

use crate::client::{Body, Client};
use crate::contents;
use crate::contents::Layer;
use crate::failure::ReadFailure;
use crate::manifest::{Build, Descriptor};

/// How many layers are read at a time. Each has a decompressor's window and a list of files in memory.
const READERS: usize = 4;

/// How the reading of layers goes on.
pub enum Progress {
    Starts { layers: usize, bytes: u64 },
    Received { bytes: u64 },
}

pub type Listener<'a> = &'a (dyn Fn(Progress) + Sync);

type LayerCell = Arc<OnceLock<Result<Layer, ReadFailure>>>;

/// A build that waits for its layers. Whoever lets go of it last has read the last of them.
struct Waiting<'a> {
    at: usize,
    source: &'a Image,
    build: &'a Build,
    layers: Vec<LayerCell>,
}

struct Task<'a> {
    descriptor: &'a Descriptor,
    cell: LayerCell,
    users: Vec<Arc<Waiting<'a>>>,
}

/// The facts of each build, in their order.
pub fn facts_of(
    client: &Client,
    builds: &[(&Image, &Build)],
    progress: Listener<'_>,
) -> Vec<Result<Facts, ReadFailure>> {
    let mut tasks: Vec<Task<'_>> = Vec::new();
    let mut task_of = BTreeMap::new();
    let mut done = Vec::new();
    for (at, &(source, build)) in builds.iter().enumerate() {
        let mut own = Vec::new();
        for descriptor in &build.layers {
            own.push(*task_of.entry((&descriptor.digest, descriptor.size)).or_insert_with(|| {
                tasks.push(Task { descriptor, cell: LayerCell::default(), users: Vec::new() });
                tasks.len() - 1
            }));
        }
        let layers = own.iter().map(|&task| tasks[task].cell.clone()).collect();
        let waiting = Arc::new(Waiting { at, source, build, layers });
        for task in own {
            tasks[task].users.push(waiting.clone());
        }
        done.extend(Arc::into_inner(waiting).map(Waiting::finish));
    }
    progress(Progress::Starts { layers: tasks.len(), bytes: tasks.iter().map(|task| task.descriptor.size).sum() });

    let finished = on_threads(READERS, tasks, |task| {
        task.run(client, progress);

        task.users.into_iter().filter_map(Arc::into_inner).map(Waiting::finish).collect::<Vec<_>>()
    });
    done.extend(finished.into_iter().flatten());
    done.sort_by_key(|(at, _)| *at);
    done.into_iter().map(|(_, facts)| facts).collect()
}

impl Task<'_> {
    /// Asks the repository of each user in turn, so that one that fails doesn't fail the others.
    /// The cell stays empty if all have failed at another layer.
    fn run(&self, client: &Client, progress: Listener<'_>) {
        let Descriptor { digest, size, .. } = self.descriptor;
        let mut sources: Vec<_> = self.users.iter().filter(|it| !it.has_failed()).map(|it| it.source).collect();
        sources.dedup_by_key(|source| source.name());
        let mut sources = sources.into_iter().peekable();
        while let Some(source) = sources.next() {
            let result = client.blob(source, digest, *size).and_then(|body| read_verified(body, progress));
            if result.is_ok() || sources.peek().is_none() {
                _ = self.cell.set(result);
                return;
            }
        }
    }
}

fn read_verified(mut body: Body<'_>, progress: Listener<'_>) -> Result<Layer, ReadFailure> {
    let received = Cell::new(0);
    let layer = Layer::read(Counted { body: &mut body, received: &received, progress }, &received);
    let error = match layer {
        Ok(layer) => return body.verify().and(Ok(layer)),
        Err(error) => error,
    };
    match error.downcast::<ReadFailure>() {
        Ok(failure) => Err(failure),
        // Bytes that make no sense are most likely not the right ones, and the digest tells.
        Err(damage) => body.verify().and(Err(damage.into())),
    }
}

struct Counted<'a, 'b> {
    body: &'a mut Body<'b>,
    received: &'a Cell<u64>,
    progress: Listener<'a>,
}

impl Read for Counted<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.body.read(buffer)?;
        self.received.set(self.received.get() + length as u64);
        (self.progress)(Progress::Received { bytes: length as u64 });
        Ok(length)
    }
}

impl Waiting<'_> {
    fn has_failed(&self) -> bool {
        self.layers.iter().any(|cell| cell.get().is_some_and(Result::is_err))
    }

    fn finish(self) -> (usize, Result<Facts, ReadFailure>) {
        let layers: Result<Vec<_>, _> = self.layers.iter().filter_map(|it| it.get()).map(Result::as_ref).collect();
        (self.at, layers.map(|layers| contents::facts(&self.build.config, &layers)).map_err(Clone::clone))
    }
}
