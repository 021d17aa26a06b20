"""Ten simulated years of daily rain: a point mass of dry days, then drizzle and downpours."""

import matplotlib.pyplot as plt

import mixfit as mf
from mixfit import plot

climate = mf.Mixture([mf.Dirac(0), mf.Gamma(1.5, 1.5), mf.Gamma(7, 2)], [0.55, 0.3, 0.15])
rain = climate.sample(3650, rng=0)

result = mf.fit(mf.Mixture([mf.Dirac(0), mf.Gamma(), mf.Gamma()]), rain)
print(result.summary())
print(f"{result.model.weights[0]:.0%} of days are dry")
print(f"One day in a hundred has more than {result.model.icdf(0.99):.1f} mm")

figure, ax = plt.subplots(figsize=(6, 3.8), layout="constrained")
plot.histogram(result, rain, ax=ax).set_xlabel("rain in a day (mm)")
figure.savefig("rainfall.png", dpi=80)
plt.close(figure)
