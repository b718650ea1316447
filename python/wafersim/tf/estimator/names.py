"""Supplies `tf.estimator`."""

import tensorflow as tf

from wafersim.tf.estimator.keras.conversion import model_to_estimator
from wafersim.tf.estimator.standard import config, conveniences, export, spec
from wafersim.tf.estimator.standard.optimizers import supply_graph_training
from wafersim.tf.estimator.wafer.estimators import Estimator
from wafersim.tf.supply import supply

_OF_TRAIN = (
    *("CheckpointSaverHook", "CheckpointSaverListener", "FeedFnHook", "FinalOpsHook"),
    *("GlobalStepWaiterHook", "LoggingTensorHook", "NanLossDuringTrainingError", "NanTensorHook"),
    *("SecondOrStepTimer", "SessionRunArgs", "SessionRunContext"),
    *("SessionRunHook", "SessionRunValues", "StepCounterHook", "StopAtStepHook"),
    *("SummarySaverHook", "VocabInfo"),
)
_MODULES: dict[str, tuple[object, ...]] = {
    "estimator": (
        *(Estimator, spec.EstimatorSpec, spec.ModeKeys, config.RunConfig, config.WarmStartSettings),
        *(conveniences.TrainSpec, conveniences.EvalSpec, conveniences.train_and_evaluate),
        conveniences.ProfilerHook,
        *(getattr(tf.compat.v1.train, name) for name in _OF_TRAIN),
    ),
    "train": (conveniences.ProfilerHook,),
    "estimator.inputs": (conveniences.numpy_input_fn,),
    "estimator.export": (
        *(export.ServingInputReceiver, export.TensorServingInputReceiver, export.PredictOutput),
        export.build_raw_serving_input_receiver_fn,
    ),
    "keras.estimator": (model_to_estimator,),
}


def supply_estimator() -> None:
    supply_graph_training()
    for path, members in _MODULES.items():
        supply(path, {getattr(member, "__name__", ""): member for member in members})
    tf.compat.v2.estimator = tf.estimator
