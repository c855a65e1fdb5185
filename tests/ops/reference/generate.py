"""Writes values.txt: what NumPy or PyTorch gives for each row of the table in ../table.

Run it with a Python that has both after adding a row. Each line of the output holds a row's name,
its arguments and its result, between tabs. Arguments depend on the name alone, so a new row changes
no other line.
"""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

Array = Any
Function = Callable[..., Any]

LINES: dict[str, str] = {}


@dataclass(frozen=True)
class Argument:
    """Random elements from `low` to `high`. Floats are multiples of 1/64, which print briefly."""

    shape: tuple[int, ...]
    low: float
    high: float
    dtype: str

    def draw(self, generator: np.random.RandomState) -> Array:
        steps = 64 if self.dtype == "float64" else 1
        low, high = math.ceil(self.low * steps), math.floor(self.high * steps)
        return np.array(generator.randint(low, high + 1, self.shape) / steps, self.dtype)


def real(*shape: int, low: float = -3, high: float = 3) -> Argument:
    return Argument(shape, low, high, "float64")


def whole(*shape: int, low: int = -9, high: int = 9, dtype: str = "int32") -> Argument:
    return Argument(shape, low, high, dtype)


def flags(*shape: int) -> Argument:
    return Argument(shape, 0, 1, "bool")


def describe(array: Array) -> str:
    elements = array.astype("int64") if array.dtype == bool else array
    header = f"{array.dtype} [ {''.join(f'{size} ' for size in array.shape)}]"
    return " ".join([header, *map(repr, elements.ravel().tolist())])


def by_numpy(name: str, function: Function, *arguments: Argument) -> None:
    if name in LINES:
        raise ValueError(f"two lines for the row {name}")
    generator = np.random.RandomState(zlib.crc32(name.encode()))
    arrays = [argument.draw(generator) for argument in arguments]
    LINES[name] = "\t".join([name, *map(describe, [*arrays, np.asarray(function(*arrays))])])


def by_torch(name: str, function: Function, *arguments: Argument) -> None:
    by_numpy(name, lambda *arrays: function(*map(torch.tensor, arrays)).numpy(), *arguments)


def arithmetic() -> None:
    pair = real(2, 3), real(3)
    integers = whole(2, 3), whole(3)
    quotient = real(2, 3), real(3, low=0.25)
    integer_quotient = whole(2, 3), whole(3, low=-4, high=-2)
    by_numpy("add", np.add, *pair)
    by_numpy("add integers", np.add, *integers)
    by_numpy("subtract", np.subtract, *pair)
    by_numpy("subtract integers", np.subtract, *integers)
    by_numpy("multiply", np.multiply, *pair)
    by_numpy("multiply integers", np.multiply, *integers)
    by_numpy("divide", np.divide, *quotient)
    by_torch("divide integers", torch.divide, *integer_quotient)
    by_numpy("floor_divide", np.floor_divide, *quotient)
    by_numpy("floor_divide integers", np.floor_divide, *integer_quotient)
    by_numpy("remainder", np.remainder, *quotient)
    by_numpy("remainder integers", np.remainder, *integer_quotient)
    by_numpy("pow", np.power, real(2, 3, low=0.25), real(3))
    by_numpy("pow integers", np.power, whole(2, 3), whole(3, low=0, high=12))
    by_numpy("pow by 3", lambda x: x**3, real(6))
    by_numpy("square", np.square, real(6))
    by_numpy("square integers", np.square, whole(6))
    by_numpy("negative", np.negative, real(6))
    by_numpy("abs", np.abs, real(6))
    by_numpy("sign", np.sign, real(6))
    by_numpy("floor", np.floor, real(6))
    by_numpy("ceil", np.ceil, real(6))
    by_numpy("trunc", np.trunc, real(6))
    by_numpy("round", np.round, real(6))
    by_torch("relu", torch.relu, real(6))
    by_numpy("maximum", np.maximum, *pair)
    by_numpy("minimum", np.minimum, *pair)
    by_numpy("clip", np.clip, real(2, 3), real(3, high=0), real(low=0))
    by_torch("lerp", torch.lerp, *pair, real(2, 3))
    by_numpy("nan_to_num", np.nan_to_num, real(6))
    by_numpy(
        "nan_to_num with values", lambda x: np.nan_to_num(x, nan=1, posinf=2, neginf=3), real(6)
    )


