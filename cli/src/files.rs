//! The user's files. One that is written appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use arcwright_coordinator::S3Place;
use arcwright_model::{Format, Model, ModelError, Structure, read_model, read_structure};
use arcwright_report::Export;
use arcwright_rpc::{DataRoots, Failure, Result};
use arcwright_schema::SchemaFile;
use arcwright_table::Input;
use tempfile::{NamedTempFile, TempDir, TempPath};

use crate::output::write_failure;

/// A file that takes its name only when it is committed.
pub struct PendingFile {
    temporary: NamedTempFile,
    path: PathBuf,
    on_s3: Option<S3Place>,
}

impl PendingFile {
    pub fn create(path: &Path) -> Result<Self> {
        if let Some(place) = on_s3(path)? {
            wait(place.check_writable())?;
            let temporary = NamedTempFile::new().map_err(|error| write_failure("a temporary file", &error))?;
            return Ok(Self { temporary, path: path.to_owned(), on_s3: Some(place) });
        }
        // Writing through a link leaves the link in place.
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let mut builder = tempfile::Builder::new();
        match fs::metadata(&real) {
            Ok(existing) if !existing.is_file() => {
                return Err(Failure::invalid(
                    "CANNOT_WRITE",
                    format!("cannot write {}: it is not a plain file", path.display()),
                ));
            }
            Ok(existing) => _ = builder.permissions(existing.permissions()),
            #[cfg(unix)]
            Err(_) => _ = builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666)),
            #[cfg(not(unix))]
            Err(_) => {}
        }
        let temporary = builder.prefix(".arcwright-").tempfile_in(real.parent().unwrap_or(Path::new(".")));
        Ok(Self {
            temporary: temporary.map_err(|error| write_failure(&path.display().to_string(), &error))?,
            path: real,
            on_s3: None,
        })
    }

    pub fn write_whole(path: &Path, text: &str) -> Result<()> {
        let mut pending = Self::create(path)?;
        pending
            .file()
            .write_all(text.as_bytes())
            .map_err(|error| write_failure(&path.display().to_string(), &error))?;
        pending.commit()
    }

    pub fn file(&mut self) -> &mut File {
        self.temporary.as_file_mut()
    }

    pub fn commit(self) -> Result<()> {
        if let Some(place) = &self.on_s3 {
            return wait(place.upload(self.temporary.path()));
        }
        self.temporary
            .persist(&self.path)
            .map(drop)
            .map_err(|it| write_failure(&self.path.display().to_string(), &it.error))
    }
}

fn on_s3(path: &Path) -> Result<Option<S3Place>> {
    path.to_str().map_or(Ok(None), S3Place::parse)
}

/// Makes S3 block as a disk does.
fn wait<T>(transfer: impl Future<Output = T>) -> T {
    tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(transfer))
}

/// A copy of an object or a prefix, which goes when its folder is dropped.
fn copy_if_on_s3(path: &Path) -> Result<Option<(TempDir, PathBuf)>> {
    let Some(place) = on_s3(path)? else { return Ok(None) };
    let folder = TempDir::new().map_err(|error| write_failure("a temporary folder", &error))?;
    let copy = folder.path().join("copy");
    wait(place.download(copy.clone()))?;
    Ok(Some((folder, copy)))
}

/// Refuses to write over one of the tables that the command reads.
pub fn refuse_overwriting(output: &Path, tables: &[String]) -> Result<()> {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    if tables.iter().any(|table| real(Path::new(table)) == real(output)) {
        let message = format!("-o {} would replace the table that is read", output.display());
        return Err(Failure::invalid("BAD_OPTION", message));
    }
    Ok(())
}

/// Where a model is to be written.
pub struct ModelOutputs(Vec<(PathBuf, Export)>);

