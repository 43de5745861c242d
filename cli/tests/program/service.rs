//! `arcwright serve`, through the command line and through generated clients.

use arcwright_proto::v1::dataset_service_client::DatasetServiceClient;
use arcwright_proto::v1::job_service_client::JobServiceClient;
use arcwright_proto::v1::model_service_client::ModelServiceClient;
use arcwright_proto::v1::*;
use arcwright_rpc::transport;
use futures_util::{TryStreamExt, stream};
use tonic::Code;

use crate::support::api::{DAG, learn, refusal, text};
use crate::support::server::Server;
use crate::support::{DELIVERIES, Scratch, tables};

#[test]
fn a_server_gives_the_local_result_and_remembers_its_counts() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch, "serve");
    scratch.write("large.csv", tables::dependent(4, 30, 400_000));
    let first = scratch.learn(&format!("large.csv --algorithm dag {}", server.flag()));
    first.assert_equals(&scratch.learn("large.csv --algorithm dag"));
    let dataset = format!("dataset:{} {}", first.report["dataset_id"].as_str().unwrap(), server.flag());
    let second = scratch.learn(&format!("{dataset} --algorithm dag --penalty 2"));
    second.assert_equals(&scratch.learn("large.csv --algorithm dag --penalty 2"));
    assert!(10 * second.number("rows_scanned") < first.number("rows_scanned"), "{}", second.number("rows_scanned"));

    scratch.write("first.json", &first.model);
    let expected = scratch.learn("large.csv --transfer first.json");
    for source in ["first.json".to_owned(), format!("model:{}", first.report["model_id"].as_str().unwrap())] {
        scratch.learn(&format!("{dataset} --transfer {source}")).assert_equals(&expected);
    }
    for what in ["jobs", "models", "datasets"] {
        for item in server.list(&scratch, what) {
            let named = format!("{} {}", item["id"].as_str().unwrap(), server.flag());
            assert_eq!(scratch.json(&format!("{what} get {named}"))["id"], item["id"]);
            scratch.run(&format!("{what} delete {named}"));
            scratch.fails(&format!("{what} get {named}"), 2, &["there is no"]);
        }
    }
    assert_eq!(server.list(&scratch, "workers")[0]["shards"], serde_json::json!([]));
}

#[tokio::test]
async fn a_client_uploads_learns_watches_and_fetches() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch, "serve");
    let channel = transport::connect(&server.url()).unwrap();
    let mut datasets = DatasetServiceClient::new(channel.clone());
    let (mut jobs, mut models) = (JobServiceClient::new(channel.clone()), ModelServiceClient::new(channel));

    let (start, rest) = DELIVERIES.split_at(1234);
    let dataset = datasets.upload(stream::iter([text(start), text(rest)])).await.unwrap().into_inner().dataset.unwrap();
    assert_eq!((dataset.rows, dataset.columns.len()), (4000, 11));
    let id = jobs.create(learn("nightly", &dataset.id, None)).await.unwrap().into_inner().job.unwrap().id;
    let watching = jobs.watch(JobServiceWatchRequest { id: id.clone(), skip_moves: false }).await.unwrap().into_inner();
    let news: Vec<_> = watching.try_collect().await.unwrap();
    let job = news.last().unwrap().job.clone().unwrap();
    assert_eq!(job.state(), JobState::Succeeded);
    let local = scratch.learn(&format!("deliveries.csv {DAG}"));
    assert_eq!(news.iter().map(|it| it.moves.len() as u64).sum::<u64>(), local.number("steps"));

    let model_id = job.result.unwrap().model_id;
    let graph =
        models.get(ModelServiceGetRequest { id: model_id.clone(), ..Default::default() }).await.unwrap().into_inner();
    assert_eq!(graph.arcs.len(), local.report["arcs"].as_array().unwrap().len());
    let parts = models.export(ModelServiceExportRequest { id: model_id, format: 0 }).await.unwrap().into_inner();
    assert_eq!(parts.map_ok(|part| part.text).try_collect::<String>().await.unwrap(), local.model);

    assert_eq!(jobs.create(learn("nightly", &dataset.id, None)).await.unwrap().into_inner().job.unwrap().id, id);
    assert_eq!(
        refusal(jobs.create(learn("nightly", &dataset.id, Some(1))).await),
        (Code::AlreadyExists, "REQUEST_ID_REUSED".into())
    );
    assert_eq!(refusal(jobs.create(learn("", "none", None)).await), (Code::NotFound, "DATASET_NOT_FOUND".into()));
    assert_eq!(
        refusal(jobs.create(JobServiceCreateRequest::default()).await),
        (Code::InvalidArgument, "BAD_OPTION".into())
    );
    for parts in [vec![], vec![text("")], vec![text("a,b\n1\n")], vec![text("a,a\n1,2\n")]] {
        assert_eq!(refusal(datasets.upload(stream::iter(parts)).await), (Code::InvalidArgument, "BAD_TABLE".into()));
    }
    let outside = DatasetServiceUploadRequest { path_in_folder: "../x.csv".into(), ..text("a\n1\n") };
    assert_eq!(refusal(datasets.upload(stream::iter([outside])).await).0, Code::InvalidArgument);

    for row in 0..4 {
        datasets.upload(stream::iter([text(&format!("a,b\n{row},x\n"))])).await.unwrap();
    }
    let (mut listed, mut request) = (Vec::new(), DatasetServiceListRequest { page_size: 2, page_token: String::new() });
    while listed.is_empty() || !request.page_token.is_empty() {
        let page = datasets.list(request.clone()).await.unwrap().into_inner();
        listed.push(page.datasets.len());
        request.page_token = page.next_page_token;
    }
    assert_eq!(listed, [2, 2, 1]);
}

#[test]
fn a_model_larger_than_a_message_goes_both_ways() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch, "serve");
    scratch.write("table.csv", tables::dependent(5, 14, 500));
    scratch.write(
        "arcs.csv",
        "parent,child\n".to_owned() + &(0..11).map(|parent| format!("c{parent},c13\n")).collect::<String>(),
    );
    scratch.run("fit arcs.csv table.csv --smoothing 0.3 --max-table-cells 9000000 -o large.json");
    assert!(scratch.read("large.json").len() > 4 << 20);
    let id = scratch.json(&format!("models add large.json {}", server.flag()))["id"].as_str().unwrap().to_owned();
    scratch.run(&format!("convert model:{id} back.json {}", server.flag()));
    assert!(scratch.read("back.json") == scratch.read("large.json"));
}

#[test]
fn an_address_beyond_loopback_needs_consent() {
    let scratch = Scratch::new();
    let coordinator = Server::start(&scratch, "coordinator");
    for role in ["serve", "coordinator", &format!("worker --coordinator {}", coordinator.url())] {
        scratch.fails(&format!("{role} --listen 0.0.0.0:0"), 2, &["--insecure"]);
    }
    let _worker = coordinator.worker(&scratch, "--listen 0.0.0.0:0 --insecure");
    scratch.run(&format!("learn deliveries.csv {}", coordinator.flag()));
}
