"""nnpool.torch outlives the private names of PyTorch's that it uses."""

import ast
import re
from pathlib import Path

import pytest

pytest.importorskip("torch")
import nnpool.torch

PACKAGE = Path(nnpool.torch.__file__).parent


def test_private_names_are_in_one_file():
    found = []
    for file in set(PACKAGE.glob("*.py")) - {PACKAGE / "_private.py"}:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and not node.level:
                names = [f"{node.module}.{alias.name}" for alias in node.names]
            elif isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.Attribute) and not node.attr.startswith("__"):
                names = [ast.unparse(node)]
            else:
                continue
            found += [name for name in names if re.match(r"(torch|forward_ad)\b[\w.]*\._", name)]
    assert not found


def test_this_pytorch_has_all_that_are_needed():
    assert not nnpool.torch._private.missing


def test_without_them_pytorch_pools_and_stored_programs_run(run_python):
    program = f"""
        import pkgutil, warnings, torch
        taken = []
        for name in {private_names()!r}:
            module, _, path = name.partition(":")
            parents, _, last = path.rpartition(".")
            try:
                owner = pkgutil.resolve_name(f"{{module}}:{{parents}}")
                value = getattr(owner, last)
                delattr(owner, last)
            except (AttributeError, ImportError):  # already gone, or inherited from C++
                continue
            taken.append((owner, last, value))
        with warnings.catch_warnings(record=True) as said:
            import nnpool.torch
        for owner, last, value in taken:  # PyTorch itself still needs them
            setattr(owner, last, value)
        print(*[each.message for each in said if "nnpool" in str(each.message)])
        x = torch.tensor([[[1.0, 2.0, 4.0, 3.0]]], requires_grad=True)
        y = nnpool.torch.convert(torch.nn.MaxPool1d(2))(x)
        print(y.tolist(), "_Forward" in y.grad_fn.name())
        y, _ = torch.ops.nnpool.forward(x, None, None, "max", [2], [2], [0], [1], [], 0, 1, None)
        print(y.tolist(), torch.autograd.grad(y.sum(), x)[0].tolist())
    """
    warning, ours, operator = run_python(program, NNPOOL_DEVICE="cpu").splitlines()
    assert "torch._C._has_storage" in warning and "leaves all pooling to PyTorch" in warning
    assert ours == "[[[2.0, 4.0]]] False"
    assert operator == "[[[2.0, 4.0]]] [[[0.0, 1.0, 1.0, 0.0]]]"


def private_names():
    source = "".join(file.read_text() for file in PACKAGE.glob("_private.py"))
    names = {"torch._C:_has_storage", *re.findall(r'"(torch[\w.]*:[\w.]+)"', source)}
    return sorted(names - {"torch.jit._builtins:_register_builtin"})  # torch.ops calls it
