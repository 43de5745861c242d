use std::path::Path;
use std::sync::Arc;

use arcwright_schema::{StateCode, Variable};
use arcwright_table::*;

pub struct Table {
    pub profile: Profile,
    pub chunks: Vec<Arc<Chunk>>,
}

pub fn plan(path: &Path, options: &ReadOptions) -> Result<Plan, TableError> {
    Plan::new(&[Input { path: path.to_owned(), name: "t".to_owned() }], options, &|path| Ok(path.to_owned()))
}

/// Sends every piece and output through its serial form, as a remote worker would.
pub fn import(plan: &Plan) -> Result<Table, TableError> {
    let read = |piece: &Piece| {
        let piece: Piece = serde_json::from_str(&serde_json::to_string(piece).unwrap()).unwrap();
        let PieceOutput { chunks, extent } = piece.read()?;
        let chunks = chunks.iter().map(|chunk| Chunk::from_bytes(&chunk.to_bytes()).unwrap()).collect();
        Ok(PieceOutput { chunks, extent: serde_json::from_str(&serde_json::to_string(&extent).unwrap()).unwrap() })
    };
    let mut chunks = Vec::new();
    let keep = |chunk| {
        chunks.push(Arc::new(chunk));
        Ok::<_, TableError>(())
    };
    let profile = plan.import(3, |pieces| pieces.iter().map(read).collect(), keep)?;
    Ok(Table { profile, chunks })
}

pub fn read_path(path: &Path) -> Result<Table, TableError> {
    import(&plan(path, &ReadOptions::default())?)
}

pub fn read_with(text: impl AsRef<[u8]>, options: &ReadOptions, piece_bytes: u64) -> Result<Table, TableError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    import(&plan(file.path(), options)?.with_piece_bytes(piece_bytes))
}

pub fn read(text: impl AsRef<[u8]>) -> Table {
    read_with(text, &ReadOptions::default(), u64::MAX).unwrap()
}

/// The message of an error that blames the input.
pub fn refusal<T>(result: Result<T, TableError>) -> String {
    let error = result.err().expect("the input is refused");
    assert!(error.is_bad_input(), "{error}");
    error.to_string()
}

pub fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.to_owned()).collect()
}

impl Table {
    /// The cells as text, with `<null>` for null.
    pub fn rows(&self) -> Vec<Vec<String>> {
        let mut rows = Vec::new();
        for chunk in &self.chunks {
            let first = rows.len();
            rows.resize(first + chunk.rows(), Vec::new());
            for index in 0..chunk.column_count() {
                let column = chunk.column(index).unwrap();
                let text = |value: Value| {
                    if value == Value::Null { "<null>".to_owned() } else { value.to_text().into_owned() }
                };
                let entries: Vec<String> = column.entries().map(|(value, _)| text(value)).collect();
                let mut codes = Vec::new();
                column.codes(&mut codes);
                rows[first..].iter_mut().zip(codes).for_each(|(row, code)| row.push(entries[code as usize].clone()));
            }
        }
        assert_eq!(rows.len() as u64, self.profile.rows());
        rows
    }

    pub fn infer(&self, options: &SchemaOptions) -> Result<Inferred, TableError> {
        infer_schema(&self.profile, &self.chunks, options)
    }

    /// A variable and its rows' states, with `None` for a missing cell.
    pub fn encode(&self, inferred: &Inferred, name: &str) -> (Variable, Vec<Option<u16>>) {
        let id = inferred.schema.require(name).unwrap();
        let encoder = ChunkEncoder::new(&inferred.schema, self.profile.columns(), &inferred.reading).unwrap();
        let mut codes = Vec::new();
        self.chunks.iter().for_each(|chunk| encoder.encode(chunk, id, &mut codes).unwrap());
        let codes = codes.into_iter().map(|code| Some(code).filter(|&code| code != StateCode::MISSING.0));
        (inferred.schema[id].clone(), codes.collect())
    }
}
