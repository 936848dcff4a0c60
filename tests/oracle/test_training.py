"""Ten steps of our training loop against PyTorch's, on the same crops from the same weights."""

import math
import subprocess

import numpy as np
import torch

from bench import onnx_graph, program, torch_graph

# As in trace_training.c.
STEPS, BATCH, SIZE, RATE, WEIGHT_DECAY = 10, 4, 64, 0.001, 5
RECORD = np.dtype(
    [
        ("crops", "f4", (BATCH, 3, SIZE, SIZE)),
        ("areas", "f4", (BATCH, 3, SIZE // 4, SIZE // 4)),
        ("loss", "f4"),
    ]
)


def loss_of(logits, areas):
    labelled = areas.sum(1, keepdim=True)
    target = areas / labelled.clamp(min=1e-9)
    weight = (areas * torch.tensor([1, 1.5, 2]).view(1, 3, 1, 1)).sum(1)
    entropy = torch.nn.functional.cross_entropy(logits, target, reduction="none")
    p = logits.softmax(1)
    overlap = (labelled * p * target).sum((0, 2, 3))
    size = (labelled * (p**2 + target**2)).sum((0, 2, 3))
    dice = (2 * overlap + 1) / (size + 1)
    plants = areas[:, 1:].flatten(1)
    kind = -(plants * logits[:, 1:].log_softmax(1).flatten(1)).sum(1) / (
        plants.sum(1) + weight[0].numel() / 20
    )
    return (weight * entropy).sum() / (weight.sum() + 1) + (1 - dice).mean() + kind.mean()


def rate_factor(step):
    progress = (step + 0.5) / STEPS
    return progress / 0.03 if progress < 0.03 else 0.5 + 0.5 * math.cos(math.pi * (progress - 0.03) / 0.97)


def train(module, records):
    groups = [
        {"params": [p for p in module.parameters() if p.dim() > 1], "weight_decay": WEIGHT_DECAY},
        {"params": [p for p in module.parameters() if p.dim() == 1], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, RATE, betas=(0.9, 0.99))
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, rate_factor)
    losses, lengths = [], []
    for record in records:
        optimizer.zero_grad()
        crops, areas = (torch.tensor(record[name]).double() for name in ("crops", "areas"))
        loss = loss_of(module(crops), areas)
        loss.backward()
        lengths.append(torch.nn.utils.clip_grad_norm_(module.parameters(), 2).item())
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
    assert max(lengths) > 2, "clipping was not exercised"
    return losses


def read(path):
    """In doubles, because PyTorch's own floats drift by more than the tolerance within ten steps."""
    return torch_graph.Module(onnx_graph.read(path), logits=True).double()


def test_ten_steps_agree_with_pytorch(tmp_path):
    subprocess.run([program.BUILD / "tests" / "trace_training"], cwd=tmp_path, check=True)
    records = np.fromfile(tmp_path / "steps.f32", RECORD)
    assert len(records) == STEPS
    torch.set_num_threads(1)
    theirs = read(tmp_path / "before.onnx")
    np.testing.assert_allclose(records["loss"], train(theirs, records), rtol=1e-3)

    # Adam takes a full step even where a gradient is only rounding noise, so single weights may differ. Each
    # tensor, running statistics included, is held against how far it moved.
    before, ours = (read(tmp_path / name).state_dict() for name in ("before.onnx", "after.onnx"))
    for name, wanted in theirs.state_dict().items():
        if wanted.is_floating_point():
            assert (ours[name] - wanted).norm() < 0.02 * (wanted - before[name]).norm(), name
