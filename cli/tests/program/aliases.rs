//! Replacing the model in service.

use std::collections::HashMap;

use arcwright_proto::v1::inference_service_client::InferenceServiceClient;
use arcwright_proto::v1::inference_service_infer_request::Request;
use arcwright_proto::v1::inference_service_infer_response::Result as Answered;
use arcwright_proto::v1::*;
use futures_util::{StreamExt, stream};
use tokio::sync::watch;
use tonic::Code;

use crate::support::api::{Api, DAG, refusal};
use crate::support::server::{Server, free_port};
use crate::support::{Scratch, succeeded, wait_for};

/// Stores a model in which `x` is `a` with probability `sixteenths` / 16, and returns its id.
fn add_model(scratch: &Scratch, server: &Server, sixteenths: usize) -> String {
    let share = sixteenths as f64 / 16.0;
    let table = format!("probability ( x ) {{ table {share}, {}; }}", 1.0 - share);
    scratch.write("x.bif", format!("network n {{ }}\nvariable x {{ type discrete [ 2 ] {{ a, b }}; }}\n{table}\n"));
    scratch.json(&format!("models add x.bif {}", server.flag()))["id"].as_str().unwrap().to_owned()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stream_of_queries_runs_across_ten_promotions_and_an_outage() {
    let scratch = Scratch::new();
    let line = format!("coordinator --store store --listen 127.0.0.1:{}", free_port());
    let mut coordinator = Server::start(&scratch, &line);
    let models: Vec<String> = (1..=11).map(|sixteenths| add_model(&scratch, &coordinator, sixteenths)).collect();
    scratch.run(&format!("models promote {} live {}", models[0], coordinator.flag()));
    let predictor = Server::start(&scratch, &format!("predictor --coordinator {}", coordinator.url()));

    let request = Some(Request::Query(Query::default()));
    let queries = stream::repeat(InferenceServiceInferRequest { model: "live".into(), request, ..Default::default() });
    let mut answers = InferenceServiceClient::new(Api::new(&predictor).0).infer(queries).await.unwrap().into_inner();
    let places: HashMap<String, usize> = models.iter().cloned().zip(0..).collect();
    let (tell, mut seen) = watch::channel((0, 0u64));
    let checking = tokio::spawn(async move {
        while !tell.is_closed() {
            let response = answers.next().await.unwrap().unwrap();
            let Some(Answered::Answer(answer)) = response.result else { panic!("{response:?}") };
            let (place, (last_place, count)) = (places[&response.model], *tell.borrow());
            assert!(place >= last_place, "the alias went back");
            assert_eq!(answer.posteriors[0].probabilities[0], (place + 1) as f64 / 16.0);
            tell.send_replace((place, count + 1));
        }
    });
    let mut answers_from = async |place: usize| {
        let (_, count) = *seen.wait_for(|&(now, _)| now == place).await.unwrap();
        seen.wait_for(|&(_, now)| now > count + 200).await.unwrap().1
    };
    let mut count = answers_from(0).await;
    for place in 1..=10 {
        if place == 6 {
            coordinator.signal("STOP");
            tokio::time::sleep(std::time::Duration::from_millis(1500)).await;
            answers_from(5).await;
            drop(coordinator);
            tokio::time::sleep(std::time::Duration::from_millis(1500)).await;
            answers_from(5).await;
            coordinator = Server::start(&scratch, &line);
        }
        scratch.run(&format!("models promote {} live {}", models[place], coordinator.flag()));
        // The last model is no longer needed, not even by the queries in flight.
        scratch.run(&format!("models delete {} {}", models[place - 1], coordinator.flag()));
        count = answers_from(place).await;
    }
    drop(seen);
    checking.await.unwrap();
    println!("{count} answers, none an error");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_alias_moves_by_compare_and_swap_and_moves_back() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch, "serve");
    let models: Vec<String> = (1..=9).map(|sixteenths| add_model(&scratch, &server, sixteenths)).collect();
    let (api, line) = (Api::new(&server), |words: &str| format!("models {words} {}", server.flag()));
    scratch.run(&line(&format!("promote model:{} live --expect none", models[0])));
    scratch.fails(&line("rollback live"), 2, &["no earlier model"]);
    scratch.fails(&line(&format!("promote {} live --expect none", models[1])), 1, &[&models[0], "expected"]);
    let race = futures_util::future::join_all(models[1..].iter().map(|model| api.promote(model, &models[0]))).await;
    let (won, lost): (Vec<_>, Vec<_>) = race.into_iter().partition(Result::is_ok);
    assert_eq!(won.len(), 1);
    lost.into_iter().for_each(|outcome| assert_eq!(refusal(outcome), (Code::Aborted, "ALIAS_MOVED".into())));

    assert_eq!(scratch.json(&line("rollback live"))["model_id"], *models[0]);
    assert_eq!(scratch.json(&line("get live"))["id"], *models[0]);
    scratch.fails(&line(&format!("delete {}", models[0])), 2, &["\"live\" names the model"]);
    for name in ["Live", "a/b", "..", &models[2], &"a".repeat(65)] {
        scratch.fails(&line(&format!("promote live {name}")), 2, &["must start with a letter"]);
    }
    scratch.fails(&line("promote absent live"), 2, &["there is no model"]);
    let query = format!("query model:live {}", server.flag());
    scratch.run(&query);
    scratch.run(&line("unalias live"));
    wait_for("the alias to go", || (!scratch.output(&query).status.success()).then_some(()));
    assert_eq!(scratch.json(&line("aliases"))["aliases"], serde_json::json!([]));
}

