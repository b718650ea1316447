"""Scripts that train and evaluate through `cbtorch`, against themselves on the CPU."""

import re

import numpy as np
import pytest
from cbtorch_scripts import EVALUATION, FLOAT32, marked_line, printed, script

import wafersim

slow = pytest.mark.slow

TOKENS = "rows = TensorDataset(torch.randint(16, (26, 6)), torch.randint(3, (26,)))"
ENCODER = {
    "model": """
        class Encoder(nn.Module):
            def __init__(self):
                super().__init__()
                self.embedding, self.head = nn.Embedding(16, 8), nn.Linear(8, 3)
                self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, 0), 1)
            def forward(self, ids, mask):
                return self.head(self.encoder(self.embedding(ids), mask).mean(0))
        net = Encoder()
        """,
    "data": TOKENS,
    "loss": """
        mask = nn.Transformer.generate_square_subsequent_mask(6)
        loss = F.cross_entropy(model(x.T, mask), y)
        """,
}
GPT2 = {
    "before": "from transformers import GPT2Config, GPT2LMHeadModel",
    "model": """
        drops = dict.fromkeys(["resid_pdrop", "embd_pdrop", "attn_pdrop"], 0)
        sizes = dict(vocab_size=16, n_positions=6, n_embd=8, n_layer=1, n_head=2)
        net = GPT2LMHeadModel(GPT2Config(**sizes, **drops, bos_token_id=0, eos_token_id=0))
        """,
    "data": TOKENS,
    "loss": """
        mask = (torch.arange(6) < 4 + y[:, None]).long()
        loss = model(input_ids=x, attention_mask=mask, labels=x.masked_fill(mask == 0, -100)).loss
        """,
}
OWN_LOSS = {
    "model": """
        class Zoo(Net):
            def forward(self, batch):
                logits = super().forward(batch["x"])
                self.penalty = logits.square().mean() + self.head.weight.abs().sum()
                return {"loss": F.cross_entropy(logits, batch["y"]), "more": (logits.argmax(1),)}
        net = Zoo()
        """,
    "loss": 'loss = model({"x": x, "y": y})["loss"] + 0.1 * model.penalty',
}
VARIANTS = {
    "encoder": ENCODER,
    "own loss": OWN_LOSS,
    "own loss, evaluated": OWN_LOSS | EVALUATION,
    "evaluated": EVALUATION,
    "groups, clipping, accumulation and a schedule": {
        "optimizer": """
            groups = [{"params": net.hidden.parameters()}, {"params": net.head.bias, "eps": 0.1}]
            optimizer = cbtorch.optimizer(torch.optim.AdamW(groups, weight_decay=0.1))
            schedule = cbtorch.optim.lr_scheduler.Polynomial(optimizer, 0.05, 0.01, 2)
            """,
        "update": """
            (loss / 2).backward()
            if len(losses) % 2:
                nn.utils.clip_grad_norm_(model.parameters(), 0.1)
                optimizer.step(); optimizer.zero_grad(); schedule.step()
            """,
    },
    "batch statistics and a hand-written update": {
        "model": "net = nn.Sequential(nn.Linear(4, 5), nn.BatchNorm1d(5), nn.Linear(5, 3))",
        "optimizer": "",
        "update": """
            loss.backward()
            for p in model.parameters(): p.data -= 0.1 * p.grad; p.grad = None
            """,
    },
    "two calls before one backward": {
        "loss": "loss = (model(x) * model(x.flip(1))).square().mean()"
    },
    "noise": {
        "forward": """
            kept = self.head.bias.new_empty(8, 1).bernoulli_() * (torch.rand(h.shape) > 0.2)
            return self.head(torch.distributions.Normal(h * kept, h.exp()).rsample())
            """
    },
    "logits that are probabilities": {
        "forward": "return self.head(h).sigmoid()",
        "loss": "loss = nn.BCEWithLogitsLoss()(model(x), x[:, :3].sigmoid())",
    },
    "binary labels of a softmax": {
        "forward": "return self.head(h).softmax(1)",
        "loss": "loss = nn.BCELoss()(model(x), F.one_hot(y, 3).float())",
    },
    "an infinite mask": {"forward": "return self.head((h + (torch.arange(8) > 2).log()).exp())"},
    "gpt2": GPT2,
}


