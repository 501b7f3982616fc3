"""tests/runners/sanitizer/test_suppressions_on_gpu.py gives these files to the real checker."""

import gzip
import re
import subprocess
from xml.etree import ElementTree

import pytest

from support import RECORDED, path
from warplens.exports.export_options import ExportError
from warplens.exports.suppressions import add_suppression
from warplens.inputs.pipeline import build_study
from warplens.runners.sanitizer.save_files import find_sanitizer


def covers(rule, report):
    """As the checker's manual has it: each text given is a regular expression, and a stack may be shorter."""
    if not len(rule):
        return re.fullmatch(rule.text, report.text or "") is not None
    return all(
        len(wanted := rule.findall(tag)) <= len(found := report.findall(tag)) and all(map(covers, wanted, found))
        for tag in {child.tag for child in rule}
    )


def first(file):
    return build_study([file]).findings[0]


@pytest.mark.parametrize(
    ("name", "kind"), [("api_errors.extended", "Api"), ("copy_unwritten.unused", "InitcheckApiError")]
)
def test_a_suppression_fits_the_checkers_own_xml_of_that_finding_only(name, kind, tmp_path):
    xml = RECORDED / f"{name}.xml.gz"
    add_suppression(tmp_path / "a.supp", finding := first(xml))
    rules, records = (
        ElementTree.parse(tmp_path / "a.supp").getroot(),
        ElementTree.fromstring(gzip.decompress(xml.read_bytes())),
    )
    covered = [record.findtext("kind") for record in records if any(covers(rule, record) for rule in rules)]
    assert set(covered) == {kind}
    assert finding.count <= len(covered) <= finding.count + finding.followers < len(records)


def test_it_adds_to_a_file_once_and_keeps_its_comments(tmp_path):
    file = tmp_path / "a.supp"
    file.write_bytes(b"\xef\xbb\xbf<ComputeSanitizerOutput>\r\n<!-- ours -->\r\n</ComputeSanitizerOutput>")
    for name in ("partial_memset.initcheck", "warp_lockstep.racecheck") * 2:
        add_suppression(file, first(path(name)))
    read, race = ElementTree.parse(file).getroot()
    assert (read.findtext("where/line"), race.findtext("what/destination/direction")) == ("5", "Read")
    names = ["bump", "void ns::bump<int>(int *)", "bump_all", "debump"]
    assert [name for name in names if re.search(read.findtext("where/func"), name)] == names[:2]
    assert "<!-- ours -->" in file.read_text()


def test_a_text_log_with_no_inner_frames_gives_a_wide_one_and_says_so(tmp_path):
    notices = add_suppression(tmp_path / "a.supp", first(path("cases.bad_copy")))
    assert "every call of cudaMemcpy" in notices[0]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("missing_guard", "this is out-of-bounds"),
        ("copy_unwritten.unused", "every copy"),
        ("torch_bad_index.plain", "only its own"),
    ],
)
def test_what_the_checker_cannot_suppress_is_refused(name, words, tmp_path):
    with pytest.raises(ExportError, match=words):
        add_suppression(tmp_path / "a.supp", first(path(name)))
    assert not list(tmp_path.iterdir())


def test_a_race_with_no_place_is_refused(tmp_path):
    xml = gzip.decompress((RECORDED / "shared_counter.hazards.xml.gz").read_bytes())
    (tmp_path / "a.xml").write_bytes(re.sub(rb"<(func|path)>.*?</\1>", b"", xml))
    (race,) = (f for f in build_study([tmp_path / "a.xml"]).findings if any(r.is_race_analysis for r in f.own_records))
    with pytest.raises(ExportError, match="no function or file"):
        add_suppression(tmp_path / "a.supp", race)


def test_another_file_is_not_written_over(tmp_path):
    (tmp_path / "a.xml").write_text("<project/>")
    with pytest.raises(ExportError, match="no suppressions file"):
        add_suppression(tmp_path / "a.xml", first(path("partial_memset.initcheck")))
    assert (tmp_path / "a.xml").read_text() == "<project/>"


@pytest.mark.skipif(not find_sanitizer(), reason="needs compute-sanitizer, but no GPU")
def test_the_real_checker_reads_the_file(tmp_path):
    for name in ("partial_memset.initcheck.log", "warp_lockstep.racecheck.log", "api_errors.extended.xml"):
        add_suppression(tmp_path / "good", first(RECORDED / f"{name}.gz"))
    (tmp_path / "bad").write_text((tmp_path / "good").read_text()[:-40])
    for name in ("good", "bad"):
        done = subprocess.run(
            [find_sanitizer(), "--suppressions", tmp_path / name, "true"], capture_output=True, timeout=60
        )
        assert (b"Error reading" in done.stdout + done.stderr) == (name == "bad")
