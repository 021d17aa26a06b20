"""A Laplace, a normal and an exponential, fitted from one start by EM and by stochastic EM."""

import matplotlib.pyplot as plt

import mixfit as mf
from mixfit import plot

truth = mf.Mixture([mf.Laplace(-3, 0.7), mf.Normal(5, 1), mf.Exponential(1)], [0.3, 0.4, 0.3])
x = truth.sample(3000, rng=0)

start = mf.Mixture([mf.Laplace(-1, 2), mf.Normal(2, 3), mf.Exponential(3)])
results = {
    "EM": mf.fit(start, x, method=mf.ClassicEM()),
    "Stochastic EM": mf.fit(start, x, method=mf.StochasticEM()),
}

panels = [["EM", "traces"], ["Stochastic EM", "traces"]]
figure, axes = plt.subplot_mosaic(
    panels, figsize=(10, 5), width_ratios=[2, 1], layout="constrained"
)
for name, result in results.items():
    print(f"{name}: {result.summary()}\n")
    plot.histogram(result, x, ax=axes[name]).set(title=name, xlabel="x", ylim=(0, 0.42))
plot.convergence(results, ax=axes["traces"])
figure.savefig("unlike_components.png", dpi=80)
plt.close(figure)
