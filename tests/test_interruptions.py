"""The real commands, stopped by signals and resumed."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import taxodyn
from tests.commanding import SMALL, run, simulated
from tests.mcmc import killing

CHAINS, WARMUP, DRAWS = 2, 100, 100
COMMAND = """
from taxodyn.cli import main
from tests.mcmc import killing
killing.checkpoint_often()
killing.draw_slowly()
main()
"""

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


def started(*words):
    return psutil.Popen(
        [sys.executable, "-c", COMMAND, *map(str, words)],
        cwd=Path(__file__).parents[1],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell makes its background jobs ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )


@pytest.mark.parametrize("model", SMALL)
def test_a_fit_that_is_stopped_again_and_again_ends_as_an_unbroken_one(model, tmp_path, capsys):
    command = simulated(model, tmp_path / "study", capsys)
    command += ["--seed", 1, "--chains", CHAINS, "--warmup", WARMUP, "--draws", DRAWS]
    unbroken, out = tmp_path / "unbroken", tmp_path / "out"
    assert run(*command, "--threads", 1, "--out", unbroken) == 3
    command += ["--out", out, "--resume", "--threads", 2]
    random = np.random.default_rng(len(model))

    with started(*command) as process:  # Ctrl-C in warm-up, which a terminal sends to every process
        killing.wait_for_sweeps(process, out, random.uniform(1, CHAINS * WARMUP / 4))
        os.killpg(process.pid, signal.SIGINT)
        said = process.stderr.read()
    assert process.returncode == 130 and "--resume" in said and "Traceback" not in said

    counts = tmp_path / "study" / "counts.tsv"
    original, saved = counts.read_text(), killing.sweeps_saved(out)
    counts.write_text(original.removesuffix("\n") + "1\n")
    assert run(*command) == 2 and "have changed" in capsys.readouterr().err
    assert killing.sweeps_saved(out) == saved
    counts.write_text(original)

    with started(*command) as process:  # kill -9 among the draws
        killing.wait_for_sweeps(process, out, CHAINS * (WARMUP + random.uniform(1, DRAWS / 2)))
        time.sleep(random.uniform(0, 0.01))
        killing.kill(process)
    assert not out.exists()

    with started(*command) as process:  # kill -9 while the results are being written
        assert "Resuming" in next(line for line in process.stderr if "Sampling" in line)
        next(line for line in process.stderr if line.startswith("Writing"))
        time.sleep(random.uniform(0, 0.1))
        killing.kill(process)
    assert not out.exists() or killing.tables(out) == killing.tables(unbroken)

    assert run(*command) == 3
    assert killing.tables(out) == killing.tables(unbroken)
    assert taxodyn.load_fit(out).posterior.identical(taxodyn.load_fit(unbroken).posterior)
    assert sorted(os.listdir(tmp_path)) == ["out", "study", "unbroken"]
