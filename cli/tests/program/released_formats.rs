//! Models and a store as released versions wrote them, from `released/table.csv`. Never write those files again:
//! a new format gets a new folder, and every old one must still open.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::support::server::Server;

const QUESTION: &str = "--target late --given weather=rain --given km=12,5";

fn version_1() -> Scratch {
    let (scratch, folder) = (Scratch::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released"));
    scratch.write("table.csv", fs::read(folder.join("table.csv")).unwrap());
    let folder = folder.join("1");
    for entry in walkdir::WalkDir::new(&folder).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let name = entry.path().strip_prefix(&folder).unwrap().to_str().unwrap();
        scratch.write(name, fs::read(entry.path()).unwrap());
    }
    scratch
}

fn parsed(scratch: &Scratch, file: &str) -> Value {
    serde_json::from_str(&scratch.read(file)).unwrap()
}

#[track_caller]
fn assert_answers(scratch: &Scratch, model: &str, kind: &str) {
    let answer = scratch.json(&format!("query {model} {QUESTION}"))["posteriors"][0]["probabilities"]["yes"].take();
    let recorded = parsed(scratch, "answers.json")[kind].take();
    assert!((answer.as_f64().unwrap() - recorded.as_f64().unwrap()).abs() < 1e-12, "{model}: {answer}, not {recorded}");
}

#[test]
fn each_kind_of_model_opens_whole() {
    let scratch = version_1();
    for kind in ["network", "product", "sum"] {
        assert_answers(&scratch, &format!("{kind}.json"), kind);
        scratch.run(&format!("convert {kind}.json again.json"));
        assert_eq!(parsed(&scratch, "again.json"), parsed(&scratch, &format!("{kind}.json")));
    }
}

#[test]
fn a_schema_still_pins_the_states() {
    let scratch = version_1();
    let learned = scratch.json("learn table.csv --schema schema.json");
    assert_eq!(learned["variables"], scratch.json("show network.json")["variables"]);
}

#[test]
fn a_store_opens_whole() {
    let scratch = version_1();
    let server = Server::start(&scratch, "serve --store store");
    let (at, [datasets, jobs, models]) =
        (server.flag(), ["datasets", "jobs", "models"].map(|it| server.list(&scratch, it)));
    assert_eq!([datasets.len(), jobs.len(), models.len()], [1, 2, 2]);
    assert!(jobs.iter().all(|job| job["state"] == "JOB_STATE_SUCCEEDED"), "{jobs:?}");

    assert_answers(&scratch, &format!("model:current {at}"), "network");
    scratch.run(&format!("convert model:current exported.json {at}"));
    assert_eq!(parsed(&scratch, "exported.json"), parsed(&scratch, "network.json"));
    scratch.run(&format!("models rollback current {at}"));
    assert_answers(&scratch, &format!("model:current {at}"), "product");

    let dataset = format!("dataset:{} {at}", datasets[0]["id"].as_str().unwrap());
    let repeated = scratch.json(&format!("learn {dataset} --bootstrap 20 --request-id network"));
    assert!(jobs.iter().any(|job| job["id"] == repeated["job_id"]) && repeated["rows"] == json!(200));
    scratch.learn(&format!("{dataset} --algorithm dag")).assert_equals(&scratch.learn("table.csv --algorithm dag"));
}
