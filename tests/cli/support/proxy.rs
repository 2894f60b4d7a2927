//! A relay in front of the engine's socket, which a test can watch, cut and stall.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mode {
    #[default]
    Relaying,
    /// Closes every connection.
    Gone,
    /// Takes requests, and never answers.
    Silent,
    /// Refuses a container that has a bind mount, in the words of Docker Desktop.
    DenyingMounts,
}

#[derive(Default)]
struct State {
    mode: Mode,
    streams: Vec<UnixStream>,
    /// The start of everything that was sent to the engine.
    requests: String,
}

pub struct Proxy {
    /// For DOCKER_HOST.
    pub host: String,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    pub fn on_loopback() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = format!("tcp://{}", listener.local_addr().unwrap());
        Self::start(host, move || listener.accept().unwrap().0.into())
    }

    pub fn on_socket(path: &Path) -> Self {
        let listener = UnixListener::bind(path).unwrap();
        Self::start(format!("unix://{}", path.display()), move || {
            listener.accept().unwrap().0.into()
        })
    }

    fn start(host: String, accept: impl Fn() -> OwnedFd + Send + 'static) -> Self {
        let proxy = Self { host, state: Arc::default() };
        let state = proxy.state.clone();
        let engine = std::env::var("DOCKER_HOST").unwrap_or_default();
        let engine = engine.strip_prefix("unix://").unwrap_or("/var/run/docker.sock").to_owned();
        thread::spawn(move || {
            loop {
                // Reading, writing and shutting down are the same calls for either kind of socket.
                let client = UnixStream::from(accept());
                let mut shared = state.lock().unwrap();
                if shared.mode != Mode::Gone {
                    let server = UnixStream::connect(&engine).unwrap();
                    let copy = |stream: &UnixStream| stream.try_clone().unwrap();
                    shared.streams.extend([copy(&client), copy(&server)]);
                    relay(copy(&client), copy(&server), true, state.clone());
                    relay(server, client, false, state.clone());
                }
            }
        });
        proxy
    }

    pub fn set(&self, mode: Mode) {
        let mut state = self.state.lock().unwrap();
        state.mode = mode;
        if mode == Mode::Gone {
            state.streams.drain(..).for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
        }
    }

    pub fn take_requests(&self) -> String {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.set(Mode::Gone);
    }
}

fn relay(mut from: UnixStream, mut to: UnixStream, is_request: bool, state: Arc<Mutex<State>>) {
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 18];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let mut state = state.lock().unwrap();
            // An upload is no text, and may hold any words.
            let text = buffer[..length.min(8192)].split(|&byte| byte == 0).next().unwrap();
            if is_request && (text.len() == length.min(8192) || text.starts_with(b"PUT /")) {
                state.requests += &String::from_utf8_lossy(text);
            }
            let is_silent = state.mode == Mode::Silent;
            let has_mount = String::from_utf8_lossy(text).contains(r#""Type":"bind""#);
            if is_request && has_mount && state.mode == Mode::DenyingMounts {
                let body =
                    r#"{"message":"Mounts denied: The path /x is not shared from the host"}"#;
                let head = "HTTP/1.1 502 Bad Gateway\r\nConnection: close\r\nContent-Length";
                let _ = write!(from, "{head}: {}\r\n\r\n{body}", body.len());
                break;
            }
            drop(state);
            if !is_silent && to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        if state.lock().unwrap().mode != Mode::Silent {
            let _ = to.shutdown(Shutdown::Write);
        }
    });
}
