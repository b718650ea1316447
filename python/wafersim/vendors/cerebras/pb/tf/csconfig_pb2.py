from wafersim.tf.estimator.wafer.settings import CSConfig

__all__ = ["CSConfig"]
