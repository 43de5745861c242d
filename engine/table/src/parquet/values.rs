//! From an Arrow array to dictionary codes. Floats stay numbers; all else becomes the text that a CSV file would hold.

use std::borrow::Cow;
use std::fmt::{Display, Write};
use std::hash::Hash;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType, PrimitiveArray};
use arrow_schema::{DataType, IntervalUnit, TimeUnit};
use foldhash::HashMap;

use crate::Value;
use crate::chunk::{ColumnBuilder, Kind};

const UNSEEN: u32 = u32::MAX;

/// Adds every cell to a column. `None` if the type is not a flat one of Parquet's.
pub fn read(array: &dyn Array, column: &mut ColumnBuilder) -> Option<Kind> {
    match array.data_type() {
        DataType::Float64 => {
            for number in array.as_primitive::<Float64Type>() {
                let code = column.code(number.map_or(Value::Null, Value::Number));
                column.codes.push(code);
            }
        }
        DataType::Float32 => narrow_floats(array.as_primitive::<Float32Type>().iter(), column),
        DataType::Float16 => {
            narrow_floats(array.as_primitive::<Float16Type>().iter().map(|cell| cell.map(f32::from)), column);
        }
        _ => return read_as_text(array, column).map(|()| Kind::Text),
    }
    Some(Kind::Numbers)
}

fn read_as_text(array: &dyn Array, column: &mut ColumnBuilder) -> Option<()> {
    use TimeUnit::{Microsecond, Millisecond, Nanosecond};
    match array.data_type() {
        DataType::Dictionary(..) => dictionary(array, column)?,
        DataType::Null => {
            let null = column.code(Value::Null);
            column.codes.extend(std::iter::repeat_n(null, array.len()));
        }
        DataType::Boolean => texts(array.as_boolean().iter(), column, |_, cell, text| show(cell, text)),
        DataType::Int8 => integers::<Int8Type>(array, column),
        DataType::Int16 => integers::<Int16Type>(array, column),
        DataType::Int32 => integers::<Int32Type>(array, column),
        DataType::Int64 => integers::<Int64Type>(array, column),
        DataType::UInt8 => integers::<UInt8Type>(array, column),
        DataType::UInt16 => integers::<UInt16Type>(array, column),
        DataType::UInt32 => integers::<UInt32Type>(array, column),
        DataType::UInt64 => integers::<UInt64Type>(array, column),
        DataType::Decimal32(..) => decimals::<Decimal32Type>(array, column),
        DataType::Decimal64(..) => decimals::<Decimal64Type>(array, column),
        DataType::Decimal128(..) => decimals::<Decimal128Type>(array, column),
        DataType::Decimal256(..) => decimals::<Decimal256Type>(array, column),
        DataType::Date32 => formatted::<Date32Type, _>(array, column, PrimitiveArray::value_as_date),
        DataType::Time32(Millisecond) => times::<Time32MillisecondType>(array, column),
        DataType::Time64(Microsecond) => times::<Time64MicrosecondType>(array, column),
        DataType::Time64(Nanosecond) => times::<Time64NanosecondType>(array, column),
        DataType::Timestamp(Millisecond, _) => instants::<TimestampMillisecondType>(array, column),
        DataType::Timestamp(Microsecond, _) => instants::<TimestampMicrosecondType>(array, column),
        DataType::Timestamp(Nanosecond, _) => instants::<TimestampNanosecondType>(array, column),
        DataType::Interval(IntervalUnit::DayTime) => {
            formatted::<IntervalDayTimeType, _>(array, column, |array, row| {
                Some(format!("{} days {} ms", array.value(row).days, array.value(row).milliseconds))
            })
        }
        DataType::Binary => texts(array.as_binary::<i32>().iter(), column, show_bytes),
        DataType::FixedSizeBinary(_) => texts(array.as_fixed_size_binary().iter(), column, show_bytes),
        _ => return None,
    }
    Some(())
}

