//! File capabilities, as the extended attribute `security.capability` holds them.

/// In the order of their bits, from `linux/capability.h`.
const NAMES: &str = "CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE \
    NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO SYS_CHROOT SYS_PTRACE \
    SYS_PACCT SYS_ADMIN SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE AUDIT_CONTROL \
    SETFCAP MAC_OVERRIDE MAC_ADMIN SYSLOG WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF CHECKPOINT_RESTORE";

#[derive(Clone, Copy)]
pub struct Capabilities {
    permitted: u64,
    pub is_effective: bool,
}

impl Capabilities {
    /// `None` if nothing is permitted. Inheritable capabilities do nothing in a container, which inherits none.
    ///
    /// The attribute is little-endian words: the revision and flags, then permitted and inheritable, low and then high.
    pub fn parse(attribute: &[u8]) -> Option<Self> {
        let word = |at: usize| attribute.as_chunks().0.get(at).map(|&bytes| u64::from(u32::from_le_bytes(bytes)));
        let permitted = word(1)? | word(3).unwrap_or(0) << 32;
        Some(Self { permitted, is_effective: word(0)? & 1 == 1 }).filter(|it| it.names().next().is_some())
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        NAMES.split(' ').enumerate().filter(move |(bit, _)| self.permitted >> bit & 1 == 1).map(|(_, name)| name)
    }
}
