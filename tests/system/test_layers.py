"""scripts/check-layers finds what it is there to find."""
import pytest

from harness import TOP
from harness.daemon import run


@pytest.mark.parametrize("files, fault", [
    ({"proto/a.c": "base/b.h", "client/verbs/c.c": "render/d.h"}, None),
    ({"proto/a.c": "render/b.h"}, "proto/ must not include render/b.h"),
    ({"client/verbs/a.c": "daemon/store/b.h"}, "must not include daemon/store/b.h"),
    ({"measure/runner/a.c": "daemon/worker/b.h"}, "must not include daemon/worker/b.h"),
    ({"consumers/x1/worker/a.c": "measure/runner/b.h", "model/c.c": "consumers/consumers.def"},
     None),
    ({"client/verbs/a.c": "consumers/x1/client/b.h"}, "must not include consumers/x1/client/b.h"),
    ({"consumers/x1/client/a.c": "consumers/x1/worker/b.h"}, "not include consumers/x1/worker"),
    ({"consumers/x1/a.c": "client/cli/b.h"}, "must not include client/cli/b.h"),
    ({"consumers/rocks/a.c": "base/b.h", "base/a.c": "base/RocksDB.h"}, "a.c:1: Rocks belongs"),
    ({"daemon/new/a.c": "base/b.h"}, "not listed"),
    ({"base/a.c": "base/b.h", "base/b.c": "base/a.h"}, "a circle"),
])
def test_includes(tmp_path, files, fault):
    for name, included in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "{included}"\n')
    found = run([TOP / "scripts/check-layers", "--top", tmp_path], 1 if fault else 0).stderr
    assert fault in found if fault else not found


def test_a_circle_of_calls_behind_a_shared_header(tmp_path):
    objects = tmp_path / "CMakeFiles/base.dir/base"
    objects.mkdir(parents=True)
    for own, other in ("a", "b"), ("b", "a"):
        run(["gcc", "-xc", "-c", "-", "-o", objects / f"{own}.c.o"],
            input=f"int {other}(void); int {own}(void) {{ return {other}(); }}")
    found = run([TOP / "scripts/check-layers", "--top", tmp_path, "--build", tmp_path], 1)
    assert "a circle: base/" in found.stderr
