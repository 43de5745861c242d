//! Coordinators that are killed, stopped and started again.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use arcwright_proto::v1::*;
use arcwright_rpc::Result;
use fastrand::Rng;
use futures_util::{StreamExt, stream};

use crate::support::api::{Api, DAG, learn, refusal, text};
use crate::support::server::{Server, free_port};
use crate::support::{DELIVERIES, Learned, Scratch, succeeded, tables, wait_for};

const ROWS: usize = 12_000;

/// What a client has been told.
#[derive(Clone, Default)]
struct Acknowledged {
    datasets: Vec<String>,
    jobs: Vec<String>,
    models: Vec<String>,
    live: String,
}

#[derive(Clone, Copy)]
enum Step {
    Upload,
    Job,
    Promotion,
}

impl Acknowledged {
    /// Safe to repeat. Each night's upload has its own name, and so is a new dataset.
    async fn take(&mut self, step: Step, api: &Api, night: usize, table: &str) -> Result<()> {
        let note = |list: &mut Vec<String>, id: String| match list.get(night) {
            Some(earlier) => assert_eq!(*earlier, id),
            None => list.push(id),
        };
        match step {
            Step::Upload => note(&mut self.datasets, api.upload(&format!("night-{night}"), table).await?.id),
            Step::Job => {
                note(&mut self.jobs, api.create(learn(&format!("night-{night}"), &self.datasets[night], None)).await?);
                note(&mut self.models, api.model_of(&self.jobs[night]).await?);
            }
            Step::Promotion => self.live = api.promote(&self.models[night], &self.live).await?.model_id,
        }
        Ok(())
    }

    /// All that was acknowledged is there, and of the rest at most one whole item of each kind.
    async fn check(&self, api: &Api, expected: &[Learned]) {
        let covers = |shown: BTreeSet<&String>, told: &[String]| {
            assert!(told.iter().all(|id| shown.contains(id)) && shown.len() <= told.len() + 1, "{shown:?} {told:?}");
        };
        let datasets = api.datasets().list(DatasetServiceListRequest::default()).await.unwrap().into_inner().datasets;
        covers(datasets.iter().map(|it| &it.id).collect(), &self.datasets);
        assert!(datasets.iter().all(|dataset| dataset.rows == ROWS as u64));
        let models = api.models().list(ModelServiceListRequest::default()).await.unwrap().into_inner().models;
        covers(models.iter().map(|it| &it.id).collect(), &self.models);
        let jobs = api.jobs().list(JobServiceListRequest::default()).await.unwrap().into_inner().jobs;
        covers(jobs.iter().map(|it| &it.id).collect(), &self.jobs);
        let mut made = BTreeSet::new();
        for job in &jobs {
            let was_seen_to_end = self.jobs[..self.models.len()].contains(&job.id);
            assert!(job.state() == JobState::Succeeded || !was_seen_to_end);
            made.insert(api.model_of(&job.id).await.unwrap());
        }
        assert!(models.iter().all(|model| made.contains(&model.id)), "a model is shown that no job ended with");
        for (night, id) in self.models.iter().enumerate().rev().take(2) {
            assert!(api.export(id).await.unwrap() == expected[night % expected.len()].model, "night {night}");
        }
        let aliases = api.models().list_aliases(ModelServiceListAliasesRequest::default()).await.unwrap().into_inner();
        let live = aliases.aliases.first().map_or("", |alias| &alias.model_id);
        assert!(live == self.live || Some(live) == self.models.last().map(String::as_str));
    }
}

