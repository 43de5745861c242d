//! A relay for gRPC connections that can catch a request in flight, go silent, or break.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

/// Catches one request on any of the links that share it.
pub struct Trap {
    requests_to_pass: Mutex<Option<usize>>,
    catches: Sender<Catch>,
}

/// The request stays in its link until this is dropped.
pub struct Catch {
    pub link: String,
    _release: Sender<()>,
}

impl Trap {
    pub fn new() -> (Arc<Self>, Receiver<Catch>) {
        let (catches, receiver) = channel();
        (Arc::new(Self { requests_to_pass: Mutex::new(None), catches }), receiver)
    }

    pub fn arm(&self, requests_to_pass: usize) {
        *self.requests_to_pass.lock().unwrap() = Some(requests_to_pass);
    }

    fn pass(&self, link: &str) {
        let mut requests_to_pass = self.requests_to_pass.lock().unwrap();
        let is_caught = *requests_to_pass == Some(0);
        *requests_to_pass = requests_to_pass.and_then(|count| count.checked_sub(1));
        drop(requests_to_pass);
        if is_caught {
            let (release, released) = channel();
            self.catches.send(Catch { link: link.to_owned(), _release: release }).ok();
            released.recv().ok();
        }
    }
}

pub struct Link {
    pub url: String,
    target: OnceLock<String>,
    trap: Option<Arc<Trap>>,
    is_silent: AtomicBool,
    sockets: Mutex<Vec<TcpStream>>,
}

impl Link {
    pub fn new(trap: Option<Arc<Trap>>) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let link =
            Arc::new(Self { url, target: OnceLock::new(), trap, is_silent: false.into(), sockets: Mutex::default() });
        let accepting = link.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let link = accepting.clone();
                thread::spawn(move || link.relay(client));
            }
        });
        link
    }

    pub fn lead_to(&self, address: &str) {
        self.target.set(address.to_owned()).unwrap();
    }

    /// While silent, nothing passes and nothing says so, as when a cable is pulled.
    pub fn set_silent(&self, is_silent: bool) {
        self.is_silent.store(is_silent, Ordering::SeqCst);
    }

    pub fn break_connections(&self) {
        self.sockets.lock().unwrap().drain(..).for_each(|socket| _ = socket.shutdown(Shutdown::Both));
    }

    fn relay(&self, client: TcpStream) -> io::Result<()> {
        let server = TcpStream::connect(self.target.wait())?;
        for socket in [&client, &server] {
            socket.set_nodelay(true)?;
            self.sockets.lock().unwrap().push(socket.try_clone()?);
        }
        thread::scope(|scope| {
            for (from, to, carries_requests) in [(&client, &server, true), (&server, &client, false)] {
                scope.spawn(move || {
                    self.forward_frames(from, to, carries_requests).ok();
                    to.shutdown(Shutdown::Both).ok();
                });
            }
        });
        Ok(())
    }

    fn forward_frames(&self, mut from: &TcpStream, mut to: &TcpStream, carries_requests: bool) -> io::Result<()> {
        const PREFACE_BYTES: u64 = 24;
        const HEADERS_FRAME: u8 = 1;
        io::copy(&mut from.take(if carries_requests { PREFACE_BYTES } else { 0 }), &mut to)?;
        loop {
            let mut frame = vec![0; 9];
            from.read_exact(&mut frame)?;
            from.take(u32::from_be_bytes([0, frame[0], frame[1], frame[2]]).into()).read_to_end(&mut frame)?;
            // A connection's first stream is the coordinator's check that it can reach the worker.
            let starts_a_job_request = carries_requests && frame[3] == HEADERS_FRAME && frame[5..9] != [0, 0, 0, 1];
            self.trap.iter().filter(|_| starts_a_job_request).for_each(|trap| trap.pass(&self.url));
            while self.is_silent.load(Ordering::SeqCst) {
                thread::sleep(Duration::from_millis(10));
            }
            to.write_all(&frame)?;
        }
    }
}
