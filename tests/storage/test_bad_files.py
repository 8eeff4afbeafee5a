"""Files that are damaged, foreign or newer get a clear error, and reach no kernel."""

import pickle
import sys

import numpy as np
import pytest

from loihi_eig import load
from loihi_eig.storage.saving import FORMAT_VERSION
from tasks import assert_same_model

from .examples import Example, fixture_model

SFA = Example.named("SFA-emulator-graded")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def members_of(model, path):
    model.save(path)
    with np.load(path) as file:
        return dict(file)


def with_manifest(members, old, new):
    text = members["manifest"].tobytes().decode()
    assert old in text
    return members | {"manifest": np.frombuffer(text.replace(old, new).encode(), np.uint8)}


def test_foreign_files(path):
    path.write_bytes(pickle.dumps(fixture_model(SFA).components_))
    with pytest.raises(ValueError, match="not a saved model"):
        load(path)
    np.savez(path, X=np.eye(2))
    with pytest.raises(ValueError, match="not a saved model"):
        load(path)
    with pytest.raises(FileNotFoundError):
        load(path.with_name("absent.npz"))


def test_a_newer_file(path):
    np.savez(path, loihi_eig_format=FORMAT_VERSION + 1)
    with pytest.raises(ValueError, match=r"newer.*Upgrade"):
        load(path)


def test_cut_or_flipped_bytes_never_give_another_model(path):
    model = fixture_model(SFA)
    model.save(path)
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for length in (0, 1, 100, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="damaged"):
            load(path)
    refused = 0
    for place in rng.integers(len(whole), size=30):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :])
        try:
            twin = load(path)
        except ValueError as error:
            refused += str(path) in str(error)
        else:  # a date, or another byte that says nothing of the model
            assert_same_model(twin, model)
    assert refused >= 15


@pytest.mark.parametrize(
    "example",
    [
        SFA,
        Example.named("CCA-reference-graded"),
        Example.named("CorticalCCA-reference"),
        Example.named("STDPNeuron-reference-binary"),
        Example.named("OjaNeuron-emulator-binary"),
    ],
    ids=str,
)
def test_no_array_may_change_its_shape(example, path):
    members = members_of(example.model(replay=0).partial_fit(*example.data(0, 20_001)), path)
    keys = [key for key, array in members.items() if key.startswith("state/") and array.size]
    assert len(keys) > 10
    for key in np.random.default_rng(0).permutation(keys)[:12]:
        np.savez(path, **members | {key: np.repeat(members[key], 2, axis=-1)})
        with pytest.raises(ValueError, match=r"damaged.*shape"):
            load(path)


def test_missing_pickled_and_edited_members(path):
    members = members_of(fixture_model(SFA), path)
    key = "state/learner/encoder/backlog/sources"
    for edited, cause in [
        ({name: array for name, array in members.items() if name != key}, "sources' is missing"),
        (members | {key: members[key].astype(object)}, "allow_pickle"),
        (members | {key: members[key] + 7}, "backlog does not fit"),
        (members | {"components_": -members["components_"]}, "components_ is not"),
        (members | {"manifest": members["manifest"][:-9]}, "damaged"),
    ]:
        np.savez(path, **edited)
        with pytest.raises(ValueError, match=cause):
            load(path)


def test_a_file_names_no_code(path):
    members = members_of(fixture_model(SFA), path)
    for edited, cause in [
        (members | {"estimator": np.array("this.s")}, "'this.s' is missing"),
        (with_manifest(members, '"backend": "emulator"', '"backend": "this"'), "is not valid"),
        (with_manifest(members, '"PCG64"', '"this"'), "'this' is missing"),
    ]:
        np.savez(path, **edited)
        with pytest.raises(ValueError, match=cause):
            load(path)
    assert "this" not in sys.modules
