//! Reads the layers of many images: each once, several at a time, and held only until its images are done.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use caulk_engine::lock::Facts;
use caulk_k8s::Image;

use crate::client::{Body, Client};
use crate::contents::{self, Layer};
use crate::failure::ReadFailure;
use crate::manifest::{Build, Descriptor};
use crate::threads::side_by_side;

/// How many layers are read at a time. Each has a decompressor's window and a list of files in memory.
const READERS: usize = 4;

/// How far the reading is, for another thread to show.
#[derive(Default)]
pub struct ReadProgress {
    layers: AtomicU64,
    all_layers: AtomicU64,
    bytes: AtomicU64,
    all_bytes: AtomicU64,
}

impl std::fmt::Display for ReadProgress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [layers, all_layers, bytes, all_bytes] =
            [&self.layers, &self.all_layers, &self.bytes, &self.all_bytes].map(|count| count.load(Relaxed));
        if all_layers == 0 {
            return f.write_str("reading manifests");
        }
        let [megabytes, all_megabytes] = [bytes.min(all_bytes), all_bytes].map(|bytes| bytes.div_ceil(1_000_000));
        write!(f, "reading layers: {layers} of {all_layers}, {megabytes} of {all_megabytes} MB")
    }
}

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
    progress: &ReadProgress,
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
    progress.all_bytes.store(tasks.iter().map(|task| task.descriptor.size).sum(), Relaxed);
    progress.all_layers.store(tasks.len() as u64, Relaxed);

    let finished = side_by_side(READERS, tasks, |task| {
        task.run(client, progress);
        progress.layers.fetch_add(1, Relaxed);
        task.users.into_iter().filter_map(Arc::into_inner).map(Waiting::finish).collect::<Vec<_>>()
    });
    done.extend(finished.into_iter().flatten());
    done.sort_by_key(|(at, _)| *at);
    done.into_iter().map(|(_, facts)| facts).collect()
}

impl Task<'_> {
    /// Asks the repository of each user in turn, so that one that fails doesn't fail the others.
    /// The cell stays empty if all have failed at another layer.
    fn run(&self, client: &Client, progress: &ReadProgress) {
        let Descriptor { digest, size, .. } = self.descriptor;
        let mut sources: Vec<_> = self.users.iter().filter(|it| !it.has_failed()).map(|it| it.source).collect();
        sources.dedup_by_key(|source| source.name());
        let mut sources = sources.into_iter().peekable();
        while let Some(source) = sources.next() {
            let result = client.blob(source, digest, *size, |body| read_verified(body, progress));
            if result.is_ok() || sources.peek().is_none() {
                _ = self.cell.set(result);
                return;
            }
        }
    }
}

fn read_verified(mut body: Body, progress: &ReadProgress) -> Result<Layer, ReadFailure> {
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

struct Counted<'a> {
    body: &'a mut Body,
    received: &'a Cell<u64>,
    progress: &'a ReadProgress,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.body.read(buffer)?;
        self.received.set(self.received.get() + length as u64);
        self.progress.bytes.fetch_add(length as u64, Relaxed);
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
