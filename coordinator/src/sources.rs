//! Where imports may read: under folders, and under prefixes on S3, whose objects are first copied to the spool.

use std::path::{Path, PathBuf};

use arcwright_rpc::{DataRoots, Failure, Result};
use arcwright_table::{Input, TableError};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::AmazonS3;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::fs::{self, File};
use tokio::io::AsyncWriteExt;

use crate::spool_failure;
use crate::store::{self, s3};

/// An object is read in ranges, so that a failure repeats only one of them.
const RANGE_BYTES: u64 = 8 << 20;
const RANGES_AT_ONCE: usize = 2;
const OBJECTS_AT_ONCE: usize = 4;

/// The `--data-root`s.
#[derive(Default)]
pub struct Sources {
    pub(crate) folders: DataRoots,
    prefixes: Vec<(s3::Url, AmazonS3)>,
}

/// A file or a folder that may be read.
pub(crate) enum Source {
    Local(Input),
    Remote { name: String, url: s3::Url, bucket: AmazonS3 },
}

impl Sources {
    pub fn new(roots: &[String]) -> Result<Self> {
        let (mut folders, mut prefixes) = (Vec::new(), Vec::new());
        for root in roots {
            match s3::Url::parse(root)? {
                Some(url) => prefixes.push((url.clone(), url.connect()?)),
                None => folders.push(root.clone()),
            }
        }
        Ok(Self { folders: DataRoots::new(&folders)?, prefixes })
    }

    pub(crate) fn confine(&self, location: &str) -> Result<Source> {
        let name = location.to_owned();
        let Some(url) = s3::Url::parse(location)? else {
            let path = self.folders.absolute(location)?;
            self.folders.confine(&path)?;
            return Ok(Source::Local(Input { path, name }));
        };
        match self.prefixes.iter().find(|(root, _)| url.is_under(root)) {
            Some((_, bucket)) => Ok(Source::Remote { name, url, bucket: bucket.clone() }),
            None => Err(TableError::Forbidden(format!("{name} is not under a --data-root")).into()),
        }
    }
}

impl Source {
    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Remote { .. })
    }

    /// Copies a remote source to `copy`, as a file or a folder.
    pub async fn input(&self, copy: PathBuf) -> Result<Input> {
        let (name, url, bucket) = match self {
            Self::Local(input) => return Ok(input.clone()),
            Self::Remote { name, url, bucket } => (name, url, bucket),
        };
        let failure = |error| store::failure(name, &error);
        let mut objects: Vec<ObjectMeta> = bucket.list(Some(&url.key)).try_collect().await.map_err(failure)?;
        if objects.is_empty() && !url.key.is_root() {
            match bucket.head(&url.key).await {
                Err(object_store::Error::NotFound { .. }) => {}
                outcome => objects.push(outcome.map_err(failure)?),
            }
        }
        // An empty object holds no rows, and may be the marker of a folder of the same name.
        objects.retain(|object| object.size > 0);
        if objects.is_empty() {
            return Err(Failure::invalid("BAD_TABLE", format!("cannot read {name}: there is nothing there")));
        }
        let downloads = objects.iter().map(|object| {
            let mut path = copy.clone();
            path.extend(object.location.prefix_match(&url.key).into_iter().flatten().map(|it| it.as_ref().to_owned()));
            download(bucket, object, path, name)
        });
        stream::iter(downloads).buffer_unordered(OBJECTS_AT_ONCE).try_collect::<()>().await?;
        Ok(Input { path: copy, name: name.clone() })
    }
}

async fn download(bucket: &AmazonS3, object: &ObjectMeta, path: PathBuf, name: &str) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(Path::new(""))).await.map_err(spool_failure)?;
    let mut file = File::create_new(&path).await.map_err(spool_failure)?;
    let read = async |start: u64| {
        let range = Some((start..object.size.min(start + RANGE_BYTES)).into());
        let options = GetOptions { range, if_match: object.e_tag.clone(), ..GetOptions::default() };
        bucket.get_opts(&object.location, options).await?.bytes().await
    };
    let mut ranges = stream::iter((0..object.size).step_by(RANGE_BYTES as usize).map(&read)).buffered(RANGES_AT_ONCE);
    while let Some(range) = ranges.next().await {
        let bytes = range.map_err(|error| match error {
            object_store::Error::Precondition { .. } | object_store::Error::NotFound { .. } => {
                TableError::FileChanged(name.to_owned()).into()
            }
            error => store::failure(name, &error),
        })?;
        file.write_all(&bytes).await.map_err(spool_failure)?;
    }
    file.flush().await.map_err(spool_failure)
}