impl ModelOutputs {
    /// Finds out now, rather than after a long job, whether the files can be written.
    pub fn new(paths: &[PathBuf], tables: &[String]) -> Result<Self> {
        let checked = |path: &PathBuf| {
            let format = Export::from_path(path)?;
            refuse_overwriting(path, tables)?;
            PendingFile::create(path).map(|_| (path.clone(), format))
        };
        paths.iter().map(checked).collect::<Result<_>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Refuses the formats that cannot hold a message-passing model.
    pub fn require_json(&self) -> Result<()> {
        let other = self.0.iter().find(|(_, format)| *format != Export::File(Format::Json));
        other.map_or(Ok(()), |(path, _)| Err(Failure::from(ModelError::OnlyJson).at(path.display())))
    }

    /// Returns the formats' notices.
    pub fn write(&self, model: &Model) -> Result<Vec<String>> {
        let (mut pending, mut notices) = (Vec::new(), Vec::new());
        for (path, format) in &self.0 {
            let mut file = PendingFile::create(path)?;
            let written = format.write(model, file.file()).map_err(|it| Failure::from(it).at(path.display()))?;
            notices.extend(written.into_iter().map(|notice| format!("{}: {notice}", path.display())));
            pending.push(file);
        }
        pending.into_iter().try_for_each(PendingFile::commit)?;
        Ok(notices)
    }
}

pub fn read_structure_file(path: &Path) -> Result<Structure> {
    read_file(path, read_structure)
}

pub fn read_model_file(path: &Path) -> Result<Model> {
    read_file(path, read_model)
}

/// `None` if the file is a model's.
pub fn read_schema_file(path: &Path) -> Result<Option<SchemaFile>> {
    if Format::from_path(path).is_ok_and(|format| format != Format::Json) {
        return Ok(None);
    }
    SchemaFile::parse(&read_bytes(path)?).map_err(|error| Failure::from(error).at(path.display()))
}

fn read_file<T>(path: &Path, read: fn(&[u8], Format) -> Result<T, ModelError>) -> Result<T> {
    let format = Format::from_path(path)?;
    read(&read_bytes(path)?, format).map_err(|error| Failure::from(error).at(path.display()))
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let copy = copy_if_on_s3(path)?;
    fs::read(copy.as_ref().map_or(path, |(_, copy)| copy))
        .map_err(|error| unreadable(&path.display().to_string(), &error))
}

pub fn unreadable(name: &str, error: &io::Error) -> Failure {
    Failure::invalid("CANNOT_READ", format!("cannot read {name}: {error}"))
}

/// Tables on this machine.
pub struct LocalTables {
    pub inputs: Vec<Input>,
    /// Copies of whatever can be read only once, such as a pipe.
    _copies: Vec<TempPath>,
    _downloads: Vec<TempDir>,
}

impl LocalTables {
    pub fn open(tables: &[String]) -> Result<Self> {
        let (mut inputs, mut copies, mut downloads) = (Vec::new(), Vec::new(), Vec::new());
        for table in tables {
            if table.starts_with("dataset:") {
                return Err(Failure::invalid(
                    "BAD_OPTION",
                    format!("{table} needs --server, and must be the only table"),
                ));
            }
            if let Some((folder, path)) = copy_if_on_s3(Path::new(table))? {
                inputs.push(Input { path, name: table.clone() });
                downloads.push(folder);
                continue;
            }
            let name = if table == "-" { "standard input" } else { table };
            let mut path = DataRoots::local_path(table)?;
            if let Some(copy) = copy_if_stream(&path).map_err(|error| unreadable(name, &error))? {
                path = copy.to_path_buf();
                copies.push(copy);
            }
            inputs.push(Input { path, name: name.to_owned() });
        }
        Ok(Self { inputs, _copies: copies, _downloads: downloads })
    }
}

fn copy_if_stream(path: &Path) -> io::Result<Option<TempPath>> {
    let mut stream: Box<dyn io::Read> = if path == Path::new("-") {
        Box::new(io::stdin().lock())
    } else if fs::metadata(path).map(|it| it.is_file() || it.is_dir())? {
        return Ok(None);
    } else {
        Box::new(File::open(path)?)
    };
    let mut copy = NamedTempFile::new()?;
    io::copy(&mut stream, &mut copy)?;
    Ok(Some(copy.into_temp_path()))
}
