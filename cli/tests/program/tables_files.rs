//! Files as people save them: here, from standard input, uploaded and imported by URL.

use std::fs::File;
use std::io::Write;

use crate::support::server::Server;
use crate::support::{DELIVERIES, Scratch, succeeded};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn saved_files_give_the_clean_files_model_and_predictions_everywhere() {
    let scratch = Scratch::new();
    // The only letters that are not ASCII come last.
    let (_, last_cells) = DELIVERIES.lines().last().unwrap().split_once(',').unwrap();
    let table = format!("{}größer,{last_cells}\n", DELIVERIES.replacen("\n", "\n,,\n", 2));
    let titled = format!("Deliveries, by depot\n\n{table}").replace('\n', "\r\n");
    let utf16: Vec<u8> =
        format!("\u{feff}{}", titled.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    scratch.write("clean.csv", format!("{DELIVERIES}größer,{last_cells}\n"));
    scratch.write("data/titled.csv.gz", gzip(titled.as_bytes()));
    scratch.write("data/unicode.txt", utf16);
    scratch.write("data/windows.csv", table.chars().map(|letter| letter as u8).collect::<Vec<_>>());
    let coordinator = Server::start(&scratch, "coordinator --data-root data");
    let _worker = Server::start(&scratch, &format!("worker --coordinator {}", coordinator.url()));

    let flags = "--algorithm dag --missing state";
    let clean = scratch.learn(&format!("clean.csv {flags}"));
    scratch.write("model.json", &clean.model);
    let predict = |table: &str| format!("predict model.json {table} --target late --keep all -o -");
    let predicted = scratch.run(&predict("clean.csv"));
    for file in ["data/titled.csv.gz", "data/unicode.txt", "data/windows.csv"] {
        let (url, server) = (format!("file://{}", scratch.path(file).display()), coordinator.flag());
        for table in [file.to_owned(), format!("{file} {server}"), format!("{url} {server} --min-workers 1")] {
            scratch.learn(&format!("{table} {flags}")).assert_equals(&clean);
        }
        let piped = scratch.command(&predict("-")).stdin(File::open(scratch.path(file)).unwrap()).output().unwrap();
        assert!(succeeded(file, piped) == predicted, "{file}");
    }
    assert!(!coordinator.log().contains("could not read"), "{}", coordinator.log());
}

#[test]
fn a_workbook_gives_the_model_of_its_cells() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch, "serve");
    scratch.write("orders.xlsx", include_bytes!("orders.xlsx"));
    let row = |row: u32| {
        format!("2024-01-{:02},{},{},{}\n", row + 1, f64::from(row) / 8.0, ["Köln", "007"][row as usize % 2], row > 9)
    };
    scratch.write("orders.csv", format!("day,price,depot,paid\n{}", (0..30).map(row).collect::<String>()));
    let expected = scratch.learn("orders.csv");
    for place in [String::new(), server.flag()] {
        scratch.learn(&format!("orders.xlsx --sheet Orders {place}")).assert_equals(&expected);
        scratch.fails(&format!("learn orders.xlsx --sheet 9 {place}"), 2, &["--sheet", "\"Notes\", \"Orders\""]);
    }
}

#[test]
fn a_file_with_no_header_needs_a_flag() {
    let scratch = Scratch::new();
    let (header, rows) = DELIVERIES.split_once('\n').unwrap();
    scratch.write("bare.csv", rows);
    scratch.fails("learn bare.csv", 2, &["line 1", "--no-header", "--names"]);
    scratch.learn(&format!("bare.csv --names {header}")).assert_equals(&scratch.learn("deliveries.csv"));
}

#[test]
fn an_upload_may_not_unpack_past_the_limit() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch, "serve --max-upload 100KB");
    scratch.write("packed.gz", gzip(DELIVERIES.as_bytes()));
    scratch.fails(&format!("learn packed.gz {}", server.flag()), 2, &["packed.gz", "unpacked", "--max-upload"]);
}

#[test]
fn merge_case_makes_one_state_that_any_spelling_finds() {
    let scratch = Scratch::new();
    scratch.write("table.csv", "answer,gene\nyes,AA\nYes,Aa\nyes,aa\nno,aa\n");
    assert!(scratch.json("learn table.csv")["notices"].to_string().contains("--merge-case"));
    let merged = scratch.json("learn table.csv --merge-case answer -o model.json");
    let states = |index: usize| merged["variables"][index]["states"].to_string();
    assert_eq!([states(0), states(1)], [r#"["no","yes"]"#, r#"["AA","Aa","aa"]"#]);
    scratch.run("predict model.json table.csv --target gene --on-unknown error -o -");
}
