//! An HTTP server on loopback that delays, fails, cuts and stalls its replies as it is told.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Clone)]
pub struct Request {
    pub is_head: bool,
    /// The path, with any query.
    pub path: String,
    /// The first byte that it asks for.
    pub start: usize,
    pub authorization: Option<String>,
    /// Its lines, up to the empty one.
    pub head: String,
}

pub enum Reply {
    /// Sends this body, or the range of it that was asked for.
    Whole(Vec<u8>),
    /// Closes the connection after this many bytes of the body.
    Cut(Vec<u8>, usize),
    /// Sends nothing after this many bytes of the body, until the client leaves.
    Stalled(Vec<u8>, usize),
    /// Sends this status, and no body.
    Status(u16),
    /// Sends another reply, with this ETag.
    Tagged(&'static str, Box<Reply>),
    /// Sends these bytes, head and all.
    Raw(Vec<u8>),
}

pub struct Server {
    /// Its host and port.
    pub address: String,
    pub requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// Starts a server. It calls `reply` with each request and the number of those before it, on a
    /// thread of its own.
    pub fn start(reply: impl Fn(&Request, usize) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            address: listener.local_addr().unwrap().to_string(),
            requests: Arc::default(),
        };
        let reply = Arc::new(reply);
        let requests = server.requests.clone();
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let reply = reply.clone();
                let requests = requests.clone();
                thread::spawn(move || {
                    let request = read_request(&connection);
                    let number = record(&requests, request.clone());
                    send(&connection, request.start, "", reply(&request, number))
                });
            }
        });
        server
    }
}

/// Adds a request to the list, and returns its index there.
fn record(requests: &Mutex<Vec<Request>>, request: Request) -> usize {
    let mut requests = requests.lock().unwrap();
    requests.push(request);
    requests.len() - 1
}

fn read_request(connection: &TcpStream) -> Request {
    let lines: Vec<_> = BufReader::new(connection)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let header = |name| lines.iter().find_map(|line| line.strip_prefix(name));
    Request {
        is_head: header("HEAD ").is_some(),
        path: lines
            .first()
            .and_then(|line| line.split(' ').nth(1))
            .unwrap_or_default()
            .to_owned(),
        start: header("range: bytes=")
            .map_or(0, |range| range.trim_end_matches('-').parse().unwrap()),
        authorization: header("authorization: ").map(str::to_owned),
        head: lines.join("\n"),
    }
}

/// Sends a reply from the byte `start` of its body on, with further `headers`.
fn send(mut connection: &TcpStream, start: usize, headers: &str, reply: Reply) -> io::Result<()> {
    let (body, most) = match reply {
        Reply::Whole(ref body) => (body, usize::MAX),
        Reply::Cut(ref body, most) | Reply::Stalled(ref body, most) => (body, most),
        Reply::Tagged(tag, reply) => {
            return send(connection, start, &format!("etag: {tag}\r\n"), *reply);
        }
        Reply::Raw(bytes) => return connection.write_all(&bytes),
        Reply::Status(code) => {
            return write!(
                connection,
                "HTTP/1.1 {code} No\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"
            );
        }
    };
    let len = body.len();
    let rest = &body[start..];
    let status = match start {
        0 => "200 OK".to_owned(),
        _ => format!(
            "206 Partial Content\r\ncontent-range: bytes {start}-{}/{len}",
            len - 1
        ),
    };
    let head = format!(
        "HTTP/1.1 {status}\r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n",
        rest.len()
    );
    connection.write_all(&[head.as_bytes(), &rest[..most.min(rest.len())]].concat())?;
    if let Reply::Stalled(..) = reply {
        // This returns when the client closes the connection.
        io::copy(&mut connection, &mut io::sink())?;
    }
    Ok(())
}
