"""The exact, float and quantised results of one task, side by side."""

import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from loihi_eig.exact_answers import exact_answer, require_exact_answer
from loihi_eig.reference.arrays import Floats
from loihi_eig.targets import Target

if TYPE_CHECKING:
    import pandas as pd

FORMATS = {"error": ".1e", "rows": ",.0f", "eigenvalue": ".5g", "cosine": ".5f"}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What :func:`compare` found. It prints as a table, and ``plot.filters`` draws it.

    Attributes
    ----------
    models : dict
        The fitted estimators, as "float" and "quantised".
    table : DataFrame
        The error, the rows presented, and each component's eigenvalue and cosine to the exact one.
    components : dict of ndarray of shape (k, n)
        The filters, as "exact", "float" and "quantised", with signs that agree.
    """

    exact: Target
    models: dict[str, Any]

    @property
    def components(self) -> dict[str, Floats]:
        learned = {name: self.exact.aligned(m.components_) for name, m in self.models.items()}
        return {"exact": self.exact.components.copy()} | learned

    @property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        columns = {"exact": numbered("eigenvalue", self.exact.eigenvalues)}
        for name, model in self.models.items():
            filters = model.components_
            columns[name] = {
                "error": self.exact.error(filters),
                "rows presented": model.n_samples_seen_,
                **({"rows skipped": model.n_skipped_} if model.n_skipped_ else {}),
                **numbered("eigenvalue", model.eigenvalues_[self.exact.order(filters)]),
                **numbered("cosine", self.exact.cosines(filters)),
            }
        lines = dict.fromkeys(line for column in columns.values() for line in column)
        kinds = list(FORMATS)
        return pd.DataFrame(columns, sorted(lines, key=lambda line: kinds.index(line.split()[0])))

    def _text(self) -> "pd.DataFrame":
        def formatted(line: "pd.Series") -> "pd.Series":
            style = FORMATS[line.name.split()[0]]
            return line.map(lambda value: "" if np.isnan(value) else format(value, style))

        return self.table.apply(formatted, axis=1)

    def _caption(self) -> str:
        model = self.models["quantised"]
        carry = "" if model._settings["carry"] else " without the carry"
        return (
            f"{type(model).__name__}, quantised to {model._settings['weight_bits']} bits{carry}. "
            "The error is the mean sin^2 to the exact answer."
        )

    def __repr__(self) -> str:
        return f"{self._caption()}\n{self._text().to_string()}"

    def _repr_html_(self) -> str:
        return f"<p>{self._caption()}</p>\n{self._text().to_html()}"


def numbered(name: str, values: Floats) -> dict[str, float]:
    return {f"{name} {index}": value for index, value in enumerate(values)}


def compare(model: Any, X: Any, Y: Any = None, **fit_params: Any) -> Comparison:
    """Solve the model's task exactly, in the float network and in the quantised one.

    The data is what ``fit`` takes. A fitted model stands for its own back end, and a twin with its
    settings is fitted on the other. An unfitted one gets both twins. It is never changed.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from loihi_eig import PCA
    >>> result = compare(PCA(4, random_state=0), load_digits().data)
    >>> bool(result.table.loc["error", "quantised"] < 1e-3)
    True
    """
    require_exact_answer(model)
    data = (X,) if Y is None else (X, Y)
    is_fitted = model.__sklearn_is_fitted__()
    settings = model._settings if is_fitted else model.get_params()

    def twin(backend: str) -> Any:
        unfitted = type(model)(**copy.deepcopy(settings) | {"backend": backend})
        return unfitted.fit(*data, **fit_params)

    # The emulator gives Lava's result bit for bit, in a small part of the time.
    own = copy.deepcopy(model) if is_fitted else twin("emulator")
    answer = exact_answer(own, *data, **fit_params)
    if own._settings["backend"] == "reference":
        return Comparison(answer, {"float": own, "quantised": twin("emulator")})
    return Comparison(answer, {"float": twin("reference"), "quantised": own})
