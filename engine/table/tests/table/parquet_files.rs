use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arcwright_table::*;
use arrow_array::types::Int32Type;
use arrow_array::*;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};

use crate::support::*;

fn write(path: &Path, columns: Vec<(&str, ArrayRef)>, properties: WriterPropertiesBuilder) {
    let batch =
        RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, array)| (name, array, true))).unwrap();
    let mut writer =
        ArrowWriter::try_new(File::create(path).unwrap(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
}

#[test]
fn flat_types_read_as_their_text_under_every_codec() {
    let decimals = Decimal128Array::from(vec![Some(150), None]).with_precision_and_scale(20, 2).unwrap();
    let columns: Vec<(&str, ArrayRef)> = vec![
        ("text", Arc::new(LargeStringArray::from(vec![Some(" a "), None]))),
        ("list", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1)]), None]))),
        ("true", Arc::new(BooleanArray::from(vec![Some(true), None]))),
        ("-8", Arc::new(Int8Array::from(vec![Some(-8), None]))),
        ("18446744073709551615", Arc::new(UInt64Array::from(vec![Some(u64::MAX), None]))),
        ("0.1", Arc::new(Float32Array::from(vec![Some(0.1), None]))),
        ("2", Arc::new(Float64Array::from(vec![Some(2.0), None]))),
        ("1.50", Arc::new(decimals)),
        ("1970-01-02", Arc::new(Date32Array::from(vec![Some(1), None]))),
        ("00:00:01", Arc::new(Time64MicrosecondArray::from(vec![Some(1_000_000), None]))),
        ("1970-01-01 00:00:02", Arc::new(TimestampMillisecondArray::from(vec![Some(2000), None]).with_timezone("UTC"))),
        ("0xff01", Arc::new(BinaryArray::from(vec![Some(&[0xff, 1][..]), None]))),
        ("<null>", Arc::new(NullArray::new(2))),
    ];
    let first_row = [vec!["a"], columns[2..].iter().map(|column| column.0).collect()].concat();
    let file = tempfile::NamedTempFile::new().unwrap();
    for codec in [
        Compression::UNCOMPRESSED,
        Compression::SNAPPY,
        Compression::LZ4_RAW,
        Compression::GZIP(Default::default()),
        Compression::ZSTD(Default::default()),
        Compression::BROTLI(Default::default()),
    ] {
        write(file.path(), columns.clone(), WriterProperties::builder().set_compression(codec));
        let table = read_path(file.path()).unwrap();
        assert_eq!(table.rows(), [first_row.clone(), vec!["<null>"; first_row.len()]]);
        let notices = table.infer(&SchemaOptions::default()).unwrap().notices;
        assert_eq!(notices[0], r#"left out, since they hold lists, maps or structs: "list""#);
    }
}

#[test]
fn parts_with_differing_dictionaries_and_formats_give_the_schema_of_one_csv_file() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let labels: Vec<String> = (0..150_000).map(|row| format!("s{}", row / 40_000 + rng.usize(..3))).collect();
    let numbers: Vec<f64> = labels.iter().map(|_| if rng.bool() { rng.f64() } else { f64::NAN }).collect();
    let csv = |rows: std::ops::Range<usize>| {
        rows.fold("label,number\n".to_owned(), |text, row| text + &format!("{},{}\n", labels[row], numbers[row]))
    };
    let folder = tempfile::tempdir().unwrap();
    for (name, rows, has_dictionary) in [("0", 0..100_000, true), ("1", 100_000..149_000, false), ("2", 0..0, true)] {
        let columns: Vec<(&str, ArrayRef)> = vec![
            ("label", Arc::new(StringArray::from(labels[rows.clone()].to_vec()))),
            ("number", Arc::new(Float64Array::from(numbers[rows].to_vec()))),
        ];
        let properties = WriterProperties::builder().set_max_row_group_row_count(Some(70_000));
        write(&folder.path().join(name), columns, properties.set_dictionary_enabled(has_dictionary));
    }
    std::fs::write(folder.path().join("3"), csv(149_000..150_000)).unwrap();

    let (parts, whole) = (read_path(folder.path()).unwrap(), read(csv(0..150_000)));
    let options = SchemaOptions { missing_state: true, ..SchemaOptions::default() };
    let inferred = whole.infer(&options).unwrap();
    assert_eq!(parts.infer(&options).unwrap(), inferred);
    for name in ["label", "number"] {
        assert!(parts.encode(&inferred, name) == whole.encode(&inferred, name));
    }
}

#[test]
fn row_groups_of_any_length_come_whole_and_in_order_in_pieces_of_even_size() {
    let labels: Vec<Option<String>> = (0..3000).map(|row| (row % 7 > 0).then(|| format!("s{}", row / 50))).collect();
    let expected = labels.iter().enumerate();
    let expected: Vec<_> = expected.map(|(row, it)| [it.clone().unwrap_or("<null>".into()), row.to_string()]).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    for (group_rows, piece_bytes, chunks) in
        [(7, 1 << 20, 1..2), (3000, 2000, 5..30), (700, 2000, 5..30), (90, 5000, 2..12)]
    {
        let columns: Vec<(&str, ArrayRef)> = vec![
            ("label", Arc::new(StringArray::from(labels.clone()))),
            ("row", Arc::new(Int32Array::from_iter_values(0..3000))),
        ];
        write(file.path(), columns, WriterProperties::builder().set_max_row_group_row_count(Some(group_rows)));
        let table = import(&plan(file.path(), &ReadOptions::default()).unwrap().with_piece_bytes(piece_bytes)).unwrap();
        assert_eq!(table.rows(), expected);
        assert!(chunks.contains(&table.chunks.len()), "{group_rows} rows a group: {} chunks", table.chunks.len());
    }
}

#[test]
fn a_damaged_file_is_bad_input() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let columns: Vec<(&str, ArrayRef)> = vec![
        ("a", Arc::new(StringArray::from(vec![Some("x"), None, Some("y"), Some("z")]))),
        ("b", Arc::new(Int32Array::from(vec![1, 2, 3, 1]))),
    ];
    write(file.path(), columns, WriterProperties::builder());
    let bytes = std::fs::read(&file).unwrap();
    let options = ReadOptions::default();
    assert!(refusal(read_with(&bytes[..bytes.len() / 2], &options, 1)).starts_with("t: the file cannot be read"));
    for (position, flip) in (0..bytes.len()).flat_map(|position| [1, 2, 8, 12, 0xff].map(|flip| (position, flip))) {
        let mut damaged = bytes.clone();
        damaged[position] ^= flip;
        match read_with(damaged, &options, u64::MAX) {
            Ok(table) => assert_eq!(table.profile.rows(), 4, "byte {position} ^ {flip}"),
            Err(error) => assert!(error.is_bad_input()),
        }
    }
}
