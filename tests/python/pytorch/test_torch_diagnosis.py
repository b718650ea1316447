"""`wafersim.diagnose` of a `torch.nn.Module`."""

import copy

import numpy as np
import pytest
import torch
from torch import nn

import wafersim


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.keys = nn.Linear(4, 4)

    def forward(self, x, mask):
        scores = (x @ self.keys(x).mT).masked_fill(~mask, -1e9)
        return scores.softmax(-1) @ x


@pytest.fixture(autouse=True)
def seeded_in_a_scratch_folder(tmp_path, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.chdir(tmp_path)


def rules_of(result):
    return [each["rule"] for each in result["findings"]]


def test_a_mask_that_hides_a_whole_row_is_named_by_its_line():
    mask = torch.tensor([[[True, True, False]], [[False, False, False]]])
    result = wafersim.diagnose(Attention(), {"x": np.ones((2, 3, 4)), "mask": mask})
    (finding,) = result["findings"]
    assert (finding["rule"], finding["severity"]) == ("constant-overflow", "error")
    assert finding["line"] == Attention.forward.__code__.co_firstlineno + 1


@pytest.mark.parametrize("shape", [(4,), (1, 4)])
def test_one_sample_will_do(shape):
    model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 1))
    nn.init.constant_(model[1].weight, 1000)
    nn.init.constant_(model[0].weight, 1000)
    (finding,) = wafersim.diagnose(model, torch.ones(shape))["findings"]
    assert finding["rule"] == "overflow" and ", in 1:" in finding["message"]
    assert rules_of(wafersim.diagnose(model, torch.ones(shape), precision="mixed_bfloat16")) != [
        "overflow"
    ]


def test_with_a_loss_the_gradients_are_examined_and_the_module_is_left_alone():
    model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Linear(4, 3))
    batch, before = (torch.randn(8, 4), torch.randint(3, (8,))), copy.deepcopy(model)
    result = wafersim.diagnose(model, batch, loss=nn.CrossEntropyLoss())
    assert (result["mode"], rules_of(result)) == ("train", [])
    torch.testing.assert_close(model.state_dict(), before.state_dict())
    assert all(each.grad is None for each in model.parameters())
    expected = nn.functional.cross_entropy(before(batch[0]), batch[1]).item()
    assert result["numerics"]["final_loss"] == pytest.approx(expected, abs=0.01)

    (finding,) = wafersim.diagnose(model, batch, loss=lambda y, _: y.square().mean() * 1e-8)[
        "findings"
    ]
    assert finding["rule"] == "gradient-underflow" and "GradScaler" in finding["fix"]


def test_a_loss_needs_labels():
    with pytest.raises(wafersim.InputError, match=r"as \(inputs, labels\)"):
        wafersim.diagnose(nn.Linear(4, 3), torch.ones(2, 4), loss="cross_entropy")


def test_a_loaders_pair_is_inputs_and_labels():
    model, x, y = nn.Linear(4, 3), torch.randn(8, 4), torch.randint(3, (8,))
    expected = pytest.approx(nn.functional.cross_entropy(model(x), y).item(), abs=0.01)
    for result in (wafersim.diagnose(model, [x, y]), wafersim.diagnose(model, x, labels=y)):
        assert (result["mode"], result["numerics"]["final_loss"]) == ("train", expected)
        assert "the loss cross_entropy" in result["assumptions"][0]


def test_a_factor_of_a_known_loss_counts():
    def tiny(scores, labels):
        return nn.functional.mse_loss(scores, labels) * 1e-8

    result = wafersim.diagnose(nn.Linear(4, 3), (torch.ones(8, 4), torch.ones(8, 3)), loss=tiny)
    assert rules_of(result) == ["gradient-underflow"]
