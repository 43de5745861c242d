use arcwright_table::*;
use fastrand::Rng;

use crate::support::*;

fn no_header(delimiter: u8) -> ReadOptions {
    ReadOptions { no_header: true, keeps_empty_rows: true, delimiter: Some(delimiter), ..ReadOptions::default() }
}

fn random_text(rng: &mut Rng, parts: &[&str], longest: usize) -> String {
    (0..rng.usize(..=longest)).map(|_| parts[rng.usize(..parts.len())]).collect()
}

fn random_cell(rng: &mut Rng) -> String {
    let longest = [1, 3, 12, 50][rng.usize(..4)];
    match rng.u8(..6) {
        0 | 1 => format!("\"{}\"", random_text(rng, &["a", ",", "\"\"", "\n", "\r\n", "\r", " ", "é"], longest)),
        2 => format!("x{}", random_text(rng, &["a", "\"", " "], longest)),
        3 => format!("\"{}\"z{}", random_text(rng, &["a", ",", "\"\""], longest), random_text(rng, &["\"", "b"], 3)),
        _ => random_text(rng, &["a", "a", "b", " ", "ß"], longest),
    }
}

fn reference(text: &str) -> Vec<Vec<String>> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
    reader.records().map(|record| record.unwrap().iter().map(|cell| cell.trim().to_owned()).collect()).collect()
}

#[test]
fn any_split_of_nasty_quoting_equals_the_csv_crate() {
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let (columns, rows) = (rng.usize(2..6), if seed % 40 == 0 { 3000 } else { rng.usize(1..25) });
        let mut text = String::new();
        for _ in 0..rows {
            text += &(0..columns).map(|_| random_cell(rng)).collect::<Vec<_>>().join(",");
            text += ["\n", "\r\n", "\r", "\n\n"][rng.usize(..4)];
        }
        text += &vec!["end"; columns].join(",");
        let expected = reference(&text);
        for piece_bytes in
            [rng.u64(1..9) * (1 + rows as u64 / 10), rng.u64(20..200) * (1 + rows as u64 / 100), u64::MAX]
        {
            let table = read_with(&text, &no_header(b','), piece_bytes).unwrap();
            assert_eq!(table.rows(), expected, "seed {seed}, pieces of {piece_bytes}");
        }
    }
}

#[test]
fn random_bytes_give_the_same_rows_or_error_for_any_split() {
    let mut accepted = 0;
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let lines = (0..rng.usize(1..6))
            .map(|_| [0, 1].map(|_| random_text(rng, &["a", "b", "a", "\"", "\r", " "], 3)).join(","));
        let text = format!("p,q\n{}", lines.collect::<Vec<_>>().join("\n"));
        let outcome = |bytes| {
            read_with(&text, &no_header(b','), bytes).map(|table| table.rows()).map_err(|error| error.to_string())
        };
        let whole = outcome(u64::MAX);
        assert_eq!(outcome(1 + seed % 7), whole, "{text:?}");
        accepted += usize::from(whole.is_ok());
    }
    assert!((100..1400).contains(&accepted), "{accepted}");
}

#[test]
fn saved_variants_read_as_the_clean_file() {
    for text in [
        "a,b\n1,\"x, y\"\n2,z\n",
        "\u{feff}a,b\r\n1,\"x, y\"\r\n2,z",
        "\u{feff}\"a\",\"b\"\r\"1\",\"x, y\"\r\"2\",\"z\"\r",
        "\n,\na, b\n\n1, \"x, y\" \n  \n 2 ,\tz\n,\n , \n\n",
        "a;b\n1;x, y\n2;z\n;\n",
        "a\tb\n1\t \"x, y\"\n2\tz\n",
        "a|b\n1|x, y\n2|z\n",
        "sep=:\r\na:b\n1:x, y\n:\n2:z\n",
        "Sales, by day\na;b\n1;x, y\n2;z\n",
        "Sales,\r\n,\r\na,b\r\n1,\"x, y\"\r\n2,z\r\n",
        "Report\nExported on 2024-01-31\n\na\tb\n1\tx, y\n2\tz\n",
    ] {
        for piece_bytes in [1, 5, 100] {
            let table = read_with(text, &ReadOptions::default(), piece_bytes).unwrap();
            assert_eq!(table.profile.columns(), ["a", "b"], "{text:?}");
            assert_eq!(table.rows(), [["1", "x, y"], ["2", "z"]], "{text:?}");
        }
    }
}

#[test]
fn names_come_from_the_header_the_options_or_the_position() {
    let named = ReadOptions { names: strings(&["a", "b"]), ..ReadOptions::default() };
    assert_eq!(read_with("1,2\n", &named, 9).unwrap().rows(), [["1", "2"]]);
    assert_eq!(read_with("a,b\n1,2\n", &named, 9).unwrap().rows(), [["1", "2"]]);
    assert_eq!(refusal(read_with("1,2,3\n", &named, 9)), "--names: 2 names are given, but t has 3 columns");
    assert_eq!(read_with("1 2\n", &no_header(b' '), 9).unwrap().profile.columns(), ["column1", "column2"]);
    assert_eq!(read(",index,\n0,1,2\n").profile.columns(), ["index_", "index", "column3"]);
    assert_eq!(read("PAR1,PAR2\n1,2\n").rows(), [["1", "2"]]);
    let guarded = read("'=a,b\n'=SUM(A1),'tis\n");
    assert_eq!((guarded.profile.columns()[0].as_str(), guarded.rows()), ("=a", vec![strings(&["=SUM(A1)", "'tis"])]));
}

