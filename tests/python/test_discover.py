"""discover(), and equations as mathematics."""

import pickle

import numpy as np
import odelock
import pandas as pd
import pytest

T = np.linspace(0, 12, 60)
GROWTH = pd.DataFrame({"t": T, "n": 50 / (1 + 49 * np.exp(-0.8 * T))})
TEXT = odelock.Equations(
    "param k = 0.5, b = -2e-7; const two = 2\nrate = k*(u > 1)\n"
    "theta_1' = -rate*theta_1^two/(b + `a_b $`) - (theta_1 - sqrt(abs(t))) + net(theta_1)\n"
    "y' = -(y + 1)^-1*min(y, pi)*3"
)


def test_it_agrees_with_the_command(command):
    GROWTH.to_csv("d.csv", index=False)
    command("discover d.csv --functions rational,exp --terms 'n^7' -o m.st")
    stages = set()
    model = odelock.discover(
        GROWTH, functions=["rational", "exp"], terms="n^7", progress=lambda p: stages.add(p.stage)
    )
    assert model.equations == odelock.load("m.st").equations
    assert "trying formulas" in stages
    assert model.discovery.finding == "found"
    (chosen,) = (a for a in model.discovery.alternatives if a.is_chosen)
    assert chosen.formulas == "n' = 0.8*n - 0.016*n^2"
    assert chosen.held_out_error < model.discovery.network_held_out_error
    assert model._repr_html_() is None
    assert r"\frac{dn}{dt} &= 0.8\,n - 0.016\,{n}^{2}" in model._repr_markdown_()
    assert "Formulas found" in model.report.html
    assert pickle.loads(pickle.dumps(model)).equations == model.equations


def test_finding_nothing_raises():
    noise = np.random.default_rng(0).normal(size=60)
    with pytest.raises(odelock.FitError, match="found no equations") as raised:
        odelock.discover(noise, time=T, functions="none")
    assert raised.value.discovery.finding == "not found"
    assert "No formulas found" in raised.value.report.html


def test_ctrl_c_gives_the_best_so_far():
    def stop(progress):
        if progress.stage == "trying formulas":
            raise KeyboardInterrupt

    with pytest.raises(odelock.Interrupted) as raised:
        odelock.discover(GROWTH, progress=stop)
    assert raised.value.model.discovery.stopped
    assert raised.value.model.score(GROWTH).rmse["n"] < 0.1


def test_sympy():
    sympy = pytest.importorskip("sympy")
    theta, y, u, t, k, b = sympy.symbols("theta_1 y u t k b")
    step, other = sympy.Piecewise((1, u > 1), (0, True)), sympy.Symbol("a_b $")
    expected = -k * step * theta**2 / (b + other) - theta + sympy.sqrt(abs(t))
    expected += sympy.Function("net1")(theta)
    slopes = TEXT.to_sympy(values=False)
    assert list(slopes) == [theta, y]
    assert sympy.simplify(slopes[theta] - expected) == 0
    assert sympy.simplify(slopes[y] + 3 * sympy.Min(y, sympy.pi) / (y + 1)) == 0
    point = {theta: 1.5, u: 2, t: -4, other: 3}
    assert sympy.simplify(
        (TEXT.to_sympy()[theta] - expected.subs({k: 0.5, b: -2e-7})).subs(point)
    ) == pytest.approx(0)


def test_latex():
    assert TEXT.to_latex().split(r" \\ ") == [
        r"\begin{aligned} \mathrm{two} &= 2",
        r"\mathrm{rate} &= 0.5\,\left[1 < u\right]",
        r"\frac{d\theta_{1}}{dt} &= \frac{-\mathrm{rate}\,{\theta_{1}}^{\mathrm{two}}}"
        r"{-2 \cdot 10^{-7} + \mathrm{a\_b\ \unicode{36}}}"
        r" - \left(\theta_{1} - \sqrt{\left|t\right|}\right)"
        r" + \operatorname{net1}\left(\theta_{1}\right)",
        r"\frac{dy}{dt} &= -{\left(y + 1\right)}^{-1}\,\operatorname{min}\left(y, \pi\right)"
        r" \cdot 3 \end{aligned}",
    ]
