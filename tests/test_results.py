import json
import pickle
import re
from base64 import b64decode
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import surefoot as sf
from surefoot import problems

HOSTILE = ["<script>alert(1)</script>", "$\\bad{$", "\x1b[31mred", "漢字", "_under"]


def hostile():
    mdp = sf.MDP(np.full((5, 5, 5), 0.2), np.eye(5), states=HOSTILE, actions=HOSTILE)
    return sf.solve(mdp, discount=0.5)


def three_components():
    def outcomes(state, action):
        return [(1, ((state[0] + action) % 4, not state[1], "ab"[action % 2]), state[0])]

    return sf.solve(sf.from_function(outcomes, (0, True, "a"), range(3)), horizon=3)


RESULTS = {
    "grid": lambda: sf.solve(problems.grid_world(5), discount=1),
    "by step": lambda: sf.solve(problems.inventory(), horizon=20),
    "average": lambda: sf.solve(problems.queue(), average=True),
    "random": lambda: sf.evaluate(problems.river_swim(), np.full((6, 2), 0.5), discount=0.9),
    "one state": lambda: sf.solve(sf.MDP([[[1]]], [[0]]), discount=0.9),
    "hostile": hostile,
    "three components": three_components,
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_saved_result_is_whole(name, tmp_path):
    result = RESULTS[name]()
    result.save(tmp_path / "result.npz")
    for copy in (sf.load(tmp_path / "result.npz"), pickle.loads(pickle.dumps(result))):
        assert json.dumps(copy.to_dict()) == json.dumps(result.to_dict())
        assert repr(copy) == repr(result)
        assert list(copy.states) == list(result.states)
        assert copy.policy.to_frame().equals(result.policy.to_frame())
        assert copy.q_frame().equals(result.q_frame())
        np.testing.assert_equal(copy.trace, result.trace)
        np.testing.assert_equal(copy.bias, result.bias)


def test_format_version_1_still_opens():
    result = sf.load(Path(__file__).parent / "saved" / "version_1.npz")
    assert result.states.components == ("x", "y")
    assert result.policy((1, 2), 1) == "east"
    assert result.value((1, 2)) == pytest.approx(-1 - 0.2 - 0.2 * 0.6)


def test_format_version_2_still_opens():
    result = sf.load(Path(__file__).parent / "saved" / "version_2.npz")
    assert (result.policy(4200), result.improvement.verdict) == ("overhaul", "better")
    assert result.certificate.confidence == 0.95
    assert "4,000 to 4,500" in str(result)


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "result.npz"
    hostile().save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    for damaged in (b"", whole[: len(whole) // 2], whole.replace(b"script", b"scripT")):
        path.write_bytes(damaged)
        with pytest.raises(sf.InputError, match="damaged"):
            sf.load(path)
    np.savez(path, **{**arrays, "values": np.array([print], object)})
    with pytest.raises(sf.InputError, match="damaged"):
        sf.load(path)
    np.savez(path, header=np.frombuffer(b'{"format_version": 99}', np.uint8))
    with pytest.raises(sf.InputError, match="Upgrade"):
        sf.load(path)


@pytest.mark.parametrize("name", RESULTS)
def test_the_report_stands_alone(name, tmp_path):
    RESULTS[name]().report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "http" not in page
    svg = b64decode(re.search(r'base64,([^"]+)', page)[1])
    assert "Convergence" in "".join(ElementTree.fromstring(svg).itertext())


def test_the_report_does_not_grow_with_the_model(tmp_path):
    sf.solve(problems.garnet(200_000, 3, 3), discount=0.5).report(tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 400_000


def test_labels_stay_text():
    result = hostile()
    assert "\x1b" not in repr(result)
    assert "&lt;script&gt;" in result._repr_html_()
    assert [text.get_text() for text in result.plot().axes[1].get_legend().texts][-1] == "_under"


def test_printed_bounds_are_still_bounds():
    result = sf.solve(sf.MDP([[[1]]], [[1]]), discount=0.7)
    *_, lower, upper = repr(result).split()
    assert (
        float(lower) <= result.certificate.lower[0] <= result.certificate.upper[0] <= float(upper)
    )


def test_a_certificates_gap_is_rounded_up():
    certificate = sf.Certificate(np.zeros(1), np.array([0.12301]), None, True, ())
    assert repr(certificate) == "Certificate(gap=0.124, confidence=1)"


def test_a_call_may_name_its_own_start():
    mdp = problems.grid_world(5, slip=0)
    assert sf.solve(mdp, discount=1, start=(3, 2)).start_value == pytest.approx(-3)
    assert sf.solve(mdp, discount=1).start_value == pytest.approx(-8)


def test_a_result_with_no_trace_has_only_values_and_a_policy_to_plot():
    result = sf.learn_from_simulator(problems.river_swim(), 0.9, samples=1200, method="q-learning")
    assert [axes.get_title(loc="left") for axes in result.plot().axes][1:] == ["Policy"]
