"""Random valid calls of torch.nn.functional's pooling functions."""

from dataclasses import dataclass, field

import torch
from torch.nn import functional

from . import draw

KINDS = ("max", "avg", "adaptive_max", "adaptive_avg", "lp", "fractional_max", "max_un")
FUNCTIONS = {
    f"{kind if kind == 'max_un' else kind + '_'}pool{dims}d": (kind, dims)
    for kind in KINDS
    for dims in (1, 2, 3)
    if (kind, dims) != ("fractional_max", 1)
}
LONGEST_AXIS = {1: 300, 2: 40, 3: 12}


@dataclass
class Call:
    name: str
    shape: list
    options: dict = field(default_factory=dict)

    def __post_init__(self):
        self.kind, self.dims = FUNCTIONS[self.name]
        self.has_indices = self.kind.endswith("max")

    def __call__(self, library, x, **more):
        """Gives y, and the indices or None. Tensors among the options follow x."""
        options = {**self.options, **more}
        if "_random_samples" in options:
            options["_random_samples"] = options["_random_samples"].to(x)
        if "indices" in options:
            options["indices"] = options["indices"].to(x.device)
        result = getattr(library, self.name)(x, **options)
        return result if isinstance(result, tuple) else (result, None)

    def in_f64(self, x, dtype):
        """PyTorch's y and indices for the f64 copy x of a tensor of dtype."""
        more = {"return_indices": True} if self.has_indices else {}
        if self.kind != "fractional_max" or dtype == torch.float64:
            return self(functional, x, **more)
        # These windows are placed in f32, so only the gradient's sums can be left to f64.
        indices = self(functional, x.float(), **more)[1]
        y = x.flatten(-self.dims).gather(-1, indices.flatten(-self.dims))
        return y.view(indices.shape), indices


def spell(rng, sizes):
    """One of the ways to write an argument that has a number per axis."""
    if len(set(sizes)) == 1 and rng.random() < 0.7:
        return sizes[0]
    return rng.choice((tuple, list))(sizes)


def per_axis(rng, dims, choices):
    if rng.random() < 0.5:
        return [rng.choice(choices)] * dims
    return [rng.choice(choices) for _ in range(dims)]


