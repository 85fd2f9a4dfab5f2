"""Made the store in this folder, with study.yaml. Never remake it: later releases must open it."""

from simstudy import Estimate, Sample


def draw(rng, n, law):
    return Sample(rng.normal(law["mean"], size=n), truth={"mean": law["mean"], "sd": 1})


def moments(data):
    if data[0] > 1:
        raise ValueError("too large")
    values = [data.mean(), data.std()]
    full = Estimate(values, [0.5, 0.4], [-1, 0.5], [1, 2], [0.3, 0.01], names=["mean", "sd"])
    return {"full": full, "bare": Estimate(values[0], names=["mean"], note="año")}