def elementary() -> None:
    anywhere, positive, inside = real(6), real(6, low=0.1), real(6, low=-0.99, high=0.99)
    by_numpy("sqrt", np.sqrt, positive)
    by_torch("rsqrt", torch.rsqrt, positive)
    by_numpy("exp", np.exp, anywhere)
    by_numpy("exp2", np.exp2, anywhere)
    by_numpy("expm1", np.expm1, anywhere)
    by_numpy("log", np.log, positive)
    by_numpy("log2", np.log2, positive)
    by_numpy("log10", np.log10, positive)
    by_numpy("log1p", np.log1p, inside)
    by_numpy("logaddexp", np.logaddexp, real(2, 3), real(3))
    by_torch("sigmoid", torch.sigmoid, anywhere)
    by_numpy("sin", np.sin, anywhere)
    by_numpy("cos", np.cos, anywhere)
    by_numpy("tan", np.tan, anywhere)
    by_numpy("asin", np.arcsin, inside)
    by_numpy("acos", np.arccos, inside)
    by_numpy("atan", np.arctan, anywhere)
    by_numpy("atan2", np.arctan2, real(2, 3), real(3))
    by_numpy("hypot", np.hypot, real(2, 3), real(3))
    by_numpy("sinh", np.sinh, anywhere)
    by_numpy("cosh", np.cosh, anywhere)
    by_numpy("tanh", np.tanh, anywhere)
    by_numpy("asinh", np.arcsinh, anywhere)
    by_numpy("acosh", np.arccosh, real(6, low=1))
    by_numpy("atanh", np.arctanh, inside)
    by_torch("erf", torch.erf, anywhere)
    by_torch("erfc", torch.erfc, anywhere)
    by_torch("erfinv", torch.erfinv, inside)
    by_torch("lgamma", torch.lgamma, real(12))
    by_torch("digamma", torch.digamma, real(12, low=-20, high=20))
    by_torch("polygamma", partial(torch.polygamma, 3), real(12, low=-6, high=20))


def activations() -> None:
    by_torch("gelu", functional.gelu, real(6))
    by_torch("gelu by tanh", partial(functional.gelu, approximate="tanh"), real(6))
    by_torch("leaky_relu", functional.leaky_relu, real(6))
    by_torch("elu", partial(functional.elu, alpha=1.5), real(6))
    by_torch("silu", functional.silu, real(6))
    by_torch("softplus", functional.softplus, real(6))
    by_torch("log_sigmoid", functional.logsigmoid, real(6))
    by_torch("softmax", lambda x: x.softmax(-1), real(2, 3))
    by_torch("softmax along axis 0", lambda x: x.softmax(0), real(2, 3))
    by_torch("log_softmax", lambda x: x.log_softmax(-1), real(2, 3))
    by_torch("log_softmax along axis 0", lambda x: x.log_softmax(0), real(2, 3))
    by_torch("layer_norm", lambda x: functional.layer_norm(x, [3]), real(2, 3))
    by_torch(
        "layer_norm with weight and bias",
        lambda x, weight, bias: functional.layer_norm(x, [3], weight, bias),
        *(real(2, 3), real(3), real(3)),
    )


def logic() -> None:
    few = whole(3, 3, low=-1, high=1), whole(3, low=-1, high=1)
    many = whole(2, 3, low=-99, high=99), whole(3, low=0, high=7)
    by_numpy("equal", np.equal, *few)
    by_numpy("not_equal", np.not_equal, *few)
    by_numpy("less", np.less, *few)
    by_numpy("less_equal", np.less_equal, *few)
    by_numpy("greater", np.greater, *few)
    by_numpy("greater_equal", np.greater_equal, *few)
    by_numpy("isnan", np.isnan, real(3))
    by_numpy("isinf", np.isinf, real(3))
    by_numpy("isfinite", np.isfinite, real(3))
    by_numpy("isclose", partial(np.isclose, rtol=0.5, atol=0.25), real(4, 4), real(4))
    by_numpy("allclose", partial(np.allclose, rtol=0, atol=4), real(2, 3), real(3))
    by_numpy("logical_and", np.logical_and, *few)
    by_numpy("logical_or", np.logical_or, *few)
    by_numpy("logical_xor", np.logical_xor, *few)
    by_numpy("logical_not", np.logical_not, few[0])
    by_numpy("bitwise_and", np.bitwise_and, *many)
    by_numpy("bitwise_or", np.bitwise_or, *many)
    by_numpy("bitwise_xor", np.bitwise_xor, *many)
    by_numpy("bitwise_not", np.invert, whole(6))
    by_numpy("bitwise_not bool", np.invert, flags(6))
    by_numpy("left_shift", np.left_shift, *many)
    by_numpy("right_shift", np.right_shift, *many)
    by_numpy("where", np.where, flags(2, 3), real(3), real())


