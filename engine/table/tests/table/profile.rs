use arcwright_table::*;

use crate::support::*;

#[test]
fn a_profile_survives_its_bytes_and_refuses_a_part_of_them() {
    let rows: String = (0..5000).map(|row| format!("{row},{},größer{},\n", row % 7, row % 2)).collect();
    let profile = read(format!("id,number,text,blank\n{rows}")).profile;
    let bytes = profile.to_bytes();
    let back = Profile::from_bytes(&bytes).unwrap();
    assert_eq!((back.rows(), back.columns()), (5000, profile.columns()));
    for column in 0..4 {
        let counts = [&profile, &back].map(|it| it.value_counts(column).map(Vec::from_iter));
        assert_eq!((&counts[0], counts[0].is_none()), (&counts[1], column == 0));
    }
    assert!((0..bytes.len()).all(|length| Profile::from_bytes(&bytes[..length]).is_err()));
}