def sliding(rng, kind, dims, slack):
    kernel = per_axis(rng, dims, (1, 2, 2, 3, 3, 4) + ((5, 7) if dims < 3 and slack > 3 else ()))
    options = {"kernel_size": kernel[0] if (kind, dims) == ("lp", 1) else spell(rng, kernel)}
    padding, dilation = [0] * dims, [1] * dims
    if rng.random() < 0.75:
        options["stride"] = spell(rng, per_axis(rng, dims, (1, 1, 2, 2, 3, 5)))
    if rng.random() < 0.5:
        options["ceil_mode"] = True
    if kind != "lp" and rng.random() < 0.6:
        padding = [rng.randint(0, k // 2) for k in kernel]
        options["padding"] = spell(rng, padding)
    if kind == "max" and rng.random() < 0.3:
        dilation = per_axis(rng, dims, (1, 2, 3) if slack > 3 else (1, 2))
        options["dilation"] = spell(rng, dilation)
    if kind == "avg" and rng.random() < 0.5:
        options["count_include_pad"] = False
    if kind == "avg" and dims > 1 and rng.random() < 0.2:
        options["divisor_override"] = rng.choice((1, 3, 7))
    if kind == "lp":
        options["norm_type"] = rng.choice((1, 2, 2.0, 3, 1.5))

    sizes = []
    for k, p, d in zip(kernel, padding, dilation, strict=True):
        # A window may be wider than its axis, but not in PyTorch's 3-D average.
        shortest = d * (k - 1) + 1 if d > 1 or (kind, dims) == ("avg", 3) else max(1, k - 2 * p)
        sizes.append(shortest + rng.randint(0, slack))
    return sizes, options


def adaptive(rng, dims, slack):
    sizes = [1 + rng.randint(0, slack) for _ in range(dims)]
    output = [rng.randint(1, n + 2) for n in sizes]
    style = rng.random()
    if style < 0.25:
        output = [1] * dims
    elif style < 0.4 and dims > 1:
        output[rng.randrange(dims)] = None
    return sizes, {"output_size": spell(rng, output)}


def fractional(rng, outer, dims, slack):
    kernel = per_axis(rng, dims, (1, 2, 3))
    # PyTorch's 3-D function wants one cell more than the windows need.
    output = [1 + rng.randint(0, slack // 2) for _ in kernel]
    spare = [rng.randint(dims - 2, 1 + slack // 2) for _ in kernel]
    sizes = [o + k - 1 + s for o, k, s in zip(output, kernel, spare, strict=True)]
    # Multiples of 1/256 are the same numbers in every type.
    samples = torch.randint(256, [*[1, *outer][-2:], dims]) / 256
    options = {"kernel_size": spell(rng, kernel), "_random_samples": samples}
    if rng.random() < 0.5:
        options["output_size"] = spell(rng, output)
    else:
        options["output_ratio"] = tuple((o + 0.5) / n for o, n in zip(output, sizes, strict=True))
    return sizes, options


def unpool(rng, outer, dims, slack, duplicates):
    """With a max pool's own indices, or with any in the plane."""
    kernel = per_axis(rng, dims, (1, 2, 2, 3))
    stride = per_axis(rng, dims, (1, 2, 3)) if duplicates and rng.random() < 0.5 else kernel
    padding = [rng.randint(0, (k - 1) // 2) for k in kernel]
    options = {"kernel_size": spell(rng, kernel), "padding": spell(rng, padding)}
    if stride != kernel or rng.random() < 0.5:
        options["stride"] = spell(rng, stride)

    full = [k + rng.randint(0, slack) for k in kernel]
    if rng.random() < 0.5:
        options["output_size"] = rng.choice((tuple(full), torch.Size([*[1, *outer][-2:], *full])))
    else:
        axes = zip(full, kernel, stride, padding, strict=True)
        full = [n - (n + 2 * p - k) % s for n, k, s, p in axes]
    pool = getattr(functional, f"max_pool{dims}d")
    indices = pool(torch.randn(*outer, *full), kernel, stride, padding, return_indices=True)[1]
    if duplicates and rng.random() < 0.4:
        indices = torch.randint(torch.Size(full).numel(), indices.shape)
    return list(indices.shape[-dims:]), {"indices": indices, **options}


def random_call(rng, name, tiny=False):
    """A tiny call suits finite differences: it has few elements, and no duplicate to unpool."""
    kind, dims = FUNCTIONS[name]
    outer = rng.choice(([1, 2], [2, 1], [2])) if tiny else draw.outer_shape(rng)
    slack = 5 - dims if tiny else rng.choice((4, LONGEST_AXIS[dims]))
    if kind.startswith("adaptive"):
        sizes, options = adaptive(rng, dims, slack)
    elif kind == "fractional_max":
        sizes, options = fractional(rng, outer, dims, slack)
    elif kind == "max_un":
        sizes, options = unpool(rng, outer, dims, slack, duplicates=not tiny)
    else:
        sizes, options = sliding(rng, kind, dims, slack)
    return Call(name, [*outer, *sizes], options)


def plain_call(name, outer=(2, 3)):
    """A call that halves each axis, or doubles it."""
    kind, dims = FUNCTIONS[name]
    shape = [*outer, *(4, 6, 8)[:dims]]
    halves = [n // 2 for n in shape[-dims:]]
    options = {"output_size": halves} if kind.startswith("adaptive") else {"kernel_size": 2}
    if kind == "lp":
        options["norm_type"] = 2
    elif kind == "fractional_max":
        samples = torch.rand(*[1, *outer][-2:], dims)
        options.update(output_size=halves, _random_samples=samples)
    elif kind == "max_un":
        full = torch.randn(*outer, *[2 * n for n in shape[-dims:]])
        options["indices"] = getattr(functional, f"max_pool{dims}d_with_indices")(full, 2)[1]
    return Call(name, shape, options)
