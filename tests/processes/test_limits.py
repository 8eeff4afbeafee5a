"""Each limit of the chip is refused by name."""

import pytest

from loihi_eig.processes.limits import ChipLimitError, check
from loihi_eig.processes.rules import Factor, Product, Rule, Trace
from processes import toys

CIRCUIT = toys.hebbian_circuit()
RULE = toys.hebbian_rule()


def population(**changes):
    first, second = CIRCUIT.populations
    return CIRCUIT._replace(populations=(first._replace(**changes), second))


def projection(**changes):
    first, second = CIRCUIT.projections
    return CIRCUIT._replace(projections=(first._replace(**changes), second))


def rule(**changes):
    return projection(rule=RULE._replace(**changes))


def product(*fields):
    return rule(dt=(Product(*fields),))


REFUSED = {
    "epoch, in steps, is 64.*1 to 63": CIRCUIT._replace(steps=64, epoch=64),
    "6 steps.*epochs of 4": CIRCUIT._replace(epoch=4),
    "read_every is 0": CIRCUIT._replace(read_every=0),
    "output names the population 'nobody'": CIRCUIT._replace(output="nobody"),
    "forward names the population 'nobody'": projection(source="nobody"),
    "forward names the compartment 'apex'": projection(compartment="apex"),
    "'lateral' is used 2 times": projection(name="lateral"),
    "forward is one to one.*5 to 3": projection(one_to_one=True, rule=None),
    "forward has a rule": projection(source="principal", one_to_one=True),
    "input's constant last is 8,388,608.*8,388,607": population(constants=(2**23,)),
    "input has 2 constants": population(constants=(1, 2)),
    "input names the compartment 'apex'": population(listens={"apex": (0,)}),
    "input reads 5 channels from number 1": population(channel=1),
    "neurons is 1,048,577.*1,048,576": population(size=2**20 + 1),
    "cores needed is 150.*128": toys.hebbian_circuit(3000, 1500),
    "forward's rule has no product": projection(rule=Rule()),
    "forward's product .*mantissa is 8.*-8 to 7": product(8, 0, "x0"),
    "exponent is 9.*-7 to 8": product(1, 9, "x0"),
    "exponent is -8": product(1, -8, "x0"),
    "constant is 128.*-128 to 127": product(1, 0, "x0", (Factor("t", 128),)),
    "u12.*u0 to u9": product(1, 0, "u12"),
    "u0 and u3": product(1, 0, "u3"),
    "only w, t or d, not x1": product(1, 0, "x0", (Factor("x1", sign=True),)),
    "x3 is neither": product(1, 0, "x0", (Factor("x3"),)),
    "width in bits is 40": product(1, 0, "x0", (Factor("w"),) * 4),
    "x2_tau is 65,536": rule(x2=Trace(65536)),
    "x2_impulse is 128": rule(x2=Trace(1, 128)),
    "x2_impulse is 1.5": rule(x2=Trace(1, 1.5)),
    "y2: it takes no tau": rule(y2=Trace(8)),
    "x1 holds.*no impulse": rule(x1=Trace(8, 3)),
    "x1 holds.*tau above 0": rule(x1=Trace(0)),
    "make an odd weight": rule(dw=(Product(1, 0, "u0", (Factor("t", sign=True),)), *toys.WALL)),
    "odd weight": rule(dw=(Product(3, 0, "x0"), *toys.WALL)),
    "saturate a weight at 255": rule(dw=RULE.dw[:1]),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_circuit_beyond_a_limit_is_refused(message):
    with pytest.raises(ChipLimitError, match=message):
        check(REFUSED[message])


@pytest.mark.parametrize(
    ("key", "allowed", "refused"),
    [
        ("forward.weights", 254, 256),
        ("forward.weights", -256, -258),
        ("forward.weights", 2, 3),
        ("lateral.tags", 255, 256),
        ("lateral.d_tags", 63, 64),
        ("forward.pre", 127, 128),
        ("forward.post", 0, -1),
        ("principal.registers", 2**23 - 1, 2**23),
        ("principal.dendrites", -(2**23), -(2**23) - 1),
    ],
)
def test_a_state_is_accepted_up_to_each_limit(key, allowed, refused):
    state = toys.random_state(CIRCUIT)
    state.arrays[key][-1, -1] = allowed
    check(CIRCUIT, state)
    state.arrays[key][-1, -1] = refused
    with pytest.raises(ChipLimitError, match=f"{key} (is|holds) {refused:,},"):
        check(CIRCUIT, state)