/// Looks up only the entries that these rows use, since the file's dictionary serves the whole row group.
fn dictionary(array: &dyn Array, column: &mut ColumnBuilder) -> Option<()> {
    let array = array.as_dictionary_opt::<Int32Type>()?;
    let entries = array.values().as_string_opt::<i32>()?;
    let null = entries.len();
    let keys: Cow<[i32]> = match array.null_count() {
        0 => array.keys().values()[..].into(),
        _ => array.keys().iter().map(|key| key.unwrap_or(null as i32)).collect(),
    };
    let (mut known, first, mut row) = (vec![UNSEEN; null + 1], column.codes.len(), 0);
    column.codes.resize(first + keys.len(), 0);
    while let Some(coded) = code_until_unseen(&keys[row..], &known, &mut column.codes[first + row..]) {
        row += coded;
        let key = keys[row] as usize;
        known[key] = column.code(if key == null { Value::Null } else { Value::Text(entries.value(key).trim()) }).into();
    }
    Some(())
}

/// The position of the first key that has no code yet.
fn code_until_unseen(keys: &[i32], known: &[u32], codes: &mut [u16]) -> Option<usize> {
    keys.iter().zip(codes).position(|(&key, code)| {
        *code = known[key as usize] as u16;
        known[key as usize] == UNSEEN
    })
}

/// Adds the cells, asking `code` about the first row of each distinct one.
fn distinct<T: Copy + Eq + Hash>(
    cells: impl Iterator<Item = Option<T>>,
    column: &mut ColumnBuilder,
    mut code: impl FnMut(usize, T, &mut ColumnBuilder) -> u16,
) {
    let mut known = HashMap::default();
    for (row, cell) in cells.enumerate() {
        let code = match cell {
            Some(cell) => *known.entry(cell).or_insert_with(|| code(row, cell, column)),
            None => column.code(Value::Null),
        };
        column.codes.push(code);
    }
}

/// Widens by way of the shortest decimal, so that 0.1 is the number that a CSV file's 0.1 is.
fn narrow_floats(cells: impl Iterator<Item = Option<f32>>, column: &mut ColumnBuilder) {
    let mut text = String::new();
    distinct(cells.map(|cell| cell.map(f32::to_bits)), column, |_, bits, column| {
        text.clear();
        show(f32::from_bits(bits), &mut text);
        column.code(Value::Number(text.parse().unwrap_or(f64::NAN)))
    });
}

fn texts<T: Copy + Eq + Hash>(
    cells: impl Iterator<Item = Option<T>>,
    column: &mut ColumnBuilder,
    write: impl Fn(usize, T, &mut String),
) {
    let mut text = String::new();
    distinct(cells, column, |row, cell, column| {
        text.clear();
        write(row, cell, &mut text);
        column.code(Value::Text(text.trim()))
    });
}

/// A value that `format` cannot show, such as a date beyond the calendar, appears as the file's own number.
fn formatted<T: ArrowPrimitiveType<Native: Eq + Hash>, Shown: Display>(
    array: &dyn Array,
    column: &mut ColumnBuilder,
    format: impl Fn(&PrimitiveArray<T>, usize) -> Option<Shown>,
) {
    let array = array.as_primitive::<T>();
    texts(array.iter(), column, |row, cell, text| match format(array, row) {
        Some(shown) => show(shown, text),
        None => show(format_args!("{cell:?}"), text),
    });
}

fn integers<T: ArrowPrimitiveType<Native: Eq + Hash + Display>>(array: &dyn Array, column: &mut ColumnBuilder) {
    formatted::<T, _>(array, column, |array, row| Some(array.value(row)));
}

fn decimals<T: DecimalType<Native: Eq + Hash>>(array: &dyn Array, column: &mut ColumnBuilder) {
    formatted::<T, _>(array, column, |array, row| Some(array.value_as_string(row)));
}

fn times<T: ArrowTemporalType<Native: Eq + Hash>>(array: &dyn Array, column: &mut ColumnBuilder)
where
    i64: From<T::Native>,
{
    formatted::<T, _>(array, column, PrimitiveArray::value_as_time);
}

fn instants<T: ArrowTimestampType>(array: &dyn Array, column: &mut ColumnBuilder) {
    formatted::<T, _>(array, column, PrimitiveArray::value_as_datetime);
}

fn show(value: impl Display, text: &mut String) {
    write!(text, "{value}").expect("writing to a string cannot fail");
}

/// Older writers store text as plain bytes. Other bytes are shown in hexadecimal.
fn show_bytes(_row: usize, bytes: &[u8], text: &mut String) {
    match str::from_utf8(bytes) {
        Ok(valid) => text.push_str(valid),
        Err(_) => {
            text.push_str("0x");
            bytes.iter().for_each(|byte| show(format_args!("{byte:02x}"), text));
        }
    }
}
