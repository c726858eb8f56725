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
pub const REQUEST_BYTES: usize = 8 * MIB;

/// Values in one admission request, the old object's included.
pub const REQUEST_VALUES: usize = 250_000;
