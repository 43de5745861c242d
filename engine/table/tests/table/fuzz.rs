//! Mutates good inputs for each parser of ours, and watches for panics, hangs and runaway allocation.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use arcwright_schema::{Scale, SchemaFile};
use arcwright_table::*;
use fastrand::Rng;

use crate::packed_files::{SHEET, workbook};
use crate::support::*;

/// Far beyond any input's need, so that a busy machine is not taken for a hang.
const HANG: Duration = Duration::from_secs(60);
const MOST_RESIDENT_KIB: u64 = 1 << 20;
/// A reservation that is never touched shows only in the address space.
const MOST_RESERVED_KIB: u64 = 3 << 20;
const LONGEST_INPUT: usize = 1 << 16;
const KEPT_INPUTS: usize = 256;

struct Parser {
    name: &'static str,
    seeds: fn() -> Vec<Vec<u8>>,
    /// Tells whether the input was accepted, and checks what must then hold.
    parse: fn(&[u8]) -> bool,
}

const PARSERS: &[Parser] = &[
    Parser { name: "csv", seeds: csv_seeds, parse: parse_csv },
    Parser { name: "chunk", seeds: chunk_seeds, parse: parse_chunk },
    Parser { name: "cell", seeds: cell_seeds, parse: parse_cell },
    Parser { name: "schema", seeds: schema_seeds, parse: parse_schema },
    Parser { name: "sheet", seeds: || vec![SHEET.into()], parse: |rows| parse_csv(&workbook(rows)) },
];

fn csv_seeds() -> Vec<Vec<u8>> {
    let long = (0..30).map(|row| format!("{row},5;{}.03.2024;\"x;{}\";{row} kg\r\n", row + 1, row % 3));
    let long = format!("\u{feff}Title;;;\r\n\r\nn;day;text;mass\r\n{}", long.collect::<String>());
    let plain = format!("x,y\n{}", (0..30).map(|row| format!("{row}.5,1e{row}\n")).collect::<String>());
    let texts = ["a,b\n1,\"x \"\"y\"\"\n z\"\n?, größer \n", "sep=|\na|b\n'=1|NA\n", "a\tb\r1\t2\r", &long, &plain];
    texts.map(Vec::from).into()
}

fn parse_csv(bytes: &[u8]) -> bool {
    let read = |piece_bytes| read_with(bytes, &ReadOptions::default(), piece_bytes);
    let (whole, split) = (read(u64::MAX), read(1 + bytes.len() as u64 / 7));
    let outcome = |table: &Result<Table, TableError>| table.as_ref().map(Table::rows).map_err(ToString::to_string);
    assert_eq!(outcome(&whole), outcome(&split));
    let inferred = whole.and_then(|table| {
        let options = SchemaOptions { target: table.profile.columns().last().cloned(), ..SchemaOptions::default() };
        Ok((table.infer(&SchemaOptions::default()).and_then(|plain| table.infer(&options).and(Ok(plain)))?, table))
    });
    let Ok((inferred, table)) = inferred else { return refusal(inferred).is_empty() };
    for variable in inferred.schema.variables() {
        assert!(table.encode(&inferred, &variable.name).1.iter().any(Option::is_some), "{variable:?}");
    }
    true
}

fn cell_seeds() -> Vec<Vec<u8>> {
    let numbers = ["-1.234.567,5", "12,34,567.5e3", "1\u{a0}234"];
    let times = [
        "3/4/24 9:05 PM",
        "2024-01-31T23:05:07.25+02:00",
        "31 Jan 2024",
        "9999-12-31 23:59:59.999",
        "January 31, 2024, 0:05",
    ];
    numbers.into_iter().chain(times).map(Vec::from).collect()
}

/// Whatever a cell is read as, it is shown as text that means the same.
fn parse_cell(bytes: &[u8]) -> bool {
    let cell = String::from_utf8_lossy(bytes);
    let values = [Scale::Numbers, Scale::Times].map(|scale| scale.readings(&cell).0.map(|value| Some((scale, value?))));
    for &(scale, value) in values.iter().flatten().flatten() {
        assert_eq!(scale.parse(&scale.show(value)), Some(value));
    }
    values != [[None; 2]; 2]
}

