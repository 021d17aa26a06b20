"""A mixture of mixtures: two curved classes, each made of three normal components."""

import matplotlib.pyplot as plt
import numpy as np

import mixfit as mf
from mixfit import plot

rng = np.random.default_rng(0)
classes = rng.integers(2, size=900)
angle = rng.uniform(0, np.pi, len(classes))
arc = np.column_stack([np.cos(angle), np.sin(angle)])
x = np.where(classes[:, None], [1, 0.4] - arc, arc) + rng.normal(0, 0.1, arc.shape)

# The likelihood cannot tell which normals belong together, so some rows' classes are given.
known = np.where(rng.random(len(classes)) < 0.2, classes, -1)
curve = mf.Mixture([mf.MultivariateNormal()] * 3)
result = mf.fit(mf.Mixture([curve] * 2), x, labels=known)
print(result.summary())
right = result.model.predict(x) == classes
print(f"{right[known < 0].mean():.1%} of the unlabelled rows get their own class")

figure, ax = plt.subplots(figsize=(6, 3.8), layout="constrained")
plot.scatter(result, x, ax=ax)
figure.savefig("nested_mixtures.png", dpi=80)
plt.close(figure)
