"""Loads every tensor of a safetensors file, as a model's loader does."""
import argparse
import multiprocessing.pool
import time

import numpy
import safetensors
import safetensors.numpy

ELEMENTS_IN_A_MIB = 1 << 18


def make(path: str, size_mib: int) -> None:
    random = numpy.random.default_rng(0)
    tensors = {f"layer{i:05}": random.random(ELEMENTS_IN_A_MIB, numpy.float32)
               for i in range(size_mib)}
    safetensors.numpy.save_file(tensors, path)


def load(path: str, threads: int) -> None:
    with safetensors.safe_open(path, "numpy") as file:
        with multiprocessing.pool.ThreadPool(threads) as pool:
            pool.map(file.get_tensor, file.keys())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--make", type=int, metavar="MIB", help="write a sample instead")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    if options.make:
        make(options.path, options.make)
        return
    start = time.perf_counter()
    load(options.path, options.threads)
    print(f"loaded in {time.perf_counter() - start:.5f} s")


if __name__ == "__main__":
    main()
