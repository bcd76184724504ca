"""The manual's Python runs."""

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
        "docs/drop-in.md",
        "docs/fields.md",
        "docs/lists.md",
        "docs/python.md",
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
