//! Places on S3. The keys, the region and the endpoint come from the `AWS_*` variables.

use std::time::Duration;

use arcwright_rpc::{Failure, Result};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::Path as Key;
use object_store::{BackoffConfig, ClientConfigKey, RetryConfig};

/// How long a request that fails or stalls is tried again.
pub(super) const RETRY_TIME: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Room for the largest object on a slow link.
const REQUEST_TIMEOUT: &str = "5m";
const SILENCE_TIMEOUT: &str = "15s";

#[derive(Debug, Clone)]
pub(crate) struct Url {
    pub bucket: String,
    pub key: Key,
}

impl Url {
    /// `None` unless it starts with `s3://`. The key is taken as written, and may hold no `.`, `..` or empty part.
    pub fn parse(location: &str) -> Result<Option<Self>> {
        let Some(rest) = location.strip_prefix("s3://") else { return Ok(None) };
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
        match Key::parse(key) {
            Ok(key) if !bucket.is_empty() && bucket.bytes().all(is_plain) => {
                Ok(Some(Self { bucket: bucket.to_owned(), key }))
            }
            _ => Err(Failure::invalid("BAD_URL", format!("{location:?} is not like s3://bucket/plain/path"))),
        }
    }

    pub fn is_under(&self, root: &Self) -> bool {
        self.bucket == root.bucket && self.key.prefix_matches(&root.key)
    }

    pub fn connect(&self) -> Result<AmazonS3> {
        let backoff = BackoffConfig { max_backoff: LONGEST_PAUSE, ..BackoffConfig::default() };
        let retry = RetryConfig { backoff, max_retries: 1000, retry_timeout: RETRY_TIME };
        let mut builder = AmazonS3Builder::from_env().with_bucket_name(&self.bucket).with_retry(retry);
        for (key, default) in
            [(ClientConfigKey::Timeout, REQUEST_TIMEOUT), (ClientConfigKey::ReadTimeout, SILENCE_TIMEOUT)]
        {
            let key = AmazonS3ConfigKey::Client(key);
            if std::env::var_os(format!("AWS_{}", key.as_ref().to_uppercase())).is_none() {
                builder = builder.with_config(key, default);
            }
        }
        builder.build().map_err(|error| Failure::invalid("BAD_OPTION", format!("s3://{}: {error}", self.bucket)))
    }
}

/// An error's text with only the code of S3's answer, since the rest can quote the session token.
pub(super) fn without_body(error: &str) -> String {
    let head = error.split('<').next().unwrap_or_default();
    let code = error.split_once("<Code>").and_then(|(_, rest)| rest.split('<').next()).unwrap_or_default();
    format!("{head}{code}")
}
