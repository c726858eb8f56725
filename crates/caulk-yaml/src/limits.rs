//! How much text is read. `docs/input.md` gives the reasons.

/// Documents in one stream or file.
pub const DOCUMENTS: usize = 500_000;

/// Keys and values in one stream or file. Ordinary manifests reach the limit on bytes first.
pub const VALUES: usize = 16_000_000;

/// Collections inside one another, those that aliases stand for included.
pub const DEPTH: usize = 120;

/// Values that all the aliases of one input stand for, or that one JSON patch copies.
pub const EXPANSION: usize = 1_000_000;

/// How many bytes of a string count as one value towards [`EXPANSION`].
pub const BYTES_PER_VALUE: usize = 32;

/// Block scalars in one document whose `|` stands under their key. The document is read again for each.
pub const LOW_INDICATORS: usize = 64;
