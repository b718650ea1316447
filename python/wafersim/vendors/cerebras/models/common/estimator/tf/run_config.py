from wafersim.tf.estimator.wafer.settings import CSRunConfig

__all__ = ["CSRunConfig"]