#[test]
fn a_row_of_blanks_among_others_is_kept_only_if_asked() {
    let keeping = ReadOptions { keeps_empty_rows: true, ..ReadOptions::default() };
    assert_eq!(read_with("a,b\n,\n1,2\n", &keeping, 3).unwrap().rows(), [["", ""], ["1", "2"]]);
    let table = read("a,b\n,\n1,2\n");
    assert_eq!(table.rows(), [["1", "2"]]);
    assert_eq!(table.infer(&SchemaOptions::default()).unwrap().notices, ["empty rows were left out: 1"]);
}

#[test]
fn a_header_is_told_from_titles_and_from_data() {
    for (text, names) in [
        ("Sales,,\na,b,c\n1,2,3\n", ["a", "b", "c"]),
        ("Exported,today,\nBy,me,\n,,\na,b,c\nx,y,z\n", ["a", "b", "c"]),
        ("Sales\n\nregion,2023,2024\nnorth,1,2\n", ["region", "2023", "2024"]),
        (",a,b\nx,y,z\nq,r,s\n", ["index", "a", "b"]),
        ("a,,c\nx,y,z\nq,r,s\n", ["a", "column2", "c"]),
        ("0,1,2\n5,4,3\n", ["0", "1", "2"]),
        ("a,b,c\nx,y,z\na,b,c\n", ["a", "b", "c"]),
    ] {
        assert_eq!(read(text).profile.columns(), names, "{text:?}");
    }
    let header = ReadOptions { header: true, ..ReadOptions::default() };
    for text in ["5.1,3.5,setosa\n4.9,3,setosa\n", "y,n\nn,y\ny,y\nn,n\n", "Ann,31.01.2024,7\nBo,1.2.2024,3\n"] {
        assert!(refusal(read_with(text, &ReadOptions::default(), 9)).contains("line 1: the row looks like data"));
        assert_eq!(read_with(text, &header, 9).unwrap().rows().len(), text.lines().count() - 1);
    }
    let skipping = |lines| ReadOptions { skip_rows: Some(lines), ..ReadOptions::default() };
    assert_eq!(read_with("p;q\r\n\"\ra,b\n1,2\n", &skipping(2), 9).unwrap().rows(), [["1", "2"]]);
    assert!(refusal(read_with("p\na,b\n1,2\n3\n", &skipping(1), 9)).starts_with("t, line 4"));
    assert!(refusal(read_with("a,b\n1,2\n", &skipping(5), 9)).starts_with("--skip-rows"));
}

#[test]
fn bad_files_are_refused_with_their_true_line() {
    for (text, message) in [
        (&b""[..], "t: the file is empty"),
        (b"\xef\xbb\xbf\n \n", "t: the file is empty"),
        (b"a,b", "t: the table has a header but no rows"),
        (b"a,b\r\n,\r\n", "t: the table has a header but no rows"),
        (b"a,b,a\n1,2,3\n", "t: in the header, the name \"a\" is repeated, in columns 1 and 3"),
        (b"\na,b\r\n\"1\r\n\n\",2\r\n\r3\r\n4,5,6\n", "t, line 7: the row has 1 cell, but the first row has 2"),
        (b"a,b\n1,2\n3,\"4\n5,6\n", "t, line 3: a quote opens in this row and is not closed"),
        (b"a,b\n1,\"5 in\n2,\"7 in\n", "t, line 2: a quote opens in the column \"b\" and closes in the middle"),
        (b"a,b\n1,\xc3\xb6\n3,gr\xf6\xdfer\n\xff,4\n", "t, line 3: the text in the column \"b\" is not UTF-8"),
        (b"a\0,\0b\0", "t: the text may be UTF-16"),
        (b"\x1f\x8b\x08\0", "t: the file cannot be unpacked"),
        (b"\xd0\xcf\x11\xe0\0", "t: the file is an xls workbook"),
        (b"a,b\nx,y,z\np,q,r\ns,t,u\n", "t, line 2: the row has 3 cells, but the first row has 2"),
        (b"Sales,,\n1,2,3\n4,5,6\n", "t, line 1: the header names only 1 of 3 columns"),
    ] {
        for piece_bytes in [1, 2, 3, 7, 100] {
            let refusal = refusal(read_with(text, &ReadOptions::default(), piece_bytes));
            assert!(refusal.starts_with(message), "{refusal}");
        }
    }
}

#[test]
fn limits_are_stated() {
    let long = format!("a,b\n1,2\n3,{}\n", "x".repeat(MAX_RECORD_BYTES));
    let message = refusal(read_with(long, &ReadOptions::default(), 4 << 20));
    assert_eq!(message, "t, line 3: the row is longer than the limit of 16 MiB");
    let wide = refusal(read_with("1,".repeat(MAX_COLUMNS), &no_header(b','), u64::MAX));
    assert_eq!(wide, "t, line 1: the row has 100001 cells; the limit is 100000 columns");
}

#[test]
fn a_file_that_changes_after_planning_is_noticed() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "a,b\n1,2\n").unwrap();
    let plan = plan(file.path(), &ReadOptions::default()).unwrap();
    std::fs::write(&file, "a,b\n1,2\n3,4\n").unwrap();
    assert!(matches!(import(&plan), Err(TableError::FileChanged(_))));
}
