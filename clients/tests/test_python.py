"""The Python package must give what the program gives."""

import contextlib
import datetime
import gzip
import json
import signal
import subprocess
import sys
import threading
import traceback
import xml.etree.ElementTree as ET
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import grpc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from conftest import DELIVERIES, PROGRAM, cli, wait_for

import arcwright
from arcwright.v1.job_pb2 import JOB_STATE_CANCELLED, JobServiceListRequest

pytestmark = pytest.mark.filterwarnings("ignore::arcwright.Notice")

READERS = {
    "pandas": pd.read_csv,
    "objects": lambda path: pd.read_csv(path).astype(object),
    "categories": lambda path: pd.read_csv(path).astype("category"),
    "nullable": lambda path: pd.read_csv(path, dtype_backend="numpy_nullable"),
    "polars": pl.read_csv,
    "polars categories": lambda path: pl.read_csv(path).cast({pl.String: pl.Categorical}),
    "arrow": pyarrow.csv.read_csv,
}


@pytest.fixture(scope="module")
def model(client):
    return client.learn(DELIVERIES)


def assert_learned_as(model, folder, *arguments):
    model.save(folder / "ours.json")
    cli("learn", *arguments, "-o", folder / "theirs.json")
    assert (folder / "ours.json").read_text() == (folder / "theirs.json").read_text()


def assert_predicts_as_the_program(model, frame, table, folder, *targets):
    model.save(folder / "model.json")
    flags = [f"--target={target}" for target in targets]
    cli("predict", folder / "model.json", table, *flags, "--probabilities", "-o", folder / "theirs.parquet")
    predicted = model.predict(frame, targets, probabilities=True)
    assert type(predicted) is type(frame)
    ours = pl.DataFrame(predicted).cast({pl.Categorical: pl.String})
    theirs = pl.read_parquet(folder / "theirs.parquet").with_columns(pl.col("note").replace("", None))
    assert ours.columns == theirs.columns
    assert ours.equals(theirs)
    return ours


@pytest.mark.parametrize("kind", READERS)
def test_a_frame_learns_and_predicts_as_its_file_does(client, tmp_path, kind):
    frame = READERS[kind](DELIVERIES)
    model = client.learn(frame)
    assert_learned_as(model, tmp_path, DELIVERIES)
    assert_predicts_as_the_program(model, frame, DELIVERIES, tmp_path, "late", "weather")


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        (
            {"algorithm": "k2", "score": "bdeu", "ess": 5, "max_parents": 1},
            "--algorithm k2 --score bdeu --ess 5 --max-parents 1",
        ),
        ({"where": {"depot": "city"}, "ignore": "depot", "bins": 3}, "--where depot=city --ignore depot --bins 3"),
        ({"where_not": {"season": "winter"}, "missing": "drop-rows"}, "--where season!=winter --missing drop-rows"),
        (
            {"require": [("late", "fragile")], "forbid": [("late", "complaint")]},
            "--require late:fragile --forbid late:complaint",
        ),
        ({"allow": [("traffic", "late"), ("season", "weather")]}, "--allow traffic:late --allow season:weather"),
        ({"tiers": [["late"], ["traffic", "weather"]], "penalty": 2}, "--tiers late;traffic,weather --penalty 2"),
        ({"categorical": "all", "columns": ["distance_km", "late"]}, "--categorical all --columns distance_km,late"),
        ({"algorithm": "message-passing", "combine": "sum"}, "--algorithm message-passing --combine sum"),
        ({"cuts": {"distance_km": [5, 12.5]}, "merge_case": "all"}, "--cuts distance_km=5,12.5 --merge-case all"),
        ({"algorithm": "dag", "bootstrap": 5, "seed": 3}, "--algorithm dag --bootstrap 5 --seed 3"),
    ],
)
def test_options_mean_what_the_flags_do(client, tmp_path, options, flags):
    assert_learned_as(client.learn(DELIVERIES, **options), tmp_path, DELIVERIES, *flags.split())