#[test]
fn a_promotion_that_drops_inputs_needs_force() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch, "serve");
    let table = |states: usize, shift: usize| -> String {
        let rows = (0..200).map(|row| format!("s{},{}.5,y{}\n", row % states, row % 50 + shift, row % 2));
        "kind,size,y\n".to_owned() + &rows.collect::<String>()
    };
    let promote = |table: String, flags: &str| {
        scratch.write("table.csv", table);
        scratch.run(&format!("learn table.csv {DAG} -o new.json {flags}"));
        format!("models promote new.json live {}", server.flag())
    };
    scratch.run(&promote(table(3, 0), ""));
    // More states, and other cut points, take nothing away.
    scratch.run(&promote(table(4, 7), ""));
    scratch.fails(&promote(table(3, 7), ""), 2, &["the state \"s3\" of \"kind\"", "--force"]);
    scratch.fails(&promote(table(4, 7), "--categorical size"), 2, &["the bins of \"size\""]);
    let without_y = promote(table(4, 7), "--ignore y");
    scratch.fails(&without_y, 2, &["the variable \"y\""]);
    scratch.run(&format!("{without_y} --force"));
}

#[test]
fn a_job_keeps_the_model_that_an_alias_named_when_it_was_made() {
    let scratch = Scratch::new();
    let line = format!("coordinator --store store --listen 127.0.0.1:{}", free_port());
    let coordinator = Server::start(&scratch, &line);
    scratch.run(&format!("learn deliveries.csv {DAG} -o first.json"));
    scratch.run(&format!("learn deliveries.csv {DAG} --max-parents 0 -o second.json"));
    let first = scratch.json(&format!("models promote first.json live {}", coordinator.flag()))["model_id"].clone();
    let scoring = scratch.spawn(&format!("score model:live deliveries.csv {}", coordinator.flag()));
    wait_for("the job", || coordinator.list(&scratch, "jobs").pop());
    scratch.run(&format!("models promote second.json live {}", coordinator.flag()));
    drop(coordinator);
    let coordinator = Server::start(&scratch, &line);
    scratch.fails(&format!("models delete {} {}", first.as_str().unwrap(), coordinator.flag()), 2, &["uses the model"]);
    let _worker = coordinator.worker(&scratch, "");
    assert_eq!(succeeded("score", scoring.wait_with_output().unwrap()), scratch.run("score first.json deliveries.csv"));
}
