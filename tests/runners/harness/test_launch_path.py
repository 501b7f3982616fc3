"""The front and the supervisor, with a stand-in for NVIDIA's driver. None of it needs a GPU."""

import shlex
import sys

import pytest

import warplens
from harness import stand_in
from harness.corpus import marked_lines
from support import has
from warplens.model.frames import own_line

PROGRAM = stand_in.SOURCES / "program.cpp"


@pytest.fixture(scope="module")
def driver(nvcc, tmp_path_factory):
    return stand_in.build(tmp_path_factory.mktemp("stand_in"))


@pytest.fixture
def check(check_command, driver):
    return lambda action, *options: check_command(*driver.options, *options, *driver.command(action))


def notes(result):
    return " ".join(note for run in result["runs"] for note in run["notes"])


@pytest.mark.parametrize("tool", ["memcheck", "all"])
def test_a_correct_program_is_clean_and_computes_what_it_should(check, tool):
    result = check("clean", "--tool", tool)
    assert result["verdict"] == "clean" and "the last is 7" in result["output"]


@pytest.mark.parametrize("action", ["overrun", "looked-up", "updated-graph"])
def test_an_overrun_has_its_line_its_buffer_and_its_threads(check, action):
    result = check(action)
    (finding,) = result["findings"]
    has(finding, kind="out-of-bounds", kernel="fill", line=3, count=28)
    has(result["reports"][0], buffer="out", allocation_size=400, thread=[100, 0, 0])


def test_a_use_after_free_says_where_it_was_allocated_freed_and_launched(check):
    record = check("freed")["study"].findings[0].record
    assert record.kind == "use-after-free"
    for mark, stack in (("ALLOCATED", record.allocated), ("FREED", record.memory), ("LAUNCHED", record.host)):
        assert {own_line(stack).line} == marked_lines(PROGRAM, mark)


@pytest.mark.parametrize(
    ("action", "kind"),
    [("freed-in-another-stream", "use-after-free"), ("long-copy", "out-of-bounds"), ("large-block", "api-error")],
)
def test_the_front_sees_faults_of_the_hosts_calls(check, action, kind):
    assert [finding["kind"] for finding in check(action)["findings"]] == [kind]


@pytest.mark.parametrize("tool", ["racecheck", "initcheck", "all"])
def test_a_time_loop_asks_for_a_plan_only_when_something_has_changed(check, tool):
    result = check("time-loop", "--tool", tool, "--verbose")
    assert [(finding["kind"], finding["count"]) for finding in result["findings"]] == [("use-after-free", 5 * 64)]
    assert result["runs"][0]["exit_status"] == 0 and 4 <= result["output"].count("PREPARE_TRACKING") <= 6


def test_a_graph_that_runs_node_by_node_follows_its_updates(check):
    result = check("updated-graph", "--tool", "all")
    assert [finding["count"] for finding in result["findings"]] == [28] and "graph" not in notes(result)


def test_only_nodes_that_no_path_of_edges_orders_can_race(check):
    assert check("branched-graph", "--tool", "all")["verdict"] == "clean"
    assert [finding["kind"] for finding in check("missing-edge", "--tool", "all")["findings"]] == ["race"]


def test_racecheck_does_not_disturb_a_capture_that_forks(check):
    assert check("captured-event", "--tool", "racecheck")["verdict"] == "clean"


def test_faults_past_the_limit_are_counted_exactly(check):
    result = check("overrun", "--limit", 5)
    assert (result["findings"][0]["count"], len(result["reports"])) == (28, 5)


@pytest.mark.parametrize(
    ("action", "words"), [("killed", "signal 9"), ("hang", "was stopped in fill"), ("dead-context", "context died")]
)
def test_a_bad_end_loses_no_fault(check, action, words):
    result = check(action, "--kernel-timeout", 0.5)
    assert result["findings"][0]["count"] == 28 and words in notes(result)


@pytest.mark.parametrize(
    ("action", "options", "words"),
    [
        ("killed-clean", [], "signal 9"),
        ("disabled-node", ["--tool", "racecheck"], "not looked for in a graph"),
        ("nothing", [], "No kernel was checked"),
        ("clean", ["--env", "STAND_IN_HAS_NO_GPU=1"], "No NVIDIA GPU"),
    ],
)
def test_what_was_not_checked_is_never_clean(check, action, options, words):
    result = check(action, *options)
    assert result["verdict"] == "unchecked" and words in notes(result)


