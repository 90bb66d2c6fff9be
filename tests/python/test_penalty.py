"""The elastic net, checked by its conditions for an optimum in plain NumPy."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import LINKS
from scipy import sparse, special

import expfam as ef

# For each: the link, the variance, and a draw from a linear predictor.
MODELS = {
    "gaussian": ("identity", np.ones_like, lambda r, e: r.normal(e)),
    "binomial": ("logit", lambda m: m * (1 - m), lambda r, e: r.binomial(1, special.expit(e))),
    "quasibinomial": (
        "probit",
        lambda m: m * (1 - m),
        lambda r, e: r.binomial(4, special.ndtr(e)) / 4,
    ),
    "poisson": ("log", lambda m: m, lambda r, e: r.poisson(np.exp(e))),
    "gamma": ("log", np.square, lambda r, e: r.gamma(3, np.exp(e) / 3)),
    "invgauss": ("log", lambda m: m**3, lambda r, e: r.wald(np.exp(e), 20)),
    "negbinomial(theta=2)": (
        "log",
        lambda m: m + m**2 / 2,
        lambda r, e: r.poisson(r.gamma(2, np.exp(e) / 2)),
    ),
    "tweedie(power=1.5)": ("log", lambda m: m**1.5, lambda r, e: r.gamma(r.poisson(np.exp(e)))),
    "beta(precision=8)": (
        "logit",
        None,
        lambda r, e: r.beta(8 * special.expit(e), 8 * special.expit(-e)),
    ),
    "multinomial": ("logit", None, lambda r, e: np.digitize(r.logistic(e), [-0.5, 1])),
}


def sample(family, rows=150, columns=12, seed=0, density=1.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns)) + 0.6 * rng.normal(size=(rows, 1))
    x *= rng.random(x.shape) < density
    y = MODELS[family][2](rng, 0.2 + x[:, :4] @ [0.5, -0.4, 0.3, -0.2])
    return x * 10 ** rng.uniform(-2, 2, columns), y.astype(float), rng


def slopes(family, y, eta):
    """Of each row's log-likelihood, in its linear predictors."""
    if family == "multinomial":
        return np.eye(3)[y.astype(int)] - special.softmax(np.c_[0 * y, eta], axis=1)
    mean, complement, slope = LINKS[MODELS[family][0]](eta[:, 0])
    if family.startswith("beta"):
        centre = special.digamma(8 * mean) - special.digamma(8 * complement)
        return (8 * slope * (special.logit(y) - centre))[:, None]
    return ((y - mean) * slope / np.maximum(MODELS[family][1](mean), 1e-300))[:, None]


def violation(family, x, y, estimate, penalty, alpha=1, weights=None, offset=0, intercept=True):
    """The largest breach of the conditions, in standardised columns."""
    w = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    centre = w @ x
    scale = np.sqrt(w @ (x - centre) ** 2)
    b = estimate.reshape(-1, x.shape[1] + intercept).T
    eta = x @ b[intercept:] + intercept * b[0] + np.reshape(offset, (-1, 1))
    pull = w[:, None] * slopes(family, y, eta)
    gradient = (x - intercept * centre).T @ pull / scale[:, None]
    b = b[intercept:] * scale[:, None]
    if family == "multinomial":
        # Only differences are printed. The penalty is least at a shift that is among these.
        b = np.c_[0 * scale, b]
        means = [-b.mean(axis=1) + s * alpha / (3 * max(1 - alpha, 1e-9)) for s in (-1, 1)]
        tried = b + np.array([*-b.T, *means])[:, :, None]
        cost = np.sum(alpha * abs(tried) + (1 - alpha) * tried**2 / 2, axis=2)
        b = tried[cost.argmin(axis=0), np.arange(len(b))]
        b[abs(b) < 1e-13] = 0
    gradient -= penalty * (1 - alpha) * b
    breach = np.where(
        b == 0, abs(gradient) - penalty * alpha, abs(gradient - penalty * alpha * np.sign(b))
    )
    return max(breach.max(), intercept * abs(pull.sum(axis=0)).max())


def net(family, x, y, penalty, **options):
    return ef.fit_arrays(x, y, family, link=MODELS[family][0], lambda_=penalty, **options)


@pytest.mark.parametrize("family", MODELS)
@pytest.mark.parametrize("alpha", [0, 0.3, 1])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(150, 12), (40, 90)])
def test_one_lambda_is_optimal(family, alpha, intercept, shape):
    x, y, rng = sample(family, *shape)
    options = {"alpha": alpha, "intercept": intercept, "weights": rng.uniform(0.2, 3, len(y))}
    if family != "multinomial":
        options["offset"] = rng.normal(0, 0.2, len(y))
    fit = net(family, x, y, 0.04, **options)
    assert violation(family, x, y, fit.estimate, 0.04, **options) < 1e-7
    assert np.isnan(fit.std_error).all()


