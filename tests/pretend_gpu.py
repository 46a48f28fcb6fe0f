"""A device that computes on the CPU, but refuses what CUDA refuses.

It finds a tensor left on the wrong device, and says nothing of CUDA's own kernels, memory or speed.
Installing it changes torch for good, so it needs a process of its own.
"""

from functools import partial

import torch
from torch.nn import Parameter
from torch.utils._python_dispatch import return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

import dsi.runtime.device

NAME = "pretend"
aten = torch.ops.aten
FACTORIES = aten.empty.memory_format, aten.empty_strided.default, aten.eye.default
FACTORIES += aten.arange.default, aten.arange.start, aten.arange.start_step
INDEXING = aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_
_kernels = torch.library.Library("aten", "IMPL")


class Remote(torch.Tensor):
    """A tensor on the device. Its `values_` are an ordinary one."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        tensor = cls._make_wrapper_subclass(
            cls, values.shape, dtype=values.dtype, device=f"{NAME}:0", **layout
        )
        tensor.values_ = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, arguments=(), options=None):
        refuse_mixed_devices(operation, arguments, options or {})
        return compute(operation, *arguments, **options or {})

    def numpy(self, **options):
        raise TypeError("can't convert a tensor on the device to numpy")

    def tolist(self):
        return self.values_.tolist()

    def new_tensor(self, data):
        return torch.tensor(data, dtype=self.dtype, device=self.device)

    def __repr__(self):
        return f"Remote({self.values_})"

    def __reduce_ex__(self, protocol):
        return self.values_.detach().__reduce_ex__(protocol)

    def __deepcopy__(self, memo):
        copy = Remote(self.values_.clone()).requires_grad_(self.requires_grad)
        return Parameter(copy, self.requires_grad) if isinstance(self, Parameter) else copy


def refuse_mixed_devices(operation, arguments, options):
    """CUDA takes from the CPU only what it copies, its indices, and single numbers to read."""
    if operation is aten.copy_.default:
        return
    is_indexing = operation.overloadpacket in INDEXING
    checked = (arguments[0], arguments[2:]) if is_indexing else (arguments, options)
    subject = arguments[0] if is_indexing or operation._schema.is_mutable else None
    for each in tree_leaves(checked):
        is_local = isinstance(each, torch.Tensor) and not isinstance(each, Remote)
        if is_local and (each.dim() or each is subject):
            raise RuntimeError(f"Expected all tensors to be on the same device, in {operation}")


def compute(operation, *arguments, **options):
    local, local_options = tree_map_only(Remote, lambda each: each.values_, (arguments, options))
    if target := options.get("device"):
        local_options["device"] = "cpu"
    result = operation(*local, **local_options)
    if result is None or (target and target.type == "cpu"):
        return result
    if operation._schema.is_mutable and torch.Tag.inplace_view not in operation.tags:
        return options.get("out", arguments[0])
    remote = tree_map_only(torch.Tensor, Remote, result)
    return return_and_correct_aliasing(operation, arguments, options, remote)


def made_then_moved(make, data, *arguments, device=None, **options):
    made = make(data, *arguments, **options)
    return made if device is None else made.to(device)


def lstm_as_in_cudnn(lstm, steps, state, weights, bias, layers, dropout, training, *layout):
    if not isinstance(steps, Remote):
        return lstm(steps, state, weights, bias, layers, dropout, training, *layout)
    refuse_mixed_devices(aten.lstm.input, (steps, state, weights), {})
    uses_cudnn, is_batch_first = torch.backends.cudnn.enabled, layout[1]
    if uses_cudnn and steps.shape[is_batch_first] > 65535:
        raise RuntimeError("cuDNN error: CUDNN_STATUS_NOT_SUPPORTED")
    local = tree_map_only(Remote, Remote.cpu, (steps, state, weights))
    results = lstm(*local, bias, layers, dropout, True, *layout)
    if uses_cudnn and not training and results[0].requires_grad:
        results[0].register_hook(refuse_backward)
    return tuple(each.to(steps.device) for each in results)


def refuse_backward(gradient):
    raise RuntimeError("cudnn RNN backward can only be called in training mode")


def install():
    """Call it before any module that uses `claim_device` is imported."""
    _setup_privateuseone_for_python_backend(NAME)
    backend = getattr(torch, NAME)
    backend.get_amp_supported_dtype = lambda: [torch.bfloat16]  # `checkpoint` asks
    backend.get_rng_state = lambda device=None: torch.get_rng_state()
    backend.set_rng_state = lambda state, device=None: None
    for factory in FACTORIES:
        _kernels.impl(factory, partial(compute, factory), "PrivateUse1")
    torch.tensor = partial(made_then_moved, torch.tensor)
    torch.as_tensor = partial(made_then_moved, torch.as_tensor)
    torch._VF.lstm = partial(lstm_as_in_cudnn, torch._VF.lstm)
    torch.__future__.set_overwrite_module_params_on_conversion(True)
    torch.autograd.set_multithreading_enabled(False)
    dsi.runtime.device.claim_device = lambda: torch.device(NAME, 0)