def conversions() -> None:
    by_numpy("copy", np.copy, real(6))
    for dtype in ("uint8", "int8", "int16", "int32", "int64", "uint32", "uint64"):
        convert = partial(np.ndarray.astype, dtype=dtype)
        by_numpy(f"cast to {dtype}", convert, whole(6, low=-99999, high=99999))
        by_numpy(f"cast to {dtype} from floats", convert, real(6, low=0, high=127))
    for dtype in ("bool", "float16", "float32", "float64"):
        by_numpy(f"cast to {dtype}", partial(np.ndarray.astype, dtype=dtype), real(6, high=999))
    by_torch("cast to bfloat16", lambda x: x.bfloat16().float(), real(6, high=999))


def reduction(name: str, function: Function, x: Argument, several_axes: bool = True) -> None:
    """The forms of one reduction, which takes NumPy's `axis` and `keepdims`."""
    by_numpy(name, function, x)
    by_numpy(f"{name} along axis 0", partial(function, axis=0), x)
    by_numpy(f"{name} along axis 1, kept", partial(function, axis=1, keepdims=True), x)
    if several_axes:
        by_numpy(f"{name} along axes 0 and 2", partial(function, axis=(0, 2)), x)


def reductions() -> None:
    x, integers, norm = real(2, 3, 2), whole(2, 3, 2, low=1), np.linalg.vector_norm
    reduction("sum", np.sum, x)
    reduction("sum of integers", np.sum, integers)
    reduction("prod", np.prod, x)
    reduction("prod of integers", np.prod, integers)
    reduction("mean", np.mean, x)
    reduction("var", np.var, x)
    reduction("var of a sample", partial(np.var, ddof=1), x)
    reduction("stddev", np.std, x)
    reduction("norm", norm, x)
    reduction("norm of order 1", partial(norm, ord=1), x)
    reduction("norm of order 3", partial(norm, ord=3), x)
    reduction("norm of order inf", partial(norm, ord=np.inf), x)
    reduction("logsumexp", partial(np.logaddexp.reduce, axis=None), x)
    reduction("max", np.max, x)
    reduction("min", np.min, x)
    reduction("argmax", np.argmax, x, several_axes=False)
    reduction("argmin", np.argmin, x, several_axes=False)
    reduction("any", np.any, flags(2, 3, 2))
    reduction("all", np.all, flags(2, 3, 2))


def scans_and_sorts() -> None:
    x, ties = real(3, 4), whole(3, 6, low=0, high=3)
    for axis in (0, 1):
        along = f" along axis {axis}"
        by_numpy("cumsum" + along, partial(np.cumsum, axis=axis), x)
        by_numpy("cumsum of integers" + along, partial(np.cumsum, axis=axis), whole(3, 4))
        by_numpy("cumprod" + along, partial(np.cumprod, axis=axis), x)
        by_numpy("cumprod of integers" + along, partial(np.cumprod, axis=axis), whole(3, 4))
    by_numpy("sort", np.sort, x)
    by_torch("sort downward", lambda x: x.sort(0, descending=True).values, x)
    by_numpy("argsort", partial(np.argsort, stable=True), ties)
    by_torch("argsort downward", lambda x: x.argsort(dim=0, descending=True, stable=True), ties)
    by_torch("topk", lambda x: x.topk(2).values, x)
    by_torch("topk of the smallest", lambda x: x.topk(2, 0, largest=False).indices, x)
    by_numpy("searchsorted", lambda a, x: np.searchsorted(np.sort(a), x), whole(9), whole(2, 6))
    by_torch(
        "searchsorted in rows",
        lambda a, x: torch.searchsorted(a.sort().values, x, right=True),
        *(ties, ties),
    )


