"""In float32, each transformer layer and family predicts and trains as PyTorch does."""

import h5py
import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torch_transformers as reference
from test_against_pytorch import write_hdf5

BATCH, TOKENS, WIDTH, VOCAB = 3, 6, 8, 11
STEPS, RATE = 2, 0.1
TOLERANCE = 2e-5
NO_LABEL = -100


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def numbered(stem, tensors):
    return {f"{stem}_{i}" if i else stem: tensor for i, tensor in enumerate(tensors)}


def check(wafersim, model, inputs, labels, forward, loss, data=None, optimizer=None, clip=None):
    """`forward` gives the outputs from the weights, and `loss` the loss from both."""
    weights = reference.Weights()
    outputs = forward(weights)
    write_hdf5(wafersim.folder / "start.h5", weights)
    write_hdf5(wafersim.folder / "data.h5", numbered("input", inputs) | numbered("label", labels))
    workload = {
        "model": {**model, "weights": "start.h5"},
        "data": {"hdf5": "data.h5", "batch_size": BATCH, **(data or {})},
        "optimizer": {"type": "sgd", "learning_rate": RATE, **(optimizer or {})},
        "precision": {"policy": "float32", "loss_scale": 64},
        "run": {"fidelity": "stream", "on_rule_error": "continue", "grid": [4, 4]},
    }
    file = wafersim.write("workload.yaml", workload)

    def assert_close(ours, theirs, name):
        theirs = torch.as_tensor(theirs).detach()
        scale = max(1, theirs.abs().max().item())
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=TOLERANCE * scale, err_msg=name)

    result = wafersim.result("run", file, "--mode", "predict", "--out", "predict")
    assert result["model"]["parameters"] == sum(weight.numel() for weight in weights.values())
    with h5py.File(wafersim.folder / "predict" / "results.h5") as results:
        for name, output in numbered("predictions", outputs).items():
            assert_close(results[name], output, name)

    wafersim.result("run", file, "--steps", STEPS, "--out", "train")
    trainer = torch.optim.SGD(weights.values(), lr=RATE)
    losses = []
    for _ in range(STEPS):
        trainer.zero_grad()
        value = loss(weights, forward(weights))
        losses.append(value.item())
        value.backward()
        if clip:
            clip(list(weights.values()))
        trainer.step()
    with h5py.File(wafersim.folder / "train" / "results.h5") as results:
        assert_close(results["loss"], losses, "loss")
    with h5py.File(wafersim.folder / "train" / f"checkpoint-{STEPS}.h5") as checkpoint:
        for name, weight in weights.items():
            assert_close(checkpoint["weights"][name], weight, name)
    return result


def check_layer(wafersim, layer, forward, lengths=(TOKENS,), mask=None, extra_loss=None, **options):
    """A dense layer before each input has a gradient only if the layer passes one on."""
    inputs = [torch.randn(BATCH, length, 3) for length in lengths]
    fronts = [f"front{i}" for i in range(len(inputs))]
    given = inputs if mask is None else [*inputs, mask]
    names = list(numbered("input", given))
    layers = [
        {"type": "dense", "units": WIDTH, "name": front, "inputs": [name]}
        for front, name in zip(fronts, names, strict=False)
    ]
    layers.append({**layer, "name": "it", "inputs": fronts + names[len(fronts) :]})
    model = {
        "inputs": [{"shape": list(x.shape[1:])} for x in given],
        "layers": layers,
        "loss": "mean_squared_error",
    }

    def outputs(w):
        dense = [reference.project(w, *each, WIDTH) for each in zip(fronts, inputs, strict=True)]
        return [forward(w, *dense)]

    label = torch.randn(outputs(reference.Weights())[0].shape)

    def loss(w, found):
        return F.mse_loss(found[0], label) + (extra_loss(w) if extra_loss else 0)

    return check(wafersim, model, given, [label], outputs, loss, **options)


@pytest.mark.parametrize(
    ("layer", "forward"),
    [
        ({"type": "layer_normalization"}, lambda w, x: reference.layer_norm(w, "it", x, 1e-3)),
        (
            {"type": "layer_normalization", "axis": [1, 2], "epsilon": 0.5},
            lambda w, x: reference.layer_norm(w, "it", x, 0.5, axes=2),
        ),
        (
            {"type": "layer_normalization", "axis": 1, "scale": False, "center": False},
            lambda w, x: F.layer_norm(x.mT, [TOKENS], eps=1e-3).mT,
        ),
        ({"type": "rms_normalization"}, lambda w, x: reference.rms_norm(w, "it", x, 1e-6)),
        (
            {"type": "position_embedding", "sequence_length": 9},
            lambda w, x: x + w("it/embeddings", 9, WIDTH)[:TOKENS],
        ),
        (
            {"type": "gated_feed_forward", "units": 5},
            lambda w, x: reference.gated_feed_forward(w, "it", x, 5),
        ),
        (
            {
                "type": "gated_feed_forward",
                "units": 5,
                "activation": "gelu_approximate",
                "use_bias": True,
            },
            lambda w, x: reference.gated_feed_forward(w, "it", x, 5, "gelu_approximate", True),
        ),
    ],
    ids=["norm", "norm-2d", "norm-bare", "rms", "positions", "swiglu", "geglu"],
)
def test_layer(wafersim, layer, forward):
    check_layer(wafersim, layer, forward)


