"""This module is the command `warplens fix`."""

import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from warplens.cli import result_options
from warplens.cli.debug_log import VerboseOption
from warplens.cli.exit_status import WRONG_CALL, Refusal
from warplens.cli.messages import say
from warplens.cli.output import Output
from warplens.cli.progress import watch
from warplens.exports import as_diff
from warplens.exports.export_options import Table
from warplens.inputs.pipeline import build_study
from warplens.inputs.study_options import StudyOptions
from warplens.model.findings import Finding
from warplens.model.names import counted, listed
from warplens.model.patches import Patch, compatible
from warplens.model.review import Severity
from warplens.model.study import Study
from warplens.runners.harness.harness_request import HarnessRequest
from warplens.runners.machines.job_options import split_words
from warplens.runners.machines.signals import on_stop_signals
from warplens.runners.sanitizer.sanitizer_request import SanitizerRequest
from warplens.sessions.fix_session import FixRequest, FixSession, run_check
from warplens.sessions.patch_files import apply_patches
from warplens.sessions.session import Listener

_KERNEL = "For a kernel file: "


def fix(
    words: Annotated[list[str], typer.Argument(metavar="LOG... | -- PROGRAM [ARGUMENT...]")],
    build: Annotated[str, typer.Option(metavar="COMMAND", help="The shell command that builds the program.")] = "",
    apply: Annotated[bool, typer.Option("--apply", help="Change your files.")] = False,
    tool: Annotated[str, typer.Option(help="memcheck, racecheck, initcheck or all.")] = "memcheck",
    sanitizer: Annotated[
        bool, typer.Option("--use-sanitizer", help="Check with compute-sanitizer, not with the harness.")
    ] = False,
    project: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", exists=True, file_okay=False, help="What to copy. Default: the repository."),
    ] = None,
    env: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Set a variable. Repeatable.")] = None,
    cwd: Annotated[str, typer.Option(metavar="FOLDER", help="The working folder of the program and its build.")] = "",
    stdin: Annotated[str, typer.Option(metavar="FILE", help="The program's input. Default: none.")] = "",
    timeout: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="For each check; 0 for none.")] = 0,
    kernel: Annotated[str, typer.Option(metavar="NAME", help=f"{_KERNEL}as in `warplens check`.")] = "",
    grid: Annotated[str, typer.Option(metavar="X[,Y,Z]", help=f"{_KERNEL}blocks.")] = "",
    block: Annotated[str, typer.Option(metavar="X[,Y,Z]", help=f"{_KERNEL}threads a block.")] = "",
    shared: Annotated[str, typer.Option(metavar="BYTES", help=f"{_KERNEL}dynamic shared memory.")] = "",
    arg: Annotated[list[str] | None, typer.Option(metavar="VALUE", help=f"{_KERNEL}each argument.")] = None,
    n: Annotated[str, typer.Option("-n", metavar="SIZE", help=f"{_KERNEL}the value of n.")] = "",
    flags: Annotated[str, typer.Option(metavar="TEXT", help="Flags for a kernel file's nvcc, or the sanitizer.")] = "",
    logs: Annotated[Path | None, typer.Option(metavar="FOLDER", help="A new folder for the first check.")] = None,
    out: Annotated[
        list[Path] | None,
        typer.Option(
            "--output", "-o", metavar="OUT", parser=result_options.file_to_write, help="Also export the findings."
        ),
    ] = None,
    baseline: result_options.BaselineOption = None,
    rules: result_options.RulesOption = None,
    sources: result_options.SourcesOption = None,
    verbose: VerboseOption = False,
    program_follows: Annotated[bool, typer.Option("--program-follows", hidden=True)] = False,
) -> None:
    """Print a patch for each finding that has a mechanical fix. Given a program, also verify each patch.

    \b
      warplens fix check.log > fix.diff
      warplens fix --build make -- ./app 1024
      warplens fix --apply -- train.py

    A patch is tried in a copy of the project. Your files change only with --apply.

    Exit status: 0 clean, or all mended by verified patches that were applied; 1 faults; 2 wrong call; 3 unchecked.
    """
    output = Output(None, out, Table.FINDINGS, baseline) if out else None
    options = result_options.study_options(baseline, rules, Severity.INFO, sources)
    check = HarnessRequest(
        words[0],
        [*words[1:], *(arg or ())],
        tool=tool,
        kernel=kernel,
        grid=grid,
        block=block,
        shared=shared,
        n=n,
        flags=split_words(flags),
        environment=env or [],
        folder=cwd,
        input=stdin,
        timeout=timeout,
    )
    if not (program_follows or build or check.is_script or check.is_kernel_file):
        if check != HarnessRequest(words[0], words[1:]) or sanitizer or project or logs:
            raise Refusal("those options are for a program to check; put `--` before its name")
        _finish(build_study(words, options), output, apply, is_tried=False)
    request = FixRequest(_for_sanitizer(check) if sanitizer else check, build, project)
    _finish(_check_and_verify(request, options, logs), output, apply, is_tried=True)


def _for_sanitizer(check: HarnessRequest) -> SanitizerRequest:
    if check.is_kernel_file:
        raise Refusal("only the harness can launch a kernel file; leave out --use-sanitizer")
    interpreter = [sys.executable] if check.is_script else []
    return SanitizerRequest(
        [*interpreter, check.target, *check.arguments],
        tool=check.tool,
        environment=check.environment,
        folder=check.folder,
        input=check.input,
        no_pools=True,
        flags=check.flags,
        timeout=check.timeout,
    )


def _check_and_verify(request: FixRequest, options: StudyOptions, logs: Path | None) -> Study:
    request.check.validate()
    request.validate()
    study = watch(lambda folder, listener: run_check(request.check, folder, listener, options), logs)
    if any(finding.patches for finding in study.findings):
        say("trying the patches in a copy of the project", "dim")
        stop = threading.Event()
        with on_stop_signals(lambda _: stop.set()):
            FixSession(request, study, Listener(stop.is_set)).verify_all()
    return study


def _finish(study: Study, output: Output | None, should_apply: bool, is_tried: bool) -> NoReturn:
    """Print the patches, apply them if asked, and exit. Of patches that were tried, only verified ones are applied."""
    as_diff.write(study, sys.stdout.buffer, in_colour=sys.stdout.isatty())
    sys.stdout.buffer.flush()
    status = study.status.exit_status
    if output and not output.write(study):
        status = WRONG_CALL
    failing = [finding for finding in study.findings if finding.standing.fails]
    patches = compatible(patch for finding in failing if (patch := finding.chosen_patch))
    if should_apply and patches:
        _apply(patches, is_tried)
        if status != WRONG_CALL and all(_is_mended(finding, patches) for finding in failing):
            status = 0
    elif should_apply and failing:
        say("nothing was changed: there is no verified patch" if is_tried else "nothing was changed: there is no patch")
    elif patches:
        say("your files are as they were; --apply changes them", "dim")
    raise typer.Exit(status)


def _is_mended(finding: Finding, applied: Sequence[Patch]) -> bool:
    if any(patch.verification and finding.id in patch.verification.also_gone for patch in applied):
        return True
    made = {edit for patch in applied for edit in patch.edits}
    return any(patch.is_verified and made.issuperset(patch.edits) for patch in finding.patches)


def _apply(patches: Sequence[Patch], is_tried: bool) -> None:
    changed = apply_patches(patches)
    patch_count = counted(len(patches), "verified patch" if is_tried else "unverified patch")
    say(f"applied {patch_count} to {listed(path.name for path in changed)}")
