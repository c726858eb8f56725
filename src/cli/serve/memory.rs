//! Bounds what all requests together can make the server hold. An ordinary review never waits for a large one.

use std::sync::Arc;

use caulk_engine::limits;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Bytes that any request may have. A workload's update takes about half of it.
const ORDINARY_BYTES: usize = 48 * 1024;
/// Bytes that all requests share for what they have beyond that.
const SHARED_BYTES: usize = 4 * limits::REQUEST_BYTES;
/// A review with more values takes megabytes to work on, so those take turns.
const ORDINARY_VALUES: usize = 10_000;

pub struct Memory {
    bytes: Arc<Semaphore>,
    turn: Arc<Semaphore>,
}

/// A request's body, and its share of the memory until it is dropped.
#[derive(Default)]
pub struct Held {
    body: Vec<u8>,
    shares: Vec<OwnedSemaphorePermit>,
}

impl Held {
    pub fn body(&self) -> &[u8] {
        &self.body
    }
}

pub enum BodyRefusal {
    TooLong,
    TooManyValues,
    BrokeOff,
    NoRoom,
}

impl Memory {
    pub fn new() -> Self {
        Self { bytes: Arc::new(Semaphore::new(SHARED_BYTES)), turn: Arc::new(Semaphore::new(1)) }
    }

    /// Counts bytes as they arrive, so that announcing a large body takes nothing from others.
    pub async fn read(&self, mut body: Incoming) -> Result<Held, BodyRefusal> {
        if body.size_hint().lower() > limits::REQUEST_BYTES as u64 {
            return Err(BodyRefusal::TooLong);
        }
        let (mut held, mut length) = (Ok(Held::default()), 0);
        // A body that finds no room is still read to its end, or its client might never see the answer.
        while let Some(frame) = body.frame().await {
            let bytes = frame.map_err(|_| BodyRefusal::BrokeOff)?.into_data().unwrap_or_default();
            length += bytes.len();
            if length > limits::REQUEST_BYTES {
                return Err(BodyRefusal::TooLong);
            }
            held = held.and_then(|held| self.extend(held, &bytes));
        }
        held
    }

    fn extend(&self, mut held: Held, bytes: &[u8]) -> Result<Held, BodyRefusal> {
        if held.body.len() + bytes.len() > ORDINARY_BYTES {
            let count = u32::try_from(bytes.len()).map_err(|_| BodyRefusal::TooLong)?;
            let share = self.bytes.clone().try_acquire_many_owned(count).map_err(|_| BodyRefusal::NoRoom)?;
            match held.shares.first_mut() {
                Some(earlier) => earlier.merge(share),
                None => held.shares.push(share),
            }
        }
        held.body.extend_from_slice(bytes);
        Ok(held)
    }

    /// Waits until there is room to review `held`.
    pub async fn make_room(&self, mut held: Held) -> Result<Held, BodyRefusal> {
        let values = count_values(&held.body);
        if values > limits::REQUEST_VALUES {
            return Err(BodyRefusal::TooManyValues);
        }
        if values > ORDINARY_VALUES {
            held.shares.push(self.turn.clone().acquire_owned().await.map_err(|_| BodyRefusal::NoRoom)?);
        }
        Ok(held)
    }
}

/// About how many values a JSON text has. Parsed, each takes some hundred bytes, however short it is.
fn count_values(json: &[u8]) -> usize {
    let (mut count, mut is_in_string) = (0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => _ = bytes.next(),
            b',' | b'[' | b'{' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}
