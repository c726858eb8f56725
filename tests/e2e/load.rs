//! The webhook beside clients that hold connections and send nothing.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::common::server::{Server, request};
use crate::common::{ONE_CONTAINER, deployment, project, read};

type Connection = StreamOwned<ClientConnection, TcpStream>;

/// As long as the API server waits for a webhook.
const PATIENCE: Duration = Duration::from_secs(10);

fn start() -> (Server, impl Fn() -> Connection + Sync) {
    let server = Server::start(&read(project("examples/quickstart/policy.yaml")));
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(server.certificate.as_bytes()).unwrap()).unwrap();
    let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let config = builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
    let config = Arc::new(config.with_no_client_auth());
    let address = server.url.trim_start_matches("https://").to_owned();
    let connect = move || {
        let socket = TcpStream::connect(&address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).and_then(|()| socket.set_nodelay(true)).unwrap();
        StreamOwned::new(ClientConnection::new(config.clone(), "127.0.0.1".try_into().unwrap()).unwrap(), socket)
    };
    (server, connect)
}

#[track_caller]
fn ask_for_health(mut connection: Connection) -> Connection {
    connection.write_all(b"GET /healthz HTTP/1.1\r\nhost: caulk\r\n\r\n").expect("no handshake");
    let mut answer = Vec::new();
    while !answer.ends_with(b"\r\n\r\nok\n") {
        let mut byte = [0];
        connection.read_exact(&mut byte).expect("no answer");
        answer.extend(byte);
    }
    connection
}

/// `--nocapture` shows the figures.
#[test]
fn health_and_reviews_are_answered_beside_idle_connections_and_stalled_bodies() {
    let (server, connect) = start();
    let _idle: Vec<_> = (0..900).map(|_| ask_for_health(connect())).collect();
    let all_but_a_byte = vec![b' '; (8 << 20) - 1];
    let stall = || {
        let mut stalled = connect();
        let head = write!(stalled, "POST /mutate HTTP/1.1\r\nhost: caulk\r\ncontent-length: {}\r\n\r\n", 8 << 20);
        // On a busy machine, the server's patience may end first.
        _ = head.and_then(|()| stalled.write_all(&all_but_a_byte));
        stalled
    };
    let _stalled: Vec<_> = std::thread::scope(|scope| {
        let senders: Vec<_> = (0..60).map(|_| scope.spawn(stall)).collect();
        senders.into_iter().map(|sender| sender.join().unwrap()).collect()
    });

    let asked = Instant::now();
    ask_for_health(connect());
    println!("health took {:.1?}, and the server has held {} MB", asked.elapsed(), server.peak_memory());
    assert!(server.review("/mutate", &request(&deployment("web", ONE_CONTAINER), None))["patch"].is_string());
    assert!(server.peak_memory() < 256, "{} MB", server.peak_memory());
}

/// The API server goes on using a connection for 90 seconds, and fails a request if we close it just then.
#[test]
fn an_idle_connection_outlasts_the_api_servers_use_of_it() {
    let (_server, connect) = start();
    let connection = ask_for_health(connect());
    std::thread::sleep(Duration::from_secs(91));
    ask_for_health(connection);
}