def assert_same_as_on_cpu(torch_scripts, text, *flags, tolerance=1e-4, rules=()):
    expected = printed(torch_scripts(text, arguments=["cpu"]))
    outcome = torch_scripts(text, *flags)
    found = printed(outcome)
    np.testing.assert_allclose(found["losses"], expected["losses"], atol=tolerance)
    assert found["weights"].keys() == expected["weights"].keys()
    for name, values in expected["weights"].items():
        np.testing.assert_allclose(found["weights"][name], values, atol=tolerance, err_msg=name)
    assert set(outcome.rules) - {"mixed-precision-required"} == set(rules)
    return outcome


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[slow] * (i > 5)) for i, n in enumerate(VARIANTS)]
)
def test_float32_agrees_with_pytorch(torch_scripts, name):
    assert_same_as_on_cpu(torch_scripts, script(**VARIANTS[name]), *FLOAT32)


@slow
def test_a_loss_that_stops_being_the_chips_breaks_a_rule_and_stays_right(torch_scripts):
    loss = "out = model(x)\nloss = F.cross_entropy(out, y) + (out.sum() if epoch else 0)"
    assert_same_as_on_cpu(torch_scripts, script(loss=loss), *FLOAT32, rules=["static-graph"])


@pytest.mark.parametrize(
    "model", [pytest.param(ENCODER, marks=slow), GPT2], ids=["encoder", "gpt2"]
)
def test_transformers_train_in_cbfloat16(torch_scripts, model):
    initialize = 'cbtorch.initialize("cpu" not in sys.argv and "cs2" or None, use_cbfloat16=True)'
    text = script(**model, initialize=initialize)
    outcome = assert_same_as_on_cpu(torch_scripts, text, tolerance=0.01)
    assert "mixed_cbfloat16" in outcome.stderr


def test_the_example(torch_scripts):
    def run(*flags, arguments=()):
        example = torch_scripts.examples / "pytorch_cnn.py"
        outcome = torch_scripts(
            example, "--set", "run.fidelity=stream", *flags, arguments=arguments
        )
        *losses, accuracy = map(float, re.findall(r"\d\.\d+", outcome.succeeded().stdout))
        return losses, accuracy

    losses, accuracy = run(arguments=["--cs_ip", ""])
    assert accuracy > 0.9
    assert run(*FLOAT32)[0] == pytest.approx(losses, abs=1e-4)
    assert run()[1] == pytest.approx(accuracy, abs=0.01)
    assert run(arguments=["--use_cbfloat16"])[1] == pytest.approx(accuracy, abs=0.01)


KNOWN_LOSSES = [
    ("return self.head(h).log_softmax(1)", "F.nll_loss(model(x), y, reduction='sum')"),
    ("return self.head(h)", "nn.MSELoss()(model(x).view(-1), x[:, :3].flatten())"),
    ("return self.head(h).softmax(1)", "nn.CrossEntropyLoss()(model(x), y)"),
    ("return self.head(h)", "F.nll_loss(F.log_softmax(model(x), dim=1), y) * 3"),
    ("return self.head(h)", "F.l1_loss(model(x), x[:, :3])"),
    ("return self.head(h).sigmoid()", "nn.BCELoss()(model(x), F.one_hot(y, 3).float())"),
    ("return self.head(h)", "nn.BCEWithLogitsLoss()(model(x), x[:, :3].sigmoid())"),
]


@pytest.mark.parametrize(
    "case", [KNOWN_LOSSES[0], *(pytest.param(each, marks=slow) for each in KNOWN_LOSSES[1:])]
)
def test_a_known_loss_is_the_chips(torch_scripts, case):
    text = script(forward=case[0], loss=f"loss = {case[1]}")
    assert (
        "computes the script's loss"
        not in assert_same_as_on_cpu(torch_scripts, text, *FLOAT32).stderr
    )


def test_the_timed_step_is_that_of_the_same_workload(torch_scripts, tmp_path):
    text = script(
        initialize='cbtorch.initialize(cs_ip="cs2", compile_dir="compiled")',
        model="net = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 3))",
        optimizer="""
            optimizer = torch.optim.Adam(model.parameters())
            scaler = cbtorch.amp.GradScaler("dynamic", 2**24, max_gradient_norm=1)
            """,
        update="optimizer.zero_grad(); scaler(loss).backward(); optimizer.step()",
    )
    first, second = (torch_scripts(text).result for _ in range(2))
    assert (first["mapping"]["reloaded"], second["mapping"]["reloaded"]) == (False, True)
    layers = [{"type": "dense", "units": 8, "activation": "tanh"}, {"type": "dense", "units": 3}]
    workload = {
        "model": {"input": {"shape": [4]}, "layers": layers, "loss": "softmax_cross_entropy"},
        "data": {"batch_size": 8},
        "optimizer": {"type": "adam", "convention": "pytorch", "global_clipnorm": 1},
        "precision": {"loss_scale": "dynamic"},
        "run": {"steps": 6, "model_dir": tmp_path / "yaml"},
    }
    expected = wafersim.run(workload)["performance"]["cycles_per_step"]
    assert first["performance"]["cycles_per_step"] == expected


