"""Each layout of perftest and nccl-tests, and the same output as launchers and people save it."""

import json
import os
from itertools import chain, zip_longest
from pathlib import Path

import pytest

from benchmark.runs import nccl, perftest
from snapval.attachments.files import Attachment, find_attachments
from snapval.attachments.sources import read_attachments
from snapval.errors import InputError
from snapval.state import ATTACHED_FILES, FILES, THROUGHPUT, Pool

PAIR, JOB = perftest("10.0.0.1", "10.0.0.2", 391.5), nccl(["gpu1", "gpu2"], 471)
SECRET = "hunter2"


def tables(attachments):
    readings = read_attachments(attachments, pool := Pool())[FILES].readings
    return {
        table: list(pool[table].unpack(readings[table.name].runs)) if table.name in readings else []
        for table in (THROUGHPUT, ATTACHED_FILES)
    }


def runs(text, name="job.log"):
    return tables([Attachment(name, text)])[THROUGHPUT]


def gist(text, name="job.log"):
    return [(run.test, run.servers or run.ends, run.outcome, *run.results[-1:]) for run in runs(text, name)]


def labelled(text, label):
    return "".join(label.format(n=number % 60) + line for number, line in enumerate(text.splitlines(keepends=True)))


def nccl_json(wrong=0, okay="true"):
    half = {"time": 10.5, "alg_bw": 300.0, "bus_bw": 450.0, "nwrong": wrong}
    result = {"size": 1 << 30, "count": 1 << 28, "type": "float", "redop": "sum", "root": "    -1"}
    return json.dumps(
        {
            "version": 1,
            "start_time": "2026-01-01 10:00:00",
            "args": ["/opt/nccl-tests/all_reduce_perf", "-J", "out.json"],
            "env": ['PS1=] "[', f"TOKEN={SECRET}"],
            "nccl_version": 22807,
            "config": {"devices": [{"rank": rank, "group": 0, "hostname": f"gpu{rank + 1}"} for rank in (0, 1)]},
            "results": [{**result, "out_of_place": half, "in_place": half}],
            "out_of_bounds": {"count": 0, "okay": okay},
            "average_bus_bandwidth": {"bandwidth": 450.0, "okay": "unchecked"},
        },
        indent=1,
    )


def test_clean_output():
    assert gist(PAIR + JOB) == [
        ("ib_write_bw", ("10.0.0.1", "10.0.0.2"), "measured", (65536, 391.5)),
        ("all_reduce", ("gpu1", "gpu2"), "measured", (1 << 33, 471)),
    ]


@pytest.mark.parametrize(
    "label",
    [
        "[1,0]<stdout>:",
        "[prterun-gpu1-77@1,0]<stdout>: ",
        " 0: ",
        "gpu1: ",
        "[pod/launcher-x7/main] ",
        "[pod/launcher-x7/main] 2026-03-01T10:00:{n:02}.123456789Z ",
        "2026-03-01T10:00:{n:02}.1+00:00 stdout F ",
        "[2026-03-01 10:00:{n:02}] ",
        "2026-03-01 10:00:{n:02},123 - INFO - ",
        "Mar  1 10:00:{n:02} gpu1 job[77]: ",
        "Sun Mar  1 10:00:{n:02} 2026[1,0]<stdout>:",
        "17723592{n:02}.25 ",
        "I0301 10:00:{n:02}.123 77 run.py:12] ",
        "\x1b[32m",
    ],
)
def test_a_label_before_each_line_changes_nothing(label):
    for text in (PAIR, JOB, JOB + nccl(["gpu1", "gpu2"], 90, test="alltoall")):
        assert gist(f"starting\n{labelled(text, label)}done\n") == gist(text)


def test_labelled_runs_may_be_interleaved():
    others = perftest("10.0.1.1", "10.0.1.2", 200), nccl(["gpu3", "gpu4"], 300)
    for first, second in zip((PAIR, JOB), others, strict=True):
        lines = (labelled(text, label).splitlines(keepends=True) for text, label in ((first, "1: "), (second, "11: ")))
        assert sorted(gist("".join(chain(*zip_longest(*lines, fillvalue=""))))) == gist(first) + gist(second)


