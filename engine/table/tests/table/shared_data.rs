use std::path::PathBuf;

use arcwright_table::*;

use crate::support::*;

fn shared(file: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("ARCWRIGHT_SHARED").expect("ARCWRIGHT_SHARED is set")).join("data").join(file)
}

#[test]
#[ignore = "reads the shared data"]
fn adult_as_published_equals_its_clean_form() {
    let clean = read_path(&shared("adult/adult.csv")).unwrap();
    let options = ReadOptions { names: clean.profile.columns().to_vec(), ..ReadOptions::default() };
    let published = import(&plan(&shared("adult/adult.data"), &options).unwrap()).unwrap();
    let inferred = clean.infer(&SchemaOptions::default()).unwrap();
    assert_eq!(published.infer(&SchemaOptions::default()).unwrap(), inferred);
    let (gain, _) = clean.encode(&inferred, "capital-gain");
    assert_eq!((gain.states[0].as_str(), gain.state_count()), ("<=0", 5));
}

#[test]
#[ignore = "reads the shared data"]
fn titanic_loses_only_its_ids() {
    let inferred = read_path(&shared("tables/titanic.csv")).unwrap().infer(&SchemaOptions::default()).unwrap();
    let names: Vec<&str> = inferred.schema.variables().iter().map(|variable| variable.name.as_str()).collect();
    assert_eq!(names, ["survived", "pclass", "sex", "age", "sibsp", "parch", "fare", "embarked"]);
    assert!(!inferred.notices.concat().contains("--missing-marker"), "{:?}", inferred.notices);
}
