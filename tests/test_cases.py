"""Small models, each showing a fault that other tools have had."""

import json
from fractions import Fraction
from pathlib import Path

import pytest

import surefoot as sf

FOLDER = Path(__file__).parent / "cases"
CASES = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", [name for name in CASES if "exact" in CASES[name]])
def test_values(name, method):
    case, mdp = CASES[name], sf.read_model(FOLDER / f"{name}.csv")
    if name == "slow_leak" and method == "modified-policy-iteration":
        with pytest.raises(sf.NotConvergedError):  # it needs a hundred million sweeps
            sf.solve(mdp, **case["args"], method=method, max_iterations=1000)
        return
    result = sf.solve(mdp, **case["args"], method=method)
    assert set(result.states) == set(case["exact"])
    for state, lower, upper in result.to_frame().select("state", "lower", "upper").rows():
        exact = Fraction(case["exact"][state])
        assert lower <= exact <= upper
        assert result.value(state) == pytest.approx(float(exact), rel=1e-7)
    for state, action in case.get("policy", {}).items():
        assert result.policy(state) == action


@pytest.mark.parametrize("name", [name for name in CASES if "error_names" in CASES[name]])
def test_refusals(name):
    case = CASES[name]
    with pytest.raises(sf.InputError) as caught:
        sf.solve(sf.read_model(FOLDER / f"{name}.csv"), **case["args"])
    for word in case["error_names"]:
        assert word in str(caught.value)
