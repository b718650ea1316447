"""The rules of Cerebras's estimator."""

from wafersim.script.rules import Rule

NO_SUMMARIES = Rule(
    "no-summaries",
    "the wafer does not compute the summary '{name}', so it is left out",
    "remove it, or make it only when evaluating on the CPU",
    "warning",
)
NO_EVAL_METRICS = Rule(
    "no-eval-metrics",
    "the spec for training has eval_metric_ops ({names}), which the wafer cannot update",
    "give them only if mode == ModeKeys.EVAL, or as the host_call of a CSEstimatorSpec",
)
NO_HOOKS = Rule(
    "no-hooks",
    "the wafer takes its steps without the host, so it cannot call {names}",
    "remove the hooks from {owner}; CSRunConfig has log_step_count_steps and "
    "save_checkpoints_steps",
)
INPUT_FN_PARAMS_ONLY = Rule(
    "input-fn-params-only",
    "the wafer's workers call input_fn with params alone, but it is defined as input_fn({names})",
    'write `def input_fn(params)`, and read the rest from there, as in params["batch_size"]',
)
FIXED_BATCH = Rule("fixed-batch", "the wafer is compiled for one shape, but {cause}", "{fix}")
INFINITE_DATASET = Rule(
    "infinite-dataset",
    "the wafer trains on an endless stream of batches, but {cause}",
    "{fix}, and let `steps` end the training",
)
STEPS_REQUIRED = Rule(
    "steps-required",
    "the wafer must know how many steps to {work} for before it starts",
    "pass a number as {arguments}",
)
CEREBRAS_ESTIMATOR_REQUIRED = Rule(
    "cerebras-estimator-required",
    "a tf.estimator.Estimator runs only on the host",
    "use {instead}",
)
CS_RUN_CONFIG_REQUIRED = Rule(
    "cs-run-config-required",
    "a tf.estimator.RunConfig cannot name a wafer",
    "pass config=CSRunConfig(cs_ip=...), from cerebras.tf.run_config; it takes the same keys",
)
CS_IP_REQUIRED = Rule(
    "cs-ip-required",
    "running on the wafer needs its address, and there is no cs_ip",
    'pass config=CSRunConfig(cs_ip="10.0.0.1:9000"); any address selects the simulator',
)
MIXED_PRECISION_REQUIRED = Rule(
    "mixed-precision-required",
    "the wafer computes in 16 bits with float32 weights, but this model is all {format}",
    'call tf.keras.mixed_precision.experimental.set_policy("mixed_float16") before the layers '
    "are made; raw ops need a tf.cast of inputs and float32 variables to tf.float16",
)
MODEL_FN_REQUIRED = Rule(
    "model-fn-required",
    "model_fn {cause}",
    "pass a compiled Keras model, a function f() or f(params) that returns one, or a function "
    "f(features, labels, mode, params) that returns an EstimatorSpec",
)
