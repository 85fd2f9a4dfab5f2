"""Run each page's examples in order, in a folder of its own, as a reader would.

A block whose first line is a comment with a file's name is written to that file. A `text` block
must be in the output of the block before it. Lines that call `make` or `pip` are `.ci/run`'s.
"""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from simstudy.study.worker.r.installation import what_is_missing

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- not run[^\n]*\n\n)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# Runs the tasks of `sbatch --wait FILE` in turn, with the variables that SLURM would set.
SBATCH = r"""sbatch() {
  local cpus=$(sed -n 's/^#SBATCH --cpus-per-task=//p' "$2") task
  for task in $(seq $(sed -n 's/^#SBATCH --array=\(.*\)-/\1 /p' "$2")); do
    SLURM_ARRAY_TASK_ID=$task SLURM_CPUS_PER_TASK=$cpus bash -e "$2"
  done
}
"""
EXCERPT = re.compile(r"<!-- from (\S+) -->\n\n(.*?)\n\n", re.DOTALL)


def shell(script, folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        script = script.replace("8786", str(probe.getsockname()[1]))
    script = re.sub(r"^make ", f'make -n -C "{ROOT}" ', script, flags=re.MULTILINE)
    script = re.sub(r"^pip .*", "", script, flags=re.MULTILINE)
    script = SBATCH + script
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with (folder / "log").open("w+") as log:
        options = {"stdout": log, "stderr": log, "env": os.environ | {"PATH": path}}
        process = subprocess.Popen(["bash", "-ec", script], start_new_session=True, **options)
        try:
            status = process.wait(300)
        finally:
            with contextlib.suppress(ProcessLookupError):  # whatever it left in the background
                os.killpg(process.pid, signal.SIGKILL)
        log.seek(0)
        output = log.read()
    assert status == 0, output
    return output


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```" in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_examples(page, project, capsys):
    if page.name == "r.md" and (missing := what_is_missing("robustbase")):
        pytest.skip(missing)
    names, output = {"__name__": "__main__"}, ""
    for skipped, language, code in BLOCK.findall(page.read_text("utf-8")):
        if file := re.match(r"[#%] (\w+\.\w+)\n", code):
            project.write(file[1], code)
            if language == "latex" and shutil.which("pdflatex"):
                shell(f"pdflatex -interaction=nonstopmode -halt-on-error {file[1]}", project.path)
        elif language == "python":
            compiled = compile(code, page.name, "exec")
            if not skipped:
                exec(compiled, names)
                output = capsys.readouterr().out
        elif language == "sh":
            output = shell(code, project.path)
        else:
            assert language == "text"
            assert code in output, output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_excerpts(page):
    text = page.read_text("utf-8")
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([\w-]+))?\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[()]", "", h).lower().replace(" ", "-") for h in headings]
    for source, excerpt in EXCERPT.findall(text):
        assert excerpt in (ROOT / source).read_text("utf-8"), source


def test_the_stackloss_example():
    command = [sys.executable, ROOT / "examples/stackloss.py"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "days 4, 21 are the outliers" in output
    fast, classical = (re.findall(rf"{m} +([\d.]+) ", output) for m in ("FRB", "classical"))
    assert len(fast) == len(classical) == 3
    assert float(fast[1]) < float(classical[1])  # with the outliers far out, in air_flow's width
