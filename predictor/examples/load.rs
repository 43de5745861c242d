//! Loads a predictor that serves one model, and prints its figures as JSON: `load latency|streams URL`.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use arcwright_proto::v1::inference_service_client::InferenceServiceClient;
use arcwright_proto::v1::inference_service_infer_request::Request;
use arcwright_proto::v1::inference_service_infer_response::Result as Response;
use arcwright_proto::v1::*;
use futures_util::{future, stream};
use tokio::sync::mpsc;
use tonic::transport::Channel;

type Client = InferenceServiceClient<Channel>;
type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Figures = Vec<(&'static str, f64)>;

const ROWS: u64 = 5_000;
const STREAMS: usize = 200;
const LOAD_TIME: Duration = Duration::from_secs(4);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [mode, url] = &arguments[..] else { return Err("usage: load latency|streams URL".into()) };
    let mut client = Client::connect(url.clone()).await?;
    let mut parts =
        client.sample(InferenceServiceSampleRequest { rows: ROWS, ..Default::default() }).await?.into_inner();
    let (mut queries, mut columns, mut rng) = (Vec::new(), Vec::new(), fastrand::Rng::with_seed(1));
    while let Some(part) = parts.message().await? {
        queries.extend((0..part.columns[0].cells.len()).map(|row| query(&part.columns, row, &mut rng)));
        columns = part.columns;
    }
    let figures =
        if mode == "latency" { latency(client, &queries).await? } else { streams(client, &queries, columns).await? };
    let fields: Vec<_> = figures.iter().map(|(name, value)| format!("{name:?}: {value}")).collect();
    println!("{{{}}}", fields.join(", "));
    Ok(())
}

/// A random target, given 30% of a row's other cells.
fn query(columns: &[Column], row: usize, rng: &mut fastrand::Rng) -> Query {
    let target = &columns[rng.usize(..columns.len())].name;
    let given = columns.iter().filter(|column| column.name != *target && rng.f64() < 0.3);
    let given = given.map(|column| (column.name.clone(), column.cells[row].clone())).collect();
    Query {
        targets: vec![target.clone()],
        evidence: Some(Evidence { given, ..Default::default() }),
        ..Default::default()
    }
}

async fn latency(mut client: Client, queries: &[Query]) -> Result<Figures> {
    let mut calls = Vec::new();
    for query in queries {
        let (request, started) =
            (InferenceServiceQueryRequest { model: String::new(), query: Some(query.clone()) }, Instant::now());
        client.query(request).await?;
        calls.push(started.elapsed());
    }
    let mut streamed = converse(client, queries.iter()).await?;
    Ok(vec![
        ("call median", microseconds(&mut calls, 0.5)),
        ("call 99th", microseconds(&mut calls, 0.99)),
        ("stream median", microseconds(&mut streamed, 0.5)),
        ("stream 99th", microseconds(&mut streamed, 0.99)),
    ])
}

/// All streams share one connection. One sends batches as fast as it is let, and reads nothing.
async fn streams(client: Client, queries: &[Query], columns: Vec<Column>) -> Result<Figures> {
    let request = Some(Request::Batch(Batch { columns, ..Default::default() }));
    let flood = InferenceServiceInferRequest { request, ..Default::default() };
    let sent = Arc::new(AtomicU64::new(0));
    let counter = sent.clone();
    let endless = stream::repeat_with(move || {
        counter.fetch_add(1, Ordering::Relaxed);
        flood.clone()
    });
    let _unread = client.clone().infer(endless).await?;

    let started = Instant::now();
    let readers = (1..STREAMS).map(|index| {
        converse(client.clone(), queries.iter().cycle().skip(index).take_while(|_| started.elapsed() < LOAD_TIME))
    });
    let halfway = async {
        tokio::time::sleep(LOAD_TIME / 2).await;
        sent.load(Ordering::Relaxed)
    };
    let (served, halfway) = tokio::join!(future::try_join_all(readers), halfway);
    let served = served?;
    let mut times = served.concat();
    Ok(vec![
        ("Answers a second, on the other streams", times.len() as f64 / started.elapsed().as_secs_f64()),
        ("Fewest answers on one of them", served.iter().map(Vec::len).min().unwrap_or(0) as f64),
        ("Most answers on one of them", served.iter().map(Vec::len).max().unwrap_or(0) as f64),
        ("Median round trip, microseconds", microseconds(&mut times, 0.5)),
        ("99th percentile", microseconds(&mut times, 0.99)),
        ("Batches that the deaf stream had sent after 2 s", halfway as f64),
        ("After 4 s", sent.load(Ordering::Relaxed) as f64),
    ])
}

/// Asks one query after another on one stream, and returns each round trip.
async fn converse(mut client: Client, queries: impl Iterator<Item = &Query>) -> Result<Vec<Duration>> {
    let (sender, mut receiver) = mpsc::channel(1);
    let mut answers = client.infer(stream::poll_fn(move |context| receiver.poll_recv(context))).await?.into_inner();
    let mut times = Vec::new();
    for query in queries {
        let (request, started) = (Some(Request::Query(query.clone())), Instant::now());
        sender.send(InferenceServiceInferRequest { request, ..Default::default() }).await?;
        match answers.message().await?.and_then(|response| response.result) {
            Some(Response::Answer(_)) => times.push(started.elapsed()),
            other => return Err(format!("a query got {other:?}").into()),
        }
    }
    Ok(times)
}

fn microseconds(times: &mut [Duration], quantile: f64) -> f64 {
    times.sort();
    times[(quantile * times.len() as f64) as usize].as_secs_f64() * 1e6
}
