import cerebras.framework.torch as cbtorch
import torch
from torch import nn

cbtorch.initialize(cs_ip="cs2.invalid")
hidden = [nn.Linear(784, 500), nn.ReLU(), nn.Linear(500, 300), nn.ReLU()]
model = cbtorch.module(nn.Sequential(nn.Flatten(), *hidden, nn.Linear(300, 10)))
optimizer = torch.optim.Adam(model.parameters())
scaler = cbtorch.amp.GradScaler(loss_scale="dynamic")
rows = torch.utils.data.TensorDataset(torch.rand(60_000, 28, 28), torch.randint(10, (60_000,)))
loader = cbtorch.dataloader(torch.utils.data.DataLoader(rows, 256, shuffle=True, drop_last=True))

with cbtorch.Session(loader, "train"):
    for images, labels in loader:
        optimizer.zero_grad()
        scaler.scale(nn.functional.cross_entropy(model(images), labels)).backward()
        scaler.step(optimizer)
        scaler.update()