def test_interleaved_runs_with_no_label_are_refused():
    for texts in ((PAIR, perftest("10.0.1.1", "10.0.1.2", 200)), (JOB, nccl(["gpu3", "gpu4"], 300))):
        mixed = "".join(chain(*zip(*(text.splitlines(keepends=True) for text in texts), strict=True)))
        read = tables([Attachment("job.log", mixed)])
        assert not read[THROUGHPUT]
        assert "several runs are mixed" in read[ATTACHED_FILES][0].reason


def test_a_debug_line_in_the_middle_of_a_row():
    assert gist(JOB.replace("sum      -1", "sum      -1gpu1:77:78 [0] NCCL INFO Connected all rings\n")) == gist(JOB)


def test_a_label_in_the_middle_of_a_row():
    assert gist(labelled(JOB, "[1,0]<stdout>:").replace("sum      -1", "sum      -1[1,0]<stdout>:")) == gist(JOB)


def test_windows_line_ends_and_a_byte_order_mark(tmp_path):
    (tmp_path / "job.log").write_text(PAIR + JOB, encoding="utf-8-sig", newline="\r\n")
    assert tables(find_attachments([tmp_path]))[THROUGHPUT] == runs(PAIR + JOB)


def test_the_server_reports_the_same_pair_as_its_client():
    server = "* Waiting for client to connect... *\n" + perftest("10.0.0.2", "10.0.0.1", 391.5)
    assert gist(server) == gist(PAIR)


@pytest.mark.parametrize(
    ("header", "row", "result"),
    [
        ("BW peak[MB/sec]    BW average[MB/sec]", "1000.00 1000.00", 8.388608),
        ("BW peak[MiB/sec] BW average[MiB/sec] MsgRate[Mpps] CPU_Util[%]", "0.00 1000.00 0.016000 3.10", 8.388608),
        ("t_min[usec]    t_max[usec]  t_typical[usec]", "1.10 9.00 1.30", 1.3),
        ("t_avg[usec]    tps average", "1.40 350000.00", 1.4),
    ],
)
def test_other_columns_of_perftest(header, row, result):
    (run,) = runs(f"{PAIR.partition(' #bytes')[0]} #bytes #iterations  {header}\n 65536 1000 {row}\n")
    assert run.results == ((65536, result),)


@pytest.mark.parametrize("quote", ['"', ""])
@pytest.mark.parametrize("average", [100, 11920.93])
def test_the_unit_of_perftests_json_comes_from_its_message_rate(quote, average):
    results = {"MsgSize": 65536, "BW_average": average, "MsgRate": 0.190735}
    text = json.dumps({"test_info": {"test": "RDMA_Read_BW_Test", "Mtu": 4096}, "results": results}, indent=0)
    (run,) = runs(text.replace('"', quote))
    assert (run.test, run.parameters, round(run.results[0][1])) == ("ib_read_bw", ("mtu=4096",), 100)