def test_embedding_and_its_transpose(wafersim):
    ids, labels = torch.randint(VOCAB, (2, BATCH, 2, TOKENS))
    model = {
        "input": {"shape": [2, TOKENS]},
        "layers": [
            {"type": "embedding", "input_dim": VOCAB, "output_dim": WIDTH},
            {"type": "tied_dense", "units": VOCAB, "embedding": "embedding"},
        ],
        "loss": "softmax_cross_entropy",
    }

    def forward(w):
        table = w("embedding/embeddings", VOCAB, WIDTH)
        return [table[ids] @ table.T + w("tied_dense/bias", VOCAB)]

    def loss(w, outputs):
        return F.cross_entropy(outputs[0].movedim(-1, 1), labels)

    check(wafersim, model, [ids], [labels], forward, loss)


def rotary(**arguments):
    return {"rotary": arguments}, {"rotary": arguments}, [TOKENS]


# The layer's arguments, the reference's, and the length of each input.
ATTENTIONS = {
    "self": ({}, {}, [TOKENS]),
    "cross": (
        {"value_dim": 3, "output_shape": [2, 5]},
        {"value_depth": 3, "outputs": [2, 5]},
        [4, 7],
    ),
    "own-key": ({"use_bias": False, "scale": 0.7}, {"bias": False, "scale": 0.7}, [4, 7, 7]),
    "causal": ({"use_causal_mask": True}, {"causal": True}, [TOKENS]),
    "band": ({"sliding_window": 2}, {"window": 2}, [TOKENS]),
    "window": (
        {"use_causal_mask": True, "sliding_window": 3, "use_output_bias": False},
        {"causal": True, "window": 3, "output_bias": False},
        [TOKENS],
    ),
    "head-norm": ({"head_norm_epsilon": 0.1}, {"head_norm": 0.1}, [TOKENS]),
    "rotary-cross": ({"rotary": True}, {"rotary": {}}, [4, 7]),
    "rotary-partial": rotary(dims=4, base=50),
    "rotary-interleaved": rotary(dims=4, interleaved=True, factor=2),
    "rotary-banded": rotary(base=20, factor=8, original_positions=32),
}


@pytest.mark.parametrize("case", ATTENTIONS)
@pytest.mark.parametrize("kv_heads", [None, 2])
def test_attention(wafersim, case, kv_heads):
    arguments, options, lengths = ATTENTIONS[case]
    layer = {"type": "multi_head_attention", "num_heads": 4, "key_dim": 6, **arguments}
    if kv_heads and case != "cross":
        layer = {"type": "group_query_attention", "num_query_heads": 4, "head_dim": 6, **arguments}
        layer["num_key_value_heads"], options = kv_heads, {"kv_heads": kv_heads, **options}

    def forward(w, query, *others):
        return reference.attention(
            w, "it", query, *(others or [query]), heads=4, depth=6, **options
        )

    check_layer(wafersim, layer, forward, lengths)


@pytest.mark.parametrize("shape", [(TOKENS,), (TOKENS, TOKENS)])
def test_a_mask_hides_keys_even_if_it_leaves_none(wafersim, shape):
    mask = torch.randint(3, (BATCH, *shape))
    mask[0, ..., 0] = 0
    layer = {"type": "multi_head_attention", "num_heads": 2, "key_dim": 3}
    layer |= {"use_attention_mask": True, "use_causal_mask": True}

    def forward(w, x):
        return reference.attention(w, "it", x, x, heads=2, depth=3, mask=mask, causal=True)

    check_layer(wafersim, layer, forward, mask=mask)


