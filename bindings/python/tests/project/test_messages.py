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
RUST_ONLY = {"src/stages/batch/tensor.rs"}
# They write code or pictures.
NO_MESSAGES = re.compile(
    r"src/gpu/(job|shader/mod|(shaders|jpeg)/\w+)\.rs|profile/svg\.rs|/tests"
)
# Other libraries' calls, settings and files, with whose they are.
FOREIGN = {
    *["cast_column", "class_encode_column", "load_dataset", "with_format"],  # datasets
    *["do_pad", "do_rescale", "rescale_factor"],  # transformers
    *["additional_targets", "bbox_params", "keypoint_params"],  # Albumentations
    *["area_for_downscale", "max_value", "pad_position", "top_left"],  # Albumentations
    *["account_name", "allow_http", "skip_signature"],  # object_store
    *["credential_process", "source_profile"],  # AWS
    "connection_string",  # Azure
    *["dataset_info", "file_format", "cats_vs_dogs"],  # TFDS
    *["padding_mode", "to"],  # torchvision, torch
    *["all_gather", "flatnonzero", "steps_per_epoch"],  # Lightning, NumPy, Keras
    *["class_to_idx", "list", "sorted", "values"],  # torchvision, Python
    *["collate_fn", "in_order", "target_transform"],  # torch, torchvision
    "get_executor",  # Dask
    "input_img_mode",  # timm
    "sigma_limit",  # Albumentations
    "random_color",  # a value, and no call
    "drop",  # Rust
}

# Finds Rust's strings. What comes before the last choice is matched to pass over it.
RUST_TOKEN = re.compile(
    r"""
    //[^\n]*                               # a comment
    | r\#".*?"\#                           # a raw string
    | '(?:\\.|[^'\\])'                     # a character
    | (?:expect|unreachable!)\(\s*"[^"]*"  # a panic's text
    | (?P<string>"(?:\\.|[^"\\])*")
    """,
    re.DOTALL | re.VERBOSE,
)
# Where the languages differ, a message has an aside such as "(in Rust, text_order)".
ASIDE = re.compile(r"\(in\s+(Rust|Python),((?:[^()]|\([^()]*\))*)\)")
NAME = re.compile(
    r"\b[a-z][a-z0-9]*(?:_[a-z0-9]+)+\b|\b[a-z][a-z0-9]*(?=\()|\b[A-Z]\w+::\w+|\b(?:Auto|Nearest|Uneven)\b"
)


def is_a_sentence(text):
    return text.count(" ") >= 2


def rust_strings(path):
    code, _, _tests = path.read_text().partition("#[cfg(test)]\nmod tests {")
    for token in RUST_TOKEN.finditer(code):
        text = token["string"]
        if text and is_a_sentence(text):
            # A backslash at a line's end continues the string.
            yield re.sub(r"\\\n\s*", "", text)


def python_strings(path):
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if not isinstance(node, ast.Constant) or node in docstrings:
            continue
        if isinstance(node.value, str) and is_a_sentence(node.value):
            yield node.value


def parts_of(text):
    """Splits a message of the library by who reads each part."""
    readers = {"rust", "python"}
    for language, aside in ASIDE.findall(text):
        yield {language.lower()}, aside
        # The rest is in the other language's words.
        readers.discard(language.lower())
    yield readers, ASIDE.sub("", text)


def messages():
    """Yields each message's file, the languages of its readers, and its text."""
    for path in (REPOSITORY / "src").rglob("*.rs"):
        place = path.relative_to(REPOSITORY).as_posix()
        if NO_MESSAGES.search(place):
            continue
        for text in rust_strings(path):
            for readers, part in parts_of(text):
                yield place, {"rust"} if place in RUST_ONLY else readers, part
    for path in (REPOSITORY / "bindings/python/src").rglob("*.rs"):
        for text in rust_strings(path):
            yield path.name, {"python"}, text
    for path in PACKAGE.rglob("*.py"):
        for text in python_strings(path):
            yield path.name, {"python"}, text


def names_in_python():
    # The listing has the adapters, which would be slow to import.
    names = set(re.findall(r"\w+", (REPOSITORY / "docs/api/python.txt").read_text()))
    for public in feedline.__all__:
        for name, member in inspect.getmembers(getattr(feedline, public)):
            names.add(name)
            if inspect.isfunction(member):
                names.update(inspect.signature(member).parameters)
    return names


def names_in_rust():
    code = "".join(path.read_text() for path in (REPOSITORY / "src").rglob("*.rs"))
    listing = (REPOSITORY / "docs/api/feedline.txt").read_text()
    return {
        *re.findall(r"\w+", listing),
        *re.findall(r"pub (?:fn|struct|enum) (\w+)", code),
    }


def test_the_calls_that_messages_name_exist():
    known = {"python": names_in_python(), "rust": names_in_rust()}
    named = set()
    missing = set()
    for place, languages, text in messages():
        without_placeholders = re.sub(r"\{[\w:?.]*\}", "", text)
        for name in set(NAME.findall(without_placeholders)) - FOREIGN:
            for language in languages:
                named.add((language, name))
                words = name.split("::") if language == "rust" else [name]
                if not known[language].issuperset(words):
                    missing.add(f"{place}: {name} in {language}")
    assert not missing, "\n".join(sorted(missing))
    # The search finds what it should, on each side.
    assert ("rust", "try_map_label") in named
    assert ("python", "shuffle_buffer") in named
    assert ("python", "across_tasks") in named


@pytest.fixture
def withheld(tmp_path):
    data_of(
        2,
        label=(datasets.ClassLabel(names=["a"]), [-1, -1]),
        word=(datasets.Value("string"), ["a"] * 2),
    ).to_parquet(tmp_path / "test.parquet")
    return Shards.parquet(tmp_path / "test.parquet")


def test_each_cure_works(withheld, records):
    rows = withheld.stream()
    numbers = Dataset.range(2)
    tar = Shards.webdataset(records / "webdataset.tar")
    files = withheld.files()
    for mistake, cure, cured in [
        (
            lambda: rows.label("label"),
            "drop the fields with map_label",
            rows.map_label(lambda fields: None),
        ),
        (
            lambda: rows.label("label", ["a"]),
            "drop the fields with map_label",
            rows.map_label(lambda fields: None),
        ),
        (
            lambda: rows.label("word"),
            "give label the classes",
            rows.label("word", ["a"]),
        ),
        (rows.shuffle, "or use shuffle_buffer", rows.shuffle_buffer(2)),
        (lambda: rows[1], "use skip and take", rows.skip(1).take(1)),
        (lambda: rows.stratified_split(0.0), "use split", rows.split(0.0)[0]),
        (withheld.indexed, "use stream()", rows),
        (tar.stream().shuffle, "indexed()", tar.indexed().shuffle()),
        (
            lambda: withheld.read(files.shard(0, 2, "pad")),
            "the uneven policy and end each rank's stream with repeat().take(n)",
            withheld.read(files.shard(0, 2, "uneven")).repeat().take(3),
        ),
        (lambda: numbers.prefetch(0), "or automatic", numbers.prefetch(None)),
        (lambda: numbers.par_map(str, 0), "or automatic", numbers.par_map(str, None)),
        (
            lambda: Augment().random_rotation((0, 1), "bilinear_antialias"),
            "bilinear or bicubic filter",
            [Augment().random_rotation((0, 1), "bilinear")],
        ),
    ]:
        with pytest.raises(feedline.Error, match=re.escape(cure)):
            list(mistake())
        assert list(cured)
