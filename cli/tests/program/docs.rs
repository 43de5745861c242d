//! Runs the commands in README.md and docs/.
//!
//! A page's blocks run in order as one bash script, in a scratch folder that holds `examples/`, with `arcwright` on
//! the PATH. Python blocks that follow each other share an interpreter. The fence says when a block runs:
//!
//! | Info string | Runs |
//! | --- | --- |
//! | `sh` | In `cargo test` |
//! | `sh tools`, `python` | With `--ignored`, which needs grpcurl, jq and the Python package |
//! | `sh no-run`, `python no-run`, and other languages | Never |
//!
//! `ARCWRIGHT_PAGE=inference.md` picks one page.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::support::{Scratch, wait_for};

const TIME_LIMIT: Duration = Duration::from_secs(300);
/// The pages use these as they are written, so only one page runs at a time.
const PORTS: [u16; 2] = [7450, 7451];
static TURN: Mutex<()> = Mutex::new(());

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Shell,
    ShellWithTools,
    Python,
}

struct Block {
    kind: Kind,
    line: usize,
    code: String,
}

fn blocks(page: &str) -> Vec<Block> {
    let (mut blocks, mut lines) = (Vec::new(), (1..).zip(page.lines()));
    while let Some((line, text)) = lines.next() {
        let Some((indent, info)) = text.split_once("```").filter(|(indent, _)| indent.trim().is_empty()) else {
            continue;
        };
        let body = lines.by_ref().map(|(_, text)| text).take_while(|text| text.trim() != "```");
        let code = body.flat_map(|text| [text.strip_prefix(indent).unwrap_or(text), "\n"]).collect();
        let kind = match info.split_whitespace().collect::<Vec<_>>()[..] {
            ["sh"] => Kind::Shell,
            ["sh", "tools"] => Kind::ShellWithTools,
            ["python"] => Kind::Python,
            ["sh" | "python", "no-run"] => continue,
            ["sh" | "python" | "bash" | "shell" | "console" | "py", ..] => {
                panic!("line {line}: unknown fence {info:?}")
            }
            _ => continue,
        };
        blocks.push(Block { kind, line, code });
    }
    blocks
}

fn script(blocks: &[Block]) -> String {
    let mut script = "set -euo pipefail\n".to_owned();
    for run in blocks.chunk_by(|first, second| first.kind == Kind::Python && second.kind == Kind::Python) {
        let (line, code) = (run[0].line, run.iter().map(|block| &*block.code).collect::<String>());
        script += &format!("echo '--- the block at line {line}'\n");
        script += &if run[0].kind == Kind::Python { format!("python3 - <<'PYTHON'\n{code}PYTHON\n") } else { code };
    }
    script
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn files_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file())
}

/// On failure, the end of what it printed.
fn run(blocks: &[Block]) -> Result<(), String> {
    let _turn = TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    // A page must never reach a server that it did not start.
    for port in PORTS {
        wait_for(&format!("port {port} to be free"), || TcpListener::bind(("127.0.0.1", port)).ok());
    }
    let scratch = Scratch::new();
    for path in files_in("examples") {
        scratch.write(&format!("work/examples/{}", path.file_name().unwrap().display()), fs::read(&path).unwrap());
    }
    scratch.write("page.sh", script(blocks));
    let programs = Path::new(env!("CARGO_BIN_EXE_arcwright")).parent().unwrap();
    let (mut command, log) = (Command::new("bash"), File::create(scratch.path("log")).unwrap());
    command.arg(scratch.path("page.sh")).current_dir(scratch.path("work")).process_group(0).env_clear();
    command.env("PATH", format!("{}:{}", programs.display(), env::var("PATH").unwrap()));
    command.env("HOME", scratch.path("home")).env("TMPDIR", scratch.path(""));
    let mut shell = command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
    let started = Instant::now();
    while shell.try_wait().unwrap().is_none() && started.elapsed() < TIME_LIMIT {
        thread::sleep(Duration::from_millis(15));
    }
    // Ends the servers that the page left running.
    Command::new("bash").args(["-c", &format!("kill -KILL -- -{}", shell.id())]).output().unwrap();
    let (status, log) = (shell.wait().unwrap(), scratch.read("log"));
    let last_block = log.rfind("--- the block").unwrap_or(0);
    if status.success() { Ok(()) } else { Err(format!("{status}\n{}", &log[last_block..])) }
}

/// With `tools`, the whole of each page that needs them. Without, the blocks that need none.
fn run_pages(tools: bool) {
    let is_chosen = |path: &PathBuf| env::var("ARCWRIGHT_PAGE").map_or(true, |name| path.ends_with(name));
    let pages = files_in("docs").filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    let (mut count, mut failures) = (0, Vec::new());
    for path in files_in("").filter(|path| path.ends_with("README.md")).chain(pages).filter(is_chosen) {
        let mut blocks = blocks(&fs::read_to_string(&path).unwrap());
        blocks.retain(|block| tools || block.kind == Kind::Shell);
        if blocks.iter().any(|block| tools != (block.kind == Kind::Shell)) {
            count += blocks.len();
            failures.extend(run(&blocks).map_err(|log| format!("{}: {log}", path.display())).err());
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(count > 0, "no block ran");
    println!("{count} blocks ran");
}

#[test]
fn the_commands_in_the_docs_run() {
    run_pages(false);
}

#[test]
#[ignore = "needs grpcurl, jq and the Python package"]
fn the_pages_that_need_tools_run() {
    run_pages(true);
}

#[test]
fn a_failing_command_fails_its_page() {
    let page = "```sh\nx=1\n```\n```sh no-run\nfalse\n```\n  ```sh\n  test $x = 1\n  ```\n";
    assert_eq!(run(&blocks(page)), Ok(()));
    let log = run(&blocks(&format!("{page}```sh\narcwright show absent.json | cat\ntrue\n```\n"))).unwrap_err();
    assert!(log.contains("line 10") && log.contains("absent.json"), "{log}");
}
