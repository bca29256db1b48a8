"""`embercl tune` across sizes, and what `inspect` shows on request."""

import pytest

from support.builder import Builder


@pytest.mark.parametrize(
    ("shapes", "rows"),
    [(["x=1..40x4"], [1, 4, 16, 40]), (["x=2x4", "x=128x4"], [2, 128, 8, 32])],
)
def test_tune_leaves_no_gap_of_more_than_a_factor_of_four(embercl, adder, shapes, rows):
    report = embercl.json("tune", adder, "--cache-dir", "c", *(f"--shape={one}" for one in shapes))
    tuned = [[port["shape"] for port in tuning["inputs"]] for tuning in report["tunings"]]
    assert tuned == [[[count, 4], [count, 4]] for count in rows]


def test_inspect_has_the_primitives_and_the_plan_only_on_request(embercl, adder):
    for flags, fields in [
        ([], []),
        (["--primitives"], ["primitives_text"]),
        (["--plan"], ["plan_text"]),
    ]:
        plan = embercl.json("inspect", adder, *flags)["plan"]
        assert [field for field in plan if field.endswith("_text")] == fields


def test_a_name_in_a_printed_plan_cannot_drive_the_terminal(embercl):
    net = Builder()
    net.output(net.node("Relu", net.input("x\x1b[2J", ["n"]), name="y\x1b[2J"))
    text = embercl("inspect", embercl.save(net.model()), "--primitives", "--plan").stdout
    assert "\nPrimitives\n" in text
    assert "\nPlan\n" in text
    assert "\x1b" not in text
