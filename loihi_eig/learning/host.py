"""The controllers that a network needs, whatever its task."""

from loihi_eig.inputs.samples import Kind
from loihi_eig.learning.averaging import Averaging
from loihi_eig.learning.binary import RateCoding, Thinning
from loihi_eig.learning.formats import Formats
from loihi_eig.learning.learner import Controller
from loihi_eig.learning.rates import Rates
from loihi_eig.learning.replay import Replay
from loihi_eig.learning.restarts import Restarts
from loihi_eig.learning.stream import Stream
from loihi_eig.learning.whitening import WhiteningSchedule
from loihi_eig.processes.network import Network


def usual_controllers(
    network: Network,
    kind: Kind,
    stream: Stream,
    replay: int | str,
    in_integers: bool,
    rate: float | None,
    seed: int,
) -> dict[str, Controller]:
    """By name, in the order in which they act."""
    is_binary = in_integers and network.output.is_binary
    controllers = [stream, Restarts(), *[Replay(replay, kind)] * bool(replay)]
    controllers += [WhiteningSchedule(network), Averaging(), Rates(rate)]
    if in_integers:
        controllers.append(RateCoding() if is_binary else Formats())
    if kind is Kind.LABELLED and is_binary:
        controllers.append(Thinning(seed))
    return {controller.name: controller for controller in controllers}
