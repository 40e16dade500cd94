"""Opens and closes swap files as a recorded run did, with no data.

Usage: fake_job.py EVENTS NVME_PATH RANKS [--forever] [--steps N]
With --forever it repeats the last step until it is ended."""
import argparse
import os
import time
from pathlib import Path

# Keeps a watcher that is short of CPU time well within the kernel's queue of events.
STEP_SECONDS = 0.1


def play(lines, top, ranks):
    files = {}
    for words in lines:
        for rank in range(ranks):
            path = top / words[2].replace("rank0", f"rank{rank}")
            if words[1] == "close":
                os.close(files.pop(path))
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            writes = words[1] == "open-write"
            files[path] = os.open(path, os.O_WRONLY | os.O_CREAT if writes else os.O_RDONLY)
            if writes and os.fstat(files[path]).st_size < int(words[3]):
                os.ftruncate(files[path], int(words[3]))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("events", type=Path)
    parser.add_argument("top", type=Path)
    parser.add_argument("ranks", type=int)
    parser.add_argument("--forever", action="store_true")
    parser.add_argument("--steps", type=int)
    options = parser.parse_args()
    steps = [[]]
    for words in map(str.split, options.events.read_text().splitlines()):
        if words[1] == "step":
            steps.append([])
        else:
            steps[-1].append(words)
    steps = [step for step in steps if step][:options.steps]
    for step in steps:
        play(step, options.top, options.ranks)
    print("started", os.getpid(), flush=True)
    while options.forever:
        time.sleep(STEP_SECONDS)
        play(steps[-1], options.top, options.ranks)


main()
