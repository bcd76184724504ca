"""A message names only calls that its reader's language has, and a cure that works."""

import ast
import inspect
import re

import pytest
from conftest import REPOSITORY
from hub import data_of, datasets

import feedline
from feedline import Augment, Dataset, Shards

PACKAGE = REPOSITORY / "bindings/python/python/feedline"
# No Python call leads to their messages.
RUST_ONLY = {"src/stages/tensor.rs"}
# They write code or pictures.
NO_MESSAGES = re.compile(r"src/(gpu/(job|shader/mod|jpeg/\w+)|profile/svg)\.rs|/tests")
# Other libraries' calls, settings and files, with whose they are.
FOREIGN = {
    *["cast_column", "class_encode_column", "load_dataset", "with_format"],  # datasets
    *["do_pad", "do_rescale", "rescale_factor"],  # transformers
    *["allow_http", "skip_signature"],  # object_store
    *["dataset_info", "file_format", "cats_vs_dogs"],  # TFDS
    *["padding_mode", "to"],  # torchvision, torch
    *["flatnonzero", "steps_per_epoch"],  # NumPy, Keras
    *["class_to_idx", "list", "sorted", "values"],  # torchvision, Python
    "random_color",  # a value, and no call
    "drop",  # Rust
}

TOKEN = re.compile(
    r"""//[^\n]*|r#".*?"#|'(?:\\.|[^'\\])'|(?:expect|unreachable!)\(\s*"[^"]*"|"(?:\\.|[^"\\])*"|spelled\(|[(),]""",
    re.S,
)
NAME = re.compile(
    r"\b[a-z][a-z0-9]*(?:_[a-z0-9]+)+\b|\b[a-z][a-z0-9]*(?=\()|\b[A-Z]\w+::\w+|\b(?:Auto|Nearest|Uneven)\b"
)


def rust_strings(path):
    """Each with who reads it: "rust" or "python" within `spelled`, and else "both"."""
    code, within = path.read_text().partition("#[cfg(test)]\nmod tests {")[0], ["both"]
    for token in TOKEN.findall(code):
        if token == "spelled(":
            within.append("rust, first")
        elif token == "(" or token.startswith(("expect(", "unreachable!(")):
            within.append(within[-1].partition(",")[0])
        elif token == ")":
            within.pop()
        elif token == "," and within[-1] == "rust, first":
            within[-1] = "python"
        elif token.startswith('"') and (within[-1] != "both" or token.count(" ") >= 2):
            yield within[-1].partition(",")[0], token


def python_strings(path):
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            yield from [("python", node.value)] * (node.value.count(" ") >= 2)


def messages():
    for path in [*(REPOSITORY / "src").rglob("*.rs"), *(REPOSITORY / "bindings/python/src").rglob("*.rs")]:
        place = path.relative_to(REPOSITORY).as_posix()
        usual = "rust" if place in RUST_ONLY else "both" if place.startswith("src") else "python"
        if not NO_MESSAGES.search(place):
            yield from ((place, usual if reader == "both" else reader, text) for reader, text in rust_strings(path))
    for path in PACKAGE.rglob("*.py"):
        yield from ((path.name, reader, text) for reader, text in python_strings(path))


def names_in_python():
    """The listing has the adapters, which would take a minute to import."""
    names = set(re.findall(r"\w+", (REPOSITORY / "docs/api/python.txt").read_text()))
    for item in (getattr(feedline, name) for name in feedline.__all__):
        for name, member in inspect.getmembers(item):
            names |= {name, *(inspect.signature(member).parameters if inspect.isfunction(member) else ())}
    return names


def names_in_rust():
    code = "".join(path.read_text() for path in (REPOSITORY / "src").rglob("*.rs"))
    listing = (REPOSITORY / "docs/api/feedline.txt").read_text()
    return {*re.findall(r"\w+", listing), *re.findall(r"pub (?:fn|struct|enum) (\w+)", code)}


def test_the_calls_that_messages_name_exist():
    known, named, missing = {"python": names_in_python(), "rust": names_in_rust()}, set(), set()
    for place, reader, text in messages():
        for name in set(NAME.findall(re.sub(r"\{[\w:?.]*\}", "", text))) - FOREIGN:
            for language in known if reader == "both" else [reader]:
                named.add((language, name))
                if not known[language].issuperset(name.split("::") if language == "rust" else [name]):
                    missing.add(f"{place}: {name} in {language}")
    assert not missing, "\n".join(sorted(missing))
    # The search finds what it should, on each side.
    assert {("rust", "try_map_label"), ("python", "shuffle_buffer"), ("python", "across_tasks")} <= named


@pytest.fixture
def withheld(tmp_path):
    data_of(
        2, label=(datasets.ClassLabel(names=["a"]), [-1, -1]), word=(datasets.Value("string"), ["a"] * 2)
    ).to_parquet(tmp_path / "test.parquet")
    return Shards.parquet(tmp_path / "test.parquet")


def test_each_cure_works(withheld, records):
    rows, numbers, tar = withheld.stream(), Dataset.range(2), Shards.webdataset(records / "webdataset.tar")
    files = withheld.files()
    for mistake, cure, cured in [
        (lambda: rows.label("label"), "map_label(lambda fields: None)", rows.map_label(lambda fields: None)),
        (lambda: rows.label("label", ["a"]), "map_label(lambda fields: None)", rows.map_label(lambda fields: None)),
        (lambda: rows.label("word"), "give label the classes", rows.label("word", ["a"])),
        (rows.shuffle, "on their stream, use shuffle_buffer", rows.shuffle_buffer(2)),
        (lambda: rows[1], "use skip and take", rows.skip(1).take(1)),
        (lambda: rows.stratified_split(0.0), "use split", rows.split(0.0)[0]),
        (withheld.indexed, "use stream()", rows),
        (tar.stream().shuffle, "indexed()", tar.indexed().shuffle()),
        (
            lambda: withheld.read(files.shard(0, 2, "pad")),
            "the uneven policy and end each rank's stream with repeat().take(n)",
            withheld.read(files.shard(0, 2, "uneven")).repeat().take(3),
        ),
        (lambda: numbers.prefetch(0), "or None", numbers.prefetch(None)),
        (lambda: numbers.par_map(str, 0), "or None", numbers.par_map(str, None)),
        (
            lambda: Augment().random_rotation((0, 1), "bilinear_antialias"),
            '"bilinear"',
            [Augment().random_rotation((0, 1), "bilinear")],
        ),
    ]:
        with pytest.raises(feedline.Error, match=re.escape(cure)):
            list(mistake())
        assert list(cured)
