"""Compares the public API of the three packages with the listings in docs/api, or with --write, replaces those.

It reads the pages that `cargo doc --no-deps` made in the folder given, and imports the Python package.
"""

import argparse
import difflib
import html
import importlib
import inspect
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import feedline

LISTINGS = Path(__file__).parents[1] / "docs" / "api"
ADAPTERS = ("huggingface", "jax", "keras", "torch")
AUTO_TRAITS = ("Send", "Sync")


def text_of(markup: str) -> str:
    text = html.unescape(re.sub(r"<summary.*?</summary>|<[^>]+>", "", markup.replace("<div", " <div")))
    return re.sub(r"(?<=\() |,? (?=\))|ⓘ", "", " ".join(text.split())).rstrip(", ")


def rust_items(folder: Path) -> Iterator[str]:
    for link in re.findall(r'<li><a href="([^"#]+\.html)">', (folder / "all.html").read_text()):
        page = (folder / link).read_text().partition('id="blanket-implementations"')[0]
        # An alias's page repeats the methods of the type that it stands for.
        own, _, automatic = page.partition('id="synthetic-implementations"')
        declaration = re.findall(r'<pre class="rust item-decl">(.*?)</pre>', own, re.DOTALL)[0]
        yield f"\n{Path(link).parent / text_of(declaration)}" if "/" in link else f"\n{text_of(declaration)}"
        if link.startswith(("type.", "trait.")):
            continue
        block = None
        for level, header in re.findall(r'<h([34]) class="code-header">(.*?)</h[34]>', own + automatic, re.DOTALL):
            line = text_of(header)
            is_automatic = header in automatic and header not in own
            if (
                level == "3"
                and line != block
                and (not is_automatic or re.search(rf"\b({'|'.join(AUTO_TRAITS)}) for", line))
            ):
                block = line
                yield f"  {line}"
            elif line.startswith("pub "):
                yield f"    {line}"


def python_items() -> Iterator[str]:
    # Keras's default backend is TensorFlow, which the tests do without.
    os.environ.setdefault("KERAS_BACKEND", "jax")
    for name in feedline.__all__:
        yield from python_item(name, getattr(feedline, name))
    for adapter in ADAPTERS:
        module = importlib.import_module(f"feedline.{adapter}")
        for name in module.__all__:
            yield from python_item(f"{adapter}.{name}", getattr(module, name))


def python_item(name: str, item: object) -> Iterator[str]:
    if not inspect.isclass(item):
        yield f"\ndef {name}{signature_of(item)}"
        return
    # What the adapters have from their private base is listed as their own.
    owners = [item, *(base for base in item.__bases__ if base.__name__ == "Adapter")]
    yield f"\nclass {name}({', '.join(base.__name__ for base in item.__bases__)})"
    for member in sorted({member for owner in owners for member in members_of(owner)}):
        if not member.startswith("_") or member in ("__init__", "__iter__", "__len__", "__getitem__", "__enter__"):
            value = getattr(item, member, None)
            yield f"  {member}{signature_of(value) if inspect.isfunction(value) else ''}"


def members_of(owner: type) -> set[str]:
    return {*vars(owner), *vars(owner).get("__annotations__", ())}


def signature_of(function: object) -> str:
    """Without annotations, which each version of Python prints in its own way."""
    assert callable(function)
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    differences: list[str] = []
    for name, items in [
        ("feedline", rust_items(options.pages / "feedline")),
        ("feedline-burn", rust_items(options.pages / "feedline_burn")),
        ("python", python_items()),
    ]:
        listing, found = LISTINGS / f"{name}.txt", "\n".join(items).lstrip() + "\n"
        if options.write:
            listing.write_text(found)
        differences += difflib.unified_diff(listing.read_text().splitlines(True), found.splitlines(True), str(listing))
    if differences:
        advice = "Run this with --write. If a released line goes or changes, say in CHANGELOG.md what users must write."
        print(*differences, "\n", advice, sep="")
    return int(bool(differences))


if __name__ == "__main__":
    sys.exit(main())
