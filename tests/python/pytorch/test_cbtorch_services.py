"""What `cbtorch` does around the steps: the streamer, the wrappers, files and arguments."""

import h5py
import numpy as np
import pytest
import torch
from cbtorch_scripts import printed, script

from wafersim import InputError
from wafersim.pytorch import checkpoint, schedules
from wafersim.pytorch.settings import Settings

WITHOUT_MODEL = {"loss": "loss = x.sum() + torch.rand(())", "update": "pass"}


def with_rows(getitem, initialize="", **changes):
    data = f"""
        class Rows(torch.utils.data.Dataset):
            def __len__(self): return 24
            def __getitem__(self, row):
                {getitem}
                return torch.full((4,), float(row)), 0
        rows = Rows()
        """
    initialize = f'cbtorch.initialize(None if "cpu" in sys.argv else "cs2", {initialize})'
    return script(**WITHOUT_MODEL | changes, data=data, initialize=initialize)


@pytest.mark.parametrize("getitem", ["pass", "time.sleep(0.001); row += torch.rand(())"])
def test_the_streamer_changes_no_draw(torch_scripts, getitem):
    text = with_rows(getitem, 'service_workdir="work"')
    assert printed(torch_scripts(text)) == printed(torch_scripts(text, arguments=["cpu"]))
    assert "stopped after 6 batches" in (torch_scripts.folder / "work/streamer.log").read_text()


def test_a_late_start_is_a_timeout(torch_scripts):
    outcome = torch_scripts(with_rows("time.sleep(60)", "autostart_timeout=0"))
    assert outcome.status == 1
    assert "TimeoutError" in outcome.stderr and "larger autostart_timeout" in outcome.stderr


def test_a_streamer_that_is_stuck_ahead_of_the_loop_is_late_to_stop(torch_scripts):
    loader = "loader = cbtorch.dataloader(DataLoader(rows, 8, drop_last=True))"
    changes = {"loader": loader, "log": "break", "after_epoch": "break"}
    outcome = torch_scripts(
        with_rows("time.sleep(60 * (row == 8))", "shutdown_timeout=0", **changes)
    )
    assert "TimeoutError" in outcome.stderr and "larger shutdown_timeout" in outcome.stderr


def test_a_loaders_exception_reaches_the_script(torch_scripts):
    outcome = torch_scripts(with_rows("assert row != 17, 'a bad row'"))
    assert outcome.status == 1 and "AssertionError: a bad row" in outcome.stderr


def test_a_wrapped_module_is_the_scripts_own_in_all_else(torch_scripts):
    after = """
        import copy, inspect, pickle
        assert isinstance(model, nn.Sequential) and model[0] is net[0]
        assert not model.eval().training and not net.training
        assert list(inspect.signature(model.forward).parameters) == ["input"]
        for other in (copy.deepcopy(model), pickle.loads(pickle.dumps(model)), model[:]):
            assert torch.equal(other(x), net(x))
        cm.save({"loss": loss, "optimizer": optimizer.state_dict()}, "state.pt")
        assert type(torch.load("state.pt")["loss"]) is torch.Tensor and repr(loss)[:7] == "tensor("
        """
    text = script(model="net = nn.Sequential(nn.Linear(4, 3))", after=after)
    assert torch_scripts(text).succeeded().rules == []


@pytest.mark.parametrize(
    "given",
    [{"cs_ip": 5}, {"compile_only": "no"}, {"autostart_timeout": 1.5}, {"shutdown_timeout": -1}],
)
def test_initialize_refuses_a_bad_argument(given):
    with pytest.raises(InputError, match=f"{next(iter(given))}="):
        Settings(**given)


def test_a_checkpoint_comes_back_as_it_was(tmp_path):
    model = torch.nn.BatchNorm1d(2)
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.randn(3, 2)).sum().backward()
    optimizer.step()
    numbers = [model.state_dict(), optimizer.state_dict()["state"], torch.ones(0, 2).bfloat16()]
    others = {"groups": optimizer.state_dict()["param_groups"], (1, "a/b"): [None, "é", 1e-300]}
    checkpoint.save((numbers, np.arange(3), others), tmp_path / "state.mdl")
    found = checkpoint.load(tmp_path / "state.mdl")
    torch.testing.assert_close(found[0], numbers, rtol=0, atol=0)
    assert found[1].tolist() == [0, 1, 2] and found[2] == others


def test_a_checkpoint_holds_no_objects_and_has_a_version(tmp_path):
    file = tmp_path / "state.mdl"
    checkpoint.save({"step": 1}, file)
    with pytest.raises(InputError, match=r"cannot store the ReLU at 'model\.0'"):
        checkpoint.save({"model": [torch.nn.ReLU()]}, file)
    assert checkpoint.load(file) == {"step": 1}
    with h5py.File(file, "r+") as stored:
        stored.attrs["format_version"] = 2
    with pytest.raises(InputError, match="has format version 2"):
        checkpoint.load(file)


theirs = torch.optim.lr_scheduler


@pytest.mark.parametrize(
    ("ours", "reference"),
    [
        (lambda o: schedules.Step(o, 1, 0.5, 2), lambda o: theirs.StepLR(o, 2, 0.5)),
        (lambda o: schedules.MultiStep(o, 1, 0.1, [1, 4]), lambda o: theirs.MultiStepLR(o, [1, 4])),
        (lambda o: schedules.Exponential(o, 1, 2, 0.25), lambda o: theirs.ExponentialLR(o, 0.5)),
        (lambda o: schedules.Polynomial(o, 1, 0, 4, 2), lambda o: theirs.PolynomialLR(o, 4, 2)),
        (
            lambda o: schedules.CosineDecay(o, 1, 0.2, 5),
            lambda o: theirs.CosineAnnealingLR(o, 5, 0.2),
        ),
    ],
)
def test_a_schedule_has_the_rates_of_pytorchs(ours, reference):
    def rates(make):
        optimizer = torch.optim.SGD([torch.zeros(1)], 1)
        schedule = make(optimizer)
        for _ in range(6):
            yield optimizer.param_groups[0]["lr"]
            optimizer.step()
            schedule.step()

    assert list(rates(ours)) == pytest.approx(list(rates(reference)))


REFUSED = {
    "requires a gradient": {"loss": "loss = model(x.requires_grad_()).sum()"},
    "no gradient of its own": {"update": "loss.backward(create_graph=True)"},
    "changes a parameter": {"forward": "self.head.bias.data.clamp_(min=0); return self.head(h)"},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_the_chip_cannot_do_is_refused(torch_scripts, cause):
    outcome = torch_scripts(script(**REFUSED[cause]), "--check")
    assert outcome.status == 2 and cause in outcome.result["findings"][0]["message"]
