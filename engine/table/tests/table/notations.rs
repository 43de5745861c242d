use arcwright_schema::{DateOrder, DecimalMark, Scale};
use arcwright_table::*;

use crate::support::*;

fn states(text: &str, hints: NotationHints) -> Result<Vec<String>, TableError> {
    let table = read(text);
    let inferred = table.infer(&SchemaOptions { hints, ..SchemaOptions::default() })?;
    Ok(table.encode(&inferred, "x").0.states)
}

#[test]
fn a_column_or_its_neighbours_show_how_it_is_written() {
    for (text, expected) in [
        ("x;y\n1,5;a\n10;a\n-2,25;a\nNA;a\n", &["-2.25", "1.5", "10"][..]),
        ("x;y\n1.200;a\n12.000,5;a\n", &["1200", "12000.5"]),
        ("x;y\n1.200;0,5\n950;1\n", &["950", "1200"]),
        ("x;y\n1.250;0.5\n950;1\n", &["1.25", "950"]),
        ("x,y\n\"1,200\",0.5\n950,1\n", &["950", "1200"]),
        ("x,y\n1.200,a\n3.125,a\n", &["1.2", "3.125"]),
        ("x,y\n1 200,a\n950,a\n", &["950", "1200"]),
        ("x,y\n03/04/2024,a\n13/01/2024,a\n", &["2024-01-13", "2024-04-03"]),
        ("x,y\n03/04/2024,1/13/24\n2024-01-02,1/2/24\n", &["2024-01-02", "2024-03-04"]),
        ("x,y\n13/01/2024,a\n01/13/2024,a\n", &["01/13/2024", "13/01/2024"]),
        ("x;y\n1,2;a\n1,2,3;a\n", &["1,2", "1,2,3"]),
    ] {
        assert_eq!(states(text, NotationHints::default()).unwrap(), expected, "{text}");
    }
}

#[test]
fn an_ambiguous_column_names_the_flag_that_settles_it() {
    let first = NotationHints { decimal: Some(DecimalMark::Point), dates: Some(DateOrder::DayFirst) };
    let second = NotationHints { decimal: Some(DecimalMark::Comma), dates: Some(DateOrder::MonthFirst) };
    for (text, flag, readings) in [
        ("x,y\n\"1,234\",a\n", "--decimal", ["1234", "1.234"]),
        ("x;y\n1.234;a\n", "--decimal", ["1.234", "1234"]),
        ("x\ty\n1.230\ta\n2000\ta\n", "--decimal", ["1.23", "1230"]),
        ("x,y\n03/04/2024,a\n", "--dates", ["2024-04-03", "2024-03-04"]),
    ] {
        let message = refusal(states(text, NotationHints::default()));
        assert!(message.contains(flag) && message.contains(&readings.join(" or ")), "{message}");
        assert_eq!([first, second].map(|hints| states(text, hints).unwrap().remove(0)), readings);
        let as_text = SchemaOptions { categorical: strings(&["x"]), ..SchemaOptions::default() };
        assert!(read(text).infer(&as_text).is_ok());
    }
}

#[test]
fn any_notation_gives_the_bins_and_codes_of_the_clean_file() {
    let rng = &mut fastrand::Rng::with_seed(3);
    let (mut clean, mut german) = ("price,day\n".to_owned(), "price;day\n".to_owned());
    for _ in 0..9000 {
        let [thousands, units, cents] = [rng.u32(1..99), rng.u32(..1000), rng.u32(..100)];
        let [year, month, day] = [rng.u32(1950..2030), rng.u32(1..13), rng.u32(1..29)];
        clean += &format!("{thousands}{units:03}.{cents:02},{year}-{month:02}-{day:02}\n");
        german += &format!("{thousands}.{units:03},{cents:02};{day}.{month}.{year}\n");
    }
    let [clean, german] = [(clean, u64::MAX), (german, 30_000)].map(|(text, piece_bytes)| {
        let table = read_with(text, &ReadOptions::default(), piece_bytes).unwrap();
        let inferred = table.infer(&SchemaOptions::default()).unwrap();
        ["price", "day"].map(|name| table.encode(&inferred, name))
    });
    assert_eq!(clean, german);
    let days = &clean[1].0;
    assert!(days.bins.as_ref().unwrap().scale == Scale::Times && days.states[0].starts_with("<=196"), "{days:?}");
}
