"""The regressions among the cases."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import data
import peers

Peers = dict[str, Callable[[Any], peers.Timing]]


class Case(NamedTuple):
    make: Callable[[Any, int], Any]
    verb: str
    words: list[str]
    options: dict[str, Any]
    # From Python's result and the data. A peer's must agree with it, or with `floor` not pass it.
    answer: Callable[[Any, Any], float]
    peers: Peers
    tolerance: float = 1e-6
    floor: bool = False
    # Small, large, and ten times that.
    sizes: tuple[int, int, int] = (1000, 100_000, 1_000_000)


def fit(make: Any, formula: str, others: Peers, answer: Any = None, **options: Any) -> Case:
    fields = {name: options.pop(name) for name in Case._field_defaults if name in options}
    read = answer or (lambda result: result.deviance)
    return Case(make, "fit", [formula], options, lambda result, _: read(result), others, **fields)


def rows(family: str, numbers: int = 20, **options: Any) -> Any:
    return partial(data.regression, family=family, numbers=numbers, **options)


def r(expression: str, preparation: str = "NULL") -> Any:
    return partial(peers.r, expression=expression, preparation=preparation)


def sklearn(family: str) -> Peers:
    solvers = ["cholesky"] if family == "gaussian" else ["newton-cholesky", "lbfgs"]
    return {f"scikit-learn {s}": partial(peers.sklearn, family=family, solver=s) for s in solvers}


def statsmodels(model: str, answer: Any, **options: Any) -> Peers:
    return {"statsmodels": partial(peers.statsmodels, model=model, answer=answer, **options)}


def glum(family: str, formula: str | None = None) -> Peers:
    return {"glum": partial(peers.glum, family=family, formula=formula)}


def fixest(formula: str, family: str = "poisson", answer: str = "deviance(m)") -> Peers:
    return {"fixest": r(f"m <- fixest::feglm({formula}, d, {family}); {answer}")}


def plus(prefix: str, count: int) -> str:
    return " + ".join(f"{prefix}{j}" for j in range(count))


def slope(result: Any) -> float:
    return result.estimate[1]


def error(result: Any) -> float:
    return result.std_error[1]


def likelihood(result: Any, _: Any = None) -> float:
    return result.log_likelihood


def posterior(family: str, method: str, *priors: str) -> Case:
    masses = {"diagonal": False, "dense": True}
    others = {
        f"NumPyro {k}": partial(peers.numpyro, family=family, dense=v) for k, v in masses.items()
    }
    if method in ("vi", "ep"):
        others["NumPyro SVI"] = partial(peers.numpyro_normal, family=family)
    return fit(
        rows(family),
        "y ~ .",
        others,
        slope,
        family=family,
        method=method,
        prior=["normal(0, 2.5)", "(Intercept)=normal(0, 2.5)", *priors],
        tolerance=0.1,
        sizes=(200, 2000, 20_000),
    )


ALL = "y ~ ."
X4, X10, X20 = plus("x", 4), plus("x", 10), plus("x", 20)
LOGIT = sklearn("binomial") | glum("binomial") | statsmodels("Logit", lambda m: -2 * m.llf)
TARIFF = glum("poisson") | fixest(f"y ~ {X4} | {plus('g', 6)}")
SLOW = (1000, 20_000, 200_000)  # where the peers take minutes on a million rows
SLOWER = (1000, 10_000, 100_000)
LASSO = {"family": "binomial", "lambda_min_ratio": 0.01, "tolerance": 1e-3}
PATH = {"glmnet": r("deviance(glmnet::glmnet(x, y, 'binomial', lambda.min.ratio = 0.01))[100]")}
SPLINES = "y ~ bs(x0, df=10) + ns(x1, df=6) + poly(x2, 4) + x3"

FAMILIES = {
    "logistic": fit(rows("binomial"), ALL, LOGIT, family="binomial"),
    "arrays": fit(partial(data.arrays, columns=50), ALL, LOGIT, family="binomial"),
    "gaussian": fit(rows("gaussian"), ALL, sklearn("gaussian") | glum("gaussian")),
    "probit": fit(
        rows("binomial"),
        ALL,
        statsmodels("Probit", lambda m: -2 * m.llf) | fixest(f"y ~ {X20}", "'probit'"),
        family="binomial",
        link="probit",
    ),
    "gamma": fit(rows("gamma"), ALL, sklearn("gamma") | glum("gamma"), family="gamma", link="log"),
    "tweedie": fit(
        rows("tweedie"),
        ALL,
        sklearn("tweedie (1.5)") | glum("tweedie (1.5)"),
        family="tweedie(power=1.5)",
    ),
    "negbinomial": fit(
        rows("negbinomial"),
        ALL,
        statsmodels("NegativeBinomial", lambda m: m.llf)
        | {"fixest": r(f"logLik(fixest::fenegbin(y ~ {X20}, d))")},
        likelihood,
        family="negbinomial",
    ),
    "multinomial": fit(
        rows("multinomial"),
        ALL,
        sklearn("multinomial") | statsmodels("MNLogit", lambda m: -2 * m.llf),
        family="multinomial",
    ),
    "beta": fit(rows("beta"), ALL, statsmodels("Beta", lambda m: m.llf), likelihood, family="beta"),
}

SHAPES = {
    "factors": fit(data.tariff, ALL, TARIFF, family="poisson"),
    "strings": fit(data.strings, ALL, TARIFF, family="poisson"),
    "missing": fit(data.gaps, ALL, TARIFF, family="poisson"),
    "interactions": fit(
        rows("poisson", 2, levels=[6, 12, 8], intercept=1),
        "y ~ g0 * g1 + g2 * x0 + x1",
        glum("poisson", "g0 * g1 + g2 * x0 + x1") | fixest("y ~ g2 * x0 + x1 | g0^g1"),
        family="poisson",
        sizes=(2000, 100_000, 1_000_000),
    ),
    "splines": fit(
        rows("poisson", 4),
        SPLINES,
        {"fixest": r(f"deviance(fixest::fepois({SPLINES}, d))", "library(splines)")},
        family="poisson",
    ),
    "5000-levels": fit(
        rows("poisson", 4, levels=[5000, 20]),
        ALL,
        fixest(f"y ~ {X4} | g0 + g1"),
        family="poisson",
    ),
    "two-large-factors": fit(
        rows("poisson", 4, levels=[10_000, 10_000], intercept=1),
        ALL,
        fixest(f"y ~ {X4} | g0 + g1"),
        family="poisson",
    ),
    "2000-columns": fit(
        rows("poisson", 2000),
        ALL,
        sklearn("poisson"),
        family="poisson",
        sizes=(5000, 10_000, 100_000),
    ),
    "rare-events": fit(
        rows("binomial", intercept=-6.5),
        ALL,
        LOGIT,
        family="binomial",
        tolerance=1e-5,
        sizes=(10_000, 100_000, 1_000_000),
    ),
    "sorted": fit(
        data.in_order,
        ALL,
        glum("binomial") | fixest(f"y ~ {X20} | g0", "'logit'"),
        family="binomial",
    ),
    "separated": fit(
        data.separated,
        ALL,
        glum("binomial") | fixest(f"y ~ {X10} | g0 + g1", "'logit'"),
        family="binomial",
        tolerance=1e-5,
    ),
}

INFERENCE = {
    "hc3": fit(
        rows("poisson"),
        ALL,
        statsmodels("Poisson", lambda m: m.bse.iloc[1], cov_type="hc3"),
        error,
        family="poisson",
        vcov="hc3",
        tolerance=0.1,  # it has no leverages
    ),
    "clusters": fit(
        rows("poisson", levels=[1000]),
        f"y ~ {X20}",
        fixest(f"y ~ {X20}", answer="fixest::se(m, cluster = ~g0, ssc = fixest::ssc(FALSE))[2]"),
        error,
        family="poisson",
        cluster="g0",
        tolerance=1e-4,
    ),
    "survey": fit(
        data.survey,
        f"y ~ {X10}",
        {
            "survey": r(
                f"SE(svyglm(y ~ {X10}, svydesign(~unit, strata = ~stratum, weights = ~w, data = d),"
                "family = quasibinomial))[2]",
                "suppressMessages(library(survey))",
            )
        },
        error,
        family="binomial",
        sampling_weights="w",
        cluster="unit",
        strata="stratum",
        tolerance=1e-3,
        sizes=SLOW,
    ),
    "firth": fit(
        rows("binomial"),
        ALL,
        {"logistf": r("coef(logistf::logistf(y ~ ., d, pl = FALSE))[2]")},
        slope,
        family="binomial",
        method="firth",
        tolerance=1e-4,
        sizes=SLOW,
    ),
    "profile": fit(
        rows("binomial", 6),
        ALL,
        {"R": r("confint(glm(y ~ ., binomial, d))[2, 1]")},
        lambda result: result.coefficients["conf_low"][1],
        family="binomial",
        intervals="profile",
        tolerance=1e-3,
        sizes=SLOWER,
    ),
    "diagnostics": fit(
        rows("poisson"),
        ALL,
        statsmodels("Poisson", lambda m: m.get_influence().hat_matrix_diag[0])
        | fixest(f"y ~ {X20}", answer="hatvalues(m)[1]"),
        lambda result: result.diagnostics["leverage"][0],
        family="poisson",
        diagnostics=True,
        tolerance=1e-3,
    ),
    "anova": Case(
        rows("poisson", 4, levels=[6, 12]),
        "anova",
        [ALL],
        {"family": "poisson"},
        lambda result, _: result.terms["deviance"][0],
        {"R": r("anova(glm(y ~ ., poisson, d))$Deviance[2]")},
        sizes=SLOW,
    ),
    "margins": Case(
        rows("binomial"),
        "margins",
        [ALL],
        {"family": "binomial"},
        lambda result, _: result["std_error"][0],
        statsmodels("Logit", lambda m: m.get_margeff().margeff_se[0]),
        1e-4,
    ),
    "compare": Case(
        rows("binomial"),
        "compare",
        [],
        {},
        lambda result, _: result.to_dict()["models"][1]["statistic"],
        {
            "R": r(
                "AIC(a, b); BIC(a, b); anova(a, b, test = 'LRT')$Deviance[2]",
                "a <- glm(y ~ x0, binomial, d); b <- glm(y ~ ., binomial, d)",
            )
        },
        sizes=SLOWER,
    ),
    "lasso": fit(rows("binomial", 50), ALL, PATH, lambda_="path", **LASSO),
    "sparse-lasso": fit(data.sparse_arrays, ALL, PATH, lambda_="path", sizes=SLOW, **LASSO),
    "cross-validation": fit(
        rows("binomial", 50),
        ALL,
        {
            "glmnet": r(
                "min(glmnet::cv.glmnet(x, y, family = 'binomial', lambda.min.ratio = 0.01)$cvm)"
            )
        },
        lambda result: min(result.path.cv_deviance),
        lambda_="cv",
        sizes=SLOWER,
        **LASSO | {"tolerance": 0.03},  # the folds differ
    ),
    "nuts": posterior("binomial", "nuts"),
    "nuts-negbinomial": posterior("negbinomial", "nuts", "(theta)=exponential(0.5)"),
    "bayes": posterior("binomial", "bayes"),
    "vi": posterior("binomial", "vi"),
    "ep": posterior("binomial", "ep"),
}
