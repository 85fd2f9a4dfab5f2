"""Rebuild the numbers and figures of a lecture on bootstrap standard errors.

The lecture ("Tema 4. Estimación de errores estándar mediante remuestreo") follows Efron and
Tibshirani (1993). Usage: python examples/lecture.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from simstudy import catalog, datasets
from simstudy._util import plotting
from simstudy.resampling import bootstrap

RESAMPLES = 50_000
rng = np.random.default_rng(1993)
values: dict[str, float] = {}
figures: dict[str, plotting.Plot] = {}


def panels(name, rows, columns, size, **shared):
    figures[name] = plotting.Plot(figsize=size, layout="constrained")
    return figures[name].subplots(rows, columns, **shared)


def record(name, numbers, labels):
    values.update({f"{name}, {label}": x for label, x in zip(labels, numbers, strict=True)})


def standard_error_rule():
    axes = panels("standard_error_rule", 1, 1, (5.5, 2.8))
    for k, colour, height in ((2, plotting.BAND, 0.03), (1, plotting.FILL, 0.2)):
        share = values[f"normal: within {k} standard errors"] = 2 * stats.norm.cdf(k) - 1
        z = np.linspace(-k, k, 100)
        axes.fill_between(z, stats.norm.pdf(z), color=colour, zorder=0)
        axes.annotate("", (-k, height), (k, height), arrowprops={"arrowstyle": "<->"})
        axes.text(0, height + 0.01, f"{share:.1%}", ha="center")
    plotting.normal_curve(axes, 0, 1)
    axes.set(xlabel="sample mean less true mean, in standard errors", ylabel="density", ylim=0)


def bernoulli(n=25):
    ones = np.arange(n + 1)
    for axes, p in zip(panels("bernoulli", 1, 2, (7, 2.8)), (0.25, 0.9), strict=True):
        chance, se = stats.binom.pmf(ones, n, p), np.sqrt(p * (1 - p) / n)
        for method in (catalog.wald, catalog.wilson):
            found = [method(np.arange(n) < k, 0.95) for k in ones]
            lower, upper = np.array([(one.lower, one.upper) for one in found]).T
            exact = chance @ ((lower <= p) & (p <= upper)), chance @ (upper - lower)
            record(f"Bernoulli {p}: {method.__name__}", exact, ("coverage", "width"))
        plotting.histogram(axes, rng.binomial(n, p, 20_000) / n, label="20,000 proportions")
        plotting.normal_curve(axes, p, se, label="normal approximation")
        axes.set(title=f"n = {n}, p = {p}", xlabel="proportion", ylabel="density")
    values["Bernoulli 0.9: normal mass above 1"] = stats.norm.sf(1, p, se)
    values["Bernoulli 0.9: Wald intervals of width 0"] = chance[0] + chance[n]
    values["Bernoulli 0.9: skewness"] = stats.binom.stats(n, p, moments="s")
    axes.figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)


def law_schools():
    law, everyone = datasets.load("law"), datasets.load("law82")[["LSAT", "GPA"]]
    results = {
        scheme: bootstrap(law, "correlation", scheme=scheme, resamples=RESAMPLES, rng=rng)
        for scheme in ("nonparametric", "parametric")
    }
    plain = results["nonparametric"]
    values["law: correlation"] = plain.estimate
    values["law: se, normal theory"] = catalog.normal_correlation(law.to_numpy(), 0.95).se
    record("law: se", [result.se for result in results.values()], results)
    for kind in ("percentile", "BCa"):
        record(f"law: {kind}", plain.interval(kind), ("lower", "upper"))
    samples = everyone.to_numpy()[rng.integers(82, size=(RESAMPLES, 15))]
    real = stats.zscore(samples, axis=1).prod(axis=2).mean(axis=1)
    values["law82: correlation"] = everyone.corr().iloc[0, 1]
    values["law82: se of 15 schools"] = real.std(ddof=1)

    axes = panels("law_data", 1, 1, (4.5, 3.4))
    axes.scatter(*everyone.T.to_numpy(), s=10, color="#999999", label="all 82 schools")
    axes.scatter(*law.T.to_numpy(), marker="s", s=22, color=plotting.COLOURS[0], label="the 15")
    axes.set(xlabel="LSAT", ylabel="GPA")
    axes.legend()

    shown = {f"{scheme} bootstrap": result.replicates for scheme, result in results.items()}
    shown["samples from all 82"] = real
    row = panels("law_densities", 1, 3, (8, 2.7), sharex=True, sharey=True)
    for axes, (title, draws) in zip(row, shown.items(), strict=True):
        plotting.histogram(axes, draws)
        axes.set(title=f"{title}: se {draws.std(ddof=1):.3f}", xlabel="correlation")
    row[0].set_ylabel("density")

    sizes = [25, 50, 100, 200, 400, 800, 1600, 3200]
    runs = [bootstrap(law, "correlation", resamples=size, rng=rng) for size in sizes]
    record("law: se", [run.se for run in runs], [f"B = {size}" for size in sizes])
    axes = panels("law_convergence", 1, 1, (5.5, 3))
    margins = [1.96 * run.se_mcse for run in runs]
    axes.errorbar(
        sizes, [r.se for r in runs], margins, fmt="o", label="with 95% Monte Carlo limits"
    )
    axes.axhline(plain.se, color="black", linestyle="--", label=f"{RESAMPLES:,} resamples")
    axes.set(xscale="log", xlabel="resamples, B", ylabel="standard error of the correlation")
    axes.set_xticks(sizes, sizes)
    axes.minorticks_off()
    axes.figure.legend(loc="outside upper center", ncols=2)


def exam_scores():
    scor = datasets.load("scor")
    record("scor: mean", scor.mean(), scor)
    for name, row in scor.cov().iterrows():
        record(f"scor: covariance of {name}", row, scor)
    record("scor: eigenvalue", np.linalg.eigvalsh(scor.cov())[::-1], range(1, 6))
    grid = panels("scor_scatter", 5, 5, (7, 7), sharex=True, sharey=True)
    for (i, j), axes in np.ndenumerate(grid):
        if i == j:
            axes.text(0.5, 0.5, scor.columns[i], ha="center", size=12, transform=axes.transAxes)
        else:
            axes.scatter(scor.iloc[:, j], scor.iloc[:, i], s=4, color=plotting.COLOURS[0])

    share = bootstrap(scor, "eigenvalue_share", resamples=RESAMPLES, rng=rng)
    record("scor: first eigenvalue's share", (share.estimate, share.se), ("estimate", "se"))
    share.plot(axes=(axes := panels("scor_share", 1, 1, (5, 3))))
    axes.set_xlabel("first eigenvalue's share of the variance")
    axes.figure.legend(loc="outside upper center", ncols=2)

    pair = panels("scor_components", 1, 2, (7, 3), sharey=True)
    for k in range(1, 6):
        result = bootstrap(scor, "loadings", component=k, resamples=RESAMPLES, rng=rng)
        record(f"scor: component {k}", result.estimate, scor)
        if k <= 2:
            record(f"scor: se of component {k}", result.se, scor)
            pair[k - 1].boxplot(
                result.replicates, tick_labels=scor.columns, whis=(2.5, 97.5), sym=""
            )
            pair[k - 1].axhline(0, color="#999999", linewidth=0.6)
            pair[k - 1].set_title(f"component {k}")
    pair[0].set_ylabel("loading: quartiles and central 95%")


def maximum(n=50):
    x = rng.random(n)
    plain = bootstrap(x, "max", resamples=RESAMPLES, rng=rng)
    model = bootstrap(x, "max", family="uniform", fixed={"loc": 0}, resamples=RESAMPLES, rng=rng)
    values["maximum: estimate"] = plain.estimate
    values["maximum: resamples with the sample's"] = np.mean(plain.replicates == plain.estimate)
    values["maximum: true se"] = stats.beta.std(n, 1)
    record("maximum: se", (plain.se, model.se), ("nonparametric", "parametric"))
    edges = np.linspace(0.85 * plain.estimate, plain.estimate, 31)
    pair = panels("maximum", 1, 2, (7, 2.8), sharey=True)
    for axes, result, title in zip(
        pair, (plain, model), ("nonparametric", "parametric"), strict=True
    ):
        shares = np.histogram(result.replicates, edges)[0] / RESAMPLES
        axes.stairs(shares, edges, fill=True, color=plotting.COLOURS[0])
        axes.set(title=title, xlabel="maximum of a resample")
    pair[0].set_ylabel("share of resamples")


def mice():
    days = datasets.load("mouse").groupby("group")["days"]
    groups = days.get_group("treatment"), days.get_group("control")
    result = bootstrap(groups, "mean_difference", resamples=RESAMPLES, rng=rng)
    exact = np.sqrt(sum(x.var(ddof=0) / len(x) for x in groups))
    record("mouse: difference", (result.estimate, result.se, exact), ("estimate", "se", "exact se"))
    result.plot(axes=(axes := panels("mouse", 1, 1, (5, 3))))
    axes.set_xlabel("treatment less control, mean days of survival")
    axes.figure.legend(loc="outside upper center", ncols=2)


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "results/lecture")
    folder.mkdir(parents=True, exist_ok=True)
    with plotting.style():
        for part in (standard_error_rule, bernoulli, law_schools, exam_scores, maximum, mice):
            part()
    for name, figure in figures.items():
        (folder / f"{name}.png").write_bytes(plotting.render(figure, "png"))
    table = pd.Series(values, dtype=float, name="value").rename_axis("quantity")
    table.to_csv(folder / "values.csv", float_format="%.7g")
    brief = table[~table.index.str.contains("covariance|component|B =")]
    print(brief.to_string(float_format="%.4f", header=False))
    print(f"\nAll {len(table)} values and {len(figures)} figures are in {folder}")
