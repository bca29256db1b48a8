from pathlib import Path

import pytest

from tools.check_layers import faults


def test_the_tree_keeps_its_layers():
    assert list(faults(Path(__file__).parents[2])) == []


@pytest.mark.parametrize(
    ("file", "line", "fault"),
    [
        ("plugin/ops/a.cpp", '#include "plugin/compiler/plan.hpp"', "plugin/ops may not include"),
        ("cache/a.hpp", "#include <plugin/graph/graph.hpp>", "cache may not include"),
        (
            "tools/command/a.cpp",
            '#include "plugin/runtime/execution/model.hpp"',
            "tools may not include",
        ),
        ("plugin/runtime/a.cpp", '#include "embercl/embercl.h"', "may not include"),
        ("base/a.cpp", '#include "base/../cache/store.hpp"', "not named from the root"),
        ("base/a.cpp", '#include "tests/cache/child.hpp"', "not named from the root"),
        ("kernel_selector/a.cpp", "#include <CL/cl.h>", "only plugin/runtime may include"),
        ("plugin/hosts/a.cpp", "  clFinish(queue);", "only plugin/runtime may call"),
        ("plugin/new/a.cpp", "", "is in no layer"),
    ],
)
def test_a_breach_is_found(tmp_path, file, line, fault):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f'#include "base/error.hpp"\n{line}\n')
    (found,) = faults(tmp_path)
    assert found.startswith(file)
    assert fault in found