def shapes() -> None:
    by_numpy("reshape", lambda x: x.reshape(2, 2, 3), real(6, 2))
    by_numpy("reshape with -1", lambda x: x.reshape(-1, 2), real(1, 6))
    by_numpy("flatten", np.ravel, real(2, 2, 3))
    by_torch("flatten from axis 1", lambda x: x.flatten(1), real(2, 2, 3))
    by_numpy("flatten a scalar", np.ravel, real())
    by_numpy("squeeze", np.squeeze, real(1, 3, 1))
    by_numpy("squeeze an axis", lambda x: x.squeeze(-1), real(1, 3, 1))
    by_numpy("expand_dims", lambda x: np.expand_dims(x, (0, -1)), real(3, 2))
    by_torch("stop_gradient", torch.detach, real(3, 2))
    by_numpy("transpose", np.transpose, real(2, 3))
    by_numpy("transpose in an order", lambda x: x.transpose(1, 2, 0), real(2, 3, 2))
    by_numpy("moveaxis", lambda x: np.moveaxis(x, -1, 0), real(2, 3, 2))
    by_numpy("broadcast_to", lambda x: np.broadcast_to(x, (2, 2, 5)), real(2, 1))
    by_numpy("split evenly", lambda x: np.split(x, 3, 1)[1], real(2, 6))
    by_numpy("split at positions", lambda x: np.split(x, [2, 5])[1], real(7, 2))
    by_torch("split_with_sizes", lambda x: x.split_with_sizes([2, 4, 1])[1], real(7, 2))
    by_numpy("concat along axis 0", lambda *x: np.concatenate(x, 0), real(2, 2), real(1, 2))
    by_numpy("concat along axis 1", lambda *x: np.concatenate(x, 1), real(2, 2), real(2, 1))
    by_numpy("stack", lambda *x: np.stack(x, -1), real(3), real(3))


def repetitions_and_diagonals() -> None:
    x = real(3, 4)
    by_numpy("flip", np.flip, x)
    by_numpy("flip an axis", lambda x: np.flip(x, 1), x)
    by_numpy("roll", lambda x: np.roll(x, 5), x)
    by_numpy("roll along axes", lambda x: np.roll(x, (-4, 2), (0, 1)), x)
    by_numpy("tile", lambda x: np.tile(x, (2, 1, 2)), real(2, 2))
    by_numpy("repeat", lambda x: np.repeat(x, 2), real(2, 2))
    by_numpy("repeat along an axis", lambda x: np.repeat(x, 3, 0), real(2, 2))
    by_numpy("pad with zeros", lambda x: np.pad(x, (1, 2)), real(3, 2))
    by_numpy(
        "pad with a value", lambda x, v: np.pad(x, (1, 2), constant_values=v), real(3, 2), real()
    )
    by_numpy("pad by edge", lambda x: np.pad(x, ((5, 0), (1, 2)), "edge"), real(3, 2))
    by_numpy("pad by reflect", lambda x: np.pad(x, ((5, 0), (1, 2)), "reflect"), real(3, 2))
    by_numpy("pad by wrap", lambda x: np.pad(x, ((5, 0), (1, 2)), "wrap"), real(3, 2))
    by_numpy("meshgrid", lambda *x: np.stack(np.meshgrid(*x)), real(2), real(3))
    by_numpy(
        "meshgrid by ij", lambda *x: np.stack(np.meshgrid(*x, indexing="ij")), real(2), real(3)
    )
    by_numpy("tril", np.tril, x)
    by_numpy("triu", lambda x: np.triu(x, 1), real(2, 3, 3))
    by_numpy("diagonal", lambda x: np.diagonal(x, 1, 2, 0), real(4, 2, 3))
    by_numpy("trace", np.trace, x)
    by_numpy("diag of a matrix", lambda x: np.diag(x, -1), x)
    by_numpy("diag of a vector", lambda x: np.diag(x, -1), real(3))


