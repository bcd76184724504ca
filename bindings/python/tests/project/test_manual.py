"""The manual's Python runs, and its links lead somewhere."""

import re
import shutil

import pytest
from conftest import ON_THIS_CPU, REPOSITORY, run_python


def snippets_of(page):
    snippets = re.findall(
        r"```python\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL
    )
    assert snippets
    return snippets


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/augmentations.md",
        "docs/caches.md",
        "docs/determinism.md",
        "docs/drop-in.md",
        "docs/errors.md",
        "docs/fields.md",
        "docs/functions.md",
        "docs/getting-started.md",
        "docs/gpu.md",
        "docs/images.md",
        "docs/lists.md",
        "docs/migrating.md",
        "docs/performance.md",
        "docs/sources.md",
        "docs/transforms.md",
        "docs/views.md",
        "bindings/python/README.md",
    ],
)
def test_a_page_s_snippets_run_in_turn(page, tmp_path, monkeypatch):
    (tmp_path / "assets").symlink_to(REPOSITORY / "assets")
    monkeypatch.chdir(tmp_path)
    names = {}
    for snippet in snippets_of(page):
        code = compile(snippet, page, "exec")
        # The tests do without TensorFlow, so what is shown of tf.data is only compiled.
        if "import tensorflow" not in snippet:
            exec(code, names)


def test_the_snippet_for_datasets_runs(tmp_path):
    shutil.copytree(REPOSITORY / "assets", tmp_path / "assets")
    (tmp_path / "page.py").write_text("\n".join(snippets_of("docs/shards.md")))
    assert (
        run_python("page.py", cwd=tmp_path, HF_HOME=str(tmp_path), **ON_THIS_CPU)
        == "['Cat', 'Dog']\n"
    )


def markdown_pages():
    folders = ["assets", "benches", "bindings", "docs", "examples", "src"]
    nested = [page for name in folders for page in (REPOSITORY / name).rglob("*.md")]
    return [*REPOSITORY.glob("*.md"), *nested]


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_of(page):
    """Returns the anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in markdown_pages():
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.relative_to(REPOSITORY)}: {link}")
    assert not broken, "\n".join(broken)
