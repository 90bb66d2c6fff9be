"""The other tools. Each takes a case's data, and gives its best time and its answer."""

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from data import Arrays, Floats
from scipy import integrate, optimize, stats
from scipy.special import logsumexp, xlogy
from timing import best_time

Timing = tuple[float, float]


def timed(job: Callable[[], Any], answer: Callable[[Any], Any] = float) -> Timing:
    seconds, result = best_time(job)
    return seconds, float(answer(result))


def split(data: Any) -> Arrays:
    """A table stays a table, as it does for expfam."""
    if isinstance(data, Arrays):
        return data
    return Arrays(data.filter(regex="^x").astype(float), np.array(data.get("y", 0.0)))


def deviance(family: str, y: Any, mean: Any) -> float:
    units = {
        "gaussian": lambda: (y - mean) ** 2 / 2,
        "binomial": lambda: -xlogy(y, mean) - xlogy(1 - y, 1 - mean),
        "poisson": lambda: xlogy(y, y / mean) + mean - y,
        "gamma": lambda: np.log(mean / y) + y / mean - 1,
        "tweedie (1.5)": lambda: 2 * (np.sqrt(y) - np.sqrt(mean)) ** 2 / np.sqrt(mean),
    }
    return 2 * float(np.sum(units[family]()))


def r(data: Any, expression: str, preparation: str = "NULL") -> Timing:
    """It reads the data from the working directory."""
    script = Path(__file__).with_suffix(".R")
    seconds, answer = subprocess.check_output(
        ["Rscript", script, Path.cwd(), expression, preparation]
    ).split()[-2:]
    return float(seconds), float(answer)


def sklearn(data: Any, family: str, solver: str) -> Timing:
    from sklearn import linear_model

    x, y = split(data)
    options = {"solver": solver, "tol": 1e-6, "max_iter": 1000}
    if family in ("binomial", "multinomial"):
        model = linear_model.LogisticRegression(C=np.inf, **options)
        own = np.arange(len(y)), y.astype(int)
        return timed(lambda: model.fit(x, y), lambda m: -2 * m.predict_log_proba(x)[own].sum())
    if family == "gaussian":
        model = linear_model.Ridge(0, solver=solver)
    else:
        power = {"poisson": 1, "tweedie (1.5)": 1.5, "gamma": 2}[family]
        model = linear_model.TweedieRegressor(power=power, alpha=0, **options)
    return timed(lambda: model.fit(x, y), lambda m: deviance(family, y, m.predict(x)))


def glum(data: Any, family: str, formula: str | None = None) -> Timing:
    from glum import GeneralizedLinearRegressor

    link = {"binomial": "logit", "gaussian": "identity"}.get(family, "log")
    model = GeneralizedLinearRegressor(
        family=family, link=link, alpha=0, drop_first=True, gradient_tol=1e-6, formula=formula
    )

    def job() -> Arrays:
        x, y = data if isinstance(data, Arrays) else (data.dropna(), None)
        if y is None:
            x = x.astype(dict.fromkeys(x.select_dtypes(["object", "string"]), "category"))
            x, y = x.drop(columns="y"), x.y.to_numpy()
        model.fit(x, y)
        return Arrays(x, y)

    return timed(job, lambda rows: deviance(family, rows.y, model.predict(rows.x)))


def statsmodels(data: Any, model: str, answer: Callable[[Any], Any], **options: Any) -> Timing:
    """`answer` is timed too, since statsmodels computes on request."""
    import statsmodels.api as sm
    from statsmodels.othermod.betareg import BetaModel

    x, y = split(data)
    x = sm.add_constant(x)
    kind = BetaModel if model == "Beta" else getattr(sm, model)
    return timed(lambda: answer(kind(y, x).fit(disp=False, maxiter=500, **options)))


def predictions(data: Any, scored: bool) -> Timing:
    from sklearn import linear_model, metrics

    x, y = split(data)
    model = linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-9).fit(x, y)

    def job() -> float:
        chance = model.predict_proba(x)[:, 1]
        if not scored:
            return chance[0]
        metrics.log_loss(y, chance)
        return metrics.roc_auc_score(y, chance)

    return timed(job)


