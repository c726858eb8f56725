//! How much input caulk takes. `docs/input.md` gives the reasons.

const MIB: usize = 1 << 20;

/// Bytes in one manifest stream, ResourceList or file.
pub const INPUT_BYTES: usize = 128 * MIB;

/// Bytes in one policy or patch file.
pub const POLICY_BYTES: usize = 4 * MIB;

/// Policy files that extend one another.
pub const EXTENDS_DEPTH: usize = 32;

/// Bytes in a lock: some 50,000 images.
pub const LOCK_BYTES: usize = 32 * MIB;

/// Bytes in one admission request: the API server's limit for an object, for the old and the new one, and some room.
#[cfg(feature = "serve")]
pub const REQUEST_BYTES: usize = 8 * MIB;

/// Values in one admission request, the old object's included.
#[cfg(feature = "serve")]
pub const REQUEST_VALUES: usize = 250_000;

/// Documents in one stream or file.
pub const DOCUMENTS: usize = 500_000;

/// Keys and values in one stream or file. Ordinary manifests reach [`INPUT_BYTES`] first.
pub const VALUES: usize = 16_000_000;

/// Collections inside one another, those that aliases stand for included.
pub const DEPTH: usize = 120;

/// Values that all the aliases of one input stand for, or that one JSON patch copies.
pub const EXPANSION: usize = 1_000_000;

/// How many bytes of a string count as one value towards [`EXPANSION`].
pub const BYTES_PER_VALUE: usize = 32;

/// What `caulk lock` takes from a registry, which is someone else's server.
#[cfg(feature = "registry")]
pub mod registry {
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
    pub const CONNECT_TIME: Duration = Duration::from_secs(15);
    /// How long a server may say nothing.
    pub const SILENCE: Duration = Duration::from_secs(30);
    /// Bytes in a second, on average, after a grace of twice [`SILENCE`].
    pub const SLOWEST_PACE: u64 = 10_000;
    /// The longest `Retry-After` that is waited for.
    pub const RETRY_AFTER: Duration = Duration::from_secs(60);
    /// How long a credential helper may take, which may be asking the user.
    pub const HELPER_TIME: Duration = Duration::from_secs(60);
}

/// Block scalars in one document whose `|` stands under their key. The document is read again for each.
pub const LOW_INDICATORS: usize = 64;
