//! Stores and data roots on S3.

use std::thread::sleep;
use std::time::Duration;

use crate::durability::kill_at_seeded_moments;
use crate::support::api::DAG;
use crate::support::s3::{S3, SECRET_KEY, Weather};
use crate::support::server::Server;
use crate::support::{succeeded, tables, wait_for};

const SERVE: &str = "serve --store s3://bucket/store";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs SeaweedFS"]
async fn kills_lose_nothing_and_leave_nothing() {
    let s3 = S3::start();
    let scratch = s3.scratch();
    let _server = kill_at_seeded_moments(&scratch, "s3://bucket/store", 9).await;
    // The lease, and the mark of the deleted alias.
    wait_for("the store to be empty", || (s3.keys("store").len() == 2).then_some(()));
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_second_coordinator_is_refused_and_a_frozen_one_is_fenced_out() {
    let s3 = S3::start();
    let scratch = s3.scratch();
    let mut first = Server::start(&scratch, SERVE);
    scratch.run(&format!("datasets add deliveries.csv {}", first.flag()));
    scratch.fails(&format!("{SERVE} --listen 127.0.0.1:0 --spool tmp"), 1, &["another coordinator"]);
    first.signal("STOP");
    scratch.write("late.csv", "a,b\n1,2\n");
    let mut second = Server::start(&scratch, SERVE);
    let late = scratch.spawn(&format!("datasets add late.csv --reconnect-time 0 {}", first.flag()));
    first.signal("CONT");
    assert_eq!(first.process.wait().unwrap().code(), Some(1));
    assert!(first.log().contains("has lost the store") && !late.wait_with_output().unwrap().status.success());
    second.signal("TERM");
    assert!(second.process.wait().unwrap().success());
    assert_eq!(Server::start(&scratch, SERVE).list(&scratch, "datasets").len(), 1);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn an_outage_is_retried_or_told_and_the_server_lives() {
    let s3 = S3::start();
    let scratch = s3.scratch();
    let server = Server::start(&scratch, SERVE);
    for (seed, weather, seconds) in [(1, Weather::Failing, 2), (2, Weather::Failing, 7), (3, Weather::Stalled, 18)] {
        scratch.write("table.csv", tables::dependent(seed, 20, 20_000));
        s3.set_weather(weather);
        let line = format!("learn table.csv {DAG} -o out.json {}", server.flag());
        let learning = scratch.spawn(&line);
        sleep(Duration::from_secs(seconds));
        s3.set_weather(Weather::Fine);
        succeeded(&line, learning.wait_with_output().unwrap());
        assert!(scratch.read("out.json") == scratch.learn(&format!("table.csv {DAG}")).model);
    }
    s3.set_weather(Weather::Failing);
    let add = format!("datasets add deliveries.csv {}", server.flag());
    scratch.fails(&add, 1, &["storage failed at s3://bucket/store"]);
    assert_eq!(server.list(&scratch, "datasets").len(), 3);
    s3.set_weather(Weather::Fine);
    scratch.run(&add);
    assert!(!server.log().contains(SECRET_KEY));

    let chunk = s3.keys("store").into_iter().find(|key| key.ends_with("chunk-0")).unwrap();
    s3.put(&chunk, &scratch.path("deliveries.csv"));
    let dataset = chunk.split(['/', '.']).nth(2).unwrap();
    let learn = format!("learn dataset:{dataset} {DAG} --shards 2 {}", server.flag());
    scratch.fails(&learn, 1, &[&format!("s3://bucket/{chunk} is damaged")]);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn an_import_reads_parts_under_a_data_root_and_nothing_else() {
    let s3 = S3::start();
    let scratch = s3.scratch();
    scratch.run(&format!("learn deliveries.csv {DAG} -o model.json"));
    scratch.write("local/large.csv", tables::dependent(1, 30, 200_000));
    s3.put("data/large.csv", &scratch.path("local/large.csv"));
    for (seed, part) in ["year=1/a.parquet", "year=1/b.csv", "year=2/a.parquet"].iter().enumerate() {
        scratch.write(&format!("local/parts/{part}"), "");
        scratch.run(&format!("sample model.json --rows 3000 --seed {seed} -o local/parts/{part}"));
        s3.put(&format!("data/parts/{part}"), &scratch.path(&format!("local/parts/{part}")));
    }
    for key in ["data-private/table.csv", "data/parts-other.csv"] {
        s3.put(key, &scratch.path("deliveries.csv"));
    }
    let coordinator = Server::start(&scratch, "coordinator --store store --data-root s3://bucket/data");
    let _worker = coordinator.worker(&scratch, "");
    for table in ["parts", "parts/", "large.csv"] {
        let expected = scratch.learn(&format!("local/{table} {DAG}"));
        scratch.learn(&format!("s3://bucket/data/{table} {DAG} {}", coordinator.flag())).assert_equals(&expected);
    }
    assert!(scratch.files_under("store/spool").is_empty());
    for (url, words) in [
        ("bucket/data-private/table.csv", "not under a --data-root"),
        ("bucket", "not under a --data-root"),
        ("other/data/large.csv", "not under a --data-root"),
        ("bucket/data/../data-private/table.csv", "is not like"),
        ("bucket/data/%2e%2e/data-private/table.csv", "nothing there"),
        ("bucket/data/absent", "nothing there"),
    ] {
        scratch.fails(&format!("learn s3://{url} {}", coordinator.flag()), 2, &[words]);
    }
}

#[test]
#[ignore = "needs SeaweedFS"]
fn parquet_parts_on_s3_go_to_a_model_on_s3() {
    let s3 = S3::start();
    let mut scratch = s3.scratch();
    scratch.run(&format!("learn deliveries.csv {DAG} -o source.json"));
    for part in 0..3 {
        scratch.write(&format!("parts/{part}.parquet"), "");
        for folder in ["parts", "s3://bucket/parts"] {
            scratch.run(&format!("sample source.json --rows 5000 --seed {part} -o {folder}/{part}.parquet"));
        }
    }
    let expected = scratch.learn(&format!("parts {DAG}"));
    let coordinator = Server::start(&scratch, "coordinator --store s3://bucket/store --data-root s3://bucket/parts");
    let _workers = [(); 2].map(|()| coordinator.worker(&scratch, ""));
    for (name, place) in [("cluster", format!("{} --min-workers 2", coordinator.flag())), ("here", String::new())] {
        scratch.run(&format!("learn s3://bucket/parts {DAG} -o s3://bucket/models/{name}.json {place}"));
        assert!(s3.text(&format!("models/{name}.json")) == expected.model);
    }
    // Large enough for several parts.
    scratch.run("sample s3://bucket/models/here.json --rows 400000 -o s3://bucket/large.csv");
    let large = s3.text("large.csv");
    assert!(large.len() > 16 << 20 && large == scratch.run("sample s3://bucket/models/here.json --rows 400000 -o -"));

    scratch.fails("learn parts --ignore absent -o s3://bucket/models/failed.json", 2, &["absent"]);
    scratch.fails("learn s3://bucket/large.csv -o s3://bucket/large.csv", 2, &["would replace"]);
    scratch.fails("show s3://bucket/models/absent.json", 2, &["nothing there"]);
    scratch.variables.push(("AWS_SECRET_ACCESS_KEY", "wrong".to_owned()));
    scratch.fails("learn absent.csv -o s3://bucket/models/refused.json", 1, &["s3://bucket/models/refused.json"]);
    assert_eq!(s3.keys("models"), ["models/cluster.json", "models/here.json"]);
}
