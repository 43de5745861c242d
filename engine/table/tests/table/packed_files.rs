//! Compressed files, other encodings and workbooks.

use std::io::{Cursor, Write};

use arcwright_table::*;
use zip::write::SimpleFileOptions;

use crate::support::*;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zipped(parts: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in parts {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A title in B1, the header in row 3, and a cell of each type below it.
pub const SHEET: &str = r#"<row r="1"><c r="B1" t="inlineStr"><is><t>Orders</t></is></c></row>
<row r="3"><c r="B3" t="s"><v>0</v></c><c r="C3" t="str"><v>n</v></c><c r="D3" t="str"><v>when</v></c><c r="E3" t="str"><v>paid</v></c></row>
<row r="4"><c r="B4" t="s"><v>1</v></c><c r="C4"><v>1.234</v></c><c r="D4" s="1"><v>45322</v></c><c r="E4" t="b"><v>1</v></c></row>
<row r="6"><c r="B6" t="str"><v>007</v></c><c r="C6" t="e"><v>#N/A</v></c><c r="D6" s="1"><v>45322.75</v></c><c r="H6" s="1"/></row>
<row r="7"><c r="C7"><f>1+2</f><v>3</v></c></row>"#;

/// The sheets `Orders`, with these rows, and `Notes`.
pub fn workbook(rows: &[u8]) -> Vec<u8> {
    const KIND: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |id: u8, kind, target| format!(r#"<Relationship Id="r{id}" Type="{KIND}/{kind}" Target="{target}"/>"#);
    let links = |links: &[String]| format!("<Relationships>{}</Relationships>", links.concat());
    let sheet = |rows: &[u8]| [b"<worksheet><sheetData>", rows, b"</sheetData></worksheet>"].concat();
    let sheets = r#"<sheet name="Orders" sheetId="1" r:id="r1"/><sheet name="Notes" sheetId="2" r:id="r2"/>"#;
    let note = r#"<row r="1"><c r="A1" t="str"><v>note</v></c></row><row r="2"><c r="A2"><v>5</v></c></row>"#;
    zipped(&[
        ("_rels/.rels", links(&[link(1, "officeDocument", "xl/workbook.xml")]).as_bytes()),
        ("xl/workbook.xml", format!(r#"<workbook xmlns:r="{KIND}"><sheets>{sheets}</sheets></workbook>"#).as_bytes()),
        (
            "xl/_rels/workbook.xml.rels",
            links(&[link(1, "worksheet", "worksheets/1.xml"), link(2, "worksheet", "worksheets/2.xml")]).as_bytes(),
        ),
        ("xl/styles.xml", br#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>"#),
        ("xl/sharedStrings.xml", "<sst><si><t>item</t></si><si><t>größer, \"1\"\n2</t></si></sst>".as_bytes()),
        ("xl/worksheets/1.xml", &sheet(rows)),
        ("xl/worksheets/2.xml", &sheet(note.as_bytes())),
    ])
}

fn notices(table: &Table) -> String {
    table.infer(&SchemaOptions::default()).unwrap().notices.join("\n")
}

#[test]
fn compressed_and_encoded_files_read_as_the_clean_file() {
    let text = "Stadt,Größe\nKöln,größer als üblich\nMünchen,\"schön, groß\"\n";
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let (windows, (start, end)) = (encoding_rs::WINDOWS_1252.encode(text).0.into_owned(), text.as_bytes().split_at(9));
    let clean = read(text);
    for bytes in [
        gzip(text.as_bytes()),
        [gzip(start), gzip(end)].concat(),
        zstd::encode_all(text.as_bytes(), 1).unwrap(),
        zipped(&[("table.csv", text.as_bytes()), ("__MACOSX/._table.csv", b"\0")]),
        utf16(u16::to_le_bytes),
        gzip(&utf16(u16::to_be_bytes)),
        gzip(&windows),
        windows.clone(),
    ] {
        let table = read_with(&bytes, &ReadOptions::default(), 7).unwrap();
        assert_eq!((table.profile.columns(), table.rows()), (clean.profile.columns(), clean.rows()));
    }
    assert!(notices(&read(windows)).contains("read as windows-1252; if that is wrong, give --encoding"));
    let named =
        |label| ReadOptions { encoding: Some(ReadOptions::encoding_named(label).unwrap()), ..Default::default() };
    assert_eq!(read_with(&utf16(u16::to_le_bytes)[2..], &named("utf-16le"), 7).unwrap().rows(), clean.rows());
    assert_eq!(read_with(b"a,b\n\xe0,1\n", &named("cp1251"), 7).unwrap().rows(), [["а", "1"]]);
    assert!(refusal(read_with(b"a,b\n\xe0,1\n", &named("utf-8"), 7)).contains("line 2"));
    assert!(refusal(ReadOptions::encoding_named("klingon")).starts_with("--encoding"));
}

#[test]
fn an_encoding_that_shows_late_keeps_every_row_and_line_number() {
    let start = format!("a,b\n{}", (0..9000).map(|row| format!("{row},plain\n")).collect::<String>());
    let text = format!("{start}1,größer als üblich\n{}", "2,schön\n".repeat(3000));
    let windows = encoding_rs::WINDOWS_1252.encode(&text).0;
    for piece_bytes in [5000, u64::MAX] {
        let table = read_with(&windows, &ReadOptions::default(), piece_bytes).unwrap();
        assert!(table.rows() == read(&text).rows() && notices(&table).contains("windows-1252"));
        let ragged = refusal(read_with([&windows, &b"3\n"[..]].concat(), &ReadOptions::default(), piece_bytes));
        assert!(ragged.starts_with("t, line 12003: the row has 1 cell"), "{ragged}");
    }
}

#[test]
fn a_sheet_gives_its_cells_values() {
    let bytes = workbook(SHEET.as_bytes());
    let table = read(&bytes);
    assert_eq!(table.profile.columns(), ["item", "n", "when", "paid"]);
    assert_eq!(
        table.rows(),
        [
            ["größer, \"1\"\n2", "1.234", "2024-01-31", "true"],
            ["007", "", "2024-01-31 18:00:00", ""],
            ["", "3", "", ""]
        ]
    );
    let notices = notices(&table);
    assert!(["#N/A", "not \"Notes\"; see --sheet", "line 3"].iter().all(|words| notices.contains(words)), "{notices}");
    let comma = NotationHints { decimal: Some(arcwright_schema::DecimalMark::Comma), dates: None };
    let inferred = table.infer(&SchemaOptions { hints: comma, ..SchemaOptions::default() }).unwrap();
    assert_eq!(table.encode(&inferred, "n").0.states, ["1.234", "3"]);

    let sheet = |name: &str| ReadOptions { sheet: Some(name.to_owned()), ..ReadOptions::default() };
    for name in ["Notes", "2"] {
        assert_eq!(read_with(&bytes, &sheet(name), 9).unwrap().rows(), [["5"]]);
    }
    assert!(refusal(read_with(&bytes, &sheet("notes"), 9)).ends_with("did you mean \"Notes\"?"));
    assert!(refusal(read_with("a\n1\n", &sheet("Notes"), 9)).contains("not an xlsx workbook"));
}

#[test]
fn damaged_and_swelling_files_are_refused() {
    let rows = gzip("a,b\n1,2\n".repeat(999).as_bytes());
    let swelling = zstd::encode_all(&b"1,2\n".repeat(1 << 20)[..], 1).unwrap().repeat(25_000);
    let far = |cell: &str| workbook(format!(r#"<row><c r="A1"><v>1</v></c></row>{cell}"#).as_bytes());
    let sparse: String = (2..9000).map(|row| format!(r#"<row><c r="XFD{row}"><v>1</v></c></row>"#)).collect();
    for (bytes, words) in [
        (rows[..rows.len() - 9].to_vec(), "cannot be unpacked"),
        (gzip(&rows), "packed twice"),
        (zipped(&[("a.csv", b"a\n1\n"), ("b.csv", b"a\n1\n")]), "one table and nothing else"),
        (workbook(b""), "the sheet \"Orders\" is empty"),
        (swelling, "over 500 times its size"),
        (far(&sparse), "over 500 times its size"),
        (far(&format!("<row><c t=\"str\"><v>{}</v></c></row>", "x".repeat(17 << 20))), "a cell is longer"),
    ] {
        let message = refusal(read_with(bytes, &ReadOptions::default(), u64::MAX));
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn copies_stay_within_their_limit_and_go_with_the_plan() {
    let folder = tempfile::tempdir().unwrap();
    let files = || std::fs::read_dir(&folder).unwrap().count();
    let path = folder.path().join("t.gz");
    std::fs::write(&path, gzip(b"a,b\n1,2\n")).unwrap();
    let staged = |max_bytes| {
        let staging = Staging { folder: Some(folder.path().to_owned()), max_bytes: Some(max_bytes) };
        plan(&path, &ReadOptions { staging, ..ReadOptions::default() })
    };
    assert!(refusal(staged(7)).contains("larger than the limit of 7 bytes"));
    let plan = staged(8).unwrap();
    assert_eq!(files(), 2);
    drop(plan);
    assert_eq!(files(), 1);
}
