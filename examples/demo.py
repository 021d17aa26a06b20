"""Old Faithful with normal components, and the blue crabs with t components."""

import numpy as np

import mixfit as mf

faithful = mf.datasets.faithful()
print("Old Faithful:", ", ".join(faithful.columns))
print(mf.fit(mf.Mixture([mf.MultivariateNormal()] * 2), faithful.x).summary())

crabs = mf.datasets.crabs()
result = mf.fit(mf.Mixture([mf.MultivariateT()] * 2, covariance="tied", shared=["df"]), crabs.x)
print("\nBlue crabs:", ", ".join(crabs.columns))
print(result.summary())
wrong = np.sum(result.model.predict(crabs.x) != (crabs.labels == "M"))
print(f"{min(wrong, 100 - wrong)} of the 100 crabs are grouped with the other sex")
