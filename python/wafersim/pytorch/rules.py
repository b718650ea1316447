"""The rules of `cerebras.framework.torch`."""

from wafersim.pytorch.advice import advise
from wafersim.script.rules import Rule
from wafersim.script.run import Flow

INITIALIZE_FIRST = Rule(
    "initialize-first",
    "{what} is made before `cbtorch.initialize` has been called",
    "call `cbtorch.initialize(cs_ip=...)` before you make any module or loader",
)
MODULE_WRAPPED = Rule(
    "module-wrapped",
    "this {kind} is not wrapped, so it would run on the host",
    "write `model = cbtorch.module(model)`, and call only that; what its other methods do "
    "belongs in `forward`",
)
DATALOADER_WRAPPED = Rule(
    "dataloader-wrapped",
    "the loader is not wrapped, so no streamer feeds its batches",
    "write `loader = cbtorch.dataloader(loader)`, and use that for the Session and the loop",
)
SESSION_REQUIRED = Rule(
    "session-required",
    "the model is called outside a Session",
    'put the loop inside `with cbtorch.Session(loader, mode="train"):`; to compute on the host, '
    "call the module that you passed to `cbtorch.module`",
)
SESSION_MODE = Rule(
    "session-mode",
    "{cause}",
    'give every Session of a run the same mode, "train" or "eval"; evaluate in a run of its own, '
    "or outside the Session with the unwrapped module",
)
FIXED_BATCH = Rule(
    "fixed-batch",
    "the loader may end an epoch of training with a short batch",
    "pass `drop_last=True` to the DataLoader",
)
GRAPH_CHANGES = Rule(
    "static-graph",
    "the module's call {call} differs from its first: {difference}",
    "do the same operations on the same shapes in every step: pad the batches, and pass what "
    "changes as a tensor",
)
LOSS_CHANGES = Rule(
    "static-graph",
    "since the first update, the operations of this loss have {difference}",
    "compute the same terms in every step, and weigh one that is not wanted yet by 0",
)
GRAPH_READS_DATA = Rule(
    "static-graph",
    "`forward` reads a tensor's values with `{name}`, so its operations depend on the data",
    "choose with `torch.where` or multiply by a mask; return what you want to see, and read it in "
    "a step closure",
)
STATIC_LEARNING_RATE = Rule(
    "static-learning-rate",
    "{what} changes the learning rate from the host",
    "keep the rate constant, or make it a function of the global step with a schedule of "
    "`cbtorch.optim.lr_scheduler`",
)
FETCH_IN_STEP_CLOSURE = Rule(
    "fetch-in-step-closure",
    "a value of the step is read outside a step closure, which stalls the device",
    "read it in a function that has `@cm.step_closure`, or that you pass to "
    "`session.add_step_closure`",
    severity="warning",
)

FLOW = Flow(
    arch="cs2",
    advise=advise,
    chip_fixes={
        "mixed-precision-required": "leave precision.policy to cbtorch, whose casts are automatic, "
        "or add --set run.on_rule_error=continue"
    },
)