def test_a_program_that_outlasts_the_timeout_is_unchecked(check_command, driver):
    assert "timed out" in notes(check_command(*driver.options, "--timeout", 1, "sleep", 99))


def test_each_child_has_a_log_of_its_own(check_command, driver):
    script = "; ".join(shlex.join(driver.command(action)) for action in ("clean", "overrun", "freed"))
    result = check_command(*driver.options, "sh", "-c", script)
    assert sorted(run["reports"] for run in result["runs"]) == [0, 28, 64]


def test_a_child_that_crashes_unseen_by_its_parent_is_not_clean(check_command, driver):
    result = check_command(*driver.options, "sh", "-c", shlex.join(driver.command("killed-clean")) + "; true")
    assert result["verdict"] == "unchecked"


def test_each_rank_of_a_launcher_is_checked(check, mpirun):
    result = check("overrun", "--launcher", shlex.join(mpirun))
    assert [(run["rank"], run["reports"]) for run in result["runs"]] == [(rank, 28) for rank in range(4)]


def test_a_program_is_checked_over_ssh(check, far):
    assert check("overrun", "--ssh", far, "--python", sys.executable)["findings"][0]["count"] == 28


def test_a_finding_names_its_ctest_test(check_command, driver, tmp_path):
    tests = (f"add_test({action}_test {shlex.join(driver.command(action))})\n" for action in ("clean", "overrun"))
    (tmp_path / "CTestTestfile.cmake").write_text("".join(tests))
    study = check_command(*driver.options, "--cwd", tmp_path, "ctest", "-j2")["study"]
    assert {run.test: run.reports for run in study.runs} == {"clean_test": 0, "overrun_test": 28}


def test_a_python_program_has_its_lines_and_its_pytest_test(check_command, driver, tmp_path):
    (tmp_path / "test_it.py").write_text(
        "from ctypes import *\n"
        "cuda, module, fill, out = CDLL('libcuda.so.1'), c_void_p(), c_void_p(), c_void_p()\n"
        "def test_fill():\n"
        f"    cuda.cuModuleLoadData(byref(module), open('{driver.folder}/fill.ptx', 'rb').read())\n"
        "    cuda.cuModuleGetFunction(byref(fill), module, b'fill')\n"
        "    cuda.cuMemAlloc_v2(byref(out), c_size_t(400))\n"
        "    arguments = (c_void_p * 2)(addressof(out), addressof(out))\n"
        "    cuda.cuLaunchKernel(fill, 1, 1, 1, 128, 1, 1, 0, None, arguments, None)\n"
    )
    result = check_command(*driver.options, "--cwd", tmp_path, "--", sys.executable, "-m", "pytest", "test_it.py")
    record = result["study"].findings[0].record
    assert (record.test, own_line(record.allocated).line, own_line(record.host).line) == ("test_it.py::test_fill", 6, 8)


def test_the_ptx_is_kept_for_a_bug_report(check):
    kept = sorted((check("clean", "--keep-ptx")["logs"] / "ptx").iterdir())
    assert ["wl_check_argument" in file.read_text() for file in kept] == [True, False]


def test_the_api_checks_a_program(driver, monkeypatch):
    monkeypatch.setenv("WARPLENS_DRIVER", driver.variables["WARPLENS_DRIVER"])
    program, *arguments = driver.command("overrun")
    assert warplens.check(program, arguments).findings["count"].tolist() == [28]


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_the_front_has_no_warning_and_no_fault_of_its_own(nvcc, check_command, tmp_path, sanitizer):
    driver = stand_in.build(tmp_path, sanitizer)
    counts = {"threads": 1600, "updated-graph": 28, "freed": 64, "freed-in-another-stream": 1, "long-copy": 1}
    also_tracked = "threads", "time-loop", "updated-graph", "branched-graph"
    for action, count in {**counts, "time-loop": 320, "branched-graph": 0}.items():
        for tool in ("memcheck", "all") if action in also_tracked else ("memcheck",):
            result = check_command(*driver.options, "--tool", tool, *driver.command(action))
            assert "Sanitizer" not in result["output"] and result["runs"][0]["exit_status"] == 0
            assert sum(finding["count"] for finding in result["findings"]) == count
