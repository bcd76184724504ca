"""Compares the three packages' public API with the listings in docs/api.

With --write, it replaces those. It reads the pages that `cargo doc --no-deps` made in
the folder given, and imports the Python package.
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
LISTED_DUNDERS = ("__init__", "__iter__", "__len__", "__getitem__", "__enter__")

# These find the parts of rustdoc's pages.
ITEM_LINK = re.compile(r'<li><a href="([^"#]+\.html)">')
DECLARATION = re.compile(r'<pre class="rust item-decl">(.*?)</pre>', re.DOTALL)
# Level 3 is an impl block, and level 4 one of its members.
HEADER = re.compile(r'<h([34]) class="code-header">(.*?)</h[34]>', re.DOTALL)
LISTED_AUTO_TRAIT = re.compile(r"\b(Send|Sync) for")


def text_of(markup: str) -> str:
    """Returns a piece of a page as one line of plain text."""
    spaced = markup.replace("<div", " <div")
    text = html.unescape(re.sub(r"<summary.*?</summary>|<[^>]+>", "", spaced))
    line = " ".join(text.split())
    # This undoes the wrapping of long parameter lists, and drops a tooltip's sign.
    return re.sub(r"(?<=\() |,? (?=\))|ⓘ", "", line).rstrip(", ")


def rust_items(folder: Path) -> Iterator[str]:
    for link in ITEM_LINK.findall((folder / "all.html").read_text()):
        page, _, _ = (
            (folder / link).read_text().partition('id="blanket-implementations"')
        )
        own, _, automatic = page.partition('id="synthetic-implementations"')
        declaration = text_of(DECLARATION.findall(own)[0])
        module, slash, _ = link.rpartition("/")
        yield f"\n{module}{slash}{declaration}"
        # An alias's page repeats the methods of the type that it stands for.
        if not link.startswith(("type.", "trait.")):
            yield from rust_members(own, automatic)


def rust_members(own: str, automatic: str) -> Iterator[str]:
    """Yields a type's impl blocks, with their public members."""
    block = None
    for level, header in HEADER.findall(own + automatic):
        line = text_of(header)
        if level == "4":
            if line.startswith("pub "):
                yield f"    {line}"
            continue
        is_listed = header in own or LISTED_AUTO_TRAIT.search(line)
        # Blocks with one header are listed as one, whichever files they are in.
        if is_listed and line != block:
            block = line
            yield f"  {line}"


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
    public_bases = [base.__name__ for base in item.__bases__ if not is_private(base)]
    yield f"\nclass {name}({', '.join(public_bases)})"
    for member in sorted(members_of(item)):
        if not member.startswith("_") or member in LISTED_DUNDERS:
            value = getattr(item, member, None)
            is_function = inspect.isfunction(value) or inspect.ismethod(value)
            yield f"  {member}{signature_of(value) if is_function else ''}"


def is_private(kind: type) -> bool:
    """Whether it is a class of the package that users do not see."""
    if not kind.__module__.startswith("feedline."):
        return False
    adapters = [sys.modules.get(f"feedline.{adapter}") for adapter in ADAPTERS]
    modules = [feedline, *filter(None, adapters)]
    public = [getattr(module, name) for module in modules for name in module.__all__]
    return not any(item is kind for item in public)


def members_of(kind: type) -> set[str]:
    """Returns a class's own members, and those that it has from private bases."""
    members = {*vars(kind), *vars(kind).get("__annotations__", ())}
    for base in kind.__bases__:
        if is_private(base):
            members |= members_of(base)
    return members


def signature_of(function: object) -> str:
    """Leaves out annotations, which each version of Python prints in its own way."""
    assert callable(function)
    parameters = inspect.signature(function).parameters.values()
    plain = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    return str(inspect.Signature(plain))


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
        listing = LISTINGS / f"{name}.txt"
        found = "\n".join(items).lstrip() + "\n"
        if options.write:
            listing.write_text(found)
        stored = listing.read_text()
        differences += difflib.unified_diff(
            stored.splitlines(True), found.splitlines(True), str(listing)
        )
    if not differences:
        return 0
    advice = (
        "Run this with --write. If a released line goes or changes, say in "
        "CHANGELOG.md what users must write."
    )
    print(*differences, "\n", advice, sep="")
    return 1


if __name__ == "__main__":
    sys.exit(main())
