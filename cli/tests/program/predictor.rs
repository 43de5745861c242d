//! `InferenceService`, through a generated client and through grpcurl.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use arcwright_proto::v1::inference_service_client::InferenceServiceClient;
use arcwright_proto::v1::inference_service_infer_request::Request;
use arcwright_proto::v1::inference_service_infer_response::Result as Response;
use arcwright_proto::v1::*;
use futures_util::{TryStreamExt, future, stream};
use serde_json::json;
use tonic::transport::Channel;

use crate::inference::{assert_near, with_lawn};
use crate::public_data::grpcurl;
use crate::support::Scratch;
use crate::support::server::Server;
use crate::support::wait_for;

type Client = InferenceServiceClient<Channel>;

fn request(id: impl ToString, request: Request) -> InferenceServiceInferRequest {
    InferenceServiceInferRequest { id: id.to_string(), model: String::new(), request: Some(request) }
}

fn rain_given(given: &[(&str, &str)]) -> Request {
    let given = given.iter().map(|&(variable, state)| (variable.to_owned(), state.to_owned())).collect();
    let evidence = Some(Evidence { given, ..Default::default() });
    Request::Query(Query { targets: vec!["rain".to_owned()], evidence, ..Default::default() })
}

fn column(name: &str, cells: &[&str], codes: Vec<u8>) -> Column {
    let cells = cells.iter().map(|&cell| cell.to_owned()).collect();
    Column { name: name.to_owned(), cells, codes: codes.into(), ..Default::default() }
}

fn batch(columns: Vec<Column>) -> Request {
    let task = Some(batch::Task::Predict(Predict { targets: vec!["rain".to_owned()] }));
    Request::Batch(Batch { columns, task, ..Default::default() })
}

async fn infer(mut client: Client, requests: Vec<InferenceServiceInferRequest>) -> Vec<InferenceServiceInferResponse> {
    client.infer(stream::iter(requests)).await.unwrap().into_inner().try_collect().await.unwrap()
}

#[tokio::test]
async fn a_stream_answers_in_order_and_outlives_bad_requests() {
    let scratch = with_lawn();
    let server = Server::start(&scratch, "predictor --model lawn.bif");
    let wet = |codes| column("wet", &["yes", "no"], codes);
    let cases = [
        (batch(vec![wet(vec![0; 100_000])]), "batch"),
        (rain_given(&[("wet", "yes")]), "answer"),
        (rain_given(&[("wet", "soaked")]), "UNKNOWN_STATE"),
        (rain_given(&[(&"x".repeat(3 << 20), "yes")]), "UNKNOWN_VARIABLE"),
        (rain_given(&[("wet", "no"), ("sprinkler", "on")]), "IMPOSSIBLE_EVIDENCE"),
        (batch(vec![wet(vec![0, 2])]), "BAD_BATCH"),
        (batch(vec![wet(vec![0, 1]), column("level", &["10"], vec![])]), "BAD_BATCH"),
        (batch(vec![wet(vec![0]), wet(vec![0])]), "REPEATED_VARIABLE"),
        (batch(vec![wet(vec![0; 1_000_000])]), "ANSWER_TOO_LARGE"),
        (Request::Batch(Batch { row_count: u32::MAX, ..Default::default() }), "ANSWER_TOO_LARGE"),
        (
            batch(vec![column("wet", &["yes", "soaked", "no"], vec![]), column("sprinkler", &["", "", "on"], vec![])]),
            "batch",
        ),
    ];
    let mut requests: Vec<_> = cases.iter().enumerate().map(|(id, case)| request(id, case.0.clone())).collect();
    requests.push(InferenceServiceInferRequest { model: "other".to_owned(), ..requests[1].clone() });
    let mut responses = infer(Client::connect(server.url()).await.unwrap(), requests).await;

    let stranger = responses.pop().unwrap().result;
    assert!(matches!(stranger, Some(Response::Error(error)) if error.reason == "MODEL_NOT_FOUND"));
    assert_eq!(responses.len(), cases.len());
    for (id, (response, (_, expected))) in responses.iter().zip(&cases).enumerate() {
        let found = match response.result.as_ref().unwrap() {
            Response::Answer(_) => "answer",
            Response::Batch(_) => "batch",
            Response::Error(error) => &error.reason,
        };
        assert_eq!((&response.id, &response.model[..], found), (&id.to_string(), "lawn", *expected));
    }
    let Some(Response::Batch(answer)) = responses.pop().unwrap().result else { unreachable!() };
    assert_eq!(answer.predictions[0].predicted.as_ref().unwrap().cells, ["no", "no", ""]);
    let expected = [0.6, 0.4, 0.75, 0.25, 0.0, 0.0];
    answer.predictions[0]
        .probabilities
        .iter()
        .zip(expected)
        .for_each(|(&found, expected)| assert_near(found, expected));
    let notes: Vec<_> = answer.notes.iter().map(|note| (note.kind(), &note.rows[..])).collect();
    assert_eq!(notes, [(RowNoteKind::UnknownState, &[1][..]), (RowNoteKind::Impossible, &[2])]);
}

