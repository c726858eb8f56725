//! Links the release binary so that it starts sooner, which is most of what a typical chart takes.
//!
//! Nothing here changes what caulk does. `docs/performance.md` says what it saves.

use std::env;
use std::path::Path;
use std::process::Command;

const FUNCTION_ORDER: &str = "link/filter-first.ld";

fn main() {
    println!("cargo::rerun-if-changed={FUNCTION_ORDER}");
    let variable = |name: &str| env::var(name).unwrap_or_default();
    // It was measured there alone, and other linkers, such as mold, take no linker script.
    let is_usual_build = variable("TARGET") == "x86_64-unknown-linux-gnu"
        && variable("HOST") == variable("TARGET")
        && variable("RUSTC_LINKER").is_empty()
        && variable("CARGO_ENCODED_RUSTFLAGS").is_empty();
    if variable("PROFILE") != "release" || !is_usual_build {
        return;
    }
    // The functions that the filter runs stand together, so the kernel maps few pages of the binary.
    let script = Path::new(&variable("CARGO_MANIFEST_DIR")).join(FUNCTION_ORDER);
    println!("cargo::rustc-link-arg-bins=-T");
    println!("cargo::rustc-link-arg-bins={}", script.display());
    // With gcc's unwinder inside the binary, there is one library less to load.
    if has_static_unwinder() {
        println!("cargo::rustc-link-arg-bins=-Wl,--push-state,--whole-archive,-l:libgcc_eh.a,--pop-state");
    }
}

/// The compiler answers with a whole path only if it has the file.
fn has_static_unwinder() -> bool {
    let answer = Command::new("cc").arg("-print-file-name=libgcc_eh.a").output();
    answer.is_ok_and(|answer| answer.stdout.starts_with(b"/"))
}
