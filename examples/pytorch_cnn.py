"""A small CNN, ported to `cerebras.framework.torch`. It learns in which quarter a bright spot is.

python -m wafersim examples/pytorch_cnn.py [--cs_ip ''] [--use_cbfloat16] [--compile_only]
"""

import argparse

import cerebras.framework.torch as cbtorch
import cerebras.framework.torch.core.cb_model as cm
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def pictures(count: int) -> TensorDataset:
    labels = torch.randint(4, (count,))
    images = torch.randn(count, 1, 12, 12)
    for image, label in zip(images, labels.tolist(), strict=True):
        top, left = 6 * (label // 2) + 1, 6 * (label % 2) + 1
        image[0, top : top + 4, left : left + 4] += 1
    return TensorDataset(images, labels)


def network() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 8, 3, padding=1),
        nn.BatchNorm2d(8),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(8, 8, 3),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(8 * 4 * 4, 4),
    )


@cm.step_closure
def log(step: int, loss: torch.Tensor) -> None:
    if step % 10 == 0:
        cm.master_print(f"step {step}: loss {loss.item():.6f}")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--cs_ip", default="10.255.255.1", help="without one it runs on the CPU")
    parser.add_argument("--use_cbfloat16", action="store_true")
    parser.add_argument("--compile_only", action="store_true")
    cbtorch.initialize(**vars(parser.parse_args()))

    torch.manual_seed(0)
    on_host = network()
    model = cbtorch.module(on_host)
    loader = cbtorch.dataloader(DataLoader(pictures(640), 32, shuffle=True, drop_last=True))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.9)
    scaler = cbtorch.amp.GradScaler(loss_scale="dynamic", initial_loss_scale=1024)

    with cbtorch.Session(loader, mode="train"):
        for epoch in range(2):
            for step, (images, labels) in enumerate(loader, start=epoch * len(loader)):
                optimizer.zero_grad()
                loss = nn.functional.cross_entropy(model(images), labels)
                scaler.scale(loss).backward()
                scaler.step(optimizer)
                scaler.update()
                log(step, loss)

    images, labels = pictures(500).tensors
    print(f"accuracy {(on_host.eval()(images).argmax(1) == labels).float().mean():.3f}")


if __name__ == "__main__":
    main()