/// Runs nights of an upload, a job and a promotion, and kills the server in one of the three each night. Ends by
/// deleting everything.
pub async fn kill_at_seeded_moments(scratch: &Scratch, store: &str, kills: usize) -> Server {
    let tables = [1, 2, 3].map(|seed| tables::dependent(seed, 24, ROWS));
    let expected = tables.each_ref().map(|table| {
        scratch.write("table.csv", table);
        scratch.learn(&format!("table.csv {DAG}"))
    });
    let start = || Server::start(scratch, &format!("serve --store {store}"));
    let (mut server, mut told, mut rng) = (start(), Acknowledged::default(), Rng::with_seed(7));
    let (mut durations, mut cut_short) = ([Duration::ZERO; 3], [0; 3]);
    let mut api = Api::new(&server);
    for night in 0..=kills {
        for (index, step) in [Step::Upload, Step::Job, Step::Promotion].into_iter().enumerate() {
            let table = &tables[night % tables.len()];
            if night == 0 || night % 3 != index {
                let started = Instant::now();
                told.take(step, &api, night, table).await.unwrap();
                durations[index] = started.elapsed();
                continue;
            }
            let delay = durations[index].mul_f64(1.1 * rng.f64());
            let killer = tokio::task::spawn_blocking(move || {
                std::thread::sleep(delay);
                drop(server);
            });
            if let Err(failure) = told.take(step, &api, night, table).await {
                assert!(failure.is_transport(), "{failure}");
                cut_short[index] += 1;
            }
            killer.await.unwrap();
            server = start();
            api = Api::new(&server);
            told.check(&api, &expected).await;
            told.take(step, &api, night, table).await.unwrap();
        }
    }
    println!("of {kills} kills, {cut_short:?} cut an upload, a job and a promotion short");
    assert!(cut_short.iter().sum::<usize>() >= kills / 5);
    assert_eq!(server.list(scratch, "models").len(), kills + 1);
    scratch.run(&format!("models unalias live {}", server.flag()));
    for night in 0..=kills {
        assert!(api.export(&told.models[night]).await.unwrap() == expected[night % expected.len()].model);
        api.jobs().delete(JobServiceDeleteRequest { id: told.jobs[night].clone() }).await.unwrap();
        api.models().delete(ModelServiceDeleteRequest { id: told.models[night].clone() }).await.unwrap();
        api.datasets().delete(DatasetServiceDeleteRequest { id: told.datasets[night].clone() }).await.unwrap();
    }
    server
}

#[tokio::test(flavor = "multi_thread")]
async fn fifty_kills_lose_nothing_and_leave_nothing() {
    let scratch = Scratch::new();
    let _server = kill_at_seeded_moments(&scratch, "store", 50).await;
    // The lock, and the mark of the deleted alias.
    wait_for("the store to be empty", || (scratch.files_under("store").len() == 2).then_some(()));
}

