//! The `caulk` command.

/// A large release is millions of small values, made on one core and freed on another.
#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    caulk::cli::main()
}
