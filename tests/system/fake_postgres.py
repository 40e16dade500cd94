#!/usr/bin/python3 -S
"""Stands in for initdb, postgres and psql, by the name that it is run under. Its speeds are made
up, so the right answer is known. test_postgres_choice.py fills in the version and the model."""
import os
import sys

VERSION = "postgres (PostgreSQL) @VERSION@"
MODEL = "@MODEL@"
ROW_BYTES = 512
BUILT_IN = {"effective_io_concurrency": 16 if "18." in VERSION else 1,
            "wal_sync_method": "fdatasync", "io_combine_limit": 16, "io_max_combine_limit": 16,
            "maintenance_io_concurrency": 16, "io_method": "worker", "io_workers": 3,
            "io_max_concurrency": -1, "shared_buffers": 16384, "huge_pages": "try",
            "max_connections": 100, "max_worker_processes": 8, "max_parallel_workers": 8,
            "max_parallel_workers_per_gather": 2, "max_wal_senders": 10,
            "autovacuum_worker_slots": 16}


def speeds(options):
    """Rows a second of each scan."""
    concurrency = int(options["effective_io_concurrency"])
    deep = concurrency >= 64
    found = {"sequential": 1e5, "bitmap": 1e3, "vacuum": 1e5, "cached_sequential": 1e6,
             "cached_bitmap": 1e5}
    if MODEL == "rewarding":
        found["bitmap"] *= 4 if deep else 1
        found["vacuum"] *= 2 if options.get("maintenance_io_concurrency") == "64" else 1
    if MODEL in ("lopsided", "costly"):
        found["bitmap"] *= 9 if deep else 4 if concurrency == 16 else 1
        found["sequential" if MODEL == "lopsided" else "cached_bitmap"] *= 0.7 if deep else 1
    if MODEL == "hurts-vacuum":
        found["bitmap"] *= 4 if deep else 1
        found["vacuum"] *= 0.8 if deep else 1
    if MODEL == "shallow":
        found["bitmap"] *= 4 if concurrency == BUILT_IN["effective_io_concurrency"] else 1
    if MODEL == "rings":
        found["bitmap"] *= 4 if options["io_method"] == "io_uring" else 1
    if MODEL == "erratic":
        found["bitmap"] *= 1 if not deep else 9 if int(options["start"]) % 4 < 2 else 1.2
    return found


def tell(name, data, options):
    """As postgres -C, for files with no includes, quotes or comments."""
    if name == "shared_memory_size":
        return 200 + int(options["effective_io_concurrency"])
    value = BUILT_IN[name]
    for path in options["config_file"], data + "/postgresql.auto.conf":
        with open(path) as file:
            value = dict(line.strip().split(" = ") for line in file).get(name, value)
    return value


def postgres(words):
    import _signal
    options = dict(word[2:].split("=") for word in words if "=" in word)
    if words[0] == "--describe-config":
        return print(*(f"{name}\tuser" for name in BUILT_IN if name != MODEL), sep="\n")
    if words[0] == "-C":
        return print(tell(words[1], words[3], options))
    if options.get("io_method") == "io_uring" and MODEL != "rings":
        sys.exit('FATAL:  invalid value for parameter "io_method": "io_uring"')
    with open(words[1] + "/starts", "a") as file:
        options["start"] = file.tell()
        file.write("." * (options["max_worker_processes"] != "0"))
    with open(words[1] + "/options", "w") as file:
        file.write("\n".join(f"{name}={value}" for name, value in options.items()))
    _signal.pthread_sigmask(_signal.SIG_BLOCK, {_signal.SIGINT, _signal.SIGQUIT})
    print("LOG:  database system is ready to accept connections", flush=True)
    _signal.sigwait({_signal.SIGINT, _signal.SIGQUIT})


def answer(line, options, data):
    if "pg_relation_filepath" in line:
        open(data + "/table", "w").close()
        options["rows"] = 0
        return "table"
    if "pg_relation_size" in line:
        return options["rows"] * ROW_BYTES
    if "block_size" in line:
        return 8192
    for mark, scan in (("picked AND", "bitmap"), ("FROM scanned", "sequential"),
                       ("FROM cached", "cached_sequential"), ("time_lots", "cached_bitmap"),
                       (":'began'", "vacuum")):
        if mark in line:
            return f"100|{100 / speeds(options)[scan]}|100"
    return ""


def psql(words):
    data = words[words.index("--host") + 1] + "/data"
    with open(data + "/options") as file:
        options = dict(line.split("=") for line in file.read().split())
    for line in sys.stdin:
        if line[0].isdigit():
            options["rows"] += 1
        elif "SELECT 'ok'" in line:
            print(f"ok|{answer(line, options, data)}", flush=True)


def initdb(words):
    os.mkdir(words[1])


if __name__ == "__main__":
    {"initdb": initdb, "postgres": postgres, "psql": psql}[os.path.basename(sys.argv[0])](
        sys.argv[1:])
