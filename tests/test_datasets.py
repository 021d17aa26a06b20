"""The bundled data sets."""

import mixfit as mf


def test_datasets():
    assert mf.datasets.crabs().x.shape == (100, 5)
    assert set(mf.datasets.iris().labels) == {"setosa", "versicolor", "virginica"}
    assert mf.datasets.death_notices().sample_weight.sum() == 1096
    assert mf.datasets.faithful().columns == ("eruptions", "waiting")