#[test]
fn the_command_and_the_workers_outlast_their_coordinator() {
    let scratch = Scratch::new();
    scratch.write("table.csv", tables::dependent(7, 40, 4000));
    let line = format!("coordinator --store store --drain-time 0 --listen 127.0.0.1:{}", free_port());
    let mut coordinator = Server::start(&scratch, &line);
    let _first = coordinator.worker(&scratch, "");
    let command = format!("learn table.csv {DAG} --min-workers 2 --json -o m.json {}", coordinator.flag());
    let learning = scratch.spawn(&command);
    for signal in ["KILL", "TERM", "KILL"] {
        wait_for("the job and its worker", || {
            let jobs = coordinator.list(&scratch, "jobs");
            jobs.first()?["progress"]["phase"].as_str()?.contains("1 of 2").then_some(())
        });
        coordinator.signal(signal);
        assert_eq!(coordinator.process.wait().unwrap().success(), signal == "TERM");
        coordinator = Server::start(&scratch, &line);
    }
    let _second = coordinator.worker(&scratch, "");
    let report = serde_json::from_str(&succeeded(&command, learning.wait_with_output().unwrap())).unwrap();
    Learned { report, model: scratch.read("m.json") }.assert_equals(&scratch.learn(&format!("table.csv {DAG}")));
    assert_eq!(["jobs", "models"].map(|what| coordinator.list(&scratch, what).len()), [1, 1]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_drain_ends_the_running_job_and_keeps_the_queued_one() {
    let scratch = Scratch::new();
    let mut coordinator = Server::start(&scratch, "coordinator --store store --max-running-jobs 1 --drain-time 80");
    let api = Api::new(&coordinator);
    let dataset = api.upload("deliveries", DELIVERIES).await.unwrap().id;
    let running = api.create(learn("", &dataset, None)).await.unwrap();
    wait_for("the job to start", || coordinator.log().contains("a job started").then_some(()));
    let queued = api.create(learn("", &dataset, Some(1))).await.unwrap();
    coordinator.signal("TERM");
    while api.upload("deliveries", DELIVERIES).await.is_ok() {}
    assert_eq!(refusal(api.create(learn("", &dataset, None)).await).1, "STOPPING");
    let watching = [running, queued.clone()].map(|id| {
        let api = api.clone();
        async move { api.jobs().watch(JobServiceWatchRequest { id, skip_moves: true }).await.unwrap().into_inner() }
    });
    let watching = futures_util::future::join_all(watching).await;
    let _worker = coordinator.worker(&scratch, "");
    let mut last = stream::iter(watching).then(|news| async { news.collect::<Vec<_>>().await.pop().unwrap() }).boxed();
    assert_eq!(last.next().await.unwrap().unwrap().job.unwrap().state(), JobState::Succeeded);
    assert_eq!(refusal(last.next().await.unwrap()).1, "STOPPING");
    assert!(coordinator.process.wait().unwrap().success());

    let server = Server::start(&scratch, "serve --store store");
    let api = Api::new(&server);
    let model = api.export(&api.model_of(&queued).await.unwrap()).await.unwrap();
    assert_eq!(model, scratch.learn(&format!("deliveries.csv {DAG} --max-parents 1")).model);
    assert_eq!(server.log().matches("a job started").count(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_abandoned_upload_makes_no_dataset_and_frees_its_space() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch, "serve --store store");
    let api = Api::new(&server);
    let spooled = |count| wait_for("the spool", || (scratch.files_under("store/spool").len() == count).then_some(()));
    let first_rows = || stream::iter([text("a,b\n1,2\n2,1\n")]).chain(stream::pending());
    for _ in 0..20 {
        let mut datasets = api.datasets();
        let uploading = tokio::spawn(async move { datasets.upload(first_rows()).await });
        spooled(1);
        uploading.abort();
        spooled(0);
    }
    let dying = tokio::runtime::Runtime::new().unwrap();
    let url = server.url();
    dying.spawn(
        async move { Api(arcwright_rpc::transport::connect(&url).unwrap()).datasets().upload(first_rows()).await },
    );
    spooled(1);
    dying.shutdown_background();
    spooled(0);
    let short = DatasetServiceUploadRequest { total_bytes: Some(99), ..text("a,b\n1,2\n") };
    assert_eq!(refusal(api.datasets().upload(stream::iter([short])).await).1, "UPLOAD_INCOMPLETE");
    let late_fault = tables::dependent(1, 20, 200_000) + "too,short\n";
    assert_eq!(refusal(api.upload("bad", &late_fault).await).1, "BAD_TABLE");
    wait_for("only the lock to be left", || (scratch.files_under("store").len() == 1).then_some(()));
    assert!(server.list(&scratch, "datasets").is_empty());
}

#[test]
fn a_store_has_one_coordinator_and_a_folder_of_its_own() {
    let mut scratch = Scratch::new();
    scratch.fails("serve --listen 127.0.0.1:0", 2, &["--store is needed"]);
    scratch.fails("serve --listen 127.0.0.1:0 --store .", 2, &["holds other files"]);
    scratch.variables.push(("HOME", scratch.path("home").display().to_string()));
    let first = Server::start(&scratch, "serve");
    scratch.run(&format!("datasets add deliveries.csv {}", first.flag()));
    scratch.fails("serve --listen 127.0.0.1:0", 1, &["another coordinator", ".local/share/arcwright/store"]);
    drop(first);
    assert_eq!(Server::start(&scratch, "serve").list(&scratch, "datasets").len(), 1);
}
