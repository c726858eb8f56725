//! A registry on loopback that can be told to misbehave, and that remembers what it was asked.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::image::{Image, digest};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With the query.
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Request {
    pub fn authorization(&self) -> Option<&str> {
        self.headers.get("authorization").map(String::as_str)
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    /// The connection ends after so many bytes of the body.
    pub cut_after: Option<usize>,
    /// Before the first byte.
    pub delay: Duration,
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into(), cut_after: None, delay: Duration::ZERO }
    }

    pub fn with(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

/// Gets each request and the reply of a sound registry, and gives the reply to send.
type Behaviour = Box<dyn FnMut(&Request, Reply) -> Reply + Send>;

#[derive(Default)]
struct State {
    /// By path.
    content: BTreeMap<String, Vec<u8>>,
    requests: Vec<Request>,
    behaviour: Option<Behaviour>,
}

pub struct Stub {
    /// With the port.
    pub host: String,
    state: Arc<Mutex<State>>,
}

impl Stub {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stub = Self { host: listener.local_addr().unwrap().to_string(), state: Arc::default() };
        let state = stub.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                std::thread::spawn(move || serve(&stream, &state));
            }
        });
        stub
    }

    /// Gives the full reference of `repository:tag`.
    pub fn push(&self, name: &str, image: &Image) -> String {
        let (repository, tag) = name.split_once(':').unwrap();
        let content = &mut self.state.lock().unwrap().content;
        for (digest, bytes) in &image.parts {
            content.insert(format!("/v2/{repository}/manifests/{digest}"), bytes.clone());
            content.insert(format!("/v2/{repository}/blobs/{digest}"), bytes.clone());
        }
        content.insert(format!("/v2/{repository}/manifests/{tag}"), image.parts[image.digest()].clone());
        format!("{}/{name}", self.host)
    }

    pub fn behave(&self, behaviour: impl FnMut(&Request, Reply) -> Reply + Send + 'static) {
        self.state.lock().unwrap().behaviour = Some(Box::new(behaviour));
    }

    /// The requests since the last call.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }
}

fn serve(mut stream: &TcpStream, state: &Mutex<State>) -> Option<()> {
    let mut reader = BufReader::new(stream);
    // The start of a TLS handshake.
    if reader.fill_buf().ok()?.first() == Some(&0x16) {
        return stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").ok();
    }
    let mut request = read_request(&mut reader)?;
    if request.method == "CONNECT" {
        state.lock().unwrap().requests.push(request);
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok()?;
        request = read_request(&mut reader)?;
    }
    let reply = state.lock().unwrap().answer(&request);
    let headers: String = reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let (status, length) = (reply.status, reply.body.len());
    let head = format!("HTTP/1.1 {status} Stub\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n");
    let sent = if request.method == "HEAD" { 0 } else { length.min(reply.cut_after.unwrap_or(length)) };
    std::thread::sleep(reply.delay);
    stream.write_all(&[head.as_bytes(), &reply.body[..sent]].concat()).ok()
}

fn read_request(reader: &mut impl BufRead) -> Option<Request> {
    let lines: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut words = lines.first()?.split(' ').map(String::from);
    let pairs = lines.iter().filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<_, _> = pairs.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
    let body = std::io::read_to_string(reader.take(length)).ok()?;
    Some(Request { method: words.next()?, path: words.next()?, headers, body })
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        self.requests.push(request.clone());
        let sound = match self.content.get(request.path.split('?').next().unwrap()) {
            Some(bytes) => Reply::new(200, bytes.clone()).with("Docker-Content-Digest", digest(bytes)),
            None => Reply::new(404, ""),
        };
        match &mut self.behaviour {
            Some(behaviour) => behaviour(request, sound),
            None => sound,
        }
    }
}
