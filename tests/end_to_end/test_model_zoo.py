"""The Cerebras Model Zoo's params.yaml, in both layouts."""

import textwrap

import pytest
import yaml

VOCAB, POSITIONS, WIDTH, FFN, LAYERS = 50, 8, 16, 24, 2
SIZES = {"hidden_size": WIDTH, "num_hidden_layers": LAYERS, "num_heads": 2, "filter_size": FFN}
TEXT = {**SIZES, "vocab_size": VOCAB, "max_position_embeddings": POSITIONS}
NO_BIAS = dict.fromkeys(
    ["use_ffn_bias", "use_ffn_bias_in_attention", "use_projection_bias_in_attention"], False
)
T5 = {
    "src_vocab_size": VOCAB - 10,
    "extra_ids": 10,
    "encoder_num_hidden_layers": 1,
    "d_model": WIDTH,
    "d_kv": 8,
    "d_ff": FFN,
    "num_heads": 2,
}

TABLE, NORM, SQUARE = VOCAB * WIDTH, 2 * WIDTH, WIDTH * WIDTH
DENSE = SQUARE + WIDTH
BLOCK = 4 * DENSE + 2 * WIDTH * FFN + FFN + WIDTH + 2 * NORM
GPT = TABLE + POSITIONS * WIDTH + LAYERS * BLOCK + NORM
T5_PRODUCTS = TABLE + 12 * SQUARE + 4 * WIDTH * FFN


def conv(inputs, outputs, side=3):
    return (side * side * inputs + 1) * outputs


MODELS = {
    "fc_mnist": ({"depth": 2, "hidden_size": 5, "dropout": 0.1}, 785 * 5 + 6 * 5 + 6 * 10),
    "gpt2": (TEXT, GPT),
    "bloom": (
        {**TEXT, "position_embedding_type": "alibi", "embedding_layer_norm": True},
        GPT - POSITIONS * WIDTH + NORM,
    ),
    "neox": (
        {**TEXT, "use_untied_layer_norm": True, "use_ffn_bias": True},
        GPT - POSITIONS * WIDTH,
    ),
    "gemma2": (
        {
            **TEXT,
            **NO_BIAS,
            "position_embedding_type": "rotary",
            "norm_type": "rmsnorm",
            "nonlinearity": "geglu",
            "norm_first_sandwich": True,
            "attention_module": "multiquery_attention",
            "attention_logit_softcapping": 50,
            "final_logit_softcapping": 30,
        },
        TABLE + LAYERS * (3 * SQUARE + 3 * WIDTH * FFN + 4 * WIDTH) + WIDTH,
    ),
    "roberta": ({**TEXT, "disable_nsp": True}, GPT + DENSE + NORM + VOCAB),
    "t5": (T5, T5_PRODUCTS + 7 * WIDTH + 2 * 32 * 2),
    "transformer": (
        {
            **T5,
            "position_embedding_type": "fixed",
            "use_t5_layer_norm": False,
            "use_pre_encoder_decoder_layer_norm": False,
        },
        T5_PRODUCTS + 7 * NORM,
    ),
    "vit": (
        {**SIZES, "image_size": [8, 4], "patch_size": [4, 4], "num_classes": 3},
        conv(3, WIDTH, 4) + (1 + 3) * WIDTH + LAYERS * BLOCK + NORM + (WIDTH + 1) * 3,
    ),
    "unet": (
        {"encoder_filters": [2, 4], "decoder_filters": [3]},
        sum(conv(*pair) for pair in [(1, 2), (2, 2), (2, 4), (4, 4), (4, 3, 2), (5, 3), (3, 3)])
        + 4,
    ),
}

