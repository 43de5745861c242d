//! Streams a table through a model. Reading, encoding, answering and formatting run on all threads at once, each a
//! few blocks ahead of the next, so the rows keep their order and memory does not grow with the table.

use std::ops::Range;
use std::sync::Arc;

use arcwright_predictor::{batch_rows, column, unknown_state_note, work_ahead};
use arcwright_proto::v1::batch::Task;
use arcwright_proto::v1::{self, RowNoteKind};
use arcwright_rpc::convert::Wire;
use arcwright_rpc::{Failure, PART_BYTES, Result, pool};
use arcwright_schema::{DecimalMark, Scale, Schema, StateCode, VariableId};
use arcwright_table::{
    Cells, Chunk, EncodedColumn, LenientEncoder, Notation, NotationHints, NotationWatch, Plan, ReadOptions, Reading,
    TableShape, Value,
};
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use tokio::sync::mpsc;

use super::notes::{Notes, Tally};
use super::{Asker, TableOutput};
use crate::files::LocalTables;
use crate::flags::{BlankMeaning, OnUnknown, RowFlags};
use crate::output;

/// A block of this many rows stays in a core's cache from one step to the next.
const BLOCK_ROWS: usize = 8192;

/// A table, and what is to be done with its rows.
pub struct TableTask {
    pub plan: Plan,
    pub encoder: LenientEncoder,
    /// The table's columns that the output repeats.
    pub copied: Vec<usize>,
    pub blank_meaning: BlankMeaning,
    schema: Arc<Schema>,
    on_unknown: OnUnknown,
    hints: NotationHints,
    /// Every batch but for its rows.
    template: v1::Batch,
    _tables: LocalTables,
}

/// A chunk, made ready for its blocks.
struct Part {
    chunk: Chunk,
    first_row: u64,
    reading: Reading,
    encoded: Vec<EncodedColumn>,
    /// The dictionary codes of each copied column.
    copied: Vec<(usize, Vec<u16>)>,
}

struct Block {
    part: Arc<Part>,
    rows: Range<usize>,
}

/// A block of rows with the model's answer.
pub struct Answered {
    block: Block,
    pub answer: v1::BatchAnswer,
    /// For each filling, its cells as text, if plain numbers and labels would not suit its column.
    pub spelled: Vec<Vec<String>>,
    notes: Notes,
}

impl Answered {
    pub fn row_count(&self) -> usize {
        self.block.rows.len()
    }

    pub fn notes(&self) -> Cells<'_> {
        Cells::texts(&self.notes.texts)
    }

    /// The cells of copied column number `index`, with other values in some rows.
    pub fn copied<'a>(&'a self, index: usize, changes: impl Iterator<Item = (usize, Value<'a>)>) -> Result<Cells<'a>> {
        let Block { part, rows } = &self.block;
        let (column, codes) = &part.copied[index];
        Ok(Cells::copied(part.chunk.column(*column)?, &codes[rows.clone()], changes))
    }

    /// Whether the cell of encoded column number `index` holds a value that the model does not know.
    pub fn is_unknown(&self, index: usize, row: usize) -> bool {
        self.block.part.encoded[index].unknown(self.block.rows.start + row).is_some()
    }
}

