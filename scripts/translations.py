"""Write a Qt Linguist file of the interface's texts: ``python -m fieldlens.scripts.translations LANGUAGE``.

Qt's own extractor cannot see the texts that the jobs declare. Translations already in the file are kept.
"""

import ast
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from ..jobs.catalog import JOBS
from ..jobs.home import PACKAGE, RESOURCES


def _declared() -> Iterator[str]:
    for job in JOBS.values():
        yield from (job.title, *job.results.values())
        yield from (" ".join(text.split()) for text in (inspect.getdoc(job) or "").split("\n\n"))
        yield from (
            text for parameter in job.parameters().values() for text in (parameter.label, parameter.help)
        )


def _written() -> Iterator[str]:
    """Every literal in the interface's code that reads like a label or a sentence, docstrings aside."""
    for path in sorted([*(PACKAGE / "ui").glob("*.py"), *(PACKAGE / "algorithms").glob("*.py")]):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        given = [
            node.args[0]
            for node in nodes
            if isinstance(node, ast.Call) and ast.unparse(node.func) == "translate"
        ]
        for node in nodes:
            if (
                isinstance(node, ast.Constant)
                and isinstance(text := node.value, str)
                and id(node) not in docstrings
            ):
                yield from [text] * (node in given or (text[:1].isupper() and text[1:2].islower()))


def write(path: Path) -> None:
    messages = ElementTree.parse(path).iter("message") if path.exists() else []
    known = {message.findtext("source"): message.findtext("translation") for message in messages}
    root = ElementTree.Element("TS", version="2.1", language=path.stem)
    context = ElementTree.SubElement(root, "context")
    ElementTree.SubElement(context, "name").text = "FieldLens"
    for text in dict.fromkeys([*_declared(), *_written()]):
        message = ElementTree.SubElement(context, "message")
        ElementTree.SubElement(message, "source").text = text
        ElementTree.SubElement(
            message, "translation", {} if known.get(text) else {"type": "unfinished"}
        ).text = known.get(text)
    ElementTree.indent(root)
    path.parent.mkdir(exist_ok=True)
    ElementTree.ElementTree(root).write(path, "utf-8", xml_declaration=True)


if __name__ == "__main__":
    write(RESOURCES / "i18n" / f"{sys.argv[1]}.ts")
