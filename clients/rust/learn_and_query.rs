//! Uploads a table, learns a network and prints a variable's posterior, with the generated clients.
//!
//! `cargo run --example learn_and_query -- HOST:PORT CREDENTIALS TABLE TARGET [VARIABLE=STATE]...`

use std::error::Error;
use std::{env, fs};

use arcwright_proto::v1::dataset_service_client::DatasetServiceClient;
use arcwright_proto::v1::dataset_service_upload_request::Content;
use arcwright_proto::v1::inference_service_client::InferenceServiceClient;
use arcwright_proto::v1::job_service_client::JobServiceClient;
use arcwright_proto::v1::*;
use tonic::Request;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::{Certificate, Channel, ClientTlsConfig};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [server, credentials, table, target, given @ ..] = &arguments[..] else {
        return Err("give HOST:PORT CREDENTIALS TABLE TARGET [VARIABLE=STATE]...".into());
    };
    let authority = Certificate::from_pem(fs::read(format!("{credentials}/ca.pem"))?);
    let tls = ClientTlsConfig::new().ca_certificate(authority).domain_name("arcwright");
    let channel = Channel::from_shared(format!("https://{server}"))?.tls_config(tls)?.connect().await?;
    let token = fs::read_to_string(format!("{credentials}/client.token"))?;
    let header: AsciiMetadataValue = format!("Bearer {}", token.trim()).parse()?;
    let sign = move |mut request: Request<()>| {
        request.metadata_mut().insert("authorization", header.clone());
        Ok(request)
    };
    let mut datasets = DatasetServiceClient::with_interceptor(channel.clone(), sign.clone());
    let mut jobs = JobServiceClient::with_interceptor(channel.clone(), sign.clone());
    let mut inference = InferenceServiceClient::with_interceptor(channel, sign);

    let part = |bytes: &[u8]| DatasetServiceUploadRequest {
        content: Some(Content::Data(bytes.to_vec().into())),
        ..Default::default()
    };
    let parts: Vec<_> = fs::read(table)?.chunks(1 << 20).map(part).collect();
    let dataset = datasets.upload(tokio_stream::iter(parts)).await?.into_inner().dataset.unwrap_or_default();

    let data = Some(Data { dataset_id: dataset.id, ..Default::default() });
    let spec = Some(JobSpec { kind: Some(job_spec::Kind::Learn(LearnSpec { data, ..Default::default() })) });
    let created = jobs.create(JobServiceCreateRequest { spec, ..Default::default() }).await?;
    let mut job = created.into_inner().job.unwrap_or_default();
    let mut news = jobs.watch(JobServiceWatchRequest { id: job.id.clone(), skip_moves: true }).await?.into_inner();
    while let Some(next) = news.message().await? {
        job = next.job.unwrap_or(job);
    }
    let model = job.result.ok_or(job.error.unwrap_or_default().message)?.model_id;

    let pair = |text: &String| text.split_once('=').map(|(name, state)| (name.to_owned(), state.to_owned()));
    let given = given.iter().map(pair).collect::<Option<_>>().ok_or("evidence is VARIABLE=STATE")?;
    let evidence = Some(Evidence { given, ..Default::default() });
    let query = Some(Query { targets: vec![target.clone()], evidence, ..Default::default() });
    let answer = inference.query(InferenceServiceQueryRequest { model, query }).await?.into_inner().answer;
    for posterior in answer.unwrap_or_default().posteriors {
        for (state, probability) in posterior.states.iter().zip(&posterior.probabilities) {
            println!("{state}\t{probability}");
        }
    }
    Ok(())
}