def indexing() -> None:
    def indices(*shape: int, dtype: str = "int64") -> Argument:
        return whole(*shape, low=-5, high=4, dtype=dtype)

    by_numpy("subscript by a position", lambda x: x[-2], real(3, 2))
    by_numpy("subscript by a slice", lambda x: x[1::2], real(4, 3))
    by_numpy("subscript backward", lambda x: x[:, -2:0:-2], real(2, 8))
    by_numpy("subscript a column", lambda x: x[:, 2], real(2, 3))
    by_numpy("subscript by a tensor", lambda x, i: x[i], real(5, 2), indices(3))
    by_numpy("take from the flattened tensor", np.take, real(1, 5), indices(3, dtype="int8"))
    start = whole(low=1, high=3)
    by_numpy("dynamic_slice", lambda x, i: x[i : i + 2], real(5, 2), start)
    by_torch(
        "dynamic_update",
        lambda x, i, part: x.slice_scatter(part, 1, i, i + 2),
        *(real(2, 5), start, real(2, 2)),
    )
    by_torch("one_hot", lambda x: functional.one_hot(x.long(), 5), whole(3, low=0, high=4))
    for axis, dtype in ((0, "int32"), (1, "int64")):
        along, x, picks = f" along axis {axis}", real(5, 5), indices(5, 5, dtype=dtype)
        by_numpy("take" + along, partial(np.take, axis=axis), x, indices(2, dtype=dtype))
        by_numpy("take_along_axis" + along, partial(np.take_along_axis, axis=axis), x, picks)
        by_torch("scatter" + along, partial(scatter, torch.scatter, axis), x, picks, x)
        by_torch("scatter_add" + along, partial(scatter, torch.scatter_add, axis), x, picks, x)


def scatter(function: Function, axis: int, x: Array, indices: Array, updates: Array) -> Array:
    """PyTorch's own takes no negative indices."""
    return function(x, axis, indices.long() % x.shape[axis], updates)


def products() -> None:
    by_numpy("matmul", np.matmul, real(2, 3), real(3, 2))
    by_numpy("matmul of vectors", np.matmul, real(3), real(2, 3, 2))
    by_numpy("matmul of batches", np.matmul, real(2, 1, 2, 3), real(2, 3, 1))


def tamed(x: Array) -> Array:
    return x / 32 + np.eye(*x.shape[-2:]) * np.arange(1, x.shape[-1] + 1)


def scrambled(x: Array) -> Array:
    return np.flip(tamed(x), -2)


def symmetric(x: Array) -> Array:
    return (tamed(x) + tamed(x).mT) / 2


def in_a_row(*factors: Array) -> Array:
    return np.concatenate([factor.reshape(len(factor), -1) for factor in factors], -1)


def leading_signs(vectors: Array) -> Array:
    return np.sign(np.take_along_axis(vectors, abs(vectors).argmax(-2, keepdims=True), -2))


def factorizations() -> None:
    def qr(x: Array) -> Array:
        q, r = np.linalg.qr(scrambled(x))
        signs = np.sign(np.linalg.diagonal(r))
        return in_a_row(q * signs[:, None], r * signs[..., None])

    def eigh(x: Array) -> Array:
        values, vectors = np.linalg.eigh(symmetric(x))
        return in_a_row(values, vectors * leading_signs(vectors))

    def svd(x: Array) -> Array:
        u, s, vh = np.linalg.svd(scrambled(x), full_matrices=False)
        return in_a_row(u * leading_signs(u), s, vh * leading_signs(u).mT)

    squares, columns = real(2, 3, 3), real(2, 3, 2)
    solve = np.linalg.solve
    by_numpy("solve", lambda a, b: solve(scrambled(a), b), squares, real(3))
    by_numpy("solve_triangular", lambda a, b: solve(np.tril(tamed(a)), b), real(3, 3), columns)
    by_numpy(
        "solve_triangular with options",
        lambda a, b: solve(np.triu(a / 4, 1) + np.eye(3), b),
        squares,
        columns,
    )
    by_numpy("inv", lambda x: np.linalg.inv(scrambled(x)), squares)
    by_numpy("det", lambda x: np.linalg.det(scrambled(x)), squares)
    by_numpy("slogdet", lambda x: in_a_row(*np.linalg.slogdet(scrambled(x))), squares)
    by_numpy("cholesky", lambda x: np.linalg.cholesky(symmetric(x)), squares)
    by_numpy("qr", qr, real(2, 2, 3))
    by_numpy("eigh", eigh, squares)
    by_numpy("svd", svd, columns)


def contractions() -> None:
    def by_equation(equation: str, *arguments: Argument) -> None:
        by_numpy(f"einsum {equation}", partial(np.einsum, equation), *arguments)

    by_numpy("dot", np.dot, real(2, 3), real(2, 3, 2))
    by_numpy("outer", np.outer, real(2, 2), real(3))
    by_equation("bij,bkj->kbi", real(1, 2, 3), real(2, 2, 3))
    by_equation("...ij,j...", real(2, 1, 3, 2), real(2, 2))
    by_equation("iji,jk,l,kl->i", real(3, 2, 3), real(2, 3), real(2), real(3, 2))
    by_equation("ba,cC", real(3, 2), real(2, 1))
    by_equation("ijk,j->", real(2, 3, 2), real(3))