def numpyro_model(data: Any, family: str) -> Callable[[], None]:
    import numpyro

    numpyro.set_host_device_count(2)
    numpyro.enable_x64()
    import jax.numpy as jnp
    from numpyro import distributions

    x, y = map(np.asarray, split(data))

    def model() -> None:
        b = numpyro.sample("b", distributions.Normal(0, 2.5).expand([x.shape[1] + 1]))
        eta = b[0] + x @ b[1:]
        if family == "binomial":
            response = distributions.BernoulliLogits(eta)
        else:
            theta = numpyro.sample("theta", distributions.Exponential(0.5))
            response = distributions.NegativeBinomial2(jnp.exp(eta), theta)
        numpyro.sample("y", response, obs=y)

    return model


def numpyro_normal(data: Any, family: str) -> Timing:
    """A normal approximation by 1000 steps of stochastic VI, without compilation."""
    model = numpyro_model(data, family)
    import jax
    from numpyro import infer, optim

    guide = infer.autoguide.AutoMultivariateNormal(model)
    svi = infer.SVI(model, guide, optim.Adam(lambda k: 0.05 * 0.995**k), infer.Trace_ELBO())
    start = svi.init(jax.random.key(0))
    steps = jax.jit(lambda s: jax.lax.fori_loop(0, 1000, lambda _, s: svi.update(s)[0], s))
    run = steps.lower(start).compile()
    return timed(lambda: float(svi.get_params(run(start))["auto_loc"][1]))


def numpyro(data: Any, family: str, dense: bool) -> Timing:
    """For 1000 effective draws of the worst mean or variance, with warm-up but not compilation."""
    model = numpyro_model(data, family)
    import jax
    import jax.numpy as jnp
    from numpyro import diagnostics, infer

    def chain(key: Any) -> Any:
        sampler = infer.NUTS(model, dense_mass=dense)
        run = infer.MCMC(sampler, num_warmup=500, num_samples=1000, progress_bar=False)
        run.run(key)
        return jnp.column_stack(list(run.get_samples().values()))

    keys = jax.random.split(jax.random.key(0), 2)
    chains = jax.pmap(chain).lower(keys).compile()
    seconds, draws = best_time(lambda: np.asarray(chains(keys)))
    squares = (draws - draws.mean(axis=(0, 1))) ** 2
    effective = diagnostics.effective_sample_size(np.dstack([draws, squares])).min()
    return seconds * 1000 / effective, draws[:, :, 1].mean()


def scipy_fit(data: Any, name: str) -> Timing:
    family = getattr(stats, name)
    return timed(lambda: family.logpdf(data.y, *family.fit(data.y, floc=0)).sum())


def scipy_draws(count: int) -> Timing:
    return timed(lambda: np.random.default_rng(0).gamma(2.5, 1, count), np.mean)


def scipy_simulation(size: int) -> Timing:
    def job() -> float:
        samples = np.random.default_rng(0).gamma(2.5, 1, (2000, size))
        return np.var([stats.gamma.fit(sample, floc=0)[0] for sample in samples], ddof=1)

    return timed(job)


def scipy_divergences(shape: int) -> Timing:
    p, q = stats.gamma(shape).logpdf, stats.lognorm(1, scale=shape).logpdf
    parts = [
        lambda x: np.exp(p(x)) * (p(x) - q(x)),
        lambda x: np.exp(q(x)) * (q(x) - p(x)),
        lambda x: np.abs(np.exp(p(x)) - np.exp(q(x))),
        lambda x: np.exp((p(x) + q(x)) / 2),
    ]
    return timed(lambda: [integrate.tanhsinh(f, 0, np.inf) for f in parts], lambda v: v[0].integral)