def test_transfer_from_a_model_a_file_and_arcs(client, model, tmp_path):
    few = pd.read_csv(DELIVERIES).head(80)
    few.to_csv(tmp_path / "few.csv", index=False)
    for name in ("source.json", "source.csv"):
        model.save(tmp_path / name)
    for source, name in [
        (model, "source.json"),
        (client.load(tmp_path / "source.json"), "source.json"),
        (model.arcs, "source.csv"),
    ]:
        assert_learned_as(
            client.learn(few, transfer=source), tmp_path, tmp_path / "few.csv", "--transfer", tmp_path / name
        )


def test_a_frame_of_several_parts_is_one_table(client, tmp_path):
    frame = pd.read_csv(DELIVERIES).sample(300_000, replace=True, random_state=1).sort_values("season")
    frame.to_csv(tmp_path / "rows.csv", index=False)
    assert_learned_as(client.learn(frame, algorithm="dag"), tmp_path, tmp_path / "rows.csv", "--algorithm=dag")


def test_a_file_is_read_with_the_options_given(client, tmp_path):
    (table := tmp_path / "rows.csv.gz").write_bytes(gzip.compress("x|y\nGröße|b\n1|2\n3|4\n".encode("cp1252")))
    model = client.learn(table, skip_rows=1, header=True, delimiter="|", encoding="windows-1252")
    assert model.variables == {"Größe": ["1", "3"], "b": ["2", "4"]}


def test_a_schema_comes_from_a_model(client, tmp_path):
    (source := client.learn(DELIVERIES, bins=3, missing_markers=["snow"])).save(tmp_path / "source.json")
    assert_learned_as(
        client.learn(DELIVERIES, schema=source), tmp_path, DELIVERIES, "--schema", tmp_path / "source.json"
    )


def test_folders_urls_and_a_separate_predictor(start, tmp_path):
    pd.read_csv(DELIVERIES).to_parquet(tmp_path / "parts", partition_cols=["depot"])
    _, address = start("serve", "--store=store", "--data-root=parts")
    _, predictor = start("predictor", f"--coordinator={address}")
    with arcwright.connect(f"https://{address}", credentials=tmp_path / "secrets", predictor=predictor) as client:
        for table in (tmp_path / "parts", (tmp_path / "parts").as_uri()):
            model = client.learn(table)
            assert_learned_as(model, tmp_path, tmp_path / "parts")
        model.promote("live")
        assert client.model("live").query("late").model_id == model.id
    (tmp_path / "secrets/client.token").write_text("x" * 20)
    with arcwright.connect(address, credentials=tmp_path / "secrets") as client:
        with pytest.raises(arcwright.ArcwrightError) as refusal:
            client.learn(DELIVERIES)
        assert (refusal.value.code, refusal.value.reason) == (grpc.StatusCode.UNAUTHENTICATED, "TOKEN_WRONG")


def test_a_query_is_the_programs(model, tmp_path):
    model.save(tmp_path / "model.json")
    flags = ["--given=distance_km=12", "--do=vehicle=van", "--likelihood=late=no:0.2,yes:0.8", "--most-probable"]
    theirs = json.loads(cli("query", tmp_path / "model.json", *flags, "--json"))
    given = {"distance_km": 12, "season": None, "weather": np.nan, "depot": pd.NA}
    ours = model.query(
        given=given, do={"vehicle": "van"}, likelihoods={"late": {"no": 0.2, "yes": 0.8}}, most_probable=True
    )
    assert ours.posteriors == {it["variable"]: it["probabilities"] for it in theirs["posteriors"]}
    assert (ours.log_evidence, ours.most_probable) == (theirs["log_evidence"], theirs["most_probable"])


