//! A mutation fuzzer for every model parser.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use arcwright_model::{Format, Structure, read_network, read_structure};
use fastrand::Rng;

use crate::other_formats::{NET, XDSL, XMLBIF};
use crate::samples::{NETWORK_FORMATS, random_network, written};
use crate::shared_data::files_in;

const PIECES: &str = "( ) { } [ ] , ; | \" \\ /* // \n - 0 1e999 nan 99999999999999999999 é table default % = node class \
    potential data < > </ /> <a> <!-- <![CDATA[ <!DOCTYPE <?xml ?> & &#0; &#x41; &amp; ' \u{feff} \\u0000";

/// The most that a file may ask for without listing it, 2^24 probabilities, held twice.
const MAX_BYTES: u64 = 1 << 28;
const MAX_TIME: Duration = Duration::from_secs(20);

fn formats() -> impl Iterator<Item = Format> {
    NETWORK_FORMATS.into_iter().chain([Format::Arcs])
}

fn seed_files(rng: &mut Rng, format: Format) -> Vec<Vec<u8>> {
    let typed = [(Format::Net, NET), (Format::Xdsl, XDSL), (Format::XmlBif, XMLBIF)];
    let typed = typed.into_iter().filter(|file| file.0 == format).map(|file| file.1.into());
    (0..30).map(|_| written(&random_network(rng, 4), format).0.into_bytes()).chain(typed).collect()
}

fn mutate(rng: &mut Rng, bytes: &mut Vec<u8>) {
    let pieces: Vec<&str> = PIECES.split(' ').collect();
    let random_range = |rng: &mut Rng, longest: usize| {
        let start = rng.usize(..=bytes.len());
        start..bytes.len().min(start + rng.usize(..=longest))
    };
    let inserted = match rng.u8(..8) {
        0 => vec![rng.u8(..)],
        1 | 2 => Vec::new(),
        3 | 4 => bytes[random_range(rng, 60)].to_vec(),
        _ => pieces[rng.usize(..pieces.len())].into(),
    };
    let longest = [0, 1, 1, 8, 60, bytes.len()][rng.usize(..6)];
    bytes.splice(random_range(rng, longest), inserted);
}

fn damaged(rng: &mut Rng, files: &[Vec<u8>]) -> Vec<u8> {
    let mut bytes = files[rng.usize(..files.len())].clone();
    (0..rng.usize(1..3)).for_each(|_| mutate(rng, &mut bytes));
    bytes
}

/// Whatever is accepted must be a model that can be written and read again.
fn is_accepted(bytes: &[u8], format: Format) -> bool {
    let mut read = None;
    let peak = allocation_counter::measure(|| read = read_structure(bytes, format).ok()).bytes_max;
    assert!(peak < MAX_BYTES, "{peak} bytes for a file of {}", bytes.len());
    if let Some(Structure::Network(network)) = &read {
        assert_eq!(read_network(written(network, format).0.as_bytes(), format).unwrap(), **network);
    }
    read.is_some()
}

#[test]
fn a_damaged_file_is_refused_or_is_a_sound_model() {
    const TRIALS: usize = 10_000;
    let mut rng = Rng::with_seed(7);
    for format in formats() {
        let files = seed_files(&mut rng, format);
        let accepted = (0..TRIALS).filter(|_| is_accepted(&damaged(&mut rng, &files), format)).count();
        assert!((100..TRIALS - 100).contains(&accepted), "{format:?}: {accepted} accepted");
    }
}

/// Runs each parser for `ARCWRIGHT_FUZZ_SECONDS` from `ARCWRIGHT_FUZZ_SEED`, and keeps a file that fails.
#[test]
#[ignore = "reads the shared data"]
fn fuzz_the_model_parsers() {
    let setting = |name, default| env::var(name).map_or(default, |value| value.parse().expect(name));
    let duration = Duration::from_secs(setting("ARCWRIGHT_FUZZ_SECONDS", 1));
    let fuzz = |format| {
        let mut rng = Rng::with_seed(setting("ARCWRIGHT_FUZZ_SEED", 0));
        let mut files = seed_files(&mut rng, format);
        let others =
            files_in("formats").into_iter().filter(|path| Format::from_path(path).is_ok_and(|it| it == format));
        files.extend(others.filter(|_| format != Format::Json).map(|path| fs::read(path).unwrap()));
        let originals = files.len();
        let (started, mut trials, mut accepted) = (Instant::now(), 0, 0);
        while started.elapsed() < duration {
            let batch: Vec<_> = (0..200).map(|_| damaged(&mut rng, &files)).collect();
            let (sender, verdicts) = mpsc::channel();
            let sent = batch.clone();
            thread::spawn(move || sent.iter().try_for_each(|bytes| sender.send(is_accepted(bytes, format))));
            for bytes in batch {
                let is_sound = verdicts.recv_timeout(MAX_TIME).unwrap_or_else(|error| {
                    let (_, path) = tempfile::NamedTempFile::new().unwrap().keep().unwrap();
                    fs::write(&path, &bytes).unwrap();
                    panic!(
                        "{format:?} {} on {path:?}",
                        if error == RecvTimeoutError::Timeout { "hung" } else { "failed" }
                    )
                });
                (trials, accepted) = (trials + 1, accepted + u64::from(is_sound));
                // Sound mutants become seeds, so that damage builds up.
                if is_sound && bytes.len() < 1 << 16 {
                    files.push(bytes);
                    if files.len() > 4 * originals {
                        files.swap_remove(rng.usize(originals..files.len()));
                    }
                }
            }
        }
        println!("{format:?}: {trials} files, {accepted} accepted");
    };
    thread::scope(|scope| formats().for_each(|format| drop(scope.spawn(move || fuzz(format)))));
}
