"""The shipped convolutional networks, and batch statistics as a user meets them."""

NORMALIZED = """
model:
  input: {shape: [3]}
  layers: [{type: batch_normalization, name: norm}, {type: dense, units: 2}]
  loss: softmax_cross_entropy
data: {rows: 10, batch_size: 4, repeat: false, drop_remainder: false}
run: {fidelity: stream, on_rule_error: continue}
"""


def test_lenet(wafersim):
    result = wafersim.result("run", "lenet")
    assert result["findings"] == []
    assert result["numerics"]["eval_accuracy"] >= 0.88


def test_batch_statistics_are_not_trained_on_padding(wafersim):
    file = wafersim.write("workload.yaml", NORMALIZED)
    assert "statistics of 'norm'" in wafersim.refusal("run", file)
    wafersim.result("run", file, "--steps", 2)
    wafersim.result("run", file, "--mode", "eval")
    wafersim.result("run", file, settings={"model.layers.0.trainable": False})
