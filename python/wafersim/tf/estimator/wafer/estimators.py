"""The two estimators that scripts make, and where each call of theirs runs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

from wafersim.device import Device
from wafersim.errors import Rejected, bad_input
from wafersim.places import caller
from wafersim.script.run import current
from wafersim.tf.estimator.standard.config import RunConfig, WarmStartSettings
from wafersim.tf.estimator.standard.estimator import Call, HostEstimator, Path
from wafersim.tf.estimator.standard.host import Work
from wafersim.tf.estimator.standard.model_graph import Function
from wafersim.tf.estimator.standard.spec import ModeKeys
from wafersim.tf.estimator.wafer import rules, scoring
from wafersim.tf.estimator.wafer.port import Port
from wafersim.tf.estimator.wafer.program import FLOW
from wafersim.tf.estimator.wafer.settings import CSRunConfig, address_in
from wafersim.tf.estimator.wafer.training import Training

_MODES = {ModeKeys.TRAIN, ModeKeys.EVAL, ModeKeys.PREDICT}


class Estimator(HostEstimator):
    """`tf.estimator.Estimator`. Under `--check`, or with an address, it is an unfinished port."""

    ported_as = "CerebrasEstimator, from cerebras.tf.cs_estimator; it takes the same arguments"
    compile_dir: str | None = None

    def _run_train(self, call: Call) -> None:
        if not current().options.check and not self._trains_on_wafer(call):
            super()._run_train(call)
            return
        with self._on_wafer(call) as (port, device):
            Training(port.program, device, call.work, port.summaries).run()
            if port.program.host.has_ended and port.pipeline.may_end:
                port.pipeline.report_end(device.steps)
        current().enforce()

    def _trains_on_wafer(self, call: Call) -> bool:
        return address_in(self.config) is not None

    def _check_settings(self, runs: bool) -> None:
        run = current()
        run.report(rules.CEREBRAS_ESTIMATOR_REQUIRED, self.place, instead=self.ported_as)
        if not isinstance(self.config, CSRunConfig):
            run.report(rules.CS_RUN_CONFIG_REQUIRED, self.config.place)
        if address_in(self.config) is None:
            run.report(rules.CS_IP_REQUIRED, self.config.place)

    @contextmanager
    def _on_wafer(self, call: Call) -> Iterator[tuple[Port, Device]]:
        self._check_settings(runs=True)
        port = Port(self, call)
        workload = port.program.workload(call.work.folder, self.compile_dir or self.model_dir)
        with closing(port.program.host.session):
            device = current().open(workload, FLOW)
            try:
                yield port, device
            finally:
                current().close(device)


class CerebrasEstimator(Estimator):
    """Training goes to the wafer if there is an address, and the other modes if they ask to."""

    def __init__(
        self,
        model_fn: Function,
        model_dir: Path | None = None,
        compile_dir: Path | None = None,
        config: RunConfig | None = None,
        params: Mapping[str, Any] | None = None,
        warm_start_from: Path | WarmStartSettings | None = None,
        use_cs: bool | None = None,
    ) -> None:
        super().__init__(model_fn, model_dir, config, params, warm_start_from)
        if not isinstance(compile_dir, str | os.PathLike | None):
            raise ValueError(f"compile_dir is a {type(compile_dir).__name__}: write config=...")
        self.compile_dir = os.fspath(compile_dir or self.model_dir)
        self.use_cs = use_cs

    def compile(
        self, input_fn: Function, validate_only: bool = False, mode: str = ModeKeys.TRAIN
    ) -> None:
        mode = ModeKeys.PREDICT if mode == "predict" else mode
        if mode not in _MODES:
            raise ValueError(f"the mode is {mode!r}: give one of tf.estimator.ModeKeys")
        self._check_settings(runs=False)
        folder = self.compile_dir or self.model_dir
        program = Port(self, Call(mode, input_fn, Work(None, folder, None))).program
        program.host.session.close()
        run, workload = current(), program.workload(folder, folder)
        if run.options.check:  # The script goes on, since `train` has rules of its own.
            try:
                checked = run.check(workload, FLOW)
            except Rejected as rejection:
                checked = rejection.found
            run.at_end.append(lambda: run.publish(checked, workload))
        elif validate_only:
            run.publish(run.check(workload, FLOW), workload)
        else:
            run.close(run.open(workload, FLOW))

    def train(  # type: ignore[override]
        self,
        input_fn: Function,
        hooks: Sequence[Any] | None = None,
        steps: int | None = None,
        max_steps: int | None = None,
        saving_listeners: Sequence[Any] | None = None,
        use_cs: bool | None = None,
        sparsifier: None = None,
    ) -> HostEstimator:
        if sparsifier is not None:
            fix = "leave it out; docs/models.md says how to simulate sparse weights"
            raise bad_input(f"{caller()}: wafersim cannot run a sparsifier", fix)
        return super().train(input_fn, hooks, steps, max_steps, saving_listeners, use_cs=use_cs)

    def evaluate(  # type: ignore[override]
        self,
        input_fn: Function,
        steps: int | None = None,
        hooks: Sequence[Any] | None = None,
        checkpoint_path: Path | None = None,
        name: str | None = None,
        use_cs: bool = False,
    ) -> dict[str, Any]:
        return super().evaluate(input_fn, steps, hooks, checkpoint_path, name, use_cs=use_cs)

    def predict(  # type: ignore[override]
        self,
        input_fn: Function,
        predict_keys: Sequence[str] | str | None = None,
        hooks: Sequence[Any] | None = None,
        checkpoint_path: Path | None = None,
        yield_single_examples: bool = True,
        num_samples: int | None = None,
        use_cs: bool = False,
    ) -> Iterator[Any]:
        arguments = (input_fn, predict_keys, hooks, checkpoint_path, yield_single_examples)
        return super().predict(*arguments, samples=num_samples, use_cs=use_cs)

    def _run_evaluate(self, call: Call) -> dict[str, Any]:
        if not call.use_cs:
            return super()._run_evaluate(call)
        with self._on_wafer(call) as (port, device):
            return scoring.evaluate(port.program, device, call.work.steps)

    def _run_predict(self, call: Call) -> Iterator[Any]:
        if not call.use_cs:
            yield from super()._run_predict(call)
            return
        with self._on_wafer(call) as (port, device):
            yield from scoring.predict(port.program, device)

    def _trains_on_wafer(self, call: Call) -> bool:
        """If the script has not said, only a configuration that leaves out the address says no."""
        said = self.use_cs if call.use_cs is None else call.use_cs
        return self._has_plain_config or super()._trains_on_wafer(call) if said is None else said

    def _check_settings(self, runs: bool) -> None:
        if self._has_plain_config:
            current().report(rules.CS_RUN_CONFIG_REQUIRED, self.config.place)
        elif runs and address_in(self.config) is None:
            current().report(rules.CS_IP_REQUIRED, self.config.place)

    @property
    def _has_plain_config(self) -> bool:
        return not isinstance(self.given_config, CSRunConfig | None)