def scipy_groups(data: Any) -> Timing:
    """Beta posteriors, their intervals, and each one's chance to be best, to three decimals."""

    def job() -> float:
        groups = data.groupby("g0", observed=True).y
        hits = groups.sum().to_numpy()
        posterior = stats.beta(1 + hits, 1 + groups.size().to_numpy() - hits)
        posterior.interval(0.95)
        x = np.linspace(*np.quantile(posterior.interval(1 - 1e-9), [0, 1]), 500)[:, None]
        return np.trapezoid(posterior.pdf(x)[:, 2] * posterior.cdf(x)[:, :2].prod(axis=1), x[:, 0])

    return timed(job)


def least_dual(centred: Floats) -> float:
    """The most entropy, on states with these features less their wanted means."""

    def dual(natural: Floats) -> tuple[float, Floats]:
        exponents = centred @ natural
        value = logsumexp(exponents)
        return value, np.exp(exponents - value) @ centred

    method = "BFGS" if centred.shape[1] < 10 else "L-BFGS-B"
    return optimize.minimize(dual, np.zeros(centred.shape[1]), (), method, True, tol=1e-9).fun


def scipy_maxent(size: int) -> Timing:
    x = np.linspace(0, 1, size)
    return timed(lambda: least_dual(np.column_stack([x - 0.3, x**2 - 0.15])))


def gaussian_mixture(data: Any, counts: range) -> Timing:
    from sklearn.mixture import GaussianMixture

    x = split(data).x
    options = {"tol": 1e-6, "max_iter": 1000, "n_init": 3, "random_state": 0}
    return timed(lambda: -min(GaussianMixture(k, **options).fit(x).bic(x) for k in counts))


def mixture_draws(data: Any) -> Timing:
    from sklearn.mixture import GaussianMixture

    model = GaussianMixture(3, random_state=0).fit(split(data).x[:10_000])
    return timed(lambda: model.sample(len(data))[0], lambda draws: draws[:, 0].std())


def variational_mixture(data: Any, most: int) -> Timing:
    from sklearn.mixture import BayesianGaussianMixture

    x = split(data).x
    model = BayesianGaussianMixture(n_components=most, tol=1e-6 * len(x), n_init=3, random_state=0)
    return timed(lambda: model.set_params(max_iter=1000).fit(x), lambda m: m.score(x) * len(x))


def factor_analysis(data: Any, count: int) -> Timing:
    from sklearn.decomposition import FactorAnalysis

    x = split(data).x
    return timed(lambda: FactorAnalysis(count).fit(x), lambda m: m.score(x) * len(x))


def pseudo_likelihood(data: pd.DataFrame, fields: Floats, hidden: Floats, joins: Floats) -> float:
    """Of a restricted machine: each unit's log-probability given the others, for 1000 rows."""
    x = data[:1000].to_numpy(float)
    odds = x @ joins + hidden
    own = np.logaddexp(0, odds).sum(axis=1)
    total = 0.0
    for j in range(x.shape[1]):
        flip = 1 - 2 * x[:, j]
        other = np.logaddexp(0, odds + np.outer(flip, joins[j])).sum(axis=1) + flip * fields[j]
        total -= np.logaddexp(0, other - own).mean()
    return total


def enumerated_machine(data: Any) -> Timing:
    def job() -> float:
        x = split(data).x.to_numpy()
        i, j = np.triu_indices(x.shape[1])
        states = 1.0 * (np.arange(2 ** x.shape[1])[:, None] >> np.arange(x.shape[1]) & 1)
        centred = states[:, i] * states[:, j] - (x.T @ x / len(x))[i, j]
        return -len(x) * least_dual(centred)

    return timed(job)


def restricted_machine(data: Any, hidden: int) -> Timing:
    """With the best of the rates and batches that were tried."""
    from sklearn.neural_network import BernoulliRBM

    x = split(data).x
    return timed(
        lambda: BernoulliRBM(hidden, learning_rate=0.02, random_state=0).fit(x),
        lambda m: pseudo_likelihood(
            data, m.intercept_visible_, m.intercept_hidden_, m.components_.T
        ),
    )