INPUT = {"batch_size": 4, "data_dir": "/nowhere", "max_sequence_length": POSITIONS}
SECTIONS = {
    "train_input": INPUT,
    "model": {**TEXT, "mixed_precision": True, "fp16_type": "cbfloat16"},
    "optimizer": {
        "optimizer_type": "AdamW",
        "beta2": 0.95,
        "weight_decay_rate": 0.1,
        "max_gradient_norm": 2,
        "loss_scaling_factor": "dynamic",
        "steps_per_increase": 50,
        "learning_rate": [
            {
                "scheduler": "Linear",
                "initial_learning_rate": 0,
                "end_learning_rate": 0.5,
                "steps": 7,
            },
            {"scheduler": "Cosine", "initial_learning_rate": 0.5, "alpha": 0.25, "decay_steps": 9},
        ],
    },
    "sparsity": {"sparsity": 0.5},
    "runconfig": {
        "max_steps": 16,
        "seed": 3,
        "num_csx": 2,
        "execution_strategy": "weight_streaming",
    },
}
SCHEDULERS = [
    {"LinearLR": {"initial_learning_rate": 0, "end_learning_rate": 0.5, "total_iters": 7}},
    {"CosineDecayLR": {"initial_learning_rate": 0.5, "end_learning_rate": 0.125, "total_iters": 9}},
]
TRAINER = {
    "trainer": {
        "init": {
            "backend": {"backend_type": "CSX", "cluster_config": {"num_csx": 2}},
            "model": {**TEXT, "name": "gpt3"},
            "optimizer": {"AdamW": {"betas": [0.9, 0.95], "weight_decay": 0.1}},
            "schedulers": [{"SequentialLR": {"schedulers": SCHEDULERS}}],
            "precision": {
                "fp16_type": "cbfloat16",
                "loss_scaling_factor": "dynamic",
                "steps_per_increase": 50,
                "max_gradient_norm": 2,
            },
            "sparsity": {"sparsity": 0.5},
            "loop": {"max_steps": 16},
            "seed": 3,
        },
        "fit": {"train_dataloader": INPUT},
    }
}


def written(wafersim, params):
    return wafersim.write("params.yaml", yaml.safe_dump(params))


@pytest.mark.parametrize("name", MODELS)
def test_each_model_has_its_parameters_and_trains(wafersim, name):
    model, parameters = MODELS[name]
    data = {**INPUT, "image_shape": [4, 4, 1]}
    file = written(wafersim, {"model": model, "train_input": data})
    settings = {"run.timing_only": False, "run.grid": [4, 4], "run.fidelity": "stream"}
    result = wafersim.result("run", file, "--steps", 2, settings=settings)
    assert result["model"]["parameters"] == parameters
    assert 0 < result["numerics"]["final_loss"] < 10


@pytest.mark.parametrize("params", [SECTIONS, TRAINER], ids=["sections", "trainer"])
def test_both_layouts_give_the_settings(wafersim, params):
    assert wafersim("convert", written(wafersim, params), "-o", "ours.yaml").returncode == 0
    workload = yaml.safe_load((wafersim.folder / "ours.yaml").read_text())
    optimizer = workload["optimizer"]
    rate = optimizer["learning_rate"]
    assert workload["data"] == {"sequence_length": POSITIONS, "batch_size": 4}
    assert workload["model"]["weight_sparsity"] == 0.5
    assert (optimizer["type"], optimizer["convention"]) == ("adamw", "pytorch")
    assert [optimizer[key] for key in ["beta_2", "weight_decay", "global_clipnorm"]] == [
        0.95,
        0.1,
        2,
    ]
    assert rate["boundaries"] == [7]
    assert [part["decay_steps"] for part in rate["schedules"]] == [7, 9]
    assert rate["schedules"][1]["alpha"] == 0.25
    assert workload["precision"]["policy"] == "mixed_cbfloat16"
    assert workload["precision"]["loss_scaling"]["steps_per_increase"] == 50
    run = {"steps": 16, "seed": 3, "systems": 2, "execution": "weight_streaming"}
    assert run.items() <= workload["run"].items()


@pytest.mark.parametrize(("given", "buffer"), [({}, 40), ({"shuffle_buffer": 7}, 7)])
def test_a_shuffle_is_kept_with_or_without_its_buffer(wafersim, given, buffer):
    data = {**INPUT, "batch_size": 4, "shuffle": True, **given}
    done = wafersim("convert", written(wafersim, {"model": TEXT, "train_input": data}), "-o", "-")
    assert yaml.safe_load(done.stdout)["data"]["shuffle"] == buffer


