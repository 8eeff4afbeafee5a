"""``to_nir``, written to a file and read back by ``nir``."""

import nir
import numpy as np
import pytest
from deployment import rms_errors

from loihi_eig import AdaptiveCCA

from .models import GRADED, HARD, fitted, scores_of


def evaluate(graph, rows, folder):
    nir.write(folder / "model.nir", graph)
    read = nir.read(folder / "model.nir")
    following, name = dict(read.edges), next(iter(read.inputs))
    assert list(read.nodes[name].input_type["input"]) == [rows.shape[1]]
    while not isinstance(node := read.nodes[following[name]], nir.Output):
        rows, name = rows @ node.weight.T + node.bias, following[name]
    return rows


@pytest.mark.parametrize(
    "name", [name for name in [*GRADED, *HARD, "stdp", "binary pca"] if name != "nonnegative"]
)
def test_the_file_computes_transform(name, tmp_path):
    model, (X, *_) = fitted(name)
    errors = rms_errors(evaluate(model.to_nir(), X[:100], tmp_path), scores_of(model, X[:100]))
    assert errors.max() < 0.005  # what transform itself rounds off


def test_the_other_view(tmp_path):
    model, (X, Y) = fitted("cca")
    scores = evaluate(model.to_nir(view="Y"), Y, tmp_path)
    assert rms_errors(scores, model.transform(X, Y)[1]).max() < 0.005


def test_rectified_neurons_are_refused():
    with pytest.raises(ValueError, match=r"no node that rectifies.*to_lava"):
        fitted("nonnegative")[0].to_nir()


def test_a_model_without_components_is_refused():
    X, Y = np.random.default_rng(0).normal(size=(2, 2000, 2))
    model = AdaptiveCCA(min_correlation=0.9, n_presentations=50_000, random_state=0).fit(X, Y)
    with pytest.raises(ValueError, match="nothing to export"):
        model.to_nir()
