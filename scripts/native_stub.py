"""Writes `_native.pyi` from the Python binding's Rust source, or with --check compares.

It reads the signatures of `#[pymethods]` and `#[pyfunction]`s as rustfmt lays them out,
and so needs no build. mypy's stubtest then compares the stub with the built module.

A Rust type that the table below lacks names its annotation in its doc comment, in a
line such as "In Python: `str | int`".
"""

import argparse
import difflib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

BINDING = Path(__file__).parents[1] / "bindings" / "python"
STUB = BINDING / "python" / "feedline" / "_native.pyi"

HEADER = """\
# scripts/native_stub.py writes this file from bindings/python/src. Do not edit it.
# ruff: noqa
# fmt: off
import builtins
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from feedline._sources import Remote
"""

# A method named `bytes` hides the built-in type, which is therefore written in full.
BYTES = "builtins.bytes"
PLAIN_TYPES = {
    **dict.fromkeys(["u8", "u16", "u32", "u64", "usize", "i32", "i64"], "int"),
    **dict.fromkeys(["f32", "f64"], "float"),
    **dict.fromkeys(["str", "String", "char", "OsString", "PyBackedStr"], "str"),
    "bool": "bool",
    "PyAny": "Any",
    "PyByteArray": "bytearray",
    "PyDict": "dict[str, Any]",
    "PyList": "list[Any]",
    "PyString": "str",
}
# These stand for their last argument.
WRAPPERS = {"Bound", "Py", "PyResult"}
# Every object has these.
INHERITED = {"__reduce__", "__repr__", "__sizeof__", "__str__"}
DEFAULTS = {"true": "True", "false": "False"}

# The doc comment and the attributes before an item.
PREAMBLE = r"(?P<preamble>(?:^ *(?:///[^\n]*|#\[(?:[^\[\]]|\[[^\]]*\])*\])\n)*)"
VISIBILITY = r"(?:pub(?:\(\w+\))? )?"
TYPE = re.compile(
    rf"{PREAMBLE}^{VISIBILITY}(?:struct|enum|type) (?P<name>\w+)", re.MULTILINE
)
FUNCTION = re.compile(
    rf"{PREAMBLE}^(?P<indent> *){VISIBILITY}fn (?P<name>\w+)(?:<[^>]*>)?"
    r"\((?P<parameters>[^{]*?)\)(?: -> (?P<result>[^{]*?))?\s\{",
    re.MULTILINE,
)
METHODS = re.compile(
    r"^#\[pymethods\]\nimpl (?P<name>\w+) \{\n(?P<body>.*?)^\}",
    re.MULTILINE | re.DOTALL,
)


def split_at_commas(text: str) -> list[str]:
    """Splits a list at the commas that are within no brackets."""
    parts = [""]
    depth = 0
    for sign in text:
        if sign in "<([":
            depth += 1
        elif sign in ">)]":
            depth -= 1
        if sign == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += sign
    return [part.strip() for part in parts if part.strip()]


@dataclass
class Types:
    """Turns Rust's types into Python's annotations."""

    known: dict[str, str]

    def of(self, rust: str, *, is_argument: bool) -> str:
        """An argument's type is as wide as what pyo3 accepts for it."""

        def inner(part: str) -> str:
            return self.of(part, is_argument=is_argument)

        def sequence(item: str) -> str:
            if item == "u8":
                return BYTES
            return f"{'Sequence' if is_argument else 'list'}[{inner(item)}]"

        rust = re.sub(r"^&('\w+ )?", "", rust.strip())
        if rust.startswith("("):
            parts = split_at_commas(rust[1:-1])
            return f"tuple[{', '.join(map(inner, parts))}]" if parts else "None"
        if rust.startswith("["):
            item, _, _length = rust[1:-1].partition(";")
            return sequence(item)

        name, _, rest = rust.partition("<")
        arguments = split_at_commas(rest.removesuffix(">"))
        if name in WRAPPERS:
            return inner(arguments[-1])
        if name == "Option":
            return f"{inner(arguments[0])} | None"
        if name == "Vec":
            return sequence(arguments[0])
        if name == "HashMap":
            return f"dict[{inner(arguments[0])}, {inner(arguments[1])}]"
        if name == "PathBuf":
            return "str | PathLike[str]" if is_argument else "Path"
        if name not in self.known:
            sys.exit(f'{name} needs a line "In Python: `...`" in its doc comment')
        return self.known[name]