@pytest.mark.parametrize("causal", [False, True])
def test_relative_positions(wafersim, causal):
    buckets = {"buckets": 8, "max_distance": 16}
    layer = {"type": "multi_head_attention", "num_heads": 2, "key_dim": 3}
    layer |= {"relative_positions": buckets, "use_causal_mask": causal}

    def forward(w, x):
        scores = reference.relative_scores(w, "it", 2, 20, 20, causal, **buckets)
        return reference.attention(w, "it", x, x, heads=2, depth=3, scores=scores, causal=causal)

    check_layer(wafersim, layer, forward, [20])


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ({}, {"capacity": TOKENS}),
        ({"capacity_factor": 0.6, "balance_loss": 0.3}, {"capacity": 2}),
        (
            {"top_k": 1, "normalize_gates": False, "gated": False},
            {"top_k": 1, "normalized": False, "gated": False, "capacity": TOKENS},
        ),
    ],
    ids=["drops-nothing", "drops", "switch"],
)
def test_experts(wafersim, arguments, options):
    imbalances = []

    def forward(w, x):
        output, imbalance = reference.experts(w, "it", x, 4, 5, **options)
        imbalances.append(imbalance.mean())
        return output

    def extra_loss(w):
        return arguments.get("balance_loss", 0) * imbalances[-1]

    layer = {"type": "mixture_of_experts", "num_experts": 4, "units": 5, **arguments}
    result = check_layer(wafersim, layer, forward, extra_loss=extra_loss)
    assert result["model"]["expert_capacity"] == options["capacity"]


def clip_each_norm(weights):
    for weight in weights:
        torch.nn.utils.clip_grad_norm_(weight, 0.2)


CLIPS = {
    None: None,
    "clipvalue": lambda weights: torch.nn.utils.clip_grad_value_(weights, 0.2),
    "clipnorm": clip_each_norm,
    "global_clipnorm": lambda weights: torch.nn.utils.clip_grad_norm_(weights, 0.2),
}


@pytest.mark.parametrize("clip", CLIPS)
def test_regularizers_are_in_the_loss_and_are_clipped_with_it(wafersim, clip):
    layer = {"type": "dense", "units": 4, "bias_regularizer": "l2"}
    layer["kernel_regularizer"] = {"type": "l1_l2", "l1": 0.05, "l2": 0.3}

    def penalty(w):
        kernel, bias = w["it/kernel"], w["it/bias"]
        return (0.05 * kernel.abs() + 0.3 * kernel**2).sum() + 0.01 * (bias**2).sum()

    def forward(w, x):
        return reference.project(w, "it", x, 4)

    optimizer = {clip: 0.2} if clip else {}
    check_layer(wafersim, layer, forward, extra_loss=penalty, optimizer=optimizer, clip=CLIPS[clip])


SIZE = {"layers": 2, "hidden": WIDTH, "heads": 2, "ffn": 12, "vocab": VOCAB}


def draw(count, length=TOKENS):
    return torch.randint(count, (BATCH, length))


def check_family(wafersim, size, inputs, forward, data=None):
    """Some tokens have no label, and each sample's loss is the mean over its others."""
    labels = [torch.randint(y.shape[-1], y.shape[:-1]) for y in forward(reference.Weights())]
    if labels[0].dim() > 1:
        labels[0][0, 1:] = NO_LABEL

    def loss(w, outputs):
        pairs = [
            pair for both in zip(outputs, labels, strict=True) for pair in zip(*both, strict=True)
        ]
        return sum(F.cross_entropy(*pair) for pair in pairs) / BATCH

    data = {"sequence_length": TOKENS} if data is None else data
    check(wafersim, {"transformer": size}, inputs, labels, forward, loss, data)


def tied(w, x):
    return x @ w["embedding/embeddings"].T


def untied(bias):
    return lambda w, x: reference.project(w, "lm_head", x, VOCAB, bias=bias)


def last_token(w, x):
    return reference.project(w, "classifier", x[:, -1], 3, bias=False)


@pytest.mark.parametrize(
    ("keys", "head"),
    [
        ({"family": "gpt2"}, tied),
        ({"family": "gpt2", "head": "classifier", "classes": 3}, last_token),
        ({"family": "gptj", "rotary": {"dims": 2}}, untied(bias=True)),
        ({"family": "llama"}, untied(bias=False)),
        ({"family": "llama", "kv_heads": 1, "head_dim": 6, "tie_embeddings": True}, tied),
        ({"family": "llama", "experts": 3}, untied(bias=False)),
        ({"family": "llama", "kv_heads": 1, "query_block": 4}, untied(bias=False)),
    ],
    ids=["gpt2", "gpt2-classifier", "gptj", "llama", "llama-grouped", "mixtral", "blocks"],
)
def test_decoder(wafersim, keys, head):
    size, tokens = SIZE | keys, draw(VOCAB)
    family = getattr(reference, keys["family"])
    check_family(wafersim, size, [tokens], lambda w: [head(w, family(w, size, tokens))])


