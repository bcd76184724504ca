"""The manual's Python runs."""

import re

import pytest
from conftest import REPOSITORY


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "bindings/python/README.md"])
def test_a_page_s_snippets_run_in_turn(page, tmp_path, monkeypatch):
    (tmp_path / "assets").symlink_to(REPOSITORY / "assets")
    monkeypatch.chdir(tmp_path)
    snippets, names = re.findall(r"```python\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL), {}
    assert snippets
    for snippet in snippets:
        code = compile(snippet, page, "exec")
        # The tests do without TensorFlow, so what is shown of tf.data is only compiled.
        if "import tensorflow" not in snippet:
            exec(code, names)
