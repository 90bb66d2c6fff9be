"""Multinomial regression against its score equations, and separation against linear programs."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import limit_of, separation
from scipy import sparse, special, stats
from test_families import codes, random_design

import expfam as ef


def random_classes(seed, rows=150, strength=0.4):
    rng = np.random.default_rng(seed)
    terms, data, x, z = random_design(rng, rows)
    count = int(rng.integers(2, 5))
    eta = z @ rng.normal(0, strength, (z.shape[1], count))
    y = (eta + rng.gumbel(size=eta.shape)).argmax(axis=1)
    y[:count] = range(count)
    return f"y ~ {terms}", data | {"y": y}, x


def solve(formula, data, **options):
    return ef.fit(formula, data, "multinomial", weights="w", frequency="f", **options)


def wide(table, name, fit):
    return np.column_stack([table[f"{name}[{c}]"] for c in fit.classes])


def chances(x, estimate):
    return special.softmax(np.c_[np.zeros(len(x)), x @ estimate.reshape(-1, x.shape[1]).T], axis=1)


def parts(x, y, weights, p):
    """In an orthonormal basis, each row's scores and the information; and the way back."""
    q, r = np.linalg.qr(x)
    unit, p = np.eye(p.shape[1] - 1), p[:, 1:]
    scores = ((y[:, None] == 1 + np.arange(len(unit))) - p)[:, :, None] * q[:, None]
    curvature = weights[:, None, None] * p[:, :, None] * (unit - p[:, None])
    information = np.einsum("ikl,ia,ib->kalb", curvature, q, q).reshape(scores[0].size, -1)
    return scores.reshape(len(y), -1), information, np.kron(unit, np.linalg.inv(r))


def check(fit, x, y, weights, p=None):
    p = chances(x, fit.estimate) if p is None else p
    scores, information, back = parts(x, y, weights, p)
    values, vectors = np.linalg.eigh(information)
    root = vectors[:, values > 1e-13] / np.sqrt(values[values > 1e-13])
    assert np.linalg.norm(weights @ scores @ root) < 1e-5
    finite = np.isfinite(fit.estimate)
    assert_allclose(fit.std_error[finite], np.linalg.norm(back @ root, axis=1)[finite], rtol=1e-5)
    value = weights @ np.log(p[np.arange(len(y)), y])
    assert_allclose([fit.log_likelihood, fit.deviance], [value, -2 * value], rtol=1e-8, atol=1e-8)


def test_random_models_solve_their_score_equations():
    for seed in range(90):
        formula, data, x = random_classes(seed)
        fit, weights = solve(formula, data), data["w"] * data["f"]
        check(fit, x, data["y"], weights)
        totals = np.bincount(data["y"], weights)
        if "0 +" not in formula:
            assert fit.null_deviance == pytest.approx(-2 * totals @ np.log(totals / totals.sum()))
        assert fit.df_residual == data["f"].sum() * (len(totals) - 1) - len(fit.estimate)
        assert fit.aic == pytest.approx(fit.deviance + 2 * len(fit.estimate))


def check_separation(formula, data, x):
    """A row of the linear program is one row's own class against one other."""
    fit, y = solve(formula, data), data["y"]
    unit = np.eye(y.max() + 1)[:, 1:]
    row, rival = np.nonzero(y[:, None] != np.arange(len(unit)))
    q, r = np.linalg.qr(x)
    signed = ((unit[y[row]] - unit[rival])[:, :, None] * q[row, None]).reshape(len(row), -1)
    barred = separation(signed, np.ones(len(row)))[0]
    assert ("separation" in codes(fit)) == barred.any()
    back = np.kron(unit[1:], np.linalg.inv(r))
    limits = [
        limit_of(b / np.linalg.norm(b), signed, signed[:0]) if barred.any() else 0 for b in back
    ]
    assert_array_equal(np.where(np.isfinite(fit.estimate), 0, fit.estimate), limits)
    p = pickle.loads(pickle.dumps(fit)).predict(data)
    assert not p[row[barred], rival[barred]].any()
    assert_allclose(p.sum(axis=1), 1)
    check(fit, x, y, data["w"] * data["f"], p)
    return barred.any()


def test_separation_agrees_with_linear_programs():
    assert sum(check_separation(*random_classes(seed, 20, 1.5)) for seed in range(20)) > 8


@pytest.mark.parametrize("cell", range(6))
def test_an_empty_cell(cell):
    counts = np.array([7.0, 12, 5, 4, 9, 11])
    counts[cell] = 0
    data = {"y": list("abcabc"), "g": list("uuuvvv"), "f": counts}
    fit = ef.fit("y ~ g", data, "multinomial", frequency="f")
    counts = counts.reshape(2, 3)
    totals = counts.sum(axis=1, keepdims=True)
    table = fit.predict({"g": ["u", "v"]}, intervals=True)
    with np.errstate(all="ignore"):
        odds = np.log(counts[:, 1:] / counts[:, :1])
        middle, error = special.logit(counts / totals), np.sqrt(1 / counts + 1 / (totals - counts))
        low = special.expit(middle - stats.norm.ppf(0.975) * error)
    assert codes(fit) == {"separation"}
    assert_allclose(fit.estimate, np.c_[odds[0], odds[1] - odds[0]].ravel(), atol=1e-7)
    assert_allclose(wide(table, "prediction", fit), counts / totals, atol=1e-8)
    assert_allclose(wide(table, "link", fit)[:, 1:], odds, atol=1e-7)
    assert_allclose(wide(table, "conf_low", fit), np.where(counts > 0, low, np.nan), rtol=1e-6)


