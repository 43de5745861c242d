//! A coordinator and workers in processes of their own.

use std::process::Stdio;

use crate::support::server::Server;
use crate::support::{Scratch, tables, wait_for};

#[test]
fn any_workers_and_shards_give_the_local_result() {
    let scratch = Scratch::new();
    // Only the first shard has the state `rare`.
    scratch.write("table.csv", tables::dependent(1, 16, 9000));
    scratch.run("learn table.csv --algorithm k2 --score aic -o source.csv");
    let searches = [
        "table.csv --algorithm dag",
        "table.csv --algorithm k2 --score bds",
        "table.csv --algorithm k2-transfer --transfer source.csv --score k2 --where c3!=s0",
        "table.csv --algorithm dag-transfer --transfer source.csv --score bdeu",
        "deliveries.csv",
    ];
    let expected = searches.map(|search| scratch.learn(search));
    let (coordinator, mut workers) = (Server::start(&scratch, "coordinator"), Vec::new());
    for count in 1..=3 {
        workers.push(coordinator.worker(&scratch, ""));
        for shards in [1, 2, 3, 7] {
            let split = if shards == 1 { String::new() } else { format!("--shards {shards}") };
            for (search, expected) in searches.iter().zip(&expected) {
                let learned = scratch.learn(&format!("{search} {split} --min-workers {count} {}", coordinator.flag()));
                learned.assert_equals(expected);
                let used = if shards == 1 { count } else { count.min(shards) };
                assert_eq!(["shards", "workers", "retried_requests"].map(|key| learned.number(key)), [shards, used, 0]);
            }
        }
    }
}

#[test]
fn memory_limits_split_a_dataset_or_say_how_much_is_needed() {
    let scratch = Scratch::new();
    scratch.write("table.csv", tables::dependent(2, 30, 40_000));
    let expected = scratch.learn("table.csv");
    let coordinator = Server::start(&scratch, "coordinator");
    let learn = |workers: usize| format!("table.csv --min-workers {workers} {}", coordinator.flag());
    let small = || coordinator.worker(&scratch, "--memory-limit 33.5MiB");
    let mut workers = vec![small()];
    let message =
        scratch.fails(&format!("learn {}", learn(1)), 1, &["too little memory", "needs 1.", "--memory-limit of"]);

    workers.extend([small(), small()]);
    let split = scratch.learn(&learn(3));
    split.assert_equals(&expected);
    assert_eq!(split.number("shards"), 3);
    // Other variables make other shards, which must push the first ones out.
    scratch.learn(&format!("{} --ignore c5", learn(3))).assert_equals(&scratch.learn("table.csv --ignore c5"));
    for worker in coordinator.list(&scratch, "workers") {
        let held: u64 = worker["shards"].as_array().unwrap().iter().map(|shard| shard["bytes"].as_u64().unwrap()).sum();
        assert!((1..=worker["capacity"]["shard_bytes"].as_u64().unwrap()).contains(&held));
    }

    workers.iter().for_each(|worker| worker.signal("TERM"));
    wait_for("the workers to leave", || coordinator.list(&scratch, "workers").is_empty().then_some(()));
    let advised = message.split_once("--memory-limit of ").unwrap().1.split(',').next().unwrap();
    let _enough = coordinator.worker(&scratch, &format!("--memory-limit {advised}"));
    scratch.learn(&learn(1)).assert_equals(&expected);
}

#[test]
fn a_job_waits_for_workers_until_it_is_cancelled_or_gives_up() {
    let scratch = Scratch::new();
    let coordinator = Server::start(&scratch, "coordinator");
    let waiting = scratch
        .command(&format!("learn deliveries.csv {}", coordinator.flag()))
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let is_waiting = |job: &serde_json::Value| job["progress"]["phase"].to_string().contains("waiting for workers");
    let job = wait_for("the job", || coordinator.list(&scratch, "jobs").into_iter().find(is_waiting));
    let dataset = coordinator.list(&scratch, "datasets").remove(0);
    scratch.fails(&format!("datasets delete {} {}", dataset["id"].as_str().unwrap(), coordinator.flag()), 2, &["uses"]);
    let cancelled = scratch.json(&format!("jobs cancel {} {}", job["id"].as_str().unwrap(), coordinator.flag()));
    assert_eq!(cancelled["state"], "JOB_STATE_CANCELLED");
    assert_eq!(waiting.wait_with_output().unwrap().status.code(), Some(1));

    let impatient = Server::start(&scratch, "coordinator --worker-wait 0");
    scratch.fails(&format!("learn deliveries.csv --min-workers 2 {}", impatient.flag()), 1, &["gave up", "0 of 2"]);
}

#[test]
fn every_other_kind_of_job_gives_the_local_result_too() {
    let scratch = Scratch::new();
    let table = tables::dependent(3, 8, 2500);
    scratch.write("table.csv", &table);
    scratch.write("blanks.csv", tables::blanked_and_weighted(&table, 12));
    scratch.run("learn table.csv --where c2=s0 -o source.json");
    let coordinator = Server::start(&scratch, "coordinator");
    let _workers = [(); 2].map(|()| coordinator.worker(&scratch, ""));
    let places = [
        "--threads 1".to_owned(),
        format!("--min-workers 2 {}", coordinator.flag()),
        format!("--shards 3 {}", coordinator.flag()),
    ];
    for search in [
        "table.csv --algorithm tabu --forbid c2:c3 --tiers c5;c4",
        "table.csv --algorithm tan --target c3",
        "table.csv --algorithm k2 --restarts 6 --seed 3",
        "table.csv --algorithm dag --bootstrap 12",
        "table.csv --transfer source.json",
        "blanks.csv --ignore w",
        "blanks.csv --weight w --algorithm dag --bootstrap 3",
    ] {
        let expected = scratch.learn(search);
        places.iter().for_each(|place| scratch.learn(&format!("{search} {place}")).assert_equals(&expected));
    }
    let without_times = |line: &str| {
        let mut report = scratch.json(line);
        report["verdicts"].take();
        let summary = report["summary"].as_array_mut().into_iter().flatten();
        summary.for_each(|it| ["seconds", "families_scored"].into_iter().for_each(|key| drop(it[key].take())));
        report
    };
    for command in [
        "evaluate source.json blanks.csv --weight w --target c3",
        "evaluate table.csv --folds 3 --algorithm dag",
        "study table.csv --split-by c2 --sizes 30,200 --repeats 1",
    ] {
        let expected = without_times(command);
        places.iter().for_each(|place| assert_eq!(without_times(&format!("{command} {place}")), expected, "{place}"));
    }
}
