//! What a scheduler or a script needs in order to run the servers.

use std::fs;
use std::process::Stdio;

use arcwright_proto::v1::JobServiceListRequest;
use arcwright_proto::v1::job_service_client::JobServiceClient;
use tonic::Code;

use crate::support::server::{Server, free_port};
use crate::support::{Scratch, wait_for};

#[test]
fn credentials_are_split_by_role_and_kept_only_if_whole() {
    let scratch = Scratch::new();
    let line = "credentials all --by-role --keep";
    let contents = || scratch.files_under("all").into_iter().map(|path| fs::read(path).unwrap()).collect::<Vec<_>>();
    scratch.run(line);
    let first = contents();
    assert!(scratch.run(line).starts_with("Kept") && contents() == first);
    assert_eq!(
        scratch.files_under("all/client"),
        ["ca.pem", "client.token"].map(|it| scratch.path("all/client").join(it))
    );
    assert!(!scratch.path("all/worker/client.token").exists() && !scratch.path("all/worker/server.key").exists());
    fs::remove_file(scratch.path("all/worker/worker.key")).unwrap();
    scratch.fails(line, 2, &["not whole"]);
}

#[tokio::test]
async fn each_role_answers_health_checks_and_nothing_else_beside_tls() {
    let scratch = Scratch::new();
    scratch.run("credentials all --by-role");
    let ports = [(); 3].map(|()| format!("127.0.0.1:{}", free_port()));
    let start = |role: &str, port: &str, flags: &str| {
        Server::start(&scratch, &format!("{role} --credentials all/{role} --health-listen {port} {flags}"))
    };
    let check = |port: &str| format!("health --plain --server {port} --credentials all/worker");
    scratch.fails(&check(&ports[0]), 1, &["cannot reach"]);
    let waiting = scratch.spawn(&format!("{} --reconnect-time 60", check(&ports[0])));
    let coordinator = start("coordinator", &ports[0], "");
    assert!(waiting.wait_with_output().unwrap().status.success());
    let joining = format!("--coordinator {}", coordinator.address);
    let _others = [start("worker", &ports[1], &joining), start("predictor", &ports[2], &joining)];
    ports.iter().for_each(|port| _ = scratch.run(&check(port)));
    scratch.run(&format!("health --server {} --credentials all/client", coordinator.address));

    let mut jobs = JobServiceClient::connect(format!("http://{}", ports[0])).await.unwrap();
    assert_eq!(jobs.list(JobServiceListRequest::default()).await.unwrap_err().code(), Code::Unimplemented);
    let taken = format!("predictor --listen 127.0.0.1:0 --health-listen {} {joining}", ports[0]);
    scratch.fails(&taken, 1, &["--health-listen", "cannot listen"]);
}

#[test]
fn a_server_tells_its_port_and_stops_when_its_input_ends() {
    let scratch = Scratch::new();
    let mut command = scratch.command("serve --listen 127.0.0.1:0 --store store --address-file address --stop-at-eof");
    let mut server = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let address = wait_for("the address", || fs::read_to_string(scratch.path("address")).ok());
    scratch.run(&format!("health --server {address}"));
    drop(server.stdin.take());
    wait_for("the server to stop", || server.try_wait().unwrap());
    assert!(server.wait().unwrap().success());
}
