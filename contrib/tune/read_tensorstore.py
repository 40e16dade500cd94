"""Reads a whole Zarr array with tensorstore, as the restoring of a JAX checkpoint does."""
import argparse
import time

import numpy
import tensorstore

CHUNKS_IN_A_MIB = 4
ELEMENTS_IN_A_CHUNK = 1 << 16


def make(path: str, size_mib: int) -> None:
    shape = [size_mib * CHUNKS_IN_A_MIB, ELEMENTS_IN_A_CHUNK]
    metadata = {"shape": shape, "chunks": [1, ELEMENTS_IN_A_CHUNK], "dtype": "<f4",
                "compressor": None}
    spec = {"driver": "zarr", "kvstore": {"driver": "file", "path": path}, "metadata": metadata}
    array = tensorstore.open(spec, create=True).result()
    array.write(numpy.random.default_rng(0).random(shape, numpy.float32)).result()


def read(path: str, file_io: int, data_copy: int) -> None:
    context = {"file_io_concurrency": {"limit": file_io},
               "data_copy_concurrency": {"limit": data_copy}}
    spec = {"driver": "zarr", "kvstore": {"driver": "file", "path": path}, "context": context}
    tensorstore.open(spec, read=True).result().read().result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--make", type=int, metavar="MIB", help="write a sample instead")
    parser.add_argument("--file-io-concurrency", type=int, default=4)
    parser.add_argument("--data-copy-concurrency", type=int, default=2)
    options = parser.parse_args()
    if options.make:
        make(options.path, options.make)
        return
    start = time.perf_counter()
    read(options.path, options.file_io_concurrency, options.data_copy_concurrency)
    print(f"read in {time.perf_counter() - start:.5f} s")


if __name__ == "__main__":
    main()
