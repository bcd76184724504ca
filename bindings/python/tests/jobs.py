"""Runs programs in processes that are forked from one that has imported the frameworks.

Those imports take longer than most of the programs do, and so are paid only once.
"""

import atexit
import contextlib
import functools
import multiprocessing
import multiprocessing.connection
import multiprocessing.forkserver
import os
import runpy
import sys
import tempfile
from pathlib import Path
from unittest import mock

from conftest import ON_THIS_CPU, free_port

# JAX is not among them, since its threads do not survive a fork.
PRELOADED = [
    "accelerate",
    "lightning",
    "pytest",
    "timm",
    # Each of PyTorch's optimizers imports it.
    "torch._dynamo",
    "transformers.models.vit.modeling_vit",
    "transformers.trainer",
]
SECONDS_TO_END = 300


def run_job(program, *arguments, ranks=None, cwd=None, **environment):
    """Runs a program, which must end well, and returns what it prints.

    With `ranks`, it runs in that many processes, which get the variables of `torchrun`.
    """
    argv = [str(argument) for argument in (program, *arguments)]
    shared = {**os.environ, **ON_THIS_CPU, **environment}
    shared |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    with tempfile.TemporaryDirectory() as folder:
        stdout = Path(folder, "stdout")
        stderr = Path(folder, "stderr")
        processes = [
            _fork_server().Process(
                target=_run, args=(argv, shared | variables, cwd, stdout, stderr)
            )
            for variables in _variables_of_each(ranks)
        ]
        exit_codes = _run_until_one_fails(processes)
        errors = stderr.read_text()
        assert not any(exit_codes), f"exit codes {exit_codes}\n{errors}"
        assert "panicked" not in errors
        return stdout.read_text()


@functools.cache
def _fork_server():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    # The frameworks read these when they are imported.
    with mock.patch.dict(os.environ, ON_THIS_CPU):
        multiprocessing.forkserver.ensure_running()
    # Unless it is waited for, `time` does not count the jobs' CPU time.
    atexit.register(multiprocessing.forkserver._forkserver._stop)
    return context


def _variables_of_each(ranks):
    if ranks is None:
        return [{}]
    world = {"WORLD_SIZE": str(ranks), "LOCAL_WORLD_SIZE": str(ranks)}
    return [
        world | {"RANK": str(rank), "LOCAL_RANK": str(rank)} for rank in range(ranks)
    ]


def _run_until_one_fails(processes):
    """Returns the exit codes. Ranks that would wait for a failed one are killed."""
    for process in processes:
        process.start()
    running = {process.sentinel: process for process in processes}
    while running:
        ended = multiprocessing.connection.wait(list(running), SECONDS_TO_END)
        for sentinel in ended:
            running.pop(sentinel).join()
        if not ended or any(process.exitcode for process in processes):
            break
    for process in running.values():
        process.kill()
        process.join()
    return [process.exitcode for process in processes]


def _run(argv, environment, cwd, stdout, stderr):
    """Makes the forked process look as if Python had been started on the program."""
    os.environ.clear()
    os.environ.update(environment)
    for stream, path in [(sys.stdout, stdout), (sys.stderr, stderr)]:
        with path.open("a") as file:
            os.dup2(file.fileno(), stream.fileno())
    if cwd is not None:
        os.chdir(cwd)
    # Or a DataLoader would start a fork server too, which the wait below would hang on.
    multiprocessing.set_start_method(None, force=True)
    sys.argv = argv
    sys.path.insert(0, os.path.dirname(os.path.abspath(argv[0])))
    runpy.run_path(argv[0], run_name="__main__")
    # Lightning does not wait for the ranks that it has started.
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