def test_every_type_of_column_is_read_as_in_parquet(client, tmp_path):
    random, rows = np.random.default_rng(1), 3000
    cause = random.integers(0, 3, rows)
    midnight = datetime.datetime(2026, 1, 2)
    instants = [midnight + datetime.timedelta(microseconds=it) for it in (0, 120_000, 7)]
    choices = {
        "flag": pa.array([True, False, None]),
        "whole": pa.array([1, 20, None], pa.int8()),
        "long": pa.array([2**62, 2**62 + 1, 5]),
        "narrow": pa.array([0.1, 1e-7, float("nan")], pa.float32()),
        "decimal": pa.array([Decimal("1.50"), Decimal("2.00"), None]),
        "day": pa.array([datetime.date(2026, 1, day) for day in (1, 2, 3)]),
        "instant": pa.array(instants, pa.timestamp("ns")),
        "zoned": pa.array(instants, pa.timestamp("us", "Asia/Tokyo")),
        "time": pa.array([it.time() for it in instants]),
        " padded ": pa.array([" a", "größer ", "?"]),
    }
    columns = {
        name: it.take(np.where(random.random(rows) < 0.6, cause, random.integers(0, 3, rows)))
        for name, it in choices.items()
    }
    columns |= {"binned": np.where(random.random(rows) < 0.1, -999, cause * 10 + random.integers(0, 30, rows))}
    moments = np.datetime64("2026-01-01", "ms") + (cause * 10**10 + random.integers(0, 2 * 10**10, rows))
    blank = random.random(rows) < 0.1
    columns |= {"moment": pa.array(moments, mask=blank), "date": pa.array(moments.astype("M8[D]"), mask=blank)}
    columns |= {"wide": [f"w{it}" for it in random.integers(0, 300, rows)], "cause": cause}
    pyarrow.parquet.write_table(table := pa.table(columns), tmp_path / "table.parquet")
    model = client.learn(table, algorithm="tan", target="cause", missing_markers=["-999"])
    assert len(model.variables) == len(columns)
    for frame in (table, pl.read_parquet(tmp_path / "table.parquet"), table.to_pandas()):
        for target in ("cause", "wide"):
            predicted = assert_predicts_as_the_program(model, frame, tmp_path / "table.parquet", tmp_path, target)
            assert predicted["note"].is_null().all()


def test_pandas_own_types_and_index(client):
    frame = pd.read_csv(DELIVERIES).sample(500, random_state=1)
    frame["distance_km"] = pd.cut(frame["distance_km"], [0, 5, 500])
    frame[7] = [1, "one"] * 250
    model = client.learn(frame)
    assert model.variables["distance_km"] == ["(0, 5]", "(5, 500]"]
    assert model.variables["7"] == ["1", "one"]
    predicted = model.predict(frame, "late")
    assert predicted.index.equals(frame.index)
    assert predicted["note"].isna().all()
    assert list(model.predict(frame.head(0), "late").columns) == list(predicted.columns)
    with pytest.warns(arcwright.Notice, match="unobserved"):
        assert model.predict(frame[["late"]], "late")["late=yes"].tolist() == pytest.approx(
            [model.query("late")["late"]["yes"]] * 500
        )


def test_many_batches_with_unknown_values_and_impossible_rows(client, tmp_path):
    model = client.learn(DELIVERIES, smoothing=0, score="loglik", algorithm="dag", max_parents=4)
    random = np.random.default_rng(2)
    frame = pd.DataFrame({name: random.choice(it, 150_000) for name, it in pd.read_csv(DELIVERIES).dropna().items()})
    # These overflow a request, and an answer.
    frame.loc[:60_000, "season"] = [f"{row:0>90}" for row in range(60_001)]
    frame.to_parquet(tmp_path / "rows.parquet")
    predicted = assert_predicts_as_the_program(model, frame, tmp_path / "rows.parquet", tmp_path, "late")
    assert 0 < predicted["late_predicted"].null_count() < len(frame)
    with pytest.raises(arcwright.ArcwrightError, match="season"):
        model.predict(frame, "late", on_unknown="error")


