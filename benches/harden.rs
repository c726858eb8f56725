//! Times `caulk harden` on each of the five releases, beside the judge that installs, upgrades and restarts it with Helm alone.
#![allow(dead_code, clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::print_stdout)]

#[path = "../tests/common/mod.rs"]
mod common;
#[path = "../tests/e2e/judge.rs"]
mod judge;
#[path = "../tests/e2e/node.rs"]
mod node;
#[path = "../tests/e2e/tools.rs"]
mod tools;

use std::time::Instant;

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn main() {
    let node = node::Node::take();
    let releases = node.charts(judge::FIVE);
    // The first pull unpacks the layer that all images share.
    releases[0].course(None, "").unwrap();
    println!(
        "| Release | At first | Current | After a new tag | The judge | New tag to judge |\n|---|---|---|---|---|---|"
    );
    for release in &releases {
        let harden = || seconds(|| drop(node.run(&release.harden(""), "").ok()));
        let (first, current) = (harden(), harden());
        release.retag("2", "");
        let retagged = harden();
        let judged = seconds(|| assert_eq!(release.judge(), judge::Verdict::works(release.name != "vault", true)));
        let (name, ratio) = (&release.name, retagged / judged);
        println!("| `{name}` | {first:.0} s | {current:.1} s | {retagged:.0} s | {judged:.0} s | {ratio:.1} |");
    }
}
