//! git's own HTTP server on loopback, which answers only to a token.

use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;

use crate::support::World;

pub(super) const TOKEN: &str = "dummy-token";
/// `x-access-token:dummy-token`.
const AUTHORIZATION: &str = "Basic eC1hY2Nlc3MtdG9rZW46ZHVtbXktdG9rZW4=";

/// Commits and pushes what `world` has, and makes the server its `origin`. Gives the server's URL.
pub(super) fn publish(world: &World) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, root) = (listener.local_addr().unwrap(), world.root.clone());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let root = root.clone();
            std::thread::spawn(move || answer(&stream, &root));
        }
    });
    world.sh(&format!(
        "git add -A; git commit -qm Tasks; git init -q --bare ../origin.git
         git remote add origin http://x-access-token:{TOKEN}@{address}/origin.git; git push -qu origin main"
    ));
    format!("http://{address}")
}

/// A file on the server's `main`, if it has that.
pub(super) fn landed(world: &World, file: &str) -> Option<String> {
    let ran = world.script(&format!("git -C ../origin.git show main:{file}")).run();
    (ran.code == Some(0)).then(|| ran.stdout.trim().to_owned())
}

fn answer(mut stream: &TcpStream, root: &Path) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or("");
    let mut body = tempfile::tempfile()?;
    io::copy(&mut reader.take(header("Content-Length").parse().unwrap_or(0)), &mut body)?;
    body.rewind()?;
    if header("Authorization") != AUTHORIZATION {
        return stream.write_all(b"HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"git\"\r\n\r\n");
    }
    let words: Vec<_> = head[0].split(' ').collect();
    let (path, query) = words[1].split_once('?').unwrap_or((words[1], ""));
    let mut backend = Command::new("git");
    backend.arg("http-backend").env_clear().env("PATH", std::env::var_os("PATH").unwrap()).stdin(body);
    backend.env("GIT_PROJECT_ROOT", root).env("TEST_ROOT", root).envs([
        ("GIT_CONFIG_NOSYSTEM", "1"),
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", "machine"),
        ("REQUEST_METHOD", words[0]),
        ("PATH_INFO", path),
        ("QUERY_STRING", query),
        ("CONTENT_TYPE", header("Content-Type")),
        ("HTTP_CONTENT_ENCODING", header("Content-Encoding")),
        ("HTTP_GIT_PROTOCOL", header("Git-Protocol")),
    ]);
    let reply = backend.output()?.stdout;
    match reply.strip_prefix(b"Status: ") {
        Some(refusal) => stream.write_all(&[b"HTTP/1.0 ", refusal].concat()),
        None => stream.write_all(&[b"HTTP/1.0 200 OK\r\n", &reply[..]].concat()),
    }
}
