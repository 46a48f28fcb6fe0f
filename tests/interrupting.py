"""`python interrupting.py WORK TRIES` does a piece of work again and again, each time in a fork
that gets a signal at a random moment. It prints what became of each try. Try 0 gets no signal.
"""

import json
import os
import random
import signal
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

import dsi.cli
import dsi.episodes.recorder
import dsi.episodes.summary
import dsi.importing.importer


def record(output, report):
    env = dsi.RecordEpisodes(gym.make("CartPole-v1"), output)
    for seed in range(40):
        env.reset(seed=seed)
        while not any(env.step(seed % 2)[2:4]):
            pass
        report()
    env.close()


def import_by_api(output, report):
    dsi.import_episodes("recordings", output)


def import_by_command(output, report):
    sys.argv[1:] = "import", "recordings", "-o", output
    sys.stdout = sys.stderr
    dsi.cli.main()


def attempt(work, output, number, delay):
    reader, writer = os.pipe()
    if not (child := os.fork()):
        os.write(writer, b"!")
        work(output, lambda: os.write(writer, b"."))
        os.close(writer)
        sys.exit()  # through the interpreter's shutdown, where HDF5 may crash too
    os.close(writer)
    with os.fdopen(reader, "rb") as reports:
        reports.read(1)
        started = time.monotonic()
        if number:
            time.sleep(delay)
            os.kill(child, number)
        finished = len(reports.read())
    seconds = time.monotonic() - started
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    print(json.dumps([output, number, status, finished]), flush=True)
    return seconds


if __name__ == "__main__":
    work, draws = globals()[sys.argv[1]], random.Random(0)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    Path("recordings").mkdir()
    for run in range(12):
        frames = np.random.default_rng(run).integers(256, size=(40, 48, 48, 3), dtype=np.uint8)
        np.save(f"recordings/run_{run}.npy", frames)
    signals = {
        record: [signal.SIGINT, signal.SIGKILL, signal.SIGTERM],
        import_by_api: [signal.SIGINT],
        import_by_command: [signal.SIGINT, signal.SIGTERM],
    }[work]
    seconds = attempt(work, "0.h5", 0, 0)
    for run in range(int(sys.argv[2])):
        attempt(work, f"{run + 1}.h5", signals[run % len(signals)], draws.uniform(0, seconds))