def test_a_number_separates_all_classes():
    fit = ef.fit("y ~ x", {"y": list("aabbcc"), "x": [1, 2, 4, 5, 7, 8]}, "multinomial")
    assert_array_equal(fit.estimate, [-np.inf, np.inf, -np.inf, np.inf])
    assert fit.deviance == 0
    p = fit.predict({"x": [0, 4.5, 9, 3]})
    assert_array_equal(p[:3], np.eye(3))
    assert np.isnan(p[3, :2]).all()


def test_intervals_and_saved_models(tmp_path):
    for seed in range(5):
        formula, data, x = random_classes(seed)
        fit = solve(formula, data)
        fit.save(tmp_path / "model.json")
        loaded, p = ef.load(tmp_path / "model.json"), chances(x, fit.estimate)
        assert loaded.to_dict() == fit.to_dict()
        table = loaded.predict(data, intervals=True, level=0.9)
        assert_allclose(wide(table, "prediction", fit), p, rtol=1e-8)
        for k, name in enumerate(fit.classes):
            slopes = (np.eye(p.shape[1])[k] - p)[:, 1:] / (1 - p[:, [k]])
            slopes = (slopes[:, :, None] * x[:, None]).reshape(len(x), -1)
            reach = stats.norm.ppf(0.95) * np.sqrt((slopes @ fit.covariance * slopes).sum(axis=1))
            high = special.expit(special.logit(p[:, k]) + reach)
            assert_allclose(table[f"conf_high[{name}]"], high, rtol=1e-6)


def test_a_far_row_keeps_its_interval():
    data = random_classes(0)[1]
    fit = ef.fit("y ~ b", data | {"y": np.arange(150) % 3}, "multinomial")
    table = fit.predict({"b": [1e6]}, intervals=True)
    assert_array_equal([wide(table, "conf_low", fit), 1 - wide(table, "conf_high", fit)], 0)


def test_robust_errors():
    for seed in range(5):
        formula, data, x = random_classes(seed)
        data |= {"f": np.ones(150), "c": np.arange(150) // 5}
        robust, clustered = solve(formula, data, vcov="hc0"), solve(formula, data, cluster="c")
        scores, information, back = parts(x, data["y"], data["w"], chances(x, robust.estimate))
        moves = data["w"][:, None] * scores @ np.linalg.solve(information, back.T)
        assert_allclose(robust.std_error, np.linalg.norm(moves, axis=0), rtol=1e-5)
        moves = moves.reshape(30, 5, -1).sum(axis=1) * (30 / 29) ** 0.5
        assert_allclose(clustered.std_error, np.linalg.norm(moves, axis=0), rtol=1e-5)


def test_aliasing_anova_and_another_reference():
    data = random_classes(0)[1] | {"y": np.array(list("pqr"))[np.arange(150) ** 2 % 7 % 3]}
    fits = [ef.fit(f"y ~ {terms}", data, "multinomial") for terms in ("1", "b", "b + g")]
    terms = ef.anova("y ~ b + g", data, "multinomial").terms
    assert_allclose(terms.deviance, -np.diff([fit.deviance for fit in fits]), rtol=1e-6)
    assert_array_equal(terms.df, np.diff([len(fit.estimate) for fit in fits]))
    assert_allclose(terms.p_value, stats.chi2.sf(terms.deviance, terms.df))
    aliased = ef.fit("y ~ b + I(3 * b - 1)", data, "multinomial")
    assert codes(aliased) == {"aliased"}
    assert_allclose(aliased.estimate, np.insert(fits[1].estimate, [2, 4], np.nan), atol=1e-7)
    assert_allclose(aliased.predict(data), fits[1].predict(data), atol=1e-7)
    moved = ef.fit('relevel(y, ref="q") ~ b', data, "multinomial")
    assert moved.classes == ["q", "p", "r"]
    assert_allclose(moved.predict(data), fits[1].predict(data)[:, [1, 0, 2]], atol=1e-7)


def test_arrays_dense_sparse_and_incomplete():
    _, data, x = random_classes(4)
    y, w = data["y"], data["w"]
    for matrix in x, np.asfortranarray(x), sparse.csr_array(x), sparse.csc_array(x):
        fit = ef.fit_arrays(matrix, y, "multinomial", weights=w, intercept=False)
        check(fit, x, y, w, fit.predict(matrix))
    x[-1, 1] = np.nan
    fit = ef.fit_arrays(x, y, "multinomial", weights=w, intercept=False)
    assert fit.n_dropped == 1
    check(fit, x[:-1], y[:-1], w[:-1])
    assert np.isnan(fit.predict(x)[-1]).all()


def test_many_rows_on_any_number_of_threads():
    formula, data, x = random_classes(4, 150_000)
    fit = solve(formula, data, threads=1)
    assert solve(formula, data, threads=3).to_dict() == fit.to_dict()
    check(fit, x, data["y"], data["w"] * data["f"])


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ offset(x)", {}, "offset"),
        ("same ~ x", {}, "in every row"),
        ("x ~ 1", {}, "100"),
        ("y ~ x", {"link": "probit"}, "logit"),
    ],
)
def test_bad_input_is_named(formula, options, words):
    data = {"y": list("abc") * 40, "same": ["a"] * 120, "x": np.arange(120)}
    with pytest.raises(ef.InputError, match=words):
        ef.fit(formula, data, "multinomial", **options)
