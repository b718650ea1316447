"""The transformer layers and families in plain PyTorch, as references for the tests."""

import math

import torch
import torch.nn.functional as F

ACTIVATIONS = {
    "gelu": F.gelu,
    "gelu_approximate": lambda x: F.gelu(x, approximate="tanh"),
    "relu": F.relu,
    "silu": F.silu,
}


class Weights(dict):
    """Each weight is drawn when it is first asked for."""

    def __call__(self, name, *shape):
        if name not in self:
            centre = float(name.endswith(("gamma", "scale")))
            self[name] = (centre + 0.3 * torch.randn(shape)).requires_grad_()
        assert self[name].shape == shape
        return self[name]


def project(w, name, x, *outputs, bias=True, inputs=1):
    y = torch.tensordot(x, w(f"{name}/kernel", *x.shape[-inputs:], *outputs), inputs)
    return y + w(f"{name}/bias", *outputs) if bias else y


def layer_norm(w, name, x, epsilon, axes=1):
    shape = x.shape[-axes:]
    return F.layer_norm(x, shape, w(f"{name}/gamma", *shape), w(f"{name}/beta", *shape), epsilon)


def rms_norm(w, name, x, epsilon):
    return F.rms_norm(x, x.shape[-1:], w(f"{name}/scale", x.shape[-1]), epsilon)


def rotate(x, dims=None, base=1e4, interleaved=False, factor=1, original_positions=None):
    """Takes each pair of [batch, token, head, depth] for a complex number."""
    dims = dims or x.shape[-1]
    frequency = base ** (-torch.arange(0, dims, 2) / dims)
    kept = ((frequency / math.tau * (original_positions or 0) - 1) / 3).clamp(0, 1)
    angle = torch.arange(x.shape[1])[:, None, None] * frequency.lerp(frequency / factor, 1 - kept)
    places = torch.arange(dims)
    real, imaginary = places.view(-1, 2).T if interleaved else places.view(2, -1)
    turned = torch.complex(x[..., real], x[..., imaginary]) * torch.exp(1j * angle)
    y = x.clone()
    y[..., real], y[..., imaginary] = turned.real, turned.imag
    return y


def relative_scores(w, name, heads, queries, keys, causal, buckets=32, max_distance=128):
    def bucket(behind):
        count = buckets if causal else buckets // 2
        start = count if behind < 0 and not causal else 0
        distance, exact = max(behind, 0) if causal else abs(behind), count // 2
        if distance < exact:
            return start + distance
        share = math.log2(distance / exact) / math.log2(max_distance / exact)
        return start + min(exact + int(share * (count - exact)), count - 1)

    table = w(f"{name}/relative_positions", buckets, heads)
    chosen = torch.tensor([[bucket(q - k) for k in range(keys)] for q in range(queries)])
    return table[chosen].permute(2, 0, 1)


def attention(
    w,
    name,
    query,
    value,
    key=None,
    *,
    heads,
    depth,
    kv_heads=None,
    value_depth=None,
    outputs=None,
    bias=True,
    output_bias=None,
    causal=False,
    window=math.inf,
    mask=None,
    scale=None,
    rotary=None,
    scores=0,
    head_norm=None,
):
    kv_heads = kv_heads or heads
    q = project(w, f"{name}/query", query, heads, depth, bias=bias)
    k = project(w, f"{name}/key", value if key is None else key, kv_heads, depth, bias=bias)
    v = project(w, f"{name}/value", value, kv_heads, value_depth or depth, bias=bias)
    if head_norm:
        q = rms_norm(w, f"{name}/query_norm", q, head_norm)
        k = rms_norm(w, f"{name}/key_norm", k, head_norm)
    if rotary is not None:
        q, k = rotate(q, **rotary), rotate(k, **rotary)

    behind = torch.arange(q.shape[1])[:, None] - torch.arange(k.shape[1])
    shown = (behind.abs() < window) & ((behind >= 0) | (not causal))
    if mask is not None:
        shown = shown & (mask.view(len(mask), 1, -1, k.shape[1]) != 0)
    context = F.scaled_dot_product_attention(
        *(x.transpose(1, 2) for x in (q, k, v)),
        attn_mask=torch.where(shown, 0, -math.inf) + scores,
        scale=scale,
        enable_gqa=True,
    )
    return project(
        w,
        f"{name}/attention_output",
        context.transpose(1, 2),
        *(outputs or query.shape[-1:]),
        bias=bias if output_bias is None else output_bias,
        inputs=2,
    )


def gated_feed_forward(w, name, x, units, activation="silu", bias=False):
    gate = ACTIVATIONS[activation](project(w, f"{name}/gate", x, units, bias=bias))
    up = project(w, f"{name}/up", x, units, bias=bias)
    return project(w, f"{name}/down", gate * up, x.shape[-1], bias=bias)


def experts(w, name, x, count, units, top_k=2, capacity=math.inf, normalized=True, gated=True):
    """Runs every expert on every token. Gives the output and each sample's imbalance."""
    width = x.shape[-1]
    probabilities = project(w, f"{name}/router", x, count, bias=False).softmax(-1)
    chosen = F.one_hot(probabilities.topk(top_k).indices, count).sum(-2)
    gates = probabilities * chosen
    if normalized:
        gates = gates / gates.sum(-1, keepdim=True)
    gates = gates * (chosen.cumsum(1) <= capacity)

    hidden = torch.einsum("bti,eiu->bteu", x, w(f"{name}/up/kernel", count, width, units))
    if gated:
        gate = torch.einsum("bti,eiu->bteu", x, w(f"{name}/gate/kernel", count, width, units))
        hidden = F.silu(gate) * hidden
    else:
        hidden = F.silu(hidden)
    each = torch.einsum("bteu,eui->btei", hidden, w(f"{name}/down/kernel", count, units, width))
    imbalance = count * (chosen.float().mean(1) * probabilities.mean(1)).sum(-1)
    return (each * gates[..., None]).sum(2), imbalance