@pytest.mark.parametrize("family", MODELS)
@pytest.mark.parametrize("alpha", [0.5, 1])
def test_each_row_of_a_path_is_optimal(family, alpha):
    x, y, _ = sample(family)
    fit = net(family, x, y, "path", alpha=alpha)
    path = fit.path
    assert_allclose(path.lambda_, path.lambda_[0] * np.geomspace(1, 1e-4, 100))
    assert path.nonzero[0] == 0 < path.nonzero[1]
    assert violation(family, x, y, path.coefficients[0], path.lambda_[0] * 0.999, alpha) > 1e-6
    for penalty, estimate in zip(path.lambda_, path.coefficients, strict=True):
        assert violation(family, x, y, estimate, penalty, alpha) < 1e-5
    assert_array_equal(fit.estimate, path.coefficients[-1])
    assert fit.deviance == pytest.approx(path.deviance[-1], rel=1e-8)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "multinomial"])
@pytest.mark.parametrize("shape", [(300, 3000), (20_000, 100)])
def test_screening_misses_no_column(family, shape):
    x, y, _ = sample(family, *shape)
    path = net(family, x, y, "path").path
    assert path.lambda_[-1] / path.lambda_[0] == pytest.approx(
        1e-4 if shape[0] > shape[1] else 0.01
    )
    for k in (1, 20, 45, 70, 99):
        assert violation(family, x, y, path.coefficients[k], path.lambda_[k]) < 2e-4
    penalty = path.lambda_[35]
    assert violation(family, x, y, net(family, x, y, penalty).estimate, penalty) < 1e-7


@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial"])
@pytest.mark.parametrize(
    "layout", [np.array, np.asfortranarray, sparse.csr_array, sparse.csc_array]
)
@pytest.mark.parametrize("shape", [(200, 20), (400, 900)])
def test_layouts(family, layout, shape):
    x, y, rng = sample(family, *shape, density=0.15)
    options = {"alpha": 0.8, "weights": rng.integers(0, 4, len(y)).astype(float)}
    fit = net(family, layout(x), y, 0.03, **options)
    assert violation(family, x, y, fit.estimate, 0.03, **options) < 1e-7


@pytest.mark.parametrize("family", ["gaussian", "poisson", "multinomial"])
@pytest.mark.parametrize(("rows", "levels"), [(200, 5), (6000, 300)])
def test_factors_and_interactions(family, rows, levels):
    x, y, rng = sample(family, rows, 4)
    g, h = rng.permutation(rows) % levels, rng.integers(0, 3, rows)
    data = {"y": y, "x": x[:, 0], "g": g, "h": h}
    fit = ef.fit("y ~ x + factor(g) + factor(h) + x:factor(h)", data, family, lambda_=0.01)
    dummies = np.eye(3)[h][:, 1:]
    design = np.c_[x[:, 0], np.eye(levels)[g][:, 1:], dummies, dummies * x[:, :1]]
    assert violation(family, design, y, fit.estimate, 0.01) < 1e-7


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "multinomial"])
def test_timestamps_duplicates_and_constants(family):
    x, y, _ = sample(family)
    x[:, 0] = np.round(1e4 * x[:, 0] / x[:, 0].std())
    plain = net(family, x, y, 0.01).predict(x)
    x[:, 0] += 1.7e9
    x = np.c_[x, x[:, 1], -2 * x[:, 2], np.full(len(y), 0.1)]
    fit = net(family, x, y, 0.01)
    assert_allclose(fit.predict(x), plain, atol=1e-6)
    assert fit.estimate[-1] == 0
    assert [warning.code for warning in fit.warnings] == ["constant"]


@pytest.mark.parametrize(("family", "penalty"), [("poisson", 1e-4), ("multinomial", 1e-3)])
def test_a_small_lambda_with_more_columns_than_rows(family, penalty):
    x, y, _ = sample(family, 60, 200)
    assert violation(family, x, y, net(family, x, y, penalty).estimate, penalty) < 1e-7


def test_a_path_over_nearly_equal_columns():
    x, y, _ = sample("binomial", 500, 60)
    x /= x.std(axis=0)
    x = x[:, :1] + 0.01 * x
    fit = net("binomial", x, y, "path")
    assert len(fit.path) == 100
    assert violation("binomial", x, y, fit.estimate, fit.lambda_) < 1e-6


def test_a_response_far_from_zero():
    x, y, _ = sample("gaussian")
    near, far = (net("gaussian", x, y + shift, 0.05).estimate[1:] for shift in (0, 1e9))
    assert_allclose(far, near, rtol=1e-4)


def test_frequencies_repeat_rows_and_missing_rows_drop():
    x, y, rng = sample("poisson")
    times = rng.integers(0, 4, len(y))
    times[0] = 0
    long = net("poisson", x.repeat(times, axis=0), y.repeat(times), 0.05)
    x[0, 3], times[0] = np.nan, 2
    short = net("poisson", x, y, 0.05, frequency=times)
    assert_allclose(short.estimate, long.estimate, rtol=1e-6)
    assert_allclose([short.aic, short.bic], [long.aic, long.bic])
    assert short.df_residual == short.n - np.count_nonzero(short.estimate)