def images() -> None:
    def row(name: str, function: Function, *arguments: Argument, **options: Any) -> None:
        def channels_last(x: Array, *rest: Array) -> Array:
            return function(x.movedim(-1, 1), *rest, **options).movedim(1, -1)

        by_torch(name, channels_last, *arguments)

    image, sequence = real(1, 4, 4, 2), real(2, 5, 2)
    row("conv2d", functional.conv2d, real(1, 3, 2, 2), real(3, 2, 3, 2), real(3), padding=1)
    spread = partial(functional.conv2d, stride=(2, 3), padding=(1, 2), dilation=(2, 1))
    row("conv2d with options", spread, real(1, 4, 3, 4), real(2, 2, 2, 2), groups=2)
    skipping = partial(functional.conv1d, stride=2, padding=2, dilation=2)
    row("conv1d", skipping, sequence, real(3, 2, 2), real(3))
    widening = partial(
        functional.conv_transpose2d, stride=(2, 1), padding=(1, 0), dilation=(1, 2), groups=2
    )
    row("conv_transpose2d", widening, real(1, 2, 1, 2), real(2, 2, 3, 2), real(4), output_padding=1)
    row("conv_transpose1d", functional.conv_transpose1d, real(1, 3, 3), real(3, 2, 2), stride=3)

    row("max_pool2d", functional.max_pool2d, image, kernel_size=2)
    ragged = partial(functional.max_pool2d, stride=2, padding=1, ceil_mode=True)
    row("max_pool2d with options", ragged, image, kernel_size=(3, 2), dilation=(1, 2))
    row("max_pool1d", functional.max_pool1d, sequence, kernel_size=3, stride=1)
    row("avg_pool2d", functional.avg_pool2d, image, kernel_size=(2, 3))
    overlapping = {"kernel_size": 3, "stride": 2, "padding": 1}
    row("avg_pool2d with options", functional.avg_pool2d, image, ceil_mode=True, **overlapping)
    row("avg_pool1d", functional.avg_pool1d, sequence, count_include_pad=False, **overlapping)

    resize, small = partial(functional.interpolate, size=(5, 2)), real(1, 3, 5, 1)
    row("resize", resize, small)
    row("resize bilinear", resize, small, mode="bilinear")
    row("resize with aligned corners", resize, small, mode="bilinear", align_corners=True)


def attention() -> None:
    attend = functional.scaled_dot_product_attention
    inputs = real(2, 3, 2), real(2, 4, 2), real(2, 4, 2)
    by_torch("causal attention", partial(attend, is_causal=True), *inputs)
    by_torch("attention with an added mask", partial(attend, scale=0.25), *inputs, real(3, 4))
    by_torch("attention with a bool mask", attend, *inputs, flags(3, 4))


def creation() -> None:
    x = real(4)
    by_numpy("zeros", lambda x: np.zeros(x.shape), x)
    by_numpy("ones", lambda x: np.ones(x.shape), x)
    by_numpy("zeros_like", np.zeros_like, x)
    by_numpy("ones_like", np.ones_like, x)
    by_numpy("eye", lambda x: np.eye(len(x)), x)
    by_numpy("arange", lambda x: np.arange(len(x)), x)
    by_numpy("arange downward", lambda x: np.arange(7, 7 - 3 * len(x), -3), x)
    by_numpy("linspace", lambda x: np.linspace(-1, 2, len(x)), real(5))
    by_numpy("full", lambda x, value: np.full(x.shape, value), real(2, 3), real(3))
    by_numpy("full_like", np.full_like, real(2, 3), real())


def main() -> None:
    arithmetic()
    elementary()
    activations()
    logic()
    conversions()
    reductions()
    scans_and_sorts()
    shapes()
    repetitions_and_diagonals()
    indexing()
    products()
    contractions()
    factorizations()
    images()
    attention()
    creation()
    text = "".join(f"{LINES[name]}\n" for name in sorted(LINES))
    Path(__file__).with_name("values.txt").write_text(text)


if __name__ == "__main__":
    main()
