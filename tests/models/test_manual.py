"""Every command in the manual.

A page's ``sh`` and ``python`` blocks run in order, in a folder that holds the sample landscape. Commands in other
blocks and in the text are only checked against the real programs, and so are those that install or need a network.
This suite has them because its environment can train.
"""

import ast
import glob
import importlib.util
import json
import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from fieldlens.jobs.catalog import JOBS, job_from_json
from fieldlens.worker import cli
from fieldlens.worker.execute import execute
from support import BIN, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
REACHES_OUT = re.compile(r"download|scheduler|fieldlens:setup|cuda|plugins enable", re.IGNORECASE)


def split(line):
    """The commands of a line as lists of words, without variables and redirections."""
    commands = [[]]
    for word in shlex.split(line, comments=True):
        if word in ("&&", "|", ";"):
            commands.append([])
        elif commands[-1] or not re.match(r"[A-Z_]+=", word):
            commands[-1].append(word)
    return [words[: words.index(">")] if ">" in words else words for words in commands if words]


def fieldlens(words, runs):
    if {"--help", "--version"} & set(words):
        with pytest.raises(SystemExit, match="0"):
            cli.main(words)
        return
    words = [path for word in words for path in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
    options = cli._parser(words).parse_args(words)
    if runs and options.command != "serve":
        # One epoch shows that the command works.
        assert cli.main(words + ["--epochs", "1"] * hasattr(options, "epochs")) == 0


def qgis_process(words, runs):
    if name := next((word for word in words if word.startswith("fieldlens:")), None):
        jobs = {f"fieldlens:{re.sub('[- ]', '', command)}": job for command, job in JOBS.items()}
        known = jobs[name.replace(":setup", ":setup" if name in jobs else ":doctor")].parameters()
        given = {found[1].lower() for word in words if (found := re.match(r"-*([A-Z_]+)=", word))}
        assert given <= {*known, "model_file", "base_model_file"} or name == "fieldlens:setup"
    if runs:
        subprocess.run([BIN / "qgis_process", *words], check=True)


def make(words, runs):
    subprocess.run(["make", "--dry-run", *words], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    for word in words if "models" in words else ():
        for recipe in word.partition("ONLY=")[2].split():
            assert (ROOT / "scripts" / "recipes" / recipe / "__main__.py").exists()


def python(words, runs):
    if words[:2] == ["-m", "pip"]:
        install(words, runs)
    elif words[0] == "-m" and words[1].startswith("fieldlens"):
        assert importlib.util.find_spec(words[1])
    elif words[0].startswith("scripts/"):
        assert (ROOT / words[0]).exists()


def install(words, runs):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for extras in re.findall(r"\[([\w,]+)\]", " ".join(words)):
        assert set(extras.split(",")) <= set(project["optional-dependencies"])


def dask(words, runs):
    # The inference environment has Dask. Making a context parses the options, and starts nothing.
    script = f"from distributed.cli.dask_{words[0]} import main; main.make_context('dask', {words[1:]!r})"
    subprocess.run([BIN / "python-inference", "-c", script], check=True)


PROGRAMS = {
    **{program.__name__: program for program in (fieldlens, qgis_process, make, dask)},
    **dict.fromkeys(("python", "python3", "python-inference", "python-training", "python-qgis"), python),
    **dict.fromkeys(("pip", "uv"), install),
}


def follow(line, runs):
    """Returns how many commands the line held."""
    if not re.search(rf"(^|[\s/])({'|'.join(PROGRAMS)})\s", line):
        return 0
    known = [
        (PROGRAMS[name], words[1:]) for words in split(line) if (name := Path(words[0]).name) in PROGRAMS
    ]
    for program, words in known:
        print(line)
        program(words, runs and not REACHES_OUT.search(line))
    return len(known)


def follow_page(text):
    count, names = 0, {}
    for language, block in BLOCK.findall(text):
        if language == "python":
            program = compile(ast.parse(block), "the page", "exec")
            if not REACHES_OUT.search(block):
                exec(program, names)
        elif language == "json" and '"command"' in block:
            # A page that shows a saved job may go on to run it.
            job_from_json(json.loads(block))
            Path("job.json").write_text(block)
        else:
            count += sum(follow(line, language == "sh") for line in block.replace("\\\n", " ").splitlines())
    for span in re.findall(r"`([^`]+)`", BLOCK.sub("", text)):
        # A sentence may name a command without the options that it needs.
        if mention := re.fullmatch(r"fieldlens ([a-z-]+( --task [a-z-]+)?)", span):
            commands = (" ".join(job.words()) for job in JOBS.values())
            assert mention[1] in {"run", "serve", "train", "--help", "--version", *commands}
        elif not re.search(r"\.\.\.|<\w", span):
            count += follow(" ".join(span.split()), runs=False)
    return count


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    (command,) = re.findall(r"fieldlens sample-landscape[^`]+", (ROOT / "docs" / "modeler.md").read_text())
    names = re.findall(r"--([\w-]+) (\S+)", command)
    execute(JOBS["sample-landscape"](**{name.replace("-", "_"): folder / file for name, file in names}))
    return folder


@pytest.fixture
def in_sample(sample, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(sample, tmp_path / "work"))
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_of_a_page(page, in_sample):
    text = page.read_text(encoding="utf-8")
    assert follow_page(text) >= len(re.findall(r"^(?:fieldlens|qgis_process) [a-z]", text, re.MULTILINE))


@pytest.mark.parametrize(
    "text",
    [
        "```sh\nfieldlens water-extent --input absent.tif --output water.tif\n```",
        "```text\nfieldlens train land-cover --inputs a.tif\n```",
        "Run `qgis_process run fieldlens:waterextent --IMPUT=a.tif`.",
        "Run `make absent`.",
        "Run `python -m fieldlens.absent`.",
        "```sh\npip install 'fieldlens[absent]'\n```",
    ],
)
def test_a_wrong_command_is_noticed(text, in_sample):
    with pytest.raises((AssertionError, SystemExit, subprocess.CalledProcessError)):
        follow_page(text)
