from wafersim.tf.estimator.wafer.estimators import CerebrasEstimator

__all__ = ["CerebrasEstimator"]