# Each family gives its last hidden states. `size` holds the keys of `model.transformer`.


def embed(w, name, ids, entries, width):
    return w(f"{name}/embeddings", entries, width)[ids]


def add_positions(w, x, positions=None):
    return x + w("positions/embeddings", positions or x.shape[1], x.shape[2])[: x.shape[1]]


def self_attention(w, name, x, size, **options):
    depth = size.get("head_dim", size["hidden"] // size["heads"])
    return attention(w, name, x, x, heads=size["heads"], depth=depth, **options)


def feed_forward(w, name, x, size, activation, bias=True):
    wide = ACTIVATIONS[activation](project(w, f"{name}_up", x, size["ffn"], bias=bias))
    return project(w, f"{name}_down", wide, size["hidden"], bias=bias)


def blocks(size, prefix="", key="layers"):
    return [f"{prefix}block{number}" for number in range(size.get(key, size["layers"]))]


def bert(w, size, tokens, segments=0, mask=None):
    x = add_positions(w, embed(w, "embedding", tokens, size["vocab"], size["hidden"]), 512)
    x = x + embed(w, "segments", segments, 2, size["hidden"])
    x = layer_norm(w, "embedding_norm", x, 1e-12)
    for block in blocks(size):
        x = x + self_attention(w, f"{block}_attention", x, size, mask=mask)
        x = layer_norm(w, f"{block}_attention_norm", x, 1e-12)
        x = x + feed_forward(w, f"{block}_ffn", x, size, "gelu")
        x = layer_norm(w, f"{block}_ffn_norm", x, 1e-12)
    return x


def norm_first_blocks(w, size, x, epsilon, activation, causal):
    for block in blocks(size):
        normed = layer_norm(w, f"{block}_attention_norm", x, epsilon)
        x = x + self_attention(w, f"{block}_attention", normed, size, causal=causal)
        normed = layer_norm(w, f"{block}_ffn_norm", x, epsilon)
        x = x + feed_forward(w, f"{block}_ffn", normed, size, activation)
    return layer_norm(w, "final_norm", x, epsilon)


def gpt2(w, size, tokens):
    x = add_positions(w, embed(w, "embedding", tokens, size["vocab"], size["hidden"]))
    return norm_first_blocks(w, size, x, 1e-5, "gelu_approximate", causal=True)


def vit(w, size, image):
    patch, hidden = size["patch_size"], size["hidden"]
    kernel = w("patches/kernel", patch, patch, image.shape[-1], hidden).permute(3, 2, 0, 1)
    grid = F.conv2d(image.permute(0, 3, 1, 2), kernel, w("patches/bias", hidden), patch)
    first = w("class_token/embeddings", hidden).expand(len(image), 1, hidden)
    x = add_positions(w, torch.cat([first, grid.flatten(2).transpose(1, 2)], 1))
    return norm_first_blocks(w, size, x, 1e-12, "gelu", causal=False)


def gptj(w, size, tokens):
    x = embed(w, "embedding", tokens, size["vocab"], size["hidden"])
    options = {"causal": True, "bias": False, "rotary": {"interleaved": True, **size["rotary"]}}
    for block in blocks(size):
        normed = layer_norm(w, f"{block}_norm", x, 1e-5)
        x = x + self_attention(w, f"{block}_attention", normed, size, **options)
        x = x + feed_forward(w, f"{block}_ffn", normed, size, "gelu_approximate")
    return layer_norm(w, "final_norm", x, 1e-5)


def llama(w, size, tokens):
    x = embed(w, "embedding", tokens, size["vocab"], size["hidden"])
    options = {"causal": True, "bias": False, "rotary": {}, "kv_heads": size.get("kv_heads")}
    for block in blocks(size):
        normed = rms_norm(w, f"{block}_attention_norm", x, 1e-6)
        x = x + self_attention(w, f"{block}_attention", normed, size, **options)
        normed = rms_norm(w, f"{block}_ffn_norm", x, 1e-6)
        if "experts" in size:
            x = x + experts(w, f"{block}_ffn", normed, size["experts"], size["ffn"])[0]
        else:
            x = x + gated_feed_forward(w, f"{block}_ffn", normed, size["ffn"])
    return rms_norm(w, "final_norm", x, 1e-6)


def t5(w, size, tokens, targets, mask=None):
    heads, depth = size["heads"], size["hidden"] // size["heads"]
    options = {"heads": heads, "depth": depth, "bias": False, "scale": 1}

    def stack(prefix, ids, memory=None):
        x = embed(w, "embedding", ids, size["vocab"], size["hidden"])
        causal, length = memory is not None, ids.shape[1]
        scores = relative_scores(w, f"{prefix}block0_attention", heads, length, length, causal)
        own = {"causal": causal, "scores": scores, "mask": None if causal else mask}
        for block in blocks(size, prefix, f"{prefix}layers"):
            normed = rms_norm(w, f"{block}_attention_norm", x, 1e-6)
            x = x + attention(w, f"{block}_attention", normed, normed, **own, **options)
            if causal:
                name = f"{block}_cross_attention"
                normed = rms_norm(w, f"{name}_norm", x, 1e-6)
                x = x + attention(w, name, normed, memory, mask=mask, **options)
            normed = rms_norm(w, f"{block}_ffn_norm", x, 1e-6)
            x = x + feed_forward(w, f"{block}_ffn", normed, size, "relu", bias=False)
        return rms_norm(w, f"{prefix}final_norm", x, 1e-6)

    return stack("decoder_", targets, stack("", tokens))
