"""Writes a case's ONNX files, inputs and reference output. Runs in a worker, on the CPU."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import torch

from . import networks
from .cases import MATMUL, Array, Case, Record, relative_error

OPSET = 17


def _write_onnx(model: torch.nn.Module, inputs: dict[str, Array], path: Path, batch: bool) -> None:
    partial = path.with_suffix(".partial")
    torch.onnx.export(
        model,
        tuple(map(torch.from_numpy, inputs.values())),
        str(partial),
        input_names=list(inputs),
        output_names=["output"],
        dynamic_axes={name: {0: "batch"} for name in [*inputs, "output"]} if batch else None,
        opset_version=OPSET,
        dynamo=False,
    )
    partial.rename(path)


def _write_half_matmul(single: Case) -> None:
    model = onnx.load(single.onnx)
    for value in [*model.graph.input, *model.graph.output]:
        value.type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    half = replace(single, precision="f16")
    onnx.save(model, half.onnx)
    _write_inputs(half, {key: value.astype(np.float16) for key, value in single.inputs().items()})


def _write_inputs(case: Case, inputs: dict[str, Array]) -> None:
    case.input_folder.mkdir(exist_ok=True)
    for name, value in inputs.items():
        np.save(case.input_folder / f"{name}.npy", value)


def _write_model(case: Case) -> None:
    model = networks.build(case.model)
    networks.calibrate(case.model, model)
    torch.save(model.state_dict(), case.weights)
    # With a batch of one, the tracer could take the batch size for a constant.
    _write_onnx(model, networks.inputs(case.model, 2), case.onnx, batch=case.model != MATMUL)


def _write_fixed_batch(case: Case) -> None:
    model = onnx.load(case.onnx)
    for value in [*model.graph.input, *model.graph.output]:
        value.type.tensor_type.shape.dim[0].dim_value = case.batch
    onnx.save(model, case.fixed_onnx)


def export(case: Case) -> Record:
    case.folder.mkdir(parents=True, exist_ok=True)
    if not case.onnx.exists():
        _write_model(case)
    inputs = networks.inputs(case.model, case.batch)
    _write_inputs(case, inputs)

    session = ort.InferenceSession(case.onnx, providers=["CPUExecutionProvider"])
    (reference,) = session.run(None, inputs)
    if case.model == MATMUL:
        _write_half_matmul(case)
    else:
        _write_fixed_batch(case)
        (other,) = session.run(None, networks.inputs(case.model, 1, seed=2))
        if relative_error(other, reference[:1]) < 0.01:
            raise ValueError("the output hardly depends on the input, so a check would be empty")
    np.save(case.reference, reference)
    return {}
