"""What a model is made of, and what it costs."""

from loihi_eig.reporting.facts import facts_of
from loihi_eig.reporting.report import Report

__all__ = ["Report", "Reports"]


class Reports:
    """The estimators' methods that report."""

    def report(self) -> Report:
        """What was learned, the circuit, what the run has cost so far, and the host's part.

        The result prints as tables, and ``.to_dict()`` gives plain JSON types.
        """
        return Report(facts_of(self))
