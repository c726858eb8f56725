//! Sends `caulk serve` a steady stream of reviews on loopback while its policy and certificate keep changing.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::print_stdout)]

#[path = "../tests/common/mod.rs"]
mod common;

use std::time::{Duration, Instant};

use common::server::{Server, request, review};
use common::{objects, project, read};

const PER_SECOND: u32 = 2000;
const SECONDS: u32 = 30;
const CONNECTIONS: u32 = 8;

fn main() {
    let policy = read(project("examples/tunnel/policy.yaml"));
    let server = Server::start(&policy);
    let body = review(&request(&objects(&read(project("examples/tunnel/cloudflared.yaml")))[0], None));
    let certificate = read(server.path("tls.crt"));
    let start = Instant::now() + Duration::from_millis(100);

    let send = |connection: u32| {
        let client = common::server::client(&certificate);
        let call =
            |route: &str| client.post(format!("{}/{route}", server.url)).send(&body)?.body_mut().read_to_string();
        call("mutate").unwrap();
        let timed = |number: u32| {
            // From when it was due, so that a stall counts against every review that it holds up.
            let due = start + Duration::from_secs(1) * number / PER_SECOND;
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            let answer = call(if (number / CONNECTIONS).is_multiple_of(2) { "mutate" } else { "validate" });
            answer.is_ok_and(|answer| answer.contains("\"allowed\":")).then(|| due.elapsed())
        };
        (connection..PER_SECOND * SECONDS).step_by(CONNECTIONS as usize).map(timed).collect::<Vec<_>>()
    };
    let mut memory = Vec::new();
    let results: Vec<_> = std::thread::scope(|scope| {
        let senders: Vec<_> = (0..CONNECTIONS).map(|connection| scope.spawn(move || send(connection))).collect();
        for second in 1..=SECONDS {
            std::fs::write(server.path("policy.yaml"), policy.replace("team: edge", &format!("team: edge-{second}")))
                .unwrap();
            std::fs::write(server.path("tls.crt"), format!("{certificate}{}", "\n".repeat(second as usize))).unwrap();
            std::thread::sleep(Duration::from_secs(1));
            let status = read(format!("/proc/{}/status", server.process.0.id()));
            memory.extend(status.lines().find_map(|line| Some(line.strip_prefix("VmRSS:")?.trim().to_owned())));
        }
        senders.into_iter().flat_map(|sender| sender.join().unwrap()).collect()
    });

    let mut times: Vec<_> = results.iter().flatten().collect();
    times.sort();
    println!("{} reviews at {PER_SECOND} a second, of which {} failed", results.len(), results.len() - times.len());
    println!("median {:.2?}, 99th percentile {:.2?}", times[times.len() / 2], times[times.len() * 99 / 100]);
    println!(
        "{} reloads; memory after 5 s {}, at the end {}",
        server.log().matches("reloaded").count(),
        memory[4],
        memory[memory.len() - 1]
    );
    assert_eq!(times.len(), results.len());
}
