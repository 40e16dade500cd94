"""Large exports, made from small ones."""
from . import KIB, Json


def multiplied(export: Json, count: int) -> Json:
    """The first result, and copies of it for ever larger transfers."""
    result = export["results"][0]
    found = result["recommendation"]
    sizes = (found["workload"]["io_size"] + 4 * KIB * i for i in range(count))
    return {**export, "results": [
        {**result, "recommendation": {**found, "workload": {**found["workload"], "io_size": size}}}
        for size in sizes]}
