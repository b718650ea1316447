from wafersim.tf.estimator.wafer.settings import CSEstimatorSpec

__all__ = ["CSEstimatorSpec"]