impl TableTask {
    /// The variables in `ignored` are no evidence, whether the table has them or not.
    pub fn open(
        tables: &[String],
        flags: &RowFlags,
        asker: &Asker,
        ignored: &[VariableId],
        task: Task,
    ) -> Result<Self> {
        if let Some(stored) = tables.iter().find(|table| table.starts_with("dataset:")) {
            let message =
                format!("{stored}: this command reads its table here and streams the rows, so give it the files");
            return Err(Failure::invalid("BAD_OPTION", message));
        }
        let (tables, schema) = (LocalTables::open(tables)?, &asker.schema);
        // The output has a row for each of the input's, so that the two can be laid side by side.
        let options = ReadOptions { keeps_empty_rows: true, ..Wire::from_wire(flags.read.options())? };
        let plan = Plan::new(&tables.inputs, &options, &|path| Ok(path.to_owned()))?;
        output::notices(plan.notices());
        let markers = [schema.missing_markers(), &flags.missing_marker].concat();
        let schema = Arc::new(Schema::clone(schema).with_missing_markers(markers));

        let ignored = flags.ignore.iter().map(|name| schema.require(name)).chain(ignored.iter().copied().map(Ok));
        let ignored = ignored.collect::<Result<Vec<_>, _>>()?;
        let wanted = schema.ids().filter(|variable| !ignored.contains(variable));
        let encoder = LenientEncoder::new(&schema, wanted.clone(), plan.columns());
        if encoder.variables().len() == 0 && plan.columns().iter().all(|name| schema.id(name).is_none()) {
            let example = &schema.variables()[0].name;
            let message = format!("the table has none of the model's variables, such as {example:?}; check its header");
            return Err(Failure::invalid("BAD_TABLE", message));
        }
        let mut present = encoder.variables().map(|(variable, _)| variable).peekable();
        let absent: Vec<_> = wanted.filter(|id| present.next_if_eq(id).is_none()).map(|id| &schema[id].name).collect();
        if !absent.is_empty() {
            let (shown, more) = absent.split_at(absent.len().min(6));
            let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
            output::notices(&[format!("the table has no column for {shown:?}{more}, which count as unobserved")]);
        }
        drop(present);

        let header = |(id, _)| v1::Column { name: schema[id].name.clone(), ..v1::Column::default() };
        let columns = encoder.variables().map(header).collect();
        let template = v1::Batch { columns, task: Some(task), seed: flags.seed, compact: true, ..v1::Batch::default() };
        let (on_unknown, blank_meaning) = (flags.on_unknown, BlankMeaning::Unobserved);
        Ok(Self {
            plan,
            encoder,
            copied: Vec::new(),
            blank_meaning,
            schema,
            on_unknown,
            hints: flags.read.hints(),
            template,
            _tables: tables,
        })
    }

    /// `cells` makes the output's columns for a block.
    pub async fn run(
        self,
        asker: &Asker,
        output: TableOutput,
        shape: TableShape,
        cells: impl Fn(&Answered) -> Result<Vec<Cells>> + Send + Sync + 'static,
    ) -> Result<()> {
        let (task, writing, mut tally) = (Arc::new(self), Arc::new((shape, cells)), Tally::default());
        let blocks = asker.answer(task.batches()?).await?.map_ok(|(block, answer)| {
            let (task, writing) = (task.clone(), writing.clone());
            pool::run(move |_| {
                let spelled = answer.fillings.iter().map(|it| task.spell(&block, it)).collect::<Result<_>>()?;
                let answered = Answered { notes: task.notes(&block, &answer), spelled, block, answer };
                let (shape, cells) = &*writing;
                Ok((shape.encode(answered.row_count(), cells(&answered)?), answered.notes.tally))
            })
        });
        let blocks = blocks.try_buffered(work_ahead()).map_ok(|(block, notes)| {
            tally.append(notes);
            block
        });
        output.write(&writing.0, blocks).await?;
        output::notices(&tally.notices());
        Ok(())
    }

