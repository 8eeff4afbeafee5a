"""Models that begin from one state on different back ends."""

import copy

import numpy as np

from loihi_eig.processes.sessions.floats import FloatSession
from tasks import assert_same_model


def values_of(model):
    """The output layer's weights and variables, as they are now."""
    session = model._learner.session
    return session.read(session.network.output)


def overwrite(model, **values):
    model._chip().write({model._learner.network.output.name: values})


def float_session(session, **settings):
    """A session in floats, in the state that an 8-bit one is in."""
    network = session.network
    values = {layer.name: session.read(layer) for layer in network.layers}
    name, floats = network.output.name, FloatSession(network, values)
    floats.tune(session.settings | {name: session.settings[name] | settings}, {})
    return floats


def float_twin(model, **settings):
    twin = copy.deepcopy(model)
    twin.backend = twin._settings["backend"] = "reference"
    twin._learner.session = float_session(model._chip(), **settings)
    return twin


def assert_same_network(lava, emulator):
    assert_same_model(lava, emulator)
    for key, values in emulator._chip().integers.arrays.items():
        np.testing.assert_array_equal(lava._chip().integers.arrays[key], values, key)
