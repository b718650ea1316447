from wafersim.tf.estimator.wafer.summaries import cs1_disable_summaries, cs1_enable_summaries

__all__ = ["cs1_disable_summaries", "cs1_enable_summaries"]
