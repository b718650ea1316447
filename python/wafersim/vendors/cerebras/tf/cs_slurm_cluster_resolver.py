from wafersim.tf.estimator.wafer.slurm import CSSlurmClusterResolver

__all__ = ["CSSlurmClusterResolver"]
