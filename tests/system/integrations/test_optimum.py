import pytest

from support.layer import events
from support.manual import snippets
from support.sessions import run_python

pytestmark = [pytest.mark.slow, pytest.mark.installed, pytest.mark.download]

CHECK = """
from support import accuracy, models, sessions
assert model.providers[0] == "EmberCLExecutionProvider"
given = {name: tensor.numpy() for name, tensor in tokens.items()}
expected = sessions.cpu_session(models.path("minilm")).run(None, given)[0]
assert accuracy.relative_error(states.numpy(), expected) <= accuracy.F32_BOUND
"""


def test_the_manuals_example_matches_the_cpu_and_its_second_start_builds_nothing(
    build_dir, tmp_path, monkeypatch
):
    (example,) = [text for text in snippets("docs/deployment.md", "python") if "optimum" in text]
    monkeypatch.chdir(tmp_path)

    def start(name):
        result = run_python(example + CHECK, **events.environment(build_dir, tmp_path / name))
        assert result.returncode == 0, result.stderr
        assert "CPU provider" not in result.stderr
        return events.read(tmp_path / name)

    assert start("cold")["source_build"]
    warm = start("warm")
    assert warm["launch"]
    assert not warm["source_build"]
