"""Two heavy-tailed clusters in the plane: the true contours beside the fitted ones."""

import matplotlib.pyplot as plt

import mixfit as mf
from mixfit import plot

truth = mf.Mixture(
    [
        mf.MultivariateT([-2, 0], [[1, 0.6], [0.6, 1]], df=3),
        mf.MultivariateT([3, 1], [[1.5, -0.7], [-0.7, 1]], df=6),
    ],
    [0.4, 0.6],
)
x = truth.sample(500, rng=0)

result = mf.fit(mf.Mixture([mf.MultivariateT()] * 2), x)
print(result.summary())

figure, axes = plt.subplots(1, 2, figsize=(9, 3.8), sharex=True, sharey=True, layout="constrained")
plot.scatter(truth, x, ax=axes[0]).set(title="True", xlabel="x", ylabel="y")
plot.scatter(result, x, ax=axes[1]).set(title="Fitted", xlabel="x", ylabel="")
figure.savefig("t_contours.png", dpi=80)
plt.close(figure)
