"""Exports PyTorch models. `dynamo` picks torch.onnx.export's newer exporter, or else its tracer."""

from pathlib import Path
from typing import Any

import timm
import torch
import transformers

# The names of a tensor's symbolic dimensions, by axis.
Axes = dict[int, str]


class Adapter(torch.nn.Module):  # type: ignore[misc]
    """Gives a model a flat list of tensors in and out: `call(model, *inputs)`."""

    def __init__(self, model: torch.nn.Module, call: Any) -> None:
        super().__init__()
        self.model = model
        self.call = call

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.call(self.model, *inputs)


def export(
    adapter: Adapter,
    inputs: dict[str, tuple[torch.Tensor, Axes]],
    outputs: list[str],
    dynamo: bool,
    path: Path,
) -> None:
    axes = {name: symbols for name, (_, symbols) in inputs.items()}
    torch.onnx.export(
        adapter.eval(),
        tuple(example for example, _ in inputs.values()),
        path,
        input_names=list(inputs),
        output_names=outputs,
        dynamo=dynamo,
        verbose=False,
        **{"dynamic_shapes": (tuple(axes.values()),)} if dynamo else {"dynamic_axes": axes},
    )


def resnet50(dynamo: bool, path: Path) -> None:
    model = timm.create_model("hf_hub:timm/resnet50.a1_in1k", pretrained=True)
    images = (torch.zeros(2, 3, 224, 224), {0: "batch", 2: "height", 3: "width"})
    export(Adapter(model, lambda net, x: net(x)), {"images": images}, ["logits"], dynamo, path)


def vit(dynamo: bool, path: Path) -> None:
    model = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    adapter = Adapter(model, lambda net, x: net(x).logits)
    images = (torch.zeros(2, 3, 224, 224), {0: "batch"})
    export(adapter, {"images": images}, ["logits"], dynamo, path)


def decode(model: Any, tokens: torch.Tensor, mask: torch.Tensor, *past: torch.Tensor) -> Any:
    cache = transformers.DynamicCache()
    for layer in range(len(past) // 2):
        cache.update(past[2 * layer], past[2 * layer + 1], layer)
    logits = model(tokens, attention_mask=mask, past_key_values=cache, use_cache=True).logits
    return logits, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))


def distilgpt2(dynamo: bool, path: Path) -> None:
    model = transformers.GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2")
    inputs = {
        "tokens": (torch.ones(2, 3, dtype=torch.int64), {0: "batch", 1: "new"}),
        "mask": (torch.ones(2, 8, dtype=torch.int64), {0: "batch", 1: "total"}),
    }
    count = 2 * model.config.n_layer
    for i in range(count):
        inputs[f"past{i}"] = (torch.zeros(2, 12, 5, 64), {0: "batch", 2: "old"})
    outputs = ["logits", *(f"present{i}" for i in range(count))]
    export(Adapter(model, decode), inputs, outputs, dynamo, path)
