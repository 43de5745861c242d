//! SeaweedFS on loopback, behind a relay that can fail or stall.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::server::free_port;
use super::{Scratch, wait_for};

const ACCESS_KEY: &str = "testkey";
pub const SECRET_KEY: &str = "testsecret";

#[derive(Clone, Copy, PartialEq)]
pub enum Weather {
    Fine,
    /// Every request is answered with 503.
    Failing,
    /// Requests are held, and arrive when it clears.
    Stalled,
}

pub struct S3 {
    process: Child,
    address: String,
    relay_address: String,
    weather: Arc<Mutex<Weather>>,
    _scratch: Scratch,
}

impl S3 {
    /// With one bucket, `bucket`.
    pub fn start() -> Self {
        let scratch = Scratch::new();
        let keys = serde_json::json!([{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]);
        let identity =
            serde_json::json!({"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]});
        scratch.write("s3.json", serde_json::json!({"identities": [identity]}).to_string());
        fs::create_dir(scratch.path("data")).unwrap();
        let (mut command, port) = (Command::new("weed"), free_port());
        command.args("server -dir=data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false".split(' '));
        command.args("-master.peers=none -master.volumeSizeLimitMB=64 -volume.max=50".split(' '));
        command.args(["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", &format!("-s3.port={port}")]);
        for flag in "master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc s3.port.grpc"
            .split(' ')
        {
            command.arg(format!("-{flag}={}", free_port()));
        }
        let log = File::create(scratch.path("log")).unwrap();
        command.current_dir(scratch.path("")).stdout(log.try_clone().unwrap()).stderr(log);
        let process = command.spawn().expect("`weed` is on the PATH");
        let (relay, weather) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Weather::Fine)));
        let (address, relay_address) = (format!("127.0.0.1:{port}"), relay.local_addr().unwrap().to_string());
        let s3 = Self { process, address: address.clone(), relay_address, weather: weather.clone(), _scratch: scratch };
        thread::spawn(move || {
            for client in relay.incoming().flatten() {
                let (address, weather) = (address.clone(), weather.clone());
                thread::spawn(move || forward(&client, &TcpStream::connect(address)?, &weather));
            }
        });
        wait_for("the bucket", || s3.request(&["-X", "PUT"], ""));
        wait_for("a first write", || s3.request(&["-X", "PUT", "-d", "x"], "/first"));
        s3
    }

    /// Static keys and the relay's address, without which a client would look for a cloud around it.
    pub fn scratch(&self) -> Scratch {
        let mut scratch = Scratch::new();
        scratch.variables = vec![
            ("AWS_ACCESS_KEY_ID", ACCESS_KEY.to_owned()),
            ("AWS_SECRET_ACCESS_KEY", SECRET_KEY.to_owned()),
            ("AWS_ENDPOINT_URL", format!("http://{}", self.relay_address)),
            ("AWS_ALLOW_HTTP", "true".to_owned()),
        ];
        scratch
    }

    pub fn set_weather(&self, weather: Weather) {
        *self.weather.lock().unwrap() = weather;
    }

    pub fn put(&self, key: &str, file: &std::path::Path) {
        self.request(&["-T", file.to_str().unwrap()], &format!("/{}", key.replace('=', "%3D"))).unwrap();
    }

    pub fn text(&self, key: &str) -> String {
        self.request(&[], &format!("/{key}")).unwrap()
    }

    pub fn keys(&self, prefix: &str) -> Vec<String> {
        let listing = self.request(&[], &format!("?list-type=2&prefix={prefix}")).unwrap();
        listing.split("<Key>").skip(1).map(|rest| rest.split_once('<').unwrap().0.to_owned()).collect()
    }

    fn request(&self, arguments: &[&str], path: &str) -> Option<String> {
        let mut curl = Command::new("curl");
        curl.args(
            "-fsS --noproxy * --aws-sigv4 aws:amz:us-east-1:s3 -H x-amz-content-sha256:UNSIGNED-PAYLOAD".split(' '),
        );
        curl.args(["-u", &format!("{ACCESS_KEY}:{SECRET_KEY}"), &format!("http://{}/bucket{path}", self.address)]);
        let output = curl.args(arguments).output().unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }
}

impl Drop for S3 {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

fn forward(mut client: &TcpStream, mut server: &TcpStream, weather: &Mutex<Weather>) -> io::Result<()> {
    [client, server].iter().try_for_each(|socket| socket.set_nodelay(true))?;
    thread::scope(|scope| {
        scope.spawn(move || io::copy(&mut { server }, &mut { client }).and(client.shutdown(Shutdown::Both)));
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = client.read(&mut buffer) {
            while *weather.lock().unwrap() == Weather::Stalled {
                thread::sleep(Duration::from_millis(10));
            }
            if *weather.lock().unwrap() == Weather::Failing {
                client.write_all(b"HTTP/1.1 503 Slow Down\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").ok();
                break;
            }
            server.write_all(&buffer[..length]).ok();
        }
        server.shutdown(Shutdown::Write)
    })
}
