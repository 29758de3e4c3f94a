"""The same gradients in less time on a processor, where two of torch's own ways are slow.

bfloat16 would be quicker still, but gives a fine-tuned network a higher loss.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_MOST_PLACES = 200
"""The gradient of a kernel is taken from all pairs of places, so that suits only small maps."""


class QuickGradients(TorchFunctionMode):
    """The forward pass runs within it."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is torch.conv2d and len(args) == 7 and _is_wide_depthwise(*args):
            return _Depthwise.apply(args[0], args[1], args[3][0])
        if func is Tensor.mean and args[0].is_cpu and args[0].ndim == 4 and args[1:] == ((2, 3),):
            means = _MeanOfPlaces.apply(args[0])
            return means if kwargs.get("keepdim") else means.flatten(1)
        return func(*args, **kwargs)


def _is_wide_depthwise(x: Tensor, kernels: Tensor, bias: Tensor | None, *settings: Any) -> bool:
    (stride, padding, dilation, groups), side = settings, kernels.shape[-1]
    is_depthwise = kernels.shape == (groups, 1, side, side) and side in (5, 7, 9) and bias is None
    is_plain = (padding, dilation) == ((side // 2,) * 2, (1, 1)) and stride in ((1, 1), (2, 2))
    return is_depthwise and is_plain and x.is_cpu and x.shape[2] * x.shape[3] <= _MOST_PLACES


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, kernels: Tensor, stride: int) -> Tensor:
        context.save_for_backward(x, kernels)
        context.stride = stride
        return functional.conv2d(x, kernels, None, stride, kernels.shape[-1] // 2, 1, len(kernels))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (x, kernels), stride, (gradient,) = context.saved_tensors, context.stride, gradients
        (count, channels, rows, columns), side = x.shape, kernels.shape[-1]
        spread = gradient
        if stride > 1:
            spread = torch.zeros_like(x)
            spread[:, :, ::stride, ::stride] = gradient
        of_x = functional.conv2d(spread, kernels.flip(2, 3), None, 1, side // 2, 1, channels)

        def by_channel(maps: Tensor) -> Tensor:
            return maps.permute(0, 2, 3, 1).reshape(-1, channels).T.contiguous().view(channels, count, -1)

        pairs = by_channel(gradient).mT @ by_channel(x)
        # For each place of the output and each weight, the place of the input that they join. The padding has -1.
        numbers = torch.arange(1.0, rows * columns + 1).view(1, 1, rows, columns)
        sources = functional.unfold(numbers, side, padding=side // 2, stride=stride)[0].T.long() - 1
        products = pairs.gather(2, sources.clamp(min=0).expand(channels, -1, -1)) * (sources >= 0)
        return of_x, products.sum(dim=1).view_as(kernels), None


class _MeanOfPlaces(torch.autograd.Function):
    """torch would write the gradient out with the channels first, which is slow to add to maps that have them last."""

    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        context.shape = x.shape
        return x.mean((2, 3), keepdim=True)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        return (gradients[0] / context.shape[2:].numel()).expand(context.shape)  # type: ignore[no-any-return]
