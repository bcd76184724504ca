//! A server on loopback that serves a folder as an S3 bucket, and waits before each reply.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use url::Url;

pub const NAME: &str = "data";

/// Starts the server, and returns its endpoint.
pub fn serve(folder: &Path, latency: Duration) -> io::Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let endpoint = format!("http://{}", listener.local_addr()?);
    let folder = folder.to_owned();
    thread::spawn(move || {
        for connection in listener.incoming().flatten() {
            let folder = folder.clone();
            thread::spawn(move || answer_all(&connection, &folder, latency));
        }
    });
    Ok(endpoint)
}

fn answer_all(connection: &TcpStream, folder: &Path, latency: Duration) -> io::Result<()> {
    connection.set_nodelay(true)?;
    let mut lines = BufReader::new(connection).lines().map_while(Result::ok);
    loop {
        let head: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
        let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else {
            return Ok(());
        };
        thread::sleep(latency);
        let url = Url::parse(&format!("http://server{target}")).map_err(io::Error::other)?;
        if url.query().is_some() {
            let prefix = url.query_pairs().find(|(name, _)| name == "prefix");
            let (_, prefix) = prefix.unwrap_or_default();
            send_listing(connection, folder, &prefix)?;
        } else {
            let key = &url.path()[NAME.len() + 2..];
            send_file(connection, folder.join(key), &head)?;
        }
    }
}

/// Sends all that has the prefix, on one page.
fn send_listing(mut connection: &TcpStream, folder: &Path, prefix: &str) -> io::Result<()> {
    let (subfolder, _) = prefix.rsplit_once('/').unwrap_or_default();
    let mut xml = String::new();
    for entry in walkdir::WalkDir::new(folder.join(subfolder)) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let key = entry.path().strip_prefix(folder).unwrap_or(entry.path());
            let key = key.display();
            let size = entry.metadata()?.len();
            let fields = format!("<Key>{key}</Key><Size>{size}</Size><ETag>\"1\"</ETag>");
            write!(xml, "<Contents>{fields}</Contents>").map_err(io::Error::other)?;
        }
    }
    let xml = format!("<ListBucketResult>{xml}</ListBucketResult>");
    let len = xml.len();
    write!(
        connection,
        "HTTP/1.1 200 OK\r\ncontent-length: {len}\r\n\r\n{xml}"
    )
}

fn send_file(mut connection: &TcpStream, path: PathBuf, head: &[String]) -> io::Result<()> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    let range = head
        .iter()
        .find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'));
    let (first, last) = range.unwrap_or_default();
    let first = first.parse().unwrap_or(0);
    let last = last.parse().unwrap_or(size - 1);
    let status = match range {
        Some(_) => format!("206 Partial Content\r\ncontent-range: bytes {first}-{last}/{size}"),
        None => "200 OK".to_owned(),
    };
    let len = last + 1 - first;
    let reply = format!("HTTP/1.1 {status}\r\netag: \"1\"\r\ncontent-length: {len}\r\n\r\n");
    connection.write_all(reply.as_bytes())?;
    if head[0].starts_with("GET") {
        file.seek(SeekFrom::Start(first))?;
        let mut body = BufReader::with_capacity(len.min(1 << 18) as usize, file.take(len));
        io::copy(&mut body, &mut connection)?;
    }
    Ok(())
}