@pytest.mark.parametrize(
    ("columns", "row", "test"),
    [
        ("redop time algbw busbw error", "268435456 float sum 16215 100.0 175.0 2e-07", "all_reduce"),
        ("time algbw busbw error", "33554432 float 16215 200.0 175.0 0e+00", "all_gather or alltoall"),
        ("root time algbw busbw error", "268435456 float 0 16215 175.0 175.0 0e+00", "broadcast"),
        ("redop root time algbw busbw #wrong", "33554432 float sum -1 1.6e+04 200.0 175.0 0", "reduce_scatter"),
        ("redop root cputime algbw busbw #wrong", "33554432 float none -1 16215 200.0 175.0 0", "all_gather"),
    ],
)
def test_older_nccl_tests_do_not_name_the_collective(columns, row, test):
    again = [" ".join(each.split()[-4:]) for each in (columns, row)]
    text = f"# size count type {columns} {again[0]}\n 1073741824 {row} {again[1]}\n# Out of bounds values : 0 OK\n"
    assert gist(text) == [(test, (), "measured", (1 << 30, 175))]
    assert runs(text, "alltoall.log")[0].test == ("alltoall" if " or " in test else test)


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        (JOB.partition("# Out of")[0], "hung"),
        (JOB.replace("0 OK", "3 FAILED"), "wrong data"),
        (JOB.replace("471.00       0", "471.00      12"), "wrong data"),
        (JOB.partition("# Out of")[0] + "gpu2: Test NCCL failure common.cu:99 'unhandled system error'", "failed"),
        (nccl(["gpu1", "gpu2"], 0), "no measurement"),
        (PAIR.partition(" 65536")[0], "hung"),
        (PAIR.partition(" 65536")[0] + " Completion with error at client\n", "failed"),
        ("Couldn't connect to 10.0.0.2:18515\nUnable to init the socket connection\n", "failed"),
        (perftest("10.0.0.1", "10.0.0.2", 0), "no measurement"),
        (nccl_json(), "measured"),
        (labelled(nccl_json(), "[pod/launcher/main] "), "measured"),
        (nccl_json(wrong=2), "wrong data"),
        (nccl_json(okay="false"), "wrong data"),
        (nccl_json().partition('"in_place')[0], "hung"),
    ],
    ids=lambda value: value[:14],
)
def test_how_a_run_ended(text, outcome):
    assert [run.outcome for run in runs(text)] == [outcome]


@pytest.mark.parametrize(
    "text",
    [
        nccl_json(),
        labelled(nccl_json(), "[1,0]<stdout>:"),
        nccl_json()[:-200],
        PAIR + nccl_json().partition('"nccl_v')[0],
    ],
    ids=range(4),
)
def test_the_environment_is_never_recorded(text):
    kept = []
    read_attachments([Attachment("out.json", text), Attachment("env", f"TOKEN={SECRET}")], Pool(), kept.append)
    assert "all_reduce_perf" in kept[0].text
    assert SECRET not in repr(kept)


def test_too_much_input_is_refused(tmp_path, monkeypatch):
    for name in "abc":
        (tmp_path / name).write_text(PAIR)
    monkeypatch.setattr("snapval.attachments.files.LARGEST_FILE", 100)
    assert all("it is over" in each.unreadable for each in find_attachments([tmp_path]))
    monkeypatch.setattr("snapval.attachments.files.MOST_FILES", 2)
    with pytest.raises(InputError, match="more than 2 files"):
        find_attachments([tmp_path])


def test_every_real_file_is_read_or_named():
    if not (corpus := Path(os.environ.get("SNAPVAL_CORPUS", "missing")) / "ai").is_dir():
        pytest.skip("SNAPVAL_CORPUS names no folder of real outputs")
    read = tables(find_attachments([corpus / "perftest", corpus / "nccl"]))
    left_out = {each.file for each in read[ATTACHED_FILES]} - {run.file for run in read[THROUGHPUT]}
    assert all("iperf3" in name or name.endswith(".tsv") for name in left_out)
    assert not [run.file for run in read[THROUGHPUT] if run.outcome == "measured" and " or " in run.test]


@pytest.mark.parametrize("text", [PAIR, JOB], ids=["perftest", "nccl"])
@pytest.mark.parametrize("other", ["\u200b", "\ufeff", "\ufffd", "\u0663", " \u2502", " \u5b8c\u4e86 \u2713"])
def test_text_that_is_not_ascii_changes_no_run(text, other):
    assert gist(text.replace("\n", f"{other}\n")) == gist(text)
    assert gist(text.replace(" ", "\u2007").replace("---", "\u2014")) == gist(text)


def test_a_row_that_lacks_its_last_figure_is_not_wrong_data():
    cut = JOB.replace("       0\n", "\n", 1)
    assert gist(cut) == gist(JOB)
