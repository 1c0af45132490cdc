"""Finds the outputs of a live function whose shape depends on the values of its inputs."""

from collections.abc import Callable, Mapping
from typing import Any

from ._compare_device import Device
from ._trees import OutputDescription, describe_outputs, describe_value

# Validation multiplies live inputs by factors in (0.5, 1], and by 128 on a stress set.
MODERATE_SCALE = 0.7
STRESS_SCALE = 128.0
SCALED_DTYPES = ("fp64", "fp32", "fp16", "bf16", "complex64", "complex128")


def _describe_scaled_call(
    device: Device, function: Callable[[Mapping[str, Any]], Any], inputs: Mapping[str, Any], scale: float
) -> list[OutputDescription] | None:
    clones = {name: device.clone_array(array) for name, array in inputs.items()}
    for clone in clones.values():
        if describe_value(clone)["dtype"] in SCALED_DTYPES:
            device.copy_array(clone, clone * scale)
    try:
        return describe_outputs(function(clones), list(clones.values()))
    except Exception:  # Validation reports a function that rejects these values.
        return None


def list_other_shapes(
    device: Device,
    function: Callable[[Mapping[str, Any]], Any],
    inputs: Mapping[str, Any],
    outputs: list[OutputDescription],
) -> dict[str, list[list[int]]]:
    """By output: its shapes on scaled inputs. `outputs` describes the result on `inputs`."""
    shapes: dict[str, list[list[int]]] = {output["name"]: [] for output in outputs}
    ranks = {output["name"]: len(output["shape"]) for output in outputs}
    for scale in (MODERATE_SCALE, STRESS_SCALE) if any(ranks.values()) else ():
        scaled_outputs = _describe_scaled_call(device, function, inputs, scale)
        if scaled_outputs is None or scaled_outputs == outputs:
            break
        for output in scaled_outputs:
            if ranks.get(output["name"]) == len(output["shape"]):
                shapes[output["name"]].append(output["shape"])
    return shapes
