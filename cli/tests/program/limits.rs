//! Many jobs, full queues, large uploads and cancellation.

use std::time::Duration;

use arcwright_proto::v1::*;
use futures_util::{StreamExt, stream};
use tonic::Code;

use crate::support::api::{Api, DAG, learn, refusal, text};
use crate::support::server::Server;
use crate::support::{DELIVERIES, Scratch, succeeded, tables, wait_for};

#[test]
fn sixteen_jobs_at_once_all_end_correctly() {
    let scratch = Scratch::new();
    let coordinator = Server::start(&scratch, "coordinator");
    let arguments =
        |job: u64| format!("table-{}.csv {DAG} --penalty {} --shards {}", job % 4, 1 + job / 4, 1 + job % 3);
    (0..4).for_each(|seed| scratch.write(&format!("table-{seed}.csv"), tables::dependent(seed, 30, 5000)));
    let start = |job| scratch.spawn(&format!("learn {} -o {job}.json {}", arguments(job), coordinator.flag()));
    let commands: Vec<_> = (0..16).map(start).collect();
    let running =
        || coordinator.list(&scratch, "jobs").iter().filter(|job| job["state"] == "JOB_STATE_RUNNING").count();
    wait_for("all to run", || (running() == 16).then_some(()));
    let _workers = [(); 2].map(|()| coordinator.worker(&scratch, ""));
    for (job, command) in (0..).zip(commands) {
        succeeded("learn", command.wait_with_output().unwrap());
        assert!(scratch.read(&format!("{job}.json")) == scratch.learn(&arguments(job)).model, "job {job}");
    }
    assert_eq!(coordinator.list(&scratch, "datasets").len(), 4);
}

/// With no worker no job can end, so a refusal that waited for room would never come.
#[tokio::test(flavor = "multi_thread")]
async fn a_full_queue_refuses_without_waiting() {
    let scratch = Scratch::new();
    let coordinator = Server::start(&scratch, "coordinator --max-running-jobs 2 --max-queued-jobs 3");
    let api = Api::new(&coordinator);
    let dataset = api.upload("deliveries", DELIVERIES).await.unwrap().id;
    let create = |job: usize| api.create(learn(&job.to_string(), &dataset, None));
    let outcomes = futures_util::future::join_all((0..20).map(create)).await;
    let (taken, refused): (Vec<_>, Vec<_>) = (0..20).partition(|&job| outcomes[job].is_ok());
    assert_eq!(taken.len(), 5);
    assert_eq!(refusal(create(refused[0]).await), (Code::ResourceExhausted, "QUEUE_FULL".into()));
    scratch.fails(&format!("learn dataset:{dataset} {}", coordinator.flag()), 1, &["the queue is full"]);
    scratch.fails(&format!("datasets delete {dataset} {}", coordinator.flag()), 2, &["uses the dataset"]);

    let id = create(taken[4]).await.unwrap();
    let cancelled = api.jobs().cancel(JobServiceCancelRequest { id }).await.unwrap().into_inner().job.unwrap();
    assert_eq!(cancelled.state(), JobState::Cancelled);
    let last = create(refused[0]).await.unwrap();
    let _worker = coordinator.worker(&scratch, "");
    api.model_of(&last).await.unwrap();
}

/// The streams never end, so a refusal that waited for the last byte would never come.
#[tokio::test]
async fn an_upload_past_the_limit_is_refused_without_waiting() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch, "serve --max-upload 100KiB");
    let announced = DatasetServiceUploadRequest { total_bytes: Some(102_401), ..text("a,b\n") };
    for parts in [vec![announced], vec![text(&"1,2\n".repeat(256)); 101]] {
        let uploading = Api::new(&server).datasets().upload(stream::iter(parts).chain(stream::pending())).await;
        assert_eq!(refusal(uploading), (Code::ResourceExhausted, "TOO_LARGE".into()));
    }
    Api::new(&server).upload("exact", &"1,2\n".repeat(25_600)).await.unwrap();
    scratch.write("large.csv", tables::dependent(1, 20, 300_000));
    scratch.fails(&format!("learn large.csv {}", server.flag()), 1, &["limit of 100.0 KiB"]);
}

#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
async fn a_thousand_jobs_leave_the_memory_flat() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch, "serve");
    let api = Api::new(&server);
    let dataset = api.upload("table", &tables::dependent(2, 12, 600)).await.unwrap().id;
    let mut resident = Vec::new();
    for job in 1..=1300 {
        let model = api.model_of(&api.create(learn("", &dataset, None)).await.unwrap()).await.unwrap();
        api.export(&model).await.unwrap();
        if job % 50 == 0 {
            resident.push(server.resident_mebibytes());
        }
    }
    println!("resident MiB after each 50 jobs: {resident:?}");
    // The first 300 fill the cache of models. The allocator takes and returns memory in steps of 2 MiB.
    let (early, late) = (resident[3..6].iter().max().unwrap(), resident[23..].iter().min().unwrap());
    assert!(*late <= early + 6, "{resident:?}");
}

#[cfg(target_os = "linux")]
#[test]
fn cancelling_frees_the_processors_within_a_second() {
    let scratch = Scratch::new();
    scratch.write("table.csv", tables::dependent(3, 120, 100_000));
    let coordinator = Server::start(&scratch, "coordinator");
    let worker = coordinator.worker(&scratch, "");
    let learning = scratch.spawn(&format!("learn table.csv {DAG} --bootstrap 1000 {}", coordinator.flag()));
    wait_for("the worker to be busy", || (worker.processor_ticks() > 100).then_some(()));
    let id = coordinator.list(&scratch, "jobs")[0]["id"].as_str().unwrap().to_owned();
    let cancelling = scratch.spawn(&format!("jobs cancel {id} {}", coordinator.flag()));
    let ticks_a_second_later = || {
        std::thread::sleep(Duration::from_secs(1));
        worker.processor_ticks() + coordinator.processor_ticks()
    };
    let (first, second) = (ticks_a_second_later(), ticks_a_second_later());
    assert!(second - first <= 4, "{} hundredths of a second were used", second - first);
    assert!(succeeded("cancel", cancelling.wait_with_output().unwrap()).contains("JOB_STATE_CANCELLED"));
    assert_eq!(learning.wait_with_output().unwrap().status.code(), Some(1));
}