def test_all_that_cannot_be_translated_is_named_at_once(wafersim):
    params = {
        "train_input": INPUT,
        "model": {**TEXT, "nonlinearity": "squared_relu", "attention_sink_tokens": 4},
        "optimizer": {"optimizer_type": "Lamb", "learning_rate": {"scheduler": "OneCycle"}},
    }
    message = wafersim.refusal("run", written(wafersim, params))
    assert all(word in message for word in ["squared_relu", "sink_tokens", "Lamb", "OneCycle"])


def test_what_is_left_open_or_left_out_is_stated(wafersim):
    model = {**SIZES, "encoder_nonlinearity": "gelu", "initializer": {"name": "normal"}}
    data = {
        **INPUT,
        "vocab_file": "../google_research_cased_L-12_H-768_A-12.txt",
        "do_lower": False,
    }
    summary = wafersim("check", written(wafersim, {"model": model, "train_input": data})).stdout
    assert all(word in summary for word in ["28996", "model.initializer", "train_input.do_lower"])


@pytest.mark.parametrize(
    "text",
    [
        "train_input: {}\nmodel: {hidden_size: 8, num_hidden_layers: 2, num_h",
        "train_input: {}\nmodel: {hidden_size: 8, depth: 1000000000}",
        "trainer: " + "[" * 10**6,
    ],
    ids=["cut off", "absurd", "deep"],
)
def test_absurd_files_are_refused_cheaply(wafersim, text):
    assert "params.yaml" in wafersim.cheap_refusal("run", wafersim.write("params.yaml", text))


@pytest.mark.parametrize(("indent", "quote"), [(" ", ""), ("", '"'), ("  ", "'")])
def test_top_keys_may_be_indented_or_quoted(wafersim, indent, quote):
    text = yaml.safe_dump(TRAINER).replace("trainer", f"{quote}trainer{quote}")
    file = wafersim.write("params.yaml", "# note: a comment\n" + textwrap.indent(text, indent))
    assert "Model Zoo" in wafersim("check", file).stdout


def test_the_whole_file_may_be_in_braces(wafersim):
    file = wafersim.write("params.yaml", yaml.safe_dump(TRAINER, default_flow_style=True))
    assert "Model Zoo" in wafersim("check", file).stdout


def test_the_last_of_a_repeated_key_wins_and_the_summary_says_so(wafersim):
    text = "train_input:\n  batch_size: 2\n  batch_size: 6\n" + yaml.safe_dump({"model": TEXT})
    settings = {"precision.policy": "mixed_float16"}
    summary = wafersim("check", wafersim.write("params.yaml", text), settings=settings).stdout
    assert "batch 6" in summary and "'batch_size' on line 2" in summary


def test_sizes_in_another_file_get_a_way_on(wafersim):
    file = written(wafersim, {"model": {"pretrain_params_path": "base.yaml"}, "train_input": INPUT})
    assert "the keys under `model` in 'base.yaml'" in wafersim.refusal("check", file)


def test_a_step_that_is_too_large_to_simulate_is_still_counted(wafersim):
    model = {**TEXT, "vocab_size": 2**17, "max_position_embeddings": 2**17, "mixed_precision": True}
    file = written(wafersim, {"model": model, "train_input": {"batch_size": 2**21}})
    result = wafersim.result("check", file)
    assert result["model"]["parameters"] == GPT + (2**18 - VOCAB - POSITIONS) * WIDTH
    assert "step-too-large" in [finding["rule"] for finding in result["findings"]]
    assert "--batch" in wafersim.refusal("run", file)


def test_a_limit_names_the_length_that_would_meet_it(wafersim):
    model = {**TEXT, "vocab_size": 2**20, "max_position_embeddings": 2**20}
    file = written(wafersim, {"model": model, "train_input": {"batch_size": 1}})
    assert "data.sequence_length" in wafersim.refusal("check", file)
    assert "parameters" in wafersim("check", file, settings={"data.sequence_length": 8}).stdout
