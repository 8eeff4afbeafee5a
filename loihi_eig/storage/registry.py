"""All that a saved model may be made of, under the names that files use.

A class may move or be renamed. Its name here, and the names of its fields, belong to the format.
"""

import numpy as np

import loihi_eig
from loihi_eig import base
from loihi_eig.binary import formats as binary_formats
from loihi_eig.binary import frozen as binary_frozen
from loihi_eig.binary import learner as binary_learner
from loihi_eig.binary import network as binary_network
from loihi_eig.cells import (
    binary_cells,
    cells,
    chip_cells,
    float_cells,
    graded_cells,
    oja_schedule,
    stdp_schedule,
)
from loihi_eig.cells import learner as cell_learner
from loihi_eig.learning import (
    averaging,
    change,
    chip_network,
    cortical_chip,
    cortical_float,
    cortical_learner,
    cortical_schedule,
    encoder,
    float_network,
    frozen_chip,
    hardware,
    learner,
    moments,
    readout,
    running_circuit,
    schedule,
    statistics,
    weights,
    whitening,
)
from loihi_eig.processes import (
    binary_eigen,
    circuit,
    cortical_neurons,
    input_neurons,
    lif,
    networks,
    oja_neurons,
    plasticity,
    principal_neurons,
    rules,
    sparse_neurons,
)
from loihi_eig.reference import interneurons, network, neurons

ESTIMATORS: dict[str, type] = {
    "PCA": loihi_eig.PCA,
    "ICA": loihi_eig.ICA,
    "SFA": loihi_eig.SFA,
    "CCA": loihi_eig.CCA,
    "ContrastivePCA": loihi_eig.ContrastivePCA,
    "GeneralizedEig": loihi_eig.GeneralizedEig,
    "CorticalCCA": loihi_eig.CorticalCCA,
    "AdaptiveCCA": loihi_eig.AdaptiveCCA,
    "OjaNeuron": loihi_eig.OjaNeuron,
    "NonnegativeSM": loihi_eig.NonnegativeSM,
    "STDPNeuron": loihi_eig.STDPNeuron,
}

RECORDS: dict[str, type] = {
    **ESTIMATORS,
    # The host
    "answer": base.Answer,
    "backlog": encoder.Backlog,
    "change_detector": change.ChangeDetector,
    "hardware": hardware.Hardware,
    "layout": networks.Layout,
    "learner": learner.Learner,
    "moments": moments.Moments,
    "pace": schedule.Pace,
    "readout": readout.Readout,
    "sample_form": encoder.SampleForm,
    "scaling": statistics.Scaling,
    "schedule": schedule.Schedule,
    "span": averaging.Span,
    "statistics": statistics.Statistics,
    "weights": weights.Weights,
    "whitening_phase": whitening.WhiteningPhase,
    "window": averaging.Window,
    # The chip
    "chip.network": chip_network.ChipNetwork,
    "chip.frozen": frozen_chip.FrozenChipNetwork,
    "chip.frozen_views": frozen_chip.FrozenViews,
    "chip.setting": networks.Setting,
    "chip.precision": plasticity.Precision,
    "chip.circuit": circuit.Circuit,
    "chip.population": circuit.Population,
    "chip.projection": circuit.Projection,
    "chip.state": circuit.State,
    "chip.rule": rules.Rule,
    "chip.product": rules.Product,
    "chip.factor": rules.Factor,
    "chip.trace": rules.Trace,
    "chip.triggers": running_circuit.Triggers,
    # The eigen-networks in binary spikes
    "binary.learner": binary_learner.BinaryLearner,
    "binary.schedule": binary_learner.BinarySchedule,
    "binary.network": binary_network.BinaryNetwork,
    "binary.frozen": binary_frozen.FrozenBinaryNetwork,
    "binary.formats": binary_formats.Formats,
    "binary.pathway": binary_eigen.Pathway,
    "binary.timing": binary_eigen.Timing,
    # The reference
    "float.network": float_network.FloatNetwork,
    "float.frozen": float_network.FrozenFloatNetwork,
    "float.synapses": network.Network,
    "float.view": network.View,
    "float.rates": network.Rates,
    # The circuits with interneurons
    "cortical.learner": cortical_learner.CorticalLearner,
    "cortical.adaptive_learner": cortical_learner.AdaptiveLearner,
    "cortical.schedule": cortical_schedule.CorticalSchedule,
    "cortical.chip": cortical_chip.CorticalChipNetwork,
    "cortical.float": cortical_float.CorticalFloatNetwork,
    "cortical.synapses": interneurons.Network,
    "cortical.loop": interneurons.Loop,
    # Oja, non-negative and STDP neurons
    "cells.layout": cells.Cells,
    "cells.learner": cell_learner.CellLearner,
    "cells.reading": cell_learner.Reading,
    "cells.learned": cells.Learned,
    "cells.pace": cells.Pace,
    "cells.kernel": neurons.Kernel,
    "cells.format": chip_cells.Format,
    "cells.binary": binary_cells.BinaryCells,
    "cells.graded": graded_cells.GradedCells,
    "cells.float": float_cells.FloatCells,
    "cells.oja_schedule": oja_schedule.OjaSchedule,
    "cells.stdp_schedule": stdp_schedule.STDPSchedule,
}

# A file names a kind of neuron. Its step is code, and comes from here.
NEURONS: dict[str, circuit.NeuronModel] = {
    "adaptive": cortical_neurons.ADAPTIVE,
    "cortical": cortical_neurons.CORTICAL,
    "interneuron": cortical_neurons.INTERNEURON,
    "lif": lif.LIF,
    "oja": oja_neurons.OJA,
    "principal": principal_neurons.PRINCIPAL,
    "relay": input_neurons.RELAY,
    "sparse_principal": sparse_neurons.SPARSE_PRINCIPAL,
    "sparse_relay": sparse_neurons.SPARSE_RELAY,
    "sparse_whitening": sparse_neurons.SPARSE_WHITENING,
    "whitening": input_neurons.WHITENING,
}

BIT_GENERATORS = {"MT19937": np.random.MT19937, "PCG64": np.random.PCG64}
