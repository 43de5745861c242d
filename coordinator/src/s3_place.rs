//! An object or a prefix on S3 that a command reads or writes itself, with its own keys.

use std::path::{Path, PathBuf};

use arcwright_rpc::{Failure, Result};
use object_store::aws::AmazonS3;
use object_store::{ObjectStoreExt, WriteMultipart};
use tokio::io::AsyncReadExt;

use crate::sources::Source;
use crate::store::{self, s3};

/// S3 allows 10,000 parts, so this bounds an object at 156 GiB.
const PART_BYTES: usize = 16 << 20;
const PARTS_AT_ONCE: usize = 4;

pub struct S3Place {
    name: String,
    url: s3::Url,
    bucket: AmazonS3,
}

impl S3Place {
    /// `None` unless it starts with `s3://`.
    pub fn parse(location: &str) -> Result<Option<Self>> {
        let place = |url: s3::Url| Ok(Self { name: location.to_owned(), bucket: url.connect()?, url });
        s3::Url::parse(location)?.map(place).transpose()
    }

    /// Copies an object to the file `copy`, or a prefix to the folder `copy`.
    pub async fn download(self, copy: PathBuf) -> Result<()> {
        let Self { name, url, bucket } = self;
        Source::Remote { name, url, bucket }.input(copy).await.map(drop)
    }

    /// Starts an upload and gives it up, which leaves the object as it is.
    pub async fn check_writable(&self) -> Result<()> {
        let mut upload = self.bucket.put_multipart(&self.url.key).await.map_err(|error| self.failure(&error))?;
        // Keys that may write need not be allowed to abort, and an upload without parts holds nothing.
        upload.abort().await.ok();
        Ok(())
    }

    /// The object appears whole or not at all.
    pub async fn upload(&self, path: &Path) -> Result<()> {
        let upload = self.bucket.put_multipart(&self.url.key).await.map_err(|error| self.failure(&error))?;
        let mut parts = WriteMultipart::new_with_chunk_size(upload, PART_BYTES);
        match self.send(path, &mut parts).await {
            Ok(()) => parts.finish().await.map(drop).map_err(|error| self.failure(&error)),
            Err(failure) => {
                parts.abort().await.ok();
                Err(failure)
            }
        }
    }

    async fn send(&self, path: &Path, parts: &mut WriteMultipart) -> Result<()> {
        let mut file = tokio::fs::File::open(path).await.map_err(|error| self.failure(&error))?;
        let mut buffer = vec![0; 1 << 20];
        while let length @ 1.. = file.read(&mut buffer).await.map_err(|error| self.failure(&error))? {
            parts.wait_for_capacity(PARTS_AT_ONCE).await.map_err(|error| self.failure(&error))?;
            parts.write(&buffer[..length]);
        }
        Ok(())
    }

    fn failure(&self, error: &(dyn std::error::Error + 'static)) -> Failure {
        store::failure(&self.name, error)
    }
}