@pytest.mark.parametrize(
    ("family", "shape"), [("negbinomial(theta=2)", "theta"), ("beta(precision=8)", "precision")]
)
def test_a_shape_is_held_at_its_plain_estimate(family, shape):
    x, y, _ = sample(family)
    name = family.split("(")[0]
    value = getattr(ef.fit_arrays(x, y, name), shape)
    fit = ef.fit_arrays(x, y, name, lambda_=0.05)
    held = ef.fit_arrays(x, y, f"{name}({shape}={value!r})", lambda_=0.05)
    assert_allclose(fit.estimate, held.estimate, rtol=1e-6)
    wide = ef.fit_arrays(x[:40], y[:40], name, lambda_=0.05)
    assert "shape_from_null" in [warning.code for warning in wide.warnings]


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("size", [1, 3])
def test_leaving_out_each_row_or_cluster(family, size):
    x, y, rng = sample(family, 24, 5)
    w, offset, labels = rng.uniform(0.5, 2, 24), rng.normal(0, 0.2, 24), np.arange(24) // size
    options = {"folds": 24 // size, "cluster": labels if size > 1 else None}
    fit = net(family, x, y, "cv1se", weights=w, offset=offset, **options)
    path, shares = fit.path, np.bincount(labels, w) / w.sum()
    for k in (0, 10, 30, 80):
        mean = np.empty(24)
        for out in labels == np.unique(labels)[:, None]:
            rest = net(
                family, x[~out], y[~out], path.lambda_[k], weights=w[~out], offset=offset[~out]
            )
            mean[out] = rest.predict(x[out], offset=offset[out])
        loss = (y - mean) ** 2 if family == "gaussian" else 2 * special.kl_div(y, mean)
        folds = np.bincount(labels, w * loss) / np.bincount(labels, w)
        error = np.sqrt(shares @ (folds - shares @ folds) ** 2 / (len(folds) - 1))
        assert_allclose([path.cv_deviance[k], path.cv_std_error[k]], [shares @ folds, error], 1e-4)
    best = path.cv_deviance.argmin()
    within = path.cv_deviance <= path.cv_deviance[best] + path.cv_std_error[best]
    assert (path.lambda_min, fit.lambda_) == (path.lambda_[best], path.lambda_[within][0])
    assert violation(family, x, y, fit.estimate, fit.lambda_, weights=w, offset=offset) < 1e-7


@pytest.mark.parametrize(("family", "shape"), [("binomial", (9000, 15)), ("multinomial", (90, 60))])
def test_folds_depend_on_the_seed_alone(family, shape):
    x, y, _ = sample(family, *shape)
    one, two, other = (
        net(family, x, y, "cv", folds=3, lambda_min_ratio=0.02, threads=threads, seed=seed)
        for threads, seed in [(1, 5), (2, 5), (2, 6)]
    )
    assert one.to_dict() == two.to_dict()
    assert (one.path.cv_deviance != other.path.cv_deviance).any()


@pytest.mark.parametrize("family", ["poisson", "multinomial"])
def test_saving_and_predicting(family, tmp_path):
    x, y, _ = sample(family)
    fit = net(family, x, y, "cv", alpha=0.5, folds=3)
    fit.save(tmp_path / "model.json")
    eta = np.c_[np.ones(len(y)), x] @ fit.estimate.reshape(-1, 13).T
    mean = np.exp(eta[:, 0]) if family == "poisson" else special.softmax(np.c_[0 * y, eta], axis=1)
    for model in (fit, ef.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fit))):
        assert_allclose(model.predict(x), mean, rtol=1e-12)
        assert (model.lambda_, model.alpha) == (fit.lambda_, 0.5)
    if family == "poisson":
        assert np.isnan(fit.predict(x, intervals=True).conf_low).all()


TABLE = b"y,x,z\n1,1,0\n3,2,1\n2,3,1\n6,4,0\n5,5,1\n9,6,1\n"


def test_command(run):
    table = np.loadtxt(TABLE.splitlines()[1:], delimiter=",")
    options = ["--lambda", "0.2", "--alpha", "0.5", "--json"]
    result = json.loads(run("fit", "-", "y ~ .", *options, stdin=TABLE)[0])
    estimate = np.array([row["estimate"] for row in result["coefficients"]])
    assert violation("gaussian", table[:, 1:], table[:, 0], estimate, 0.2, 0.5) < 1e-7
    assert result["nonzero"] == np.count_nonzero(estimate[1:])
    assert result["aic"] is None


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ("--lambda -1", "lambda"),
        ("--lambda best", "cv1se"),
        ("--lambda 1 --alpha 2", "alpha"),
        ("--alpha 0.5", "lambda"),
        ("--lambda cv", "6 rows"),
        ("--lambda cv --folds 1", "folds"),
        ("--lambda path --lambda-min-ratio 1", "ratio"),
        ("--lambda 1 --vcov hc1", "errors"),
    ],
)
def test_bad_options(run, options, word):
    assert word in run("fit", "-", "y ~ .", *options.split(), stdin=TABLE, status=2)[1]
