"""Handwritten digits as a mixture of products of 64 Bernoulli pixels, with each mean image."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

import mixfit as mf

pixels, digits = load_digits(return_X_y=True)
inked = pixels >= 8

image = mf.Product([mf.Bernoulli()] * 64)
model = mf.fit(mf.Mixture([image] * 12), inked).model

# The fit never saw the digits. They only name the classes that it found.
counts = np.zeros((12, 10), int)
np.add.at(counts, (model.predict(inked), digits), 1)
commonest = counts.argmax(axis=1)
print(f"{counts.max(axis=1).sum() / len(digits):.0%} of the images show their class's main digit")

figure, axes = plt.subplots(2, 6, figsize=(8, 3.4), layout="constrained")
for ax, k in zip(axes.flat, np.argsort(commonest), strict=True):
    ax.imshow(model.components[k].mean().reshape(8, 8), cmap="gray_r", vmin=0, vmax=1)
    ax.set_title(f"mostly {commonest[k]}\nweight {model.weights[k]:.0%}", fontsize="medium")
    ax.set(xticks=[], yticks=[])
figure.savefig("digits.png", dpi=80)
plt.close(figure)
