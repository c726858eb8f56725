//! What `caulk lock` takes from a registry, which is someone else's server.

use std::time::Duration;

/// Bytes in a manifest, an index or a config.
pub const DOCUMENT_BYTES: u64 = 4 << 20;
/// Bytes in the answer of a token server or a credential helper.
pub const TOKEN_BYTES: u64 = 1 << 20;
/// Bytes that one image may take up in a lock.
pub const ENTRY_BYTES: usize = 1 << 20;
/// Manifests that are fetched for one image.
pub const MANIFESTS: usize = 32;
/// Layers in one image.
pub const LAYERS: usize = 512;
/// Bytes in one layer, as it is sent.
pub const LAYER_BYTES: u64 = 256 << 30;
/// A layer may unpack to this many bytes, and [`UNPACKED_RATIO`] more for each that was received.
pub const UNPACKED_BYTES: u64 = 4 << 30;
pub const UNPACKED_RATIO: u64 = 100;
/// Files and folders in one layer.
pub const LAYER_FILES: usize = 2_000_000;
/// Bytes of links, accounts and scripts that are remembered of one layer.
pub const KEPT_BYTES: usize = 64 << 20;

pub const REDIRECTS: usize = 10;
/// How often a request is made while the server is busy or the connection breaks.
pub const ATTEMPTS: u32 = 4;
/// The same for a server that limits how often it is asked.
pub const LIMITED_ATTEMPTS: u32 = 6;
pub const CONNECT_TIME: Duration = Duration::from_secs(15);
/// How long a server may say nothing.
pub const SILENCE: Duration = Duration::from_secs(30);
/// Bytes in a second, on average, after a grace of twice [`SILENCE`].
pub const SLOWEST_PACE: u64 = 10_000;
/// The longest `Retry-After` that is waited for.
pub const RETRY_AFTER: Duration = Duration::from_secs(60);
/// How long a credential helper may take, which may be asking the user.
pub const HELPER_TIME: Duration = Duration::from_secs(60);