#[tokio::test]
async fn a_stream_that_never_reads_is_held_back_while_the_others_are_served() {
    let scratch = with_lawn();
    let server = Server::start(&scratch, "predictor --model lawn.bif");
    let client = Client::connect(server.url()).await.unwrap();
    let (sent, flood) =
        (Arc::new(AtomicUsize::new(0)), request(0, batch(vec![column("wet", &["yes"], vec![0; 100_000])])));
    let counter = sent.clone();
    let endless = stream::repeat_with(move || {
        counter.fetch_add(1, Ordering::Relaxed);
        flood.clone()
    });
    let _unread = client.clone().infer(endless).await.unwrap();

    let queries: Vec<_> = (0..10).map(|id| request(id, rain_given(&[("wet", "yes")]))).collect();
    let mut sent_before = usize::MAX;
    while std::mem::replace(&mut sent_before, sent.load(Ordering::Relaxed)) != sent_before {
        for responses in future::join_all((1..200).map(|_| infer(client.clone(), queries.clone()))).await {
            assert_eq!(responses.iter().filter(|it| matches!(it.result, Some(Response::Answer(_)))).count(), 10);
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
        assert!(sent.load(Ordering::Relaxed) < 100, "the server has taken in 10 MB from a client that reads nothing");
    }
}

#[test]
fn a_predictor_serves_a_coordinators_models_and_outlasts_it() {
    let scratch = with_lawn();
    let coordinator = Server::start(&scratch, "serve");
    let predictor = Server::start(&scratch, &format!("predictor --coordinator {}", coordinator.url()));
    let learn = |flags: &str| {
        let learned = scratch.learn(&format!("deliveries.csv {flags} {}", coordinator.flag()));
        scratch.write("model.json", learned.model);
        format!("model:{}", learned.report["model_id"].as_str().unwrap())
    };
    let query = |model: &str| format!("query {model} --given late=yes {}", predictor.flag());

    let deleted = learn("--max-parents 1");
    scratch.run(&query(&deleted));
    scratch.run(&format!("models delete {deleted} {}", coordinator.flag()));
    wait_for("a deleted model to go", || (scratch.output(&query(&deleted)).status.code() == Some(2)).then_some(()));
    scratch.fails(&query("lawn.bif"), 2, &["model:NAME"]);

    let (model, expected) = (learn(""), scratch.json("query model.json --given late=yes"));
    assert_eq!(scratch.json(&query(&model)), expected);
    drop(coordinator);
    std::thread::sleep(Duration::from_millis(1100));
    assert_eq!(scratch.json(&query(&model)), expected);
    scratch.fails(&query("model:unseen"), 1, &["cannot reach the coordinator"]);
}

#[test]
#[ignore = "reads the shared data"]
fn grpcurl_needs_only_names() {
    let scratch = with_lawn();
    let server = Server::start(&scratch, "predictor --model lawn.bif");
    let call = |method: &str, request| {
        grpcurl(&server, &format!("arcwright.v1.InferenceService/{method}"), &request).remove(0)
    };
    let answer =
        call("Query", json!({"model": "lawn", "query": {"targets": ["rain"], "evidence": {"given": {"wet": "no"}}}}));
    assert_eq!(
        answer["answer"]["posteriors"],
        json!([{"variable": "rain", "states": ["no", "yes"], "probabilities": [1, 0]}])
    );
    let columns = json!([{"name": "wet", "cells": ["yes", ""]}, {"name": "rain", "cells": ["no", "yes"]}]);
    let filled = call("Infer", json!({"id": "a", "batch": {"columns": columns, "impute": {}}}));
    assert_eq!(filled["batch"]["fillings"], json!([{"rows": [1], "states": {"name": "wet", "cells": ["yes"]}}]));
    let drawn = call("Sample", json!({"rows": 2, "evidence": {"given": {"wet": "no"}}}));
    assert_eq!(drawn["columns"][0], json!({"name": "rain", "cells": ["no", "no"]}));
    assert_eq!(call("Describe", json!({}))["variables"][3], json!({"name": "level", "states": ["10", "20", "30"]}));
}

#[tokio::test]
async fn numbers_fall_into_the_bins_that_their_text_does() {
    let scratch = Scratch::new();
    scratch.run("learn deliveries.csv --missing-marker -999 -o model.json");
    let server = Server::start(&scratch, "predictor --model model.json");
    let cells = ["0.5", "7.4", "40", "inf", "NaN", "-999"];
    let bytes: Vec<u8> = cells.iter().flat_map(|cell| cell.parse::<f64>().unwrap().to_le_bytes()).collect();
    let numbers = |column: Column, length: usize| Column { numbers: bytes[..length].to_vec().into(), ..column };
    let columns = [
        column("distance_km", &cells, vec![]),
        numbers(column("distance_km", &[], vec![]), 48),
        numbers(column("distance_km", &[], vec![]), 47),
        numbers(column("distance_km", &cells, vec![]), 48),
        numbers(column("season", &[], vec![]), 48),
    ];
    let asked = columns.map(|it| request("", Request::Batch(Batch { columns: vec![it], ..Default::default() })));
    let answers = infer(Client::connect(server.url()).await.unwrap(), asked.to_vec()).await;
    assert!(matches!(&answers[0].result, Some(Response::Batch(answer)) if answer.row_count == 6));
    assert_eq!(answers[0], answers[1]);
    for answer in &answers[2..] {
        assert!(matches!(&answer.result, Some(Response::Error(error)) if error.reason == "BAD_BATCH"), "{answer:?}");
    }
}
