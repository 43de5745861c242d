//! TLS, tokens, and what logs and metrics tell.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use arcwright_rpc::access::{Caller, Credentials, ServerName};
use futures_util::stream;
use prost_reflect::DescriptorPool;
use serde_json::Value;
use tonic::Code;

use crate::support::api::DAG;
use crate::support::server::{Server, free_port};
use crate::support::{Scratch, wait_for};

const WORKERS_CALLS: [&str; 3] = ["Register", "Heartbeat", "FetchChunks"];

/// Gives each role a folder with only the files that it is said to need.
fn make_credentials(scratch: &Scratch) {
    for line in scratch.run("credentials all").lines().skip(1) {
        let mut words = line.split_whitespace();
        let role = words.next().unwrap();
        words.for_each(|file| scratch.write(&format!("{role}/{file}"), scratch.read(&format!("all/{file}"))));
    }
}

/// The status of a call with an empty message.
async fn call(caller: &Caller, server: &Server, path: &str) -> Code {
    let mut client = tonic::client::Grpc::new(caller.connect(&server.address).unwrap());
    client.ready().await.unwrap();
    let (request, codec) = (tonic::Request::new(stream::iter([()])), tonic_prost::ProstCodec::<(), ()>::default());
    client.streaming(request, path.parse().unwrap(), codec).await.map_or_else(|status| status.code(), |_| Code::Ok)
}

fn every_call() -> Vec<String> {
    let descriptors = DescriptorPool::decode(arcwright_proto::DESCRIPTORS).unwrap();
    let mut paths =
        ["v1", "v1alpha"].map(|it| format!("/grpc.reflection.{it}.ServerReflection/ServerReflectionInfo")).to_vec();
    for service in descriptors.services() {
        paths.extend(service.methods().map(|method| format!("/{}/{}", service.full_name(), method.name())));
    }
    paths
}

#[tokio::test]
async fn every_call_but_health_needs_its_own_roles_token() {
    let scratch = Scratch::new();
    make_credentials(&scratch);
    let serve = Server::start(&scratch, "serve --credentials coordinator");
    let join = |role| Server::start(&scratch, &format!("{role} --credentials {role} --coordinator {}", serve.address));
    let (worker, predictor) = (join("worker"), join("predictor"));
    let token = |role| scratch.read(&format!("all/{role}.token")).trim().to_owned();
    let (mut refusals, paths) = (0, every_call());
    for (server, name, roles) in [
        (&serve, ServerName::SERVICE, &["client", "worker"][..]),
        (&predictor, ServerName::SERVICE, &["client"]),
        (&worker, ServerName::WORKER, &[]),
    ] {
        let nobody = Credentials(Some(scratch.path("all"))).trusting(name).unwrap();
        let holder = |token: &str| nobody.clone().with_token(token).unwrap();
        assert_eq!(call(&nobody, server, "/grpc.health.v1.Health/Check").await, Code::Ok);
        for path in &paths {
            let owner = match path.rsplit_once('/').unwrap() {
                ("/arcwright.v1.WorkerService", _) => "coordinator",
                ("/arcwright.v1.ClusterService", method) if WORKERS_CALLS.contains(&method) => "worker",
                _ => "client",
            };
            for stranger in [nobody.clone(), holder(""), holder(&token("client")[1..]), holder(&"0".repeat(64))] {
                assert_eq!(call(&stranger, server, path).await, Code::Unauthenticated, "{path}");
                refusals += 1;
            }
            for role in ["client", "worker"] {
                let code = call(&holder(&token(role)), server, path).await;
                let is_refused = matches!(code, Code::Unauthenticated | Code::PermissionDenied);
                assert_eq!(is_refused, role != owner || !roles.contains(&role), "{role} at {path}: {code:?}");
                refusals += usize::from(is_refused);
            }
        }
    }
    println!("{} calls on 3 servers gave {refusals} refusals", paths.len());
    assert!(paths.len() > 30);
}

#[tokio::test]
async fn even_without_credentials_a_worker_answers_only_its_coordinator() {
    let scratch = Scratch::new();
    let coordinator = Server::start(&scratch, "coordinator");
    let worker = coordinator.worker(&scratch, "");
    for path in every_call().iter().filter(|path| path.contains("WorkerService")) {
        assert_eq!(call(&Caller::default(), &worker, path).await, Code::Unauthenticated, "{path}");
    }
}

