"""A correct `cbtorch` script, of which each test changes a few lines."""

import json
import textwrap

FLOAT32 = ("--set", "precision.policy=float32", "--set", "run.on_rule_error=continue")

_SCRIPT = """\
import json, sys, time
import cerebras.framework.torch as cbtorch
import cerebras.framework.torch.core.cb_model as cm
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
{before}
{initialize}
torch.manual_seed(0)
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.head, self.calls = nn.Linear(4, 8), nn.Linear(8, 3), 0
    def forward(self, x):
        h = self.hidden(x).tanh()
        {forward}
{model}
{wrap}
{data}
{loader}
{optimizer}
losses = []
@cm.step_closure
def log(loss, history):
    history.append(loss.item())
{session}
    for epoch in range(2):
        for x, y in {batches}:
            {loss}
            {update}
            {log}
        {after_epoch}
{after}
weights = {{name: values.flatten().tolist() for name, values in model.state_dict().items()}}
print(json.dumps({{"losses": losses, "weights": weights}}))
"""

_PARTS = {
    "before": "",
    "initialize": 'cbtorch.initialize(cs_ip=None if "cpu" in sys.argv else "cs2.invalid")',
    "forward": "return self.head(h)",
    "model": "net = Net()",
    "wrap": "model = cbtorch.module(net)",
    "data": "rows = TensorDataset(torch.randn(26, 4), torch.randint(3, (26,)))",
    "loader": "loader = cbtorch.dataloader(DataLoader(rows, 8, shuffle=True, drop_last=True))",
    "optimizer": "optimizer = torch.optim.SGD(model.parameters(), 0.1)",
    "session": 'with cbtorch.Session(loader, "train") as session:',
    "batches": "loader",
    "loss": "loss = F.cross_entropy(model(x), y)",
    "update": "optimizer.zero_grad(); loss.backward(); optimizer.step()",
    "log": "log(loss, losses)",
    "after_epoch": "pass",
    "after": "",
}
_INDENTS = {"forward": 8, "loss": 12, "update": 12, "log": 12, "after_epoch": 8}
EVALUATION = {
    "loader": "loader = cbtorch.dataloader(DataLoader(rows, 8)); model.eval()",
    "session": 'with cbtorch.Session(loader, mode="eval"), torch.no_grad():',
    "update": "pass",
}


def script(**changes):
    parts = {name: textwrap.dedent(text).strip() for name, text in (_PARTS | changes).items()}
    for name, spaces in _INDENTS.items():
        parts[name] = parts[name].replace("\n", "\n" + " " * spaces)
    return _SCRIPT.format(**parts)


def marked_line(text):
    (number,) = (n for n, line in enumerate(text.splitlines(), 1) if line.endswith("# here"))
    return number


def printed(outcome):
    return json.loads(outcome.succeeded().stdout.splitlines()[-1])
