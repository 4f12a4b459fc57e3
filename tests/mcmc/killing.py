"""Stopping a run from outside, at a chosen point of its progress."""

import os
import time
from contextlib import suppress
from unittest.mock import patch

import psutil

from taxodyn.mcmc import chain, processes, run, workers
from taxodyn.mcmc.checkpoint import Checkpoint
from taxodyn.mcmc.session import checkpoint_folder
from taxodyn.mcmc.store import DrawStore


def checkpoint_often():
    """For a process that is about to be killed: short runs would otherwise never be checkpointed."""
    run.CHECKPOINT_SECONDS = 0.01
    workers.LOCAL_LEG_SECONDS = processes.LEG_SECONDS = 0.002


def draw_slowly():
    """One draw a leg, and a pause after each, so that even a fast sampler is caught in mid-run."""
    chain.MOST_BYTES_PER_LEG = 1
    write = DrawStore.write
    DrawStore.write = lambda *arguments: (write(*arguments), time.sleep(0.005))


def die_with_draw(number, grave):
    """For Dask workers: the first to make this draw is killed before it can hand it over.

    It leaves its process id in the file ``grave``. Until then a leg is one draw, so that the kill comes in
    mid-run however fast the sampler is.
    """

    def advance(*orders):
        with patch.object(chain, "MOST_BYTES_PER_LEG", chain.MOST_BYTES_PER_LEG if grave.exists() else 1):
            leg = chain.advance(*orders)
        if number in leg.sweeps:
            with suppress(FileExistsError), grave.open("x") as file:
                print(os.getpid(), file=file, flush=True)
                psutil.Process().kill()
        return leg

    workers.advance = advance


def sweeps_saved(out):
    checkpoint = Checkpoint(checkpoint_folder(out))
    try:
        return sum(saved.sweeps for saved in checkpoint.load()[1])
    except FileNotFoundError:
        return 0


def tables(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.tsv")}


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def wait_for_sweeps(process, out, goal):
    wait_until(lambda: not is_running(process) or sweeps_saved(out) >= goal)


def kill(process):
    """SIGKILL to that process alone. Its workers, which are returned, must then end by themselves."""
    if not is_running(process):
        return []
    children = process.children()
    process.kill()
    wait_until(lambda: not any(map(is_running, [process, *children])))
    return children
