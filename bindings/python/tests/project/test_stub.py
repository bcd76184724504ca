"""The native module's stub is what its Rust source gives."""

from conftest import REPOSITORY, run_python


def test_the_stub_is_current():
    assert run_python(REPOSITORY / "scripts" / "native_stub.py", "--check") == ""