fn schema_seeds() -> Vec<Vec<u8>> {
    let variables = r#"{"name":"a","cuts":[1,2.5],"missing_state":"m"},{"name":"d","cuts":["2024-01-31 10:00"],
        "states":["early","late"]},{"name":"s","states":["x",1,"é"]},{"name":"free"}"#;
    vec![format!(r#"{{"format":"arcwright-schema","missing_markers":[-9],"variables":[{variables}]}}"#).into()]
}

fn parse_schema(bytes: &[u8]) -> bool {
    let Ok(Some(file)) = SchemaFile::parse(bytes) else { return false };
    assert_eq!(SchemaFile::parse(file.to_text().as_bytes()), Ok(Some(file)));
    true
}

fn chunk_seeds() -> Vec<Vec<u8>> {
    let rows = |count| (0..count).map(|row| format!("s{row},{},größer\n", row % 3)).collect::<String>();
    [1, 5, 70, 300].map(|count| read(format!("a,b,c\n{}", rows(count))).chunks[0].to_bytes()).into()
}

fn parse_chunk(bytes: &[u8]) -> bool {
    let Ok(chunk) = Chunk::from_bytes(bytes) else { return false };
    for column in (0..chunk.column_count()).map(|index| chunk.column(index).unwrap()) {
        let (mut codes, entries) = (Vec::new(), column.entries().collect::<Vec<_>>());
        column.codes(&mut codes);
        assert!(codes.len() == chunk.rows() && codes.iter().all(|&code| usize::from(code) < entries.len()));
    }
    true
}

fn mutate(rng: &mut Rng, inputs: &[Vec<u8>]) -> Vec<u8> {
    const WORDS: &str =
        "\"~\"\"~,~;~\t~\n~\r\n~ ~.~-~/~:~0~9~1e308~inf~NA~é~€~%~[~]~{~}~null~Z~+~PM~Feb~99999999999999999999";
    let mut bytes = rng.choice(inputs).unwrap().clone();
    for _ in 0..1 << rng.u8(..3) {
        let start = rng.usize(..=bytes.len());
        let longest = 1 << rng.u8(..7);
        let end = bytes.len().min(start + rng.usize(..=longest));
        let (replaced, new) = match rng.u8(..8) {
            0 => (start..end, Vec::new()),
            1 => (start..end, (start..end).map(|_| rng.u8(..)).collect()),
            2 => (start..end, vec![rng.choice([0, 1, 0x7f, 0xff]).unwrap(); end - start]),
            3 => (start..start, bytes[start..end].repeat(1 << rng.u8(..8))),
            4 => {
                let other = rng.choice(inputs).unwrap();
                (start..end, other[rng.usize(..=other.len())..].iter().copied().take(longest).collect())
            }
            5 => (start..bytes.len().min(start + 1), vec![rng.u8(b'0'..=b'9')]),
            _ => (start..start, rng.choice(WORDS.split('~').collect::<Vec<_>>()).unwrap().into()),
        };
        bytes.splice(replaced, new);
        bytes.truncate(LONGEST_INPUT);
    }
    bytes
}

/// How many inputs were tried, and how many accepted. `go_on` is asked after each.
fn fuzz(parser: &'static Parser, seed: u64, mut go_on: impl FnMut(u64) -> bool) -> (u64, u64) {
    let ((to_parser, inputs), (to_fuzzer, verdicts)) = (mpsc::channel::<Vec<u8>>(), mpsc::channel());
    std::thread::spawn(move || inputs.iter().try_for_each(|input| to_fuzzer.send((parser.parse)(&input))));
    let (mut rng, mut corpus, mut accepted) = (Rng::with_seed(seed), (parser.seeds)(), 0);
    let seeds = corpus.len();
    for tried in 1.. {
        let input = mutate(&mut rng, &corpus);
        to_parser.send(input.clone()).unwrap();
        match verdicts.recv_timeout(HANG) {
            Ok(false) => {}
            Ok(true) => {
                accepted += 1;
                corpus.push(input);
                if corpus.len() > KEPT_INPUTS {
                    corpus.swap_remove(rng.usize(seeds..corpus.len()));
                }
            }
            Err(RecvTimeoutError::Timeout) => panic!("{} hangs on b\"{}\"", parser.name, input.escape_ascii()),
            Err(_) => panic!("{} panics on b\"{}\"", parser.name, input.escape_ascii()),
        }
        if !go_on(tried) {
            return (tried, accepted);
        }
    }
    unreachable!("the count has no end")
}

#[test]
fn mutated_inputs_are_read_or_refused() {
    for parser in PARSERS {
        let (tried, accepted) = fuzz(parser, 0, |tried| tried < 600);
        assert!(0 < accepted && accepted < tried, "{}: {accepted}", parser.name);
    }
}

/// `ARCWRIGHT_FUZZ_SECONDS` is the time for each parser, `ARCWRIGHT_FUZZ_SEED` picks other inputs, and
/// `ARCWRIGHT_FUZZ_PARSER` names the only one to try.
#[test]
#[ignore = "fuzzes for a long time, and needs its process to itself"]
#[cfg(target_os = "linux")]
fn for_a_long_time() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let peak_kib = |key: &str| -> u64 {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        status.split(key).nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
    };
    mutated_inputs_are_read_or_refused();
    let (resident, reserved) = (peak_kib("VmHWM:"), peak_kib("VmPeak:"));
    let only = std::env::var("ARCWRIGHT_FUZZ_PARSER").ok();
    assert!(only.iter().all(|only| PARSERS.iter().any(|parser| parser.name == only)), "no parser is called {only:?}");
    for parser in PARSERS.iter().filter(|parser| only.iter().all(|only| parser.name == only)) {
        let end = Instant::now() + Duration::from_secs(setting("ARCWRIGHT_FUZZ_SECONDS", 1));
        let (tried, accepted) = fuzz(parser, setting("ARCWRIGHT_FUZZ_SEED", 1), |tried| {
            if !tried.is_multiple_of(64) {
                return true;
            }
            let is_bounded =
                peak_kib("VmHWM:") < resident + MOST_RESIDENT_KIB && peak_kib("VmPeak:") < reserved + MOST_RESERVED_KIB;
            assert!(is_bounded, "{} took too much memory for one of the 64 inputs before {tried}", parser.name);
            Instant::now() < end
        });
        println!("{}: {tried} inputs, {accepted} accepted, peak {} MiB", parser.name, peak_kib("VmHWM:") >> 10);
    }
}
