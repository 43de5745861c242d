use std::fs;
use std::path::Path;

use arcwright_table::*;

use crate::support::*;

fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

#[test]
fn a_spark_folder_reads_as_one_table() {
    let folder = folder(&[
        ("_SUCCESS", ""),
        ("_temporary/0/part-9.csv", "junk\n1\n"),
        ("city=a%2Fb/part-1.csv", "b,a\n4,3\n"),
        ("city=a%2Fb/part-0.csv", "a,b\n1,2\n"),
        ("city=a%2Fb/.part-0.csv.crc", "junk"),
        ("city=a%2Fb/part-2.csv", ""),
        ("city=a%2Fb/part-3.csv", "a,b\n"),
        ("city=__HIVE_DEFAULT_PARTITION__/part-0.csv", "a,b\n5,6\n"),
    ]);
    let table = read_path(folder.path()).unwrap();
    assert_eq!(table.profile.columns(), ["a", "b", "city"]);
    assert_eq!(table.rows(), [["5", "6", "<null>"], ["1", "2", "a/b"], ["3", "4", "a/b"]]);
}

#[test]
fn bad_folders_name_the_file_at_fault() {
    for (files, start) in [
        (&[("_SUCCESS", "")][..], "t: the folder holds no table"),
        (
            &[("0.csv", "a,b\n1,2\n"), ("1.csv", "a,c\n1,2\n")],
            "t/1.csv: the file lacks the column \"b\", which t/0.csv has",
        ),
        (&[("0.csv", "a,b\n1,2\n"), ("1.csv", "a,b,c\n1,2,3\n")], "t/1.csv: the file has the column \"c\""),
        (&[("0.csv", "a,b\n1,2\n"), ("1.csv", "a,b\n1,2\n3\n")], "t/1.csv, line 3: "),
        (&[("0.csv", "a,b\n1,2\n"), ("_delta_log/0.json", "")], "t: _delta_log marks a table"),
    ] {
        let message = refusal(read_path(folder(files).path()));
        assert!(message.starts_with(start), "{message}");
    }
    assert!(refusal(read_path(&folder(&[]).path().join("absent"))).starts_with("cannot read t: "));
}

#[cfg(unix)]
#[test]
fn links_cannot_loop_or_pass_the_guard() {
    let (inside, outside) = (folder(&[("sub/0.csv", "a,b\n1,2\n")]), folder(&[("other.csv", "a,b\n3,4\n")]));
    let root = inside.path().canonicalize().unwrap();
    let allow = |path: &Path| match path.canonicalize().unwrap() {
        path if path.starts_with(&root) => Ok(path),
        _ => Err(TableError::Forbidden("outside the root".to_owned())),
    };
    let plan = || Plan::new(&[Input { path: root.clone(), name: "t".to_owned() }], &ReadOptions::default(), &allow);
    assert_eq!(import(&plan().unwrap()).unwrap().rows(), [["1", "2"]]);
    std::os::unix::fs::symlink(&root, root.join("sub/loop")).unwrap();
    assert_eq!(refusal(plan()), "t/sub/loop: a link leads to the same folder again");
    std::os::unix::fs::symlink(outside.path().join("other.csv"), root.join("a.csv")).unwrap();
    assert_eq!(refusal(plan()), "outside the root");
}