@pytest.mark.parametrize("kv_heads", [6, 2])
def test_alibi_in_a_parallel_block_with_two_norms(wafersim, kv_heads):
    size = SIZE | {"family": "gpt2", "heads": 6, "head_dim": 2, "kv_heads": kv_heads}
    size |= {"position_type": "alibi", "block": "parallel_two_norms", "embedding_norm": True}
    size["query_block"] = kv_heads
    tokens, places = draw(VOCAB), torch.arange(TOKENS)
    slopes = 2 ** -torch.tensor([2.0, 4, 6, 8, 1, 3])
    options = {"causal": True, "kv_heads": kv_heads}
    options["scores"] = slopes[:, None, None] * (places - places[:, None])

    def forward(w):
        def norm(name, x):
            return reference.layer_norm(w, name, x, 1e-5)

        x = norm("embedding_norm", reference.embed(w, "embedding", tokens, VOCAB, WIDTH))
        for block in reference.blocks(size):
            first, second = norm(f"{block}_norm", x), norm(f"{block}_ffn_norm", x)
            x = x + reference.self_attention(w, f"{block}_attention", first, size, **options)
            x = x + reference.feed_forward(w, f"{block}_ffn", second, size, "gelu_approximate")
        return [tied(w, norm("final_norm", x))]

    check_family(wafersim, size, [tokens], forward)


def test_sinusoids_caps_and_norms_around_each_part(wafersim):
    size = SIZE | {"family": "llama", "layers": 1, "tie_embeddings": True, "block": "norm_around"}
    size |= {"position_type": "sinusoidal", "embedding_scale": 3, "score_cap": 1, "logit_cap": 2}
    tokens, heads = draw(VOCAB), (SIZE["heads"], WIDTH // SIZE["heads"])
    angles = torch.arange(TOKENS)[:, None] / 1e4 ** (torch.arange(0, WIDTH, 2) / WIDTH)

    def attend(w, name, x):
        q, k, v = (
            reference.project(w, f"{name}/{part}", x, *heads, bias=False).transpose(1, 2)
            for part in ("query", "key", "value")
        )
        later = torch.full((TOKENS, TOKENS), -torch.inf).triu(1)
        context = ((q @ k.mT / heads[1] ** 0.5).tanh() + later).softmax(-1) @ v
        name += "/attention_output"
        return reference.project(w, name, context.transpose(1, 2), WIDTH, bias=False, inputs=2)

    def feed(w, name, x):
        return reference.gated_feed_forward(w, name, x, size["ffn"])

    def forward(w):
        x = 3 * reference.embed(w, "embedding", tokens, VOCAB, WIDTH)
        x = x + torch.stack([angles.sin(), angles.cos()], -1).flatten(1)
        for name, part in [("block0_attention", attend), ("block0_ffn", feed)]:
            change = part(w, name, reference.rms_norm(w, f"{name}_norm", x, 1e-6))
            x = x + reference.rms_norm(w, f"{name}_output_norm", change, 1e-6)
        return [2 * (tied(w, reference.rms_norm(w, "final_norm", x, 1e-6)) / 2).tanh()]

    check_family(wafersim, size, [tokens], forward)


def pooled(w, x):
    return reference.project(w, "pooler", x[:, 0], WIDTH).tanh()


def padding_mask():
    return (torch.arange(TOKENS) < torch.tensor([[2], [TOKENS], [4]])).int()


def test_bert_pretraining(wafersim):
    size = SIZE | {"family": "bert", "predictions": 2, "attention_mask": True}
    tokens, segments, positions, mask = draw(VOCAB), draw(2), draw(TOKENS, 2), padding_mask()

    def forward(w):
        x = reference.bert(w, size, tokens, segments, mask)
        picked = x.take_along_dim(positions[..., None], 1)
        picked = F.gelu(reference.project(w, "lm_transform", picked, WIDTH))
        words = tied(w, reference.layer_norm(w, "lm_norm", picked, 1e-12))
        sentence = reference.project(w, "next_sentence", pooled(w, x), 2)
        return [words + w("lm_head/bias", VOCAB), sentence]

    check_family(wafersim, size, [tokens, segments, positions, mask], forward)


def test_bert_classifier(wafersim):
    size, tokens = SIZE | {"family": "bert", "head": "classifier"}, draw(VOCAB)

    def forward(w):
        return [reference.project(w, "classifier", pooled(w, reference.bert(w, size, tokens)), 2)]

    check_family(wafersim, size, [tokens], forward)


def test_t5(wafersim):
    size = SIZE | {"family": "t5", "decoder_layers": 3, "target_length": 4, "attention_mask": True}
    inputs = [draw(VOCAB), draw(VOCAB, 4), padding_mask()]
    check_family(
        wafersim, size, inputs, lambda w: [tied(w, reference.t5(w, size, *inputs) / WIDTH**0.5)]
    )


def test_vit(wafersim):
    size = SIZE | {"family": "vit", "image_size": 6, "patch_size": 2, "classes": 5}
    image = torch.randn(BATCH, 6, 6, 3)

    def forward(w):
        return [reference.project(w, "classifier", reference.vit(w, size, image)[:, 0], 5)]

    check_family(wafersim, size, [image], forward, data={})