def docstring(preamble: str) -> list[str]:
    lines = re.findall(r"^ */// ?(.*)", preamble, re.MULTILINE)
    if not lines:
        return []
    if len(lines) == 1:
        return [f'"""{lines[0]}"""']
    return [f'"""{lines[0]}', *lines[1:], '"""']


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


def parameters_of(function: re.Match[str], types: Types) -> Iterator[str]:
    annotations = {}
    for parameter in split_at_commas(function["parameters"]):
        name, _, rust = parameter.partition(": ")
        if name != "&self" and not rust.startswith("Python<"):
            annotations[name] = types.of(rust, is_argument=True)

    # Defaults and the `*` are only in pyo3's attribute.
    signature = re.search(
        r"signature = \((.*)\)\s*\)\]", function["preamble"], re.DOTALL
    )
    for entry in split_at_commas(signature[1]) if signature else annotations:
        name, _, default = entry.partition(" = ")
        if name == "*":
            yield name
        elif default:
            yield f"{name}: {annotations[name]} = {DEFAULTS.get(default, default)}"
        else:
            yield f"{name}: {annotations[name]}"


def function_lines(function: re.Match[str], types: Types) -> list[str]:
    preamble = function["preamble"]
    name = function["name"]
    parameters = list(parameters_of(function, types))
    if "#[new]" in preamble:
        name = "__new__"
        parameters.insert(0, "cls")
    elif "&self" in function["parameters"]:
        parameters.insert(0, "self")

    lines = []
    if "#[getter]" in preamble:
        lines.append("@property")
    if "#[staticmethod]" in preamble:
        lines.append("@staticmethod")
    result = types.of(function["result"] or "()", is_argument=False)
    head = f"def {name}({', '.join(parameters)}) -> {result}:"
    body = docstring(preamble)
    return [*lines, head, *indented(body)] if body else [*lines, f"{head} ..."]


def class_lines(methods: re.Match[str], preamble: str, types: Types) -> list[str]:
    name = methods["name"]
    own_types = Types(types.known | {"Self": name})
    body = docstring(preamble)
    for method in FUNCTION.finditer(methods["body"]):
        if method["name"] not in INHERITED:
            body += function_lines(method, own_types)
    return ["@final", f"class {name}:", *indented(body)]


def stub_of(source: str) -> str:
    known = dict(PLAIN_TYPES)
    class_preambles = {}
    for item in TYPE.finditer(source):
        if "#[pyclass" in item["preamble"]:
            class_preambles[item["name"]] = item["preamble"]
            known[item["name"]] = item["name"]
        elif annotation := re.search(r"In Python: `(.*)`", item["preamble"]):
            known[item["name"]] = annotation[1]
    types = Types(known)

    items = {}
    for methods in METHODS.finditer(source):
        name = methods["name"]
        items[name] = class_lines(methods, class_preambles[name], types)
    for function in FUNCTION.finditer(source):
        if "#[pyfunction]" in function["preamble"]:
            items[function["name"]] = function_lines(function, types)

    names = sorted(items)
    exports = ["__all__ = [", *indented([f'"{name}",' for name in names]), "]"]
    blocks = [exports, *(items[name] for name in names)]
    return HEADER + "".join("\n" + "\n".join(block) + "\n" for block in blocks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    options = parser.parse_args()

    files = sorted((BINDING / "src").rglob("*.rs"))
    stub = stub_of("\n".join(file.read_text("utf-8") for file in files))
    if not options.check:
        STUB.write_text(stub, "utf-8")
        return 0
    stored = STUB.read_text("utf-8")
    if stored == stub:
        return 0
    differences = difflib.unified_diff(stored.splitlines(True), stub.splitlines(True))
    print(*differences, "Run scripts/native_stub.py.", sep="", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
