"""Each rule of `cbtorch`, broken alone."""

import pytest
from cbtorch_scripts import EVALUATION, marked_line, printed, script

BREACHES = {
    "initialize-first": {"before": "early = nn.ReLU()  # here"},
    "module-wrapped": {"wrap": "model = net", "loss": "loss = model(x).sum()  # here"},
    "dataloader-wrapped": {
        "loader": "loader = DataLoader(rows, 8, drop_last=True)",
        "session": 'with cbtorch.Session(loader, "train"):  # here',
    },
    "session-required": {"session": "if True:", "loss": "loss = model(x).sum()  # here"},
    "session-required, compiling": {
        "initialize": 'cbtorch.initialize(compile_only="cpu" not in sys.argv)',
        "session": "if True:",
        "loss": "loss = model(x).sum()  # here",
    },
    "session-mode, unknown": {"session": 'with cbtorch.Session(loader, "fit"):  # here'},
    "session-mode, second": {"after": 'with cbtorch.Session(loader, "eval"): pass  # here'},
    "session-mode, backward": {
        "session": 'with cbtorch.Session(loader, "eval"):',
        "update": "loss.backward()  # here",
    },
    "fixed-batch": {
        "loader": "raw = DataLoader(rows, 8)  # here\nloader = cbtorch.dataloader(raw)"
    },
    "static-graph, shape": {"loss": "loss = model(x[: 8 - epoch]).sum()  # here"},
    "static-graph, branch": {"forward": "if h.sum() > 0: h = -h  # here\nreturn self.head(h)"},
    "static-graph, selection": {"forward": "return self.head(h) * h[h > 0].mean()  # here"},
    "static-graph, counter": {
        "forward": "self.calls += 1\nif self.calls > 4: h = h * 2  # here\nreturn self.head(h)"
    },
    "static-graph, global": {"forward": "return self.head(h) / (1 + epoch)  # here"},
    "static-graph, loss": {
        "update": "(loss + loss.square() if epoch else loss).backward()  # here\noptimizer.step()"
    },
    "static-learning-rate, scheduler": {
        "optimizer": """
            optimizer = torch.optim.SGD(model.parameters(), 0.1)
            scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 1)  # here
            """,
        "after_epoch": "scheduler.step()",
    },
    "static-learning-rate, group": {"after_epoch": 'optimizer.param_groups[0]["lr"] /= 2  # here'},
}


@pytest.mark.parametrize("flags", [["--check"], pytest.param([], marks=pytest.mark.slow)])
@pytest.mark.parametrize("breach", BREACHES)
def test_each_error_alone(torch_scripts, breach, flags):
    text = script(**BREACHES[breach])
    outcome = torch_scripts(text, *flags)
    assert (outcome.status, outcome.result["status"]) == (1, "rejected"), outcome.stderr
    (finding,) = outcome.result["findings"]
    assert finding["rule"] == breach.partition(",")[0]
    assert (finding["file"], finding["line"]) == ("script.py", marked_line(text))
    assert '"losses"' not in outcome.stdout or "compiling" in breach


def test_a_change_stops_a_run_in_that_step(torch_scripts):
    outcome = torch_scripts(
        script(**BREACHES["static-graph, counter"], log="cm.master_print('step')")
    )
    assert (outcome.status, outcome.rules) == (1, ["static-graph"])
    assert outcome.stdout.split() == ["step"] * 4
    assert (outcome.result["mode"], outcome.result["model"]["parameters"]) == ("train", 67)
    assert outcome.stderr.count("error [static-graph]") == 1


DRY_RUNS = {
    "check": ({}, ["--check"]),
    "compile_only": ({"initialize": "cbtorch.initialize(compile_only=True)"}, []),
}


@pytest.mark.parametrize("way", DRY_RUNS)
def test_a_dry_run_excuses_only_what_its_stand_ins_may_have_caused(torch_scripts, way):
    changes, flags = DRY_RUNS[way]
    mistyped = torch_scripts(script(**changes, after_epoch="optimiser.step()"), *flags)
    assert mistyped.status == 1 and "NameError" in mistyped.stderr

    text = script(**changes, after_epoch="losses[99]  # here")
    (finding,) = torch_scripts(text, *flags).succeeded().result["findings"]
    assert (finding["rule"], finding["line"]) == ("script-raised", marked_line(text))


def test_each_read_outside_a_closure_is_a_warning(torch_scripts):
    reads = ["loss.item()", "float(loss)", "str(loss)", "f'{loss:.2f}'", "cm.to_cpu(loss)"]
    reads += ["(loss * 2).detach().numpy()", "bool(loss > 1)"]
    outcome = torch_scripts(script(log="\n".join(reads), after="print(loss.item())")).succeeded()
    assert outcome.rules == ["fetch-in-step-closure"] * len(reads)
    assert {each["severity"] for each in outcome.result["findings"]} == {"warning"}


def test_all_errors_come_at_once(torch_scripts):
    names = ["initialize-first", "fixed-batch", "static-graph, counter"]
    changes = {
        k: v for n in [*names, "static-learning-rate, group"] for k, v in BREACHES[n].items()
    }
    outcome = torch_scripts(script(**changes))
    expected = {"initialize-first", "fixed-batch", "static-graph", "static-learning-rate"}
    assert (outcome.status, set(outcome.rules), outcome.stdout) == (1, expected, "")


@pytest.mark.parametrize("changes", [{}, EVALUATION])
def test_a_check_of_a_correct_script_finds_nothing_and_keeps_its_files(torch_scripts, changes):
    (torch_scripts.folder / "trained").write_text("weights")
    saves = """
        torch.save(model.state_dict(), 'a.pt'); cbtorch.save({}, 'b.h5'); cm.save({}, 'trained')
        print('saved')
        """
    text = script(**changes, initialize="cbtorch.initialize()", after_epoch=saves)
    outcome = torch_scripts(text, "--check").succeeded()
    assert (outcome.rules, outcome.result["model"]["parameters"]) == ([], 67)
    assert "saved" not in outcome.stdout and "numerics" not in outcome.result
    assert not [*torch_scripts.folder.glob("*.pt"), *torch_scripts.folder.glob("*.h5")]
    assert (torch_scripts.folder / "trained").read_text() == "weights"


def test_a_check_lists_the_port_of_a_plain_script(torch_scripts):
    text = """
        import torch
        model = torch.nn.Linear(4, 1)
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for x in torch.utils.data.DataLoader(torch.ones(9, 4), 4):
            model(x).sum().backward()
            optimizer.step()
            print("trained")
        """
    outcome = torch_scripts(text, "--check")
    steps = "initialize-first module-wrapped dataloader-wrapped session-required fixed-batch"
    assert (outcome.status, outcome.rules) == (1, steps.split())
    assert "trained" not in outcome.stdout


def test_no_rule_binds_without_a_device(torch_scripts):
    changes = {
        k: v for name, each in BREACHES.items() if "mode" not in name for k, v in each.items()
    }
    outcome = torch_scripts(script(**changes), arguments=["cpu"])
    assert len(printed(outcome)["losses"]) == 8 and outcome.result is None