def test_an_overflow_skips_the_step_and_halves_the_scale(torch_scripts):
    text = script(
        optimizer="""
            optimizer = torch.optim.Adam(model.parameters())
            scaler = cbtorch.amp.GradScaler("dynamic", 2**21, steps_per_increase=100)
            """,
        update="""
            optimizer.zero_grad(); scaler.scale(loss).backward()
            scaler.step(optimizer); scaler.update()
            """,
        after="losses = [scaler.get_scale(), int(optimizer.state[net.head.bias]['step'])]",
    )
    outcome = torch_scripts(text)
    (scale, updates), numerics = printed(outcome)["losses"], outcome.result["numerics"]
    assert 0 < updates < 6 and scale == 2 ** (21 - (6 - updates))
    assert (numerics["loss_scale"], numerics["skipped_steps"]) == (scale, 6 - updates)


def test_dropout_repeats_its_mask_for_a_late_backward(torch_scripts):
    text = script(
        model="net = nn.Sequential(nn.Linear(4, 32), nn.Dropout(0.5))",
        loss="a, b = model(x), model(x)\nloss = a.sum() + 2 * b.sum()",
        log="""
            kept = 2 * ((a != 0).sum(0) + 2 * (b != 0).sum(0))
            assert torch.equal(net[0].bias.grad, kept.float()) and not torch.equal(a, b)
            """,
    )
    torch_scripts(text).succeeded()


def test_steps_ends_training_and_the_script_goes_on(torch_scripts):
    text = script(after_epoch="1 / len(losses[3 * epoch :])")
    outcome = torch_scripts(text, "--steps", "2")
    assert len(printed(outcome)["losses"]) == 2 and "2 steps in" in outcome.stderr


@pytest.mark.parametrize(
    "changes", [{}, {"session": "if True:", "after": "assert cbtorch.compile()"}]
)
def test_compile_only_executes_nothing(torch_scripts, changes):
    model = "net = nn.Sequential(nn.Linear(4, 5), nn.BatchNorm1d(5), nn.Linear(5, 3))"
    optimizer = "optimizer = torch.optim.AdamW(model.parameters(), 0.1)"
    untrained = printed(torch_scripts(script(model=model, batches="[]"), arguments=["cpu"]))
    initialize = "cbtorch.initialize(compile_only=True)"
    outcome = torch_scripts(
        script(**changes, initialize=initialize, model=model, optimizer=optimizer)
    )
    assert printed(outcome) == untrained
    assert outcome.result["performance"]["cycles_per_step"] > 0
    assert outcome.rules == [] and "numerics" not in outcome.result


MASKS = {
    "filled": "h = h.masked_fill(x[:, :1].expand(-1, 8) > torch.arange(8), -1e9)  # here",
    "hiding whole rows": "h = h.masked_fill(x[:, :1] > 0, -1e9)  # here",
    "multiplied": "h = h + (x[:, :1] > torch.arange(8)).float() * -1e9  # here",
    "constant": "mask = torch.full((8, 8), -1e9).triu(1)  # here\nh = h + mask[3]",
}


@pytest.mark.parametrize("mask", MASKS)
def test_a_diagnosis_finds_the_masks_line(torch_scripts, mask):
    text = script(forward=MASKS[mask] + "\nreturn self.head(h.softmax(-1))")
    outcome = torch_scripts(text, "--diagnose", "--steps", "2")
    (finding,) = (each for each in outcome.result["findings"] if "overflow" in each["rule"])
    assert finding["rule"] == "constant-overflow"
    assert (finding["file"], finding["line"]) == ("script.py", marked_line(text))
    assert "torch.finfo(torch.float16).min in place of -1e9" in finding["fix"]


def test_a_diagnosis_finds_a_mask_that_the_loop_makes(torch_scripts):
    loss = "x[:, 0] = -1e9  # here\nloss = F.cross_entropy(model(x), y)"
    text = script(loss=loss)
    finding = torch_scripts(text, "--diagnose", "--steps", "1").result["findings"][0]
    assert f"in place of -1e9 at script.py:{marked_line(text)}" in finding["fix"]


def test_a_diagnosis_heeds_a_factor_of_the_loss(torch_scripts):
    text = script(loss="loss = F.cross_entropy(model(x), y) * 1e-8")
    assert "gradient-underflow" in torch_scripts(text, "--diagnose", "--steps", "1").rules
