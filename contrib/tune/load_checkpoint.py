"""Loads a PyTorch checkpoint into tensors that exist already, as load_state_dict() does."""
import argparse
import time

import torch

ELEMENTS_IN_A_MIB = 1 << 18


def make(path: str, size_mib: int) -> None:
    torch.save({f"layer{i}": torch.rand(ELEMENTS_IN_A_MIB) for i in range(size_mib)}, path)


def load(path: str, mmap: bool) -> None:
    state = torch.load(path, map_location="cpu", mmap=mmap, weights_only=True)
    # A mapped tensor is not read until it is used.
    weights = torch.empty(ELEMENTS_IN_A_MIB)
    for tensor in state.values():
        weights.copy_(tensor)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--make", type=int, metavar="MIB", help="write a sample instead")
    parser.add_argument("--mmap", choices=["no", "yes"], default="no")
    options = parser.parse_args()
    if options.make:
        make(options.path, options.make)
        return
    start = time.perf_counter()
    load(options.path, options.mmap == "yes")
    print(f"loaded in {time.perf_counter() - start:.5f} s")


if __name__ == "__main__":
    main()