def test_mistakes_are_named(client, model, tmp_path):
    frame = pd.read_csv(DELIVERIES)
    for call, kind, words in [
        (lambda: client.learn(frame, algoritm="dag"), TypeError, "algoritm"),
        (lambda: client.learn(frame, algorithm="best"), ValueError, "order-search"),
        (lambda: client.learn(frame, ignore=["absent"]), arcwright.ArcwrightError, "absent"),
        (lambda: client.learn(frame.head(0)), arcwright.ArcwrightError, "rows"),
        (lambda: client.learn(frame[["late", "late"]]), arcwright.ArcwrightError, "late"),
        (lambda: client.learn(frame.to_numpy()), TypeError, "ndarray"),
        (lambda: client.learn(tmp_path / "absent.csv"), FileNotFoundError, "absent.csv"),
        (lambda: client.learn(tmp_path), FileNotFoundError, "no files"),
        (lambda: client.model("absent"), arcwright.ArcwrightError, "absent"),
        (lambda: model.query("late", given={"season": "monsoon"}), arcwright.ArcwrightError, "winter"),
        (lambda: model.predict(frame, "Late"), arcwright.ArcwrightError, "did you mean"),
        (lambda: model.save(tmp_path / "model.txt"), ValueError, ".json"),
        (lambda: arcwright.connect("https://127.0.0.1:1"), ValueError, "without credentials"),
        (lambda: arcwright.local(program=PROGRAM, store=DELIVERIES), RuntimeError, "--store"),
    ]:
        with pytest.raises(kind, match=words):
            call()


def test_a_notebook_shows_the_graph_with_names_as_text(client):
    frame = pd.DataFrame({"<script>": ["a", "b"] * 50, "b&c": ["a", "b"] * 50})
    texts = set(ET.fromstring(client.learn(frame)._repr_svg_()).itertext())
    assert {"<script>", "b&c"} <= texts
    assert client.learn(frame, algorithm="message-passing")._repr_svg_() is None


def test_progress_and_notices_show(capsys):
    with arcwright.local(program=PROGRAM, progress=True) as client, pytest.warns(arcwright.Notice, match="empty"):
        client.learn(pd.read_csv(DELIVERIES).assign(empty=np.nan))
    bars = capsys.readouterr().err
    assert "uploading" in bars
    assert "moves" in bars


def jobs(client):
    return client.jobs.List(JobServiceListRequest()).jobs


def test_a_job_is_followed_across_a_restart(start, tmp_path):
    first, address = start("coordinator", "--store=store")
    with arcwright.connect(address, credentials=tmp_path / "secrets") as client, ThreadPoolExecutor() as pool:
        learning = pool.submit(client.learn, DELIVERIES)
        wait_for("the job to wait", lambda: any("waiting" in job.progress.phase for job in jobs(client)))
        first.kill()
        first.wait()
        start("serve", "--store=store", listen=address)
        assert_learned_as(learning.result(60), tmp_path, DELIVERIES)


def test_an_interrupt_cancels_the_job(start, tmp_path):
    # A shell starts its background commands with interrupts ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    _, address = start("coordinator", "--store=store")

    def interrupt():
        wait_for("the job to be followed", lambda: any(it.name == "_follow" for it in main_stack()))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    def main_stack():
        return traceback.extract_stack(sys._current_frames()[threading.main_thread().ident])

    with arcwright.connect(address, credentials=tmp_path / "secrets") as client:
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            client.learn(DELIVERIES)
        assert [job.state for job in jobs(client)] == [JOB_STATE_CANCELLED]


def test_a_local_server_ends_with_a_killed_interpreter(tmp_path):
    code = f"""import arcwright, os
client = arcwright.local(program={str(PROGRAM)!r}, store="store")
print(client.learn({str(DELIVERIES)!r}).id, flush=True)
os.kill(os.getpid(), 9)"""
    killed = subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, stdout=subprocess.PIPE, text=True)
    model_id = killed.stdout.readline().strip()

    def reopen():
        with contextlib.suppress(RuntimeError):
            return arcwright.local(program=PROGRAM, store=tmp_path / "store")

    with killed, wait_for("the store to be free", reopen) as client:
        assert "late" in client.model(model_id).variables
