use arcwright_schema::{Schema, Variable, VariableId};
use arcwright_table::*;
use fastrand::Rng;

use crate::support::*;

#[test]
fn every_code_width_survives_packing_and_encoding() {
    let rng = &mut Rng::with_seed(1);
    let sizes = [1, 2, 3, 4, 5, 16, 17, 256, 257, 3000];
    for rows in [1, 7, 64, 513, 1031, MAX_CHUNK_ROWS + 77] {
        let cells: Vec<Vec<String>> =
            (0..rows).map(|_| sizes.iter().map(|&size| format!("s{}", rng.usize(..size))).collect()).collect();
        let lines: Vec<String> = cells.iter().map(|row| row.join(",")).collect();
        let table = read(format!("a,b,c,d,e,f,g,h,i,j\n{}", lines.join("\n")));
        assert_eq!(table.rows(), cells);
        assert_eq!(table.chunks.len(), rows.div_ceil(MAX_CHUNK_ROWS));

        // More states than the data has, so that narrow dictionaries map to codes above 255.
        let states = || (0..3000).rev().map(|state| format!("s{state}"));
        let variables = table.profile.columns().iter().map(|name| Variable::labelled(name, states()));
        let inferred = Inferred {
            schema: Schema::new(variables.collect()).unwrap(),
            reading: Reading::default(),
            weighting: None,
            columns: Vec::new(),
            notices: Vec::new(),
            has_missing: false,
            unknown: Vec::new(),
        };
        for (column, name) in table.profile.columns().iter().enumerate() {
            let expected = cells.iter().map(|row| Some(2999 - row[column][1..].parse::<u16>().unwrap()));
            assert!(table.encode(&inferred, name).1.into_iter().eq(expected), "{rows} rows, column {name}");
        }
    }
}

#[test]
fn damaged_bytes_are_refused_or_remain_readable() {
    let bytes = read("a,b\nx,größer\ny,\nz,größer\n").chunks[0].to_bytes();
    for length in 0..bytes.len() {
        assert!(Chunk::from_bytes(&bytes[..length]).is_err());
    }
    for (position, bit) in (0..bytes.len()).flat_map(|position| (0..8).map(move |bit| (position, bit))) {
        let mut damaged = bytes.clone();
        damaged[position] ^= 1 << bit;
        let Ok(chunk) = Chunk::from_bytes(&damaged) else { continue };
        assert!(position >= 12, "the header is checked");
        for column in (0..chunk.column_count()).map(|index| chunk.column(index).unwrap()) {
            let mut codes = Vec::new();
            column.codes(&mut codes);
            assert!(codes.iter().all(|&code| column.entries().nth(code.into()).is_some()));
        }
    }
}

#[test]
fn encoding_refuses_unknown_values_and_absent_columns() {
    let table = read("a,b\n1,x\n");
    let schema = Schema::new(vec![Variable::labelled("a", ["10", "20"])]).unwrap();
    let encoder = ChunkEncoder::new(&schema, table.profile.columns(), &Reading::default()).unwrap();
    let message = refusal(encoder.encode(&table.chunks[0], VariableId(0), &mut Vec::new()));
    assert_eq!(message, r#""a" has no state "1"; the choices are "10", "20""#);
    assert!(
        refusal(ChunkEncoder::new(&schema, &strings(&["A"]), &Reading::default()))
            .contains(r#"no column "a"; did you mean "A"?"#)
    );
}
