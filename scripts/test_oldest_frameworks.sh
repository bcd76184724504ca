#!/usr/bin/env bash
# Tests the adapters with the oldest supported release of each framework, in a virtual environment
# of their own. Run scripts/test.sh first, which builds the native module and installs uv.
# Any arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

target=${CARGO_TARGET_DIR:-$PWD/target}
venv=$target/venv-oldest
export PATH=$target/venv/bin:$PATH PYTHONPATH=$PWD/bindings/python/python

# Without cached bytecode, each import of a framework compiles it anew.
unset PYTHONDONTWRITEBYTECODE

[ -d "$venv" ] || uv venv --quiet "$venv"
uv pip install --quiet --system-certs --python "$venv" --requirement scripts/requirements-oldest.txt

# The adapters' tests are those at the top of the folder.
tests=bindings/python/tests
"$venv/bin/python" -m pytest $tests/test_*.py $tests/recipes/test_{from_transform,refusals}.py "$@"
