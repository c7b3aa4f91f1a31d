"""Whatever torch is recording would miss a call of ours, and take its result for a constant."""

import sys

import torch
from torch.autograd import forward_ad

_is_tracing, _has_a_mode = torch._C._is_tracing, torch._C._is_torch_function_mode_enabled


def may_be_on() -> bool:
    """Whether a tensor that has an address and needs no grad may still be recorded. `make_fx` sets a mode."""
    return _is_tracing() or forward_ad._current_level >= 0 or _has_a_mode()


def refuse(tensor: torch.Tensor, name: str) -> None:
    if _is_tracing() or _is_making_a_graph():
        raise TypeError(
            f"{name} is being traced by torch, which cannot record these kernels; call them outside the traced "
            "function, or use torch.compile"
        )
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        raise TypeError(
            f"{name} is inside a torch.func transform such as vmap or grad, which cannot record these kernels; call "
            "them outside it"
        )
    if tensor.requires_grad and torch.is_grad_enabled():
        raise TypeError(
            f"{name} requires grad, which these kernels cannot record; pass {name}.detach(), or use torch.no_grad()"
        )
    if forward_ad.unpack_dual(tensor).tangent is not None:
        raise TypeError(f"{name} has a forward-mode tangent, which these kernels cannot carry; pass {name}.detach()")


def _is_making_a_graph() -> bool:
    """As `make_fx` and `torch.export` do."""
    tracer = sys.modules.get("torch.fx.experimental.proxy_tensor")
    return tracer is not None and tracer.get_proxy_mode() is not None