    fn batches(self: &Arc<Self>) -> Result<BoxStream<'static, Result<(Block, v1::Batch)>>> {
        let request_rows = PART_BYTES / self.template.columns.len().max(1);
        let block_rows = (batch_rows(&self.schema, &self.template)? / 2).min(request_rows).clamp(1, BLOCK_ROWS);
        let task = self.clone();
        let parts = self.chunks().map_ok(move |(first_row, chunk, reading)| {
            let task = task.clone();
            pool::run(move |_| task.prepare(first_row, chunk, reading).map(Arc::new))
        });
        let blocks = parts.try_buffered(work_ahead() / 2).map_ok(move |part| {
            let (rows, count) = (part.chunk.rows(), part.chunk.rows().div_ceil(block_rows));
            let block =
                move |index| Block { part: part.clone(), rows: rows * index / count..rows * (index + 1) / count };
            stream::iter((0..count).map(block).map(Ok))
        });
        let task = self.clone();
        let batches = blocks.try_flatten().map_ok(move |block| {
            let task = task.clone();
            pool::run(move |_| task.batch(&block).map(|batch| (block, batch)))
        });
        Ok(batches.try_buffered(work_ahead()).boxed())
    }

    /// The table's chunks, each with the number of its first row and its notations.
    fn chunks(self: &Arc<Self>) -> BoxStream<'static, Result<(u64, Chunk, Reading)>> {
        let (sender, mut receiver) = mpsc::channel(1);
        let (task, mut rows) = (self.clone(), 0);
        let reader = tokio::task::spawn_blocking(move || {
            let mut watch = NotationWatch::new(&task.encoder, &task.plan, task.hints);
            let notices = task.plan.stream(|chunk| {
                let (first_row, reading) = (rows, watch.reading(&chunk)?);
                rows += chunk.rows() as u64;
                sender.blocking_send(Ok((first_row, chunk, reading))).map_err(|_| Failure::cancelled())
            })?;
            output::notices(&[notices, watch.notices()].concat());
            Ok(())
        });
        // Only the reader's own end tells a whole table from one that was cut short.
        let failure =
            stream::once(reader).filter_map(|ended| async { ended.unwrap_or_else(|it| Err(it.into())).err() });
        stream::poll_fn(move |context| receiver.poll_recv(context)).chain(failure.map(Err)).boxed()
    }

    fn prepare(&self, first_row: u64, chunk: Chunk, reading: Reading) -> Result<Part> {
        let codes = |&column: &usize| {
            let mut codes = Vec::new();
            chunk.column(column)?.codes(&mut codes);
            Ok((column, codes))
        };
        let copied = self.copied.iter().map(codes).collect::<Result<_>>()?;
        Ok(Part { encoded: self.encoder.encode(&chunk, &reading)?, copied, chunk, first_row, reading })
    }

    fn batch(&self, block: &Block) -> Result<v1::Batch> {
        let Block { part, rows } = block;
        if self.on_unknown == OnUnknown::Error
            && let Some((row, variable, value)) = block.unknown_cells().min_by_key(|&(row, ..)| row)
        {
            let place = format!("row {}", block.first_row() + row as u64 + 1);
            return Err(Failure::from(self.schema[variable].unknown_state(value)).at(place));
        }
        let columns = part.encoded.iter().map(|column| {
            let (variable, states) = (&self.schema[column.variable], &column.states[rows.clone()]);
            match variable.missing_state.filter(|_| self.blank_meaning == BlankMeaning::State) {
                None => column::pack(variable, states.iter().copied(), true),
                Some(missing) => {
                    let is_blank = |row, state| state == StateCode::MISSING.0 && column.unknown(row).is_none();
                    let state = |(row, &state)| if is_blank(row, state) { missing.0 } else { state };
                    column::pack(variable, rows.clone().zip(states).map(state), true)
                }
            }
        });
        let mut task = self.template.task.clone();
        if let Some(Task::Impute(impute)) = &mut task {
            impute.first_row = block.first_row();
        }
        Ok(v1::Batch { columns: columns.collect(), row_count: rows.len() as u32, task, ..self.template })
    }

    /// Times are written in ISO form, and numbers with their column's decimal mark.
    fn spell(&self, block: &Block, filling: &v1::Filling) -> Result<Vec<String>> {
        let Some(states) = &filling.states else { return Ok(Vec::new()) };
        let id = self.schema.require(&states.name)?;
        let is_comma = |column| block.part.reading.notation(column) == Notation::Numbers(DecimalMark::Comma);
        let has_comma = self.encoder.variables().any(|(variable, column)| variable == id && is_comma(column));
        let texts: Vec<String> = match &self.schema[id].bins {
            Some(bins) if has_comma || bins.scale == Scale::Times => {
                filling.numbers.iter().map(|&number| bins.show_estimate(number)).collect()
            }
            None if has_comma => {
                column::positions(states)?.iter().map(|&at| states.cells[at as usize].clone()).collect()
            }
            _ => Vec::new(),
        };
        Ok(if has_comma { texts.iter().map(|text| text.replace('.', ",")).collect() } else { texts })
    }

    fn notes(&self, block: &Block, answer: &v1::BatchAnswer) -> Notes {
        let mut notes = Notes::new(block.first_row(), block.rows.len());
        for (row, variable, value) in block.unknown_cells() {
            notes.add(row, RowNoteKind::UnknownState, &unknown_state_note(&self.schema[variable].name, value));
        }
        for note in &answer.notes {
            for (index, &row) in note.rows.iter().enumerate() {
                let error = note.standard_errors.get(index).map(|error| format!(", standard error {error:.4}"));
                notes.add(row as usize, note.kind(), &format!("{}{}", note.text, error.unwrap_or_default()));
            }
        }
        notes
    }
}

impl Block {
    fn first_row(&self) -> u64 {
        self.part.first_row + self.rows.start as u64
    }

    /// Each with its row in the block.
    fn unknown_cells(&self) -> impl Iterator<Item = (usize, VariableId, &str)> {
        self.part.encoded.iter().filter(|column| column.has_unknown()).flat_map(|column| {
            let rows = self.rows.clone().enumerate();
            rows.filter_map(move |(index, row)| Some((index, column.variable, column.unknown(row)?)))
        })
    }
}
