"""The command, run in this process, and small studies to run it on."""

import shlex

import pytest

from taxodyn.cli import main

SMALL = {
    "signatures": ["--taxa", 6, "--subjects", 2, "--signatures", 2],
    "regression": ["--taxa", 8, "--subjects", 4, "--visits", 5],
}
SHORT = ["--seed", 1, "--warmup", 20, "--chains", 2]


def run(*words):
    """The exit status of ``taxodyn WORDS``."""
    with pytest.raises(SystemExit) as stopped:
        main([str(word) for word in words])
    return stopped.value.code


def simulated(model, folder, capsys):
    """Simulate a small study. Returns the command that is suggested for it, less its --out."""
    assert run("simulate", model, *SMALL[model], "--out", folder) == 0
    return shlex.split(capsys.readouterr().out.splitlines()[-1])[1:-2]
