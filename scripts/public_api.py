"""Compares the public API of the three packages with the listings in docs/api, or with --write, replaces those.

It reads the pages that `cargo doc --no-deps` made in the folder given, and imports the Python package.
"""

import argparse
import difflib
import html
import inspect
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import feedline

LISTINGS = Path(__file__).parents[1] / "docs" / "api"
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
    for name in feedline.__all__:
        item = getattr(feedline, name)
        if not inspect.isclass(item):
            yield f"\ndef {name}{signature_of(item)}"
            continue
        yield f"\nclass {name}({', '.join(base.__name__ for base in item.__bases__)})"
        for member in sorted({*vars(item), *vars(item).get("__annotations__", ())}):
            if not member.startswith("_") or member in ("__init__", "__iter__", "__len__", "__enter__"):
                value = getattr(item, member, None)
                yield f"  {member}{signature_of(value) if inspect.isfunction(value) else ''}"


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
        print(*differences, "\nNo released line may go or change. To add lines, run this with --write.", sep="")
    return int(bool(differences))


if __name__ == "__main__":
    sys.exit(main())