#[test]
fn mistakes_with_credentials_are_told() {
    let scratch = Scratch::new();
    make_credentials(&scratch);
    scratch.run("credentials other");
    scratch.fails("credentials all", 2, &["exists"]);
    for secret in ["server.key", "worker.key", "client.token", "worker.token"] {
        assert_eq!(scratch.path("all").join(secret).metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    let server = Server::start(&scratch, "coordinator --credentials coordinator");
    let list = |flags: &str| format!("jobs list --server {} {flags}", server.address);
    scratch.run(&list("--credentials client"));
    scratch.fails(&list(""), 1, &["cannot reach", "--credentials"]);
    scratch.fails(&list("--credentials other"), 1, &["certificate"]);
    scratch.fails(&list("--credentials worker"), 2, &["client.token"]);
    scratch.fails(&format!("jobs list {} --credentials client", server.flag()), 2, &["https://"]);
    scratch.write("other/ca.pem", scratch.read("all/ca.pem"));
    scratch.fails(&list("--credentials other"), 2, &["--credentials", "not known"]);
    scratch.write("worker/worker.token", scratch.read("all/client.token"));
    scratch.fails(&format!("worker --coordinator {} --credentials worker", server.address), 2, &["the worker's token"]);
    scratch.write("coordinator/worker.token", "short");
    scratch.fails("coordinator --credentials coordinator", 2, &["worker.token", "at least 16"]);
}

fn metrics(address: &str) -> String {
    let (mut socket, mut page) = (TcpStream::connect(address).unwrap(), String::new());
    socket.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    socket.read_to_string(&mut page).unwrap();
    page
}

#[test]
fn a_secure_cluster_works_and_its_logs_follow_a_job_and_keep_secrets() {
    let scratch = Scratch::new();
    make_credentials(&scratch);
    let pages = [(); 3].map(|()| format!("127.0.0.1:{}", free_port()));
    let start = |role: &str, page: &str, flags: &str| {
        let logging = format!("--log-format json --log-level debug --metrics-listen {page}");
        Server::start(&scratch, &format!("{role} --credentials {role} {logging} {flags}"))
    };
    let coordinator = start("coordinator", &pages[0], "--data-root .");
    let joining = format!("--coordinator https://{}", coordinator.address);
    let (worker, predictor) = (start("worker", &pages[1], &joining), start("predictor", &pages[2], &joining));
    let at = |server: &Server| format!("--server {} --credentials client", server.address);

    let table = "x,y\n".to_owned() + &"SECRET1,SECRET2\nSECRET3,SECRET4\n".repeat(50);
    scratch.write("table.csv", &table);
    scratch.write("ragged.csv", table.clone() + "SECRET5,\"SECRET6\"x,SECRET7\n");
    scratch.write("fewer.csv", table.replace("SECRET3", "SECRET1"));
    let learned = scratch.learn(&format!("table.csv {DAG} {}", at(&coordinator)));
    learned.assert_equals(&scratch.learn(&format!("table.csv {DAG}")));
    let [job, model] = ["job_id", "model_id"].map(|key| learned.report[key].as_str().unwrap());
    scratch.run(&format!("models promote {model} live {}", at(&coordinator)));
    scratch.run(&format!("query model:live --given x=SECRET1 {}", at(&predictor)));
    scratch.run("learn fewer.csv -o fewer.json");
    for (line, server, word) in [
        ("learn table.csv --where x=SECRET9".to_owned(), &coordinator, "SECRET1"),
        ("learn ragged.csv".to_owned(), &coordinator, "line 102"),
        (format!("learn file://{}", scratch.path("ragged.csv").display()), &coordinator, "line 102"),
        ("models promote fewer.json live".to_owned(), &coordinator, "SECRET3"),
        ("query model:live --given x=SECRET9".to_owned(), &predictor, "SECRET1"),
    ] {
        scratch.fails(&format!("{line} {}", at(server)), 2, &[word]);
    }
    scratch.write("client/client.token", "SECRET-but-wrong-token");
    scratch.fails(&format!("jobs list {}", at(&coordinator)), 2, &["not known"]);

    let lines = |server: &Server| -> Vec<Value> {
        let log = server.log();
        log[..log.rfind('\n').unwrap()].lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    let has = |server: &Server, method: &str| {
        lines(server).iter().any(|line| line["span"]["job"] == job && line["span"]["method"] == method)
    };
    assert!(has(&worker, "WorkerService/ScoreFamilies") && has(&coordinator, "ClusterService/FetchChunks"));
    assert!(lines(&coordinator).iter().any(|line| line["message"] == "a job ended" && line["span"]["job"] == job));
    for (server, page) in [&coordinator, &worker, &predictor].into_iter().zip(&pages) {
        let told = server.log() + &metrics(page);
        assert!(!told.contains("SECRET") && !told.contains("Bearer"), "{told}");
        // Every token, the one that the worker made up included, is a run of 64 hexadecimal digits.
        assert!(told.split(|letter: char| !letter.is_ascii_hexdigit()).all(|run| run.len() < 64), "{told}");
    }
    for (page, line) in [
        (0, r#"arcwright_jobs_ended_total{kind="learn",state="JOB_STATE_SUCCEEDED"} 1"#),
        (0, r#"arcwright_calls_total{method="JobService/List",code="Unauthenticated"} 1"#),
        (0, "arcwright_workers 1"),
        (0, "arcwright_jobs_running 0"),
        (0, "arcwright_promotions_total 1"),
        (1, r#"arcwright_call_seconds_bucket{method="WorkerService/ScoreFamilies""#),
        (2, r#"arcwright_calls_total{method="InferenceService/Query",code="Ok"} 1"#),
    ] {
        wait_for(line, || metrics(&pages[page]).contains(line).then_some(()));
    }
}

#[test]
fn credentials_allow_an_address_beyond_loopback() {
    let scratch = Scratch::new();
    scratch.run("credentials all");
    let coordinator = Server::start(&scratch, "coordinator --listen 0.0.0.0:0 --credentials all");
    let address = coordinator.address.replace("0.0.0.0", "localhost");
    let _worker =
        Server::start(&scratch, &format!("worker --listen 0.0.0.0:0 --credentials all --coordinator {address}"));
    scratch.run(&format!("learn deliveries.csv {DAG} --server {address} --credentials all"));
}
