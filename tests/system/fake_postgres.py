#!/usr/bin/python3 -S
"""Stands in for initdb, postgres and psql, by the name that it is run under. Its speeds are made
up, so the right answer is known. test_postgres_choice.py fills in the version and the model."""
import os
import sys

VERSION = "postgres (PostgreSQL) @VERSION@"
MODEL = "@MODEL@"
ROW_BYTES = 512


def speeds(options):
    """Rows a second of each scan, and commits a second."""
    concurrency = int(options.get("effective_io_concurrency", 16 if "18." in VERSION else 1))
    deep = concurrency >= 64
    found = {"sequential": 1e5, "bitmap": 1e3, "vacuum": 1e5, "commits": 1e3}
    if MODEL == "rewarding":
        found["bitmap"] *= 4 if deep else 1
        found["vacuum"] *= 2 if "maintenance_io_concurrency" in options else 1
        found["commits"] *= {"open_datasync": 1.5, "open_sync": 1.52}.get(options["wal"], 1)
    if MODEL == "lopsided":
        found["bitmap"] *= 9 if deep else 2 if concurrency == 16 else 1
        found["sequential"] *= 0.7 if deep else 1
    if MODEL == "hurts-vacuum":
        found["bitmap"] *= 4 if deep else 1
        found["vacuum"] *= 0.8 if deep else 1
    return found


def postgres(words):
    import _signal
    if "--io_method=io_uring" in words:
        sys.exit('FATAL:  invalid value for parameter "io_method": "io_uring"')
    with open(words[1] + "/options", "w") as file:
        file.write("\n".join(word[2:] for word in words if "=" in word))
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
    if "SET wal_sync_method" in line:
        with open(data + "/wal", "w") as file:
            file.write(line.split("= ")[1].split(";")[0])
    if "current_setting('wal_sync_method')" in line:
        with open(data + "/wal") as file:
            options["wal"] = file.read()
        return options["wal"]
    if "time_commits(" in line:
        return f"10|{10 / speeds(options)['commits']}"
    for mark, scan in ("ctid", "sequential"), ("picked AND", "bitmap"), (":'began'", "vacuum"):
        if mark in line:
            return f"100|{100 / speeds(options)[scan]}|100"
    return ""


def psql(words):
    data = words[words.index("--host") + 1] + "/data"
    with open(data + "/options") as file:
        options = {"wal": "fdatasync", **dict(line.split("=") for line in file.read().split())}
    for line in sys.stdin:
        if line[0].isdigit():
            options["rows"] += 1
        elif "SELECT 'ok'" in line or line.startswith("CALL"):
            print(f"ok|{answer(line, options, data)}", flush=True)


def initdb(words):
    os.mkdir(words[1])


if __name__ == "__main__":
    {"initdb": initdb, "postgres": postgres, "psql": psql}[os.path.basename(sys.argv[0])](
        sys.argv[1:])
