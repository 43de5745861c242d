//! Against public data and other people's programs. `.ci/run` shows how to run these.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::server::Server;
use crate::support::{DELIVERIES, Scratch, arcs, succeeded};

fn from_environment(name: &str) -> PathBuf {
    std::env::var_os(name).unwrap_or_else(|| panic!("{name} is not set")).into()
}

/// A scratch folder in which `data/` is the shared data.
pub fn with_data() -> Scratch {
    let scratch = Scratch::new();
    std::os::unix::fs::symlink(from_environment("ARCWRIGHT_SHARED").join("data"), scratch.path("data")).unwrap();
    scratch
}

pub fn python(scratch: &Scratch, arguments: &[&str]) -> String {
    let output =
        Command::new(from_environment("ARCWRIGHT_PEERS_PYTHON")).args(arguments).current_dir(scratch.path("")).output();
    succeeded(arguments[0], output.unwrap())
}

/// Each message of the answer.
pub fn grpcurl(server: &Server, method: &str, request: &Value) -> Vec<Value> {
    let mut command = Command::new("grpcurl");
    command.args(["-plaintext", "-d", "@", &server.address, method]);
    let mut call = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    call.stdin.take().unwrap().write_all(request.to_string().as_bytes()).unwrap();
    let answer = succeeded(method, call.wait_with_output().unwrap());
    serde_json::Deserializer::from_str(&answer).into_iter().map(Result::unwrap).collect()
}

#[test]
#[ignore = "reads the shared data"]
fn adult_has_the_expected_scores_and_arcs() {
    let scratch = with_data();
    let expected: Value = serde_json::from_str(&scratch.read("data/expected/adult.json")).unwrap();
    let (table, source) = ("data/adult/adult-binned.csv", "data/expected/adult-arcs.csv");
    let assert_close = |found: &Value, expected: &Value| {
        assert!((found.as_f64().unwrap() - expected.as_f64().unwrap()).abs() < 1e-7, "{found} is not {expected}");
    };
    for name in ["loglik", "aic", "bic", "k2", "bdeu", "bds"] {
        assert_close(
            &scratch.json(&format!("score {source} {table} --score {name}"))["score"],
            &expected["scores"][name],
        );
    }
    for name in ["k2", "dag", "k2-transfer", "dag-transfer"] {
        let transfer = if name.ends_with("transfer") { format!("--transfer {source}") } else { String::new() };
        let report = scratch.json(&format!("learn {table} --algorithm {name} --score k2 --max-parents 3 {transfer}"));
        assert_eq!(
            Value::from_iter(arcs(&report).iter().map(|arc| arc.replace("->", " -> "))),
            expected["searches"][name]["arcs"],
            "{name}"
        );
        assert_close(&report["score"], &expected["searches"][name]["score"]);
    }
}

#[test]
#[ignore = "needs the peers"]
fn three_peers_load_the_adult_model() {
    let scratch = with_data();
    scratch.run("learn data/adult/adult.csv -o adult.bif");
    scratch.run("learn data/adult/adult.csv -o adult.json");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/peers/same_probabilities.py");
    python(&scratch, &[script.to_str().unwrap(), "adult.json", "adult.bif"]);
}

#[test]
#[ignore = "needs the peers"]
fn workers_import_parquet_as_arrow_partitions_it() {
    let scratch = Scratch::new();
    let write = "import pyarrow.csv as c, pyarrow.parquet as p
table = c.read_csv('deliveries.csv')
p.write_to_dataset(table, 'root/parts', partition_cols=['complaint'], max_rows_per_file=700, row_group_size=100)";
    python(&scratch, &["-c", write]);
    scratch.write("root/parts/_SUCCESS", "");
    let coordinator = Server::start(&scratch, "coordinator --data-root root");
    let _workers = [(); 2].map(|()| coordinator.worker(&scratch, ""));
    let line =
        format!("file://{} --min-workers 2 --shards 3 {}", scratch.path("root/parts").display(), coordinator.flag());
    scratch.learn(&line).assert_equals(&scratch.learn("deliveries.csv"));
}

#[test]
#[ignore = "needs grpcurl"]
fn grpcurl_alone_does_the_job() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch, "serve");
    let call =
        |method: &str, request: Value| grpcurl(&server, &format!("arcwright.v1.{method}"), &request).pop().unwrap();
    assert_eq!(grpcurl(&server, "grpc.health.v1.Health/Check", &json!({}))[0]["status"], "SERVING");
    let dataset = call("DatasetService/Upload", json!({"text": DELIVERIES}))["dataset"]["id"].clone();
    let job =
        call("JobService/Create", json!({"spec": {"learn": {"data": {"dataset_id": dataset}}}}))["job"]["id"].clone();
    let model = call("JobService/Watch", json!({"id": job}))["job"]["result"]["modelId"].clone();
    let local = scratch.json("learn deliveries.csv -o local.bif");
    assert_eq!(arcs(&call("ModelService/Get", json!({"id": model}))), arcs(&local));
    assert_eq!(
        call("ModelService/Export", json!({"id": model, "format": "MODEL_FORMAT_BIF"}))["text"],
        scratch.read("local.bif")
    );
}
