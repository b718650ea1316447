"""SCALE-Sim's topologies, as its own files are and as people save them."""

import math

import pytest

HEADER = "Layer name, IFMAP Height, IFMAP Width, Filter Height, Filter Width, Channels, Num Filter, Strides,"  # noqa: E501
ROWS = [
    ("Conv1", 12, 10, 3, 2, 1200, 4, 2),
    ("Conv1", 5, 5, 5, 5, 2, 3, 1),
    ("7", 9, 9, 1, 1, 6, 2, 3),
]
PLAIN = "\n".join([HEADER, *(", ".join(map(str, row)) + "," for row in ROWS)]) + "\n"


def counts_of(wafersim, content):
    model = wafersim.result("check", wafersim.write("net.csv", content))["model"]
    return model["parameters"], model["flops_per_sample"] // 2


def by_formula(rows):
    weights = products = 0
    for _, height, width, down, across, channels, filters, stride in rows:
        places = math.ceil((height - down) / stride + 1) * math.ceil((width - across) / stride + 1)
        weights += down * across * channels * filters
        products += places * down * across * channels * filters
    return weights, products


def swapped_columns(text):
    rows = [line.split(",") for line in text.splitlines()]
    return "\n".join(",".join([*row[:5], row[6], row[5], *row[7:]]) for row in rows)


FORMS = {
    "plain": PLAIN,
    "tabs": PLAIN.replace(",", "\t"),
    "decimal commas": PLAIN.replace(",", ";").replace(" 4;", " 4,0;").replace("1200", "1.200"),
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "capitals": PLAIN.upper(),
    "titles": "My net, 2024\n\n" + PLAIN.replace("\n7", "\n,,,\nLast part,\n7"),
    "total": PLAIN + "Total, 26, 24, 9, 8, 1208, 9, 6,",
    "no last commas": PLAIN.replace(",\n", "\n"),
    "more columns": PLAIN.replace("Strides,", "Strides,,Note").replace("4, 2,", "4, 2,,110"),
    "other order": swapped_columns(PLAIN),
    "two widths": PLAIN.replace("IFMAP Height", "IFMAP Width"),
    "no header": PLAIN.removeprefix(HEADER),
    "exponents": PLAIN.replace("1200", "1.2e3"),
}


@pytest.mark.parametrize("form", FORMS)
def test_convolutions_have_scale_sims_sizes(wafersim, form):
    assert counts_of(wafersim, FORMS[form]) == by_formula(ROWS)


def test_a_depthwise_row_has_its_filters_for_each_channel(wafersim):
    file = wafersim.write("net.csv", HEADER + "\nDP_1, 6, 6, 3, 3, 4, 2, 1,")
    result = wafersim.result("run", file)
    assert result["model"]["flops_per_sample"] == 2 * 4 * by_formula([("", 6, 6, 3, 3, 1, 2, 1)])[1]
    assert "depthwise" in wafersim("run", file).stdout


def test_a_product_that_is_written_as_a_convolution_is_timed_as_the_product(wafersim):
    texts = [HEADER + "\na, 48, 100, 1, 100, 2, 64, 1,", "Layer,M,N,K\na,48,64,200"]
    first, second = (wafersim.result("run", wafersim.write("net.csv", text)) for text in texts)
    assert first["model"]["parameters"] == 200 * 64
    assert first["performance"] == second["performance"]


def test_each_product_has_its_own_sparsity(wafersim):
    file = wafersim.write("net.csv", "Layer,M,N,K,Sparsity\na,3,8,16,1:4\nb,5,8,48,2:04\nc,2,4,16,")
    model = wafersim.result("run", file)["model"]
    assert model["flops_per_sample"] == 2 * (3 * 128 + 5 * 384 + 2 * 64)
    assert model["weight_sparsity"] == pytest.approx((128 * 0.75 + 384 * 0.5) / model["parameters"])


def test_all_bad_rows_are_named_at_once(wafersim):
    rows = ["a,4,B,3,3,1,1,1", "b,2,2,3,3,1,1,1", "c,4,4,3,3,1.000,1,1", "d,4,4,3,3,1,1,1,5:4", "e"]
    message = wafersim.refusal("run", wafersim.write("net.csv", "\n".join([HEADER, *rows])))
    assert all(f"line {line}" in message for line in range(2, 7))


@pytest.mark.parametrize(
    "text",
    [
        PLAIN[:-9],
        "L,M,N,K\na,1e18,2,2",
        "L,M,N,K\na,16777216,16777216,9",
    ],
    ids=["cut off", "absurd", "large"],
)
def test_absurd_tables_are_refused_cheaply(wafersim, text):
    assert "net.csv" in wafersim.cheap_refusal("run", wafersim.write("net.csv", text))


def test_a_row_of_a_million_empty_cells_is_refused(wafersim):
    file = wafersim.write("net.csv", PLAIN + "," * 2**20)
    assert "too many cells: line 5" in wafersim.refusal("run", file)


def test_a_table_of_data_is_no_topology(wafersim):
    assert "data.csv=" in wafersim.refusal("run", wafersim.workloads / "data" / "iris.csv")


@pytest.mark.parametrize("dataflow", ["ws", "os", "is"])
def test_a_plain_array_takes_little_more_than_the_formula(wafersim, dataflow):
    """96 channels leave a quarter of each fold empty, unless the taps lie end to end."""
    file = wafersim.write("net.csv", f"{HEADER}\nConv2, 27, 27, 5, 5, 96, 256, 1,\n")
    m, n, k = 23 * 23, 256, 5 * 5 * 96
    down, across, steps = {"ws": (k, n, 128 + m), "os": (m, n, k), "is": (k, m, 128 + n)}[dataflow]
    cycles = math.ceil(down / 128) * math.ceil(across / 128) * (128 + 128 + steps - 2)
    result = wafersim.result("run", file, "--arch=systolic", f"--set=arch.pe.dataflow={dataflow}")
    assert cycles <= result["performance"]["cycles_per_step"] < 1.06 * cycles
