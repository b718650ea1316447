from wafersim.tf.estimator.keras.conversion import (
    KerasModelToCerebrasEstimator,
    KerasModelToModelFn,
)

__all__ = ["KerasModelToCerebrasEstimator", "KerasModelToModelFn"]
