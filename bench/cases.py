"""Each job, stated once for C++, the command and Python; its data; and its peers."""

from functools import partial
from typing import Any

import data
import peers
from fits import FAMILIES, INFERENCE, SHAPES, SLOW, SLOWER, Case, Peers, likelihood, r, rows


def with_model(verb: str, answer: Any, others: Peers) -> Case:
    """The model is a logistic one of the same rows."""
    return Case(rows("binomial"), verb, [], {}, lambda result, _: answer(result), others, 1e-5)


def size_alone(_: Any, size: int) -> int:
    return size


def mixture(count: int, columns: int, others: Any, answer: Any, **options: Any) -> Case:
    make = partial(data.clusters, count=count, columns=columns)
    options["family"] = "mvnormal"
    return Case(
        make, "mixture", ["."], options, answer, {"scikit-learn": others}, 1e-9, True, SLOWER
    )


def estimate(family: str, name: str) -> Case:
    others = {"SciPy": partial(peers.scipy_fit, name=name)}
    return Case(data.amounts, "estimate", ["y"], {"family": family}, likelihood, others)


RAKE = """suppressMessages(library(survey)); targets <- split(read.csv('targets.csv'), ~variable)
margins <- lapply(targets, function(t) setNames(t[2:3], c(t$variable[1], 'Freq')))"""

OTHERS = {
    "predict": with_model(
        "predict", lambda p: p[0], {"scikit-learn": partial(peers.predictions, scored=False)}
    ),
    "score": with_model(
        "score", lambda s: s.auc, {"scikit-learn": partial(peers.predictions, scored=True)}
    ),
    "estimate-gamma": estimate("gamma", "gamma"),
    "estimate-weibull": estimate("weibull", "weibull_min"),
    "update": Case(
        data.conversions,
        "update",
        ["y"],
        {"likelihood": "bernoulli", "prior": "beta(1, 1)", "by": "g0"},
        lambda result, _: result.to_dict()["groups"][2]["prob_best"],
        {"pandas and SciPy": peers.scipy_groups},
        1e-3,
    ),
    "calibrate": Case(
        data.sample_survey,
        "calibrate",
        [],
        {"targets": "targets.csv", "weights": "w"},
        lambda result, _: result.effective_n,
        {
            "survey": r(
                "w <- weights(rake(svydesign(~1, weights = ~w, data = d),"
                "lapply(names(margins), reformulate), margins, list(maxit = 999, epsilon = 1e-9)));"
                "sum(w)^2 / sum(w^2)",
                RAKE,
            )
        },
        sizes=SLOW,
    ),
    "mixture": mixture(
        8,
        10,
        partial(peers.gaussian_mixture, counts=range(8, 9)),
        lambda m, _: -m.bic,
        components=8,
    ),
    "mixture-auto": mixture(
        3, 4, partial(peers.gaussian_mixture, counts=range(1, 10)), lambda m, _: -m.bic
    ),
    "mixture-vb": mixture(
        3, 4, partial(peers.variational_mixture, most=8), likelihood, components=8, method="vb"
    ),
    "sample": Case(
        partial(data.clusters, count=3, columns=4),
        "sample",
        [],
        {"n": "{}"},
        lambda draws, _: draws[:, 0].std(),
        {"scikit-learn": peers.mixture_draws},
        0.2,
    ),
    "factor": Case(
        data.factors,
        "factor",
        ["."],
        {"components": 5},
        likelihood,
        {"scikit-learn": partial(peers.factor_analysis, count=5)},
        1e-9,
        True,
    ),
    "boltzmann": Case(
        partial(data.bits, columns=256),
        "boltzmann",
        ["."],
        {"hidden": 64, "epochs": 10},
        lambda m, table: peers.pseudo_likelihood(table, m.fields, m.hidden_fields, m.couplings),
        {"scikit-learn": partial(peers.restricted_machine, hidden=64)},
        0,
        True,
        SLOWER,
    ),
    "boltzmann-exact": Case(
        partial(data.bits, columns=12),
        "boltzmann",
        ["."],
        {},
        likelihood,
        {"SciPy": peers.enumerated_machine},
        sizes=(5000, 100_000, 1_000_000),
    ),
    # These have no table, and "{}" stands for the size.
    "draws": Case(
        size_alone,
        "dist",
        ["gamma(2.5, 1)"],
        {"sample": "{}"},
        lambda draws, _: draws.mean(),
        {"NumPy": peers.scipy_draws},
        0.1,
    ),
    "simulate": Case(
        size_alone,
        "simulate",
        ["gamma(2.5, 1)"],
        {"n": "{}"},
        lambda result, _: result.to_dict()["results"][0]["variance"],
        {"SciPy": peers.scipy_simulation},
        0.3,
        sizes=(30, 1000, 10_000),
    ),
    "divergence": Case(
        size_alone,
        "divergence",
        ["gamma({}, 1)", "lognormal({log}, 1)"],
        {},
        lambda result, _: result.kl,
        {"SciPy": peers.scipy_divergences},
        sizes=(2, 10, 100),
    ),
    "maxent": Case(
        size_alone,
        "maxent",
        [],
        {"support": "{}", "moment": ["x=0.3", "x^2=0.15"]},
        lambda result, _: result.entropy,
        {"SciPy": peers.scipy_maxent},
        sizes=(10, 500, 5000),  # an argument of a command holds no more
    ),
}

CASES = FAMILIES | SHAPES | INFERENCE | OTHERS
