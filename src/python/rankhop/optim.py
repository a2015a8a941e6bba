"""Optimisers for rankhop.nn.Embedding, which update each row where it is kept."""

import io
import pickle
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import numpy as np
import torch

from ._arrays import ids_memory, memory, to_array
from ._ffi import CData, Path, c_text, check, choice, ffi, lib, options, output
from ._handle import ClosedTogether, Handle
from .nn import Embedding

__all__ = ["SGD", "Adagrad", "Adam", "Optimizer"]

_Embeddings = Embedding | Iterable[Embedding] | Iterable[dict[str, Any]]
# How torch.save() begins. A program in C may keep any bytes with a checkpoint.
_ZIP = b"PK\x03\x04"
_DEFAULT_NAME = re.compile(r"embedding(-[0-9]+)?")


class Optimizer(torch.optim.Optimizer, ClosedTogether):
    """What SGD, Adagrad and Adam share. Creating one is collective.

    It takes embeddings of one graph, or groups such as {"params": [users], "lr": 0.1}, and works
    with torch's schedulers. Only the rows that have a gradient change, also by weight_decay. If any
    rank's gradient is not finite, a step changes nothing and fails; or with nonfinite="skip"
    changes nothing and succeeds; or with "apply" goes ahead. It closes any earlier optimiser whose
    embeddings it takes over, and must then take all of them.
    """

    def __init__(self, embeddings: _Embeddings, method: str, defaults: dict[str, Any]) -> None:
        groups = _to_groups(embeddings)
        self._method = choice("rh_method", method)
        self._members = [(each, i) for i, group in enumerate(groups) for each in group["params"]]
        self._graph = graph = self._members[0][0].graph
        #: The steps that nonfinite="skip" has left out.
        self.skipped_steps = 0
        with graph._handle:
            with graph.world._together(always=True):
                for group in groups:
                    _check_group(group, defaults)
                    group["params"] = [each._leaf for each in group["params"]]
                super().__init__(groups, defaults)
                asked = ([each._pointer for each, _ in self._members], len(self._members))
                settings = self._options(defaults)
                earlier = _find_earlier([each for each, _ in self._members])
            for each in earlier:
                each.close()
            pointer = output("rh_optimizer *", lib.rh_optimizer_create, *asked, settings)
        self._handle = Handle("optimiser", pointer, graph.world._handle)
        for embedding, _ in self._members:
            embedding._optimizer = self

    def __reduce__(self) -> NoReturn:
        raise TypeError("the optimiser cannot be copied or pickled; use save() and load()")

    def step(self, closure: Callable[[], Any] | None = None, *, loss_scale: float = 1.0) -> Any:
        """Average the gradients over the compute ranks, apply them, and forget them. Collective.

        They are divided by loss_scale, which is for the scale of a GradScaler.
        """
        with torch.enable_grad():
            loss = closure() if closure else None
        with self._graph._handle, self._handle as pointer:
            with self._graph.world._together(always=True):
                for embedding, group in self._members:
                    settings = self._options(self.param_groups[group], 1 / float(loss_scale))
                    check(lib.rh_optimizer_set_options(pointer, embedding._pointer, settings))
                gradients = [each for member in self._members for each in _gradients(member[0])]
            self.skipped_steps += output(
                "bool", lib.rh_optimizer_step, pointer, gradients, len(gradients)
            )
        self.zero_grad()
        return loss

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Forget the gradients since the last step."""
        for embedding, _ in self._members:
            if embedding._optimizer is self:
                embedding.zero_grad()

    def save(self, path: Path, extra: Any = None) -> None:
        """Write the rows, state and settings to a folder, in place of any checkpoint. Collective.

        Rank 0's extra is saved with them, such as the state_dict() of a model and of a loader. It
        may hold what torch.load() reads with weights_only.
        """
        with self._graph._handle, self._handle as pointer:
            with self._graph.world._together(always=True):
                folder = c_text(path)
                data = self._pack(extra) if self._graph.world.rank == 0 else b""
            check(lib.rh_optimizer_save(pointer, folder, ffi.from_buffer(data), len(data)))

    def load(self, path: Path) -> Any:
        """Restore a checkpoint on any ranks, parts and roles, and return its extra. Collective.

        Nodes that the graph has gained keep their rows. As in torch, settings such as lr come back.
        """
        found, size = ffi.new("void **"), ffi.new("size_t *")
        with self._graph._handle, self._handle as pointer:
            with self._graph.world._together(always=True):
                folder = c_text(path)
            check(lib.rh_optimizer_load(pointer, folder, found, size))
        self.zero_grad()
        with ffi.gc(found[0], lib.rh_free) as owned:
            data = ffi.buffer(owned, size[0])[:]
        if not data.startswith(_ZIP):
            return data or None
        saved = _unpack(data)
        self._restore_settings(saved["settings"])
        return saved["extra"]

    def close(self) -> None:
        """Free the state. The embeddings stay, and may get another optimiser. Collective."""
        if self._handle.is_open:
            self._handle.close(lib.rh_optimizer_destroy)
            self.zero_grad()
            for embedding, _ in self._members:
                embedding._optimizer = None

    def state_dict(self) -> NoReturn:
        raise NotImplementedError("the state is spread over the ranks; use save() and load()")

    def load_state_dict(self, state_dict: Any) -> NoReturn:
        self.state_dict()

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        if hasattr(self, "_handle"):
            raise NotImplementedError("its embeddings are fixed; give the others a new optimiser")
        super().add_param_group(param_group)

    def _options(self, group: dict[str, Any], scale: float = 1.0) -> CData:
        if not group.get("eps", 1) > 0:
            raise ValueError(f"eps must be above 0, not {group['eps']}")
        beta1, beta2 = group.get("betas", (None, None))
        return options(
            "rh_optimizer_options",
            method=self._method,
            nonfinite=choice("rh_nonfinite", group["nonfinite"]),
            learning_rate=group["lr"],
            beta1=beta1,
            beta2=beta2,
            epsilon=group.get("eps"),
            weight_decay=group["weight_decay"],
            initial_accumulator=group.get("initial_accumulator_value"),
            gradient_scale=scale,
        )

    def _restore_settings(self, saved: dict[tuple[str, str], dict[str, Any]]) -> None:
        by_key = dict(zip(_matching_keys(saved), saved.values(), strict=True))
        found = [by_key[key] for key in _matching_keys(each.attr for each, _ in self._members)]
        for number, group in enumerate(self.param_groups):
            own = [each for each, (_, i) in zip(found, self._members, strict=True) if i == number]
            if any(each != own[0] for each in own):
                warnings.warn(
                    f"the embeddings of group {number} were saved with different settings, so it "
                    "keeps its own",
                    stacklevel=3,
                )
            elif own:
                group.update(own[0])

    def _pack(self, extra: Any) -> bytes:
        settings = {
            embedding.attr: {
                name: value.item() if isinstance(value, np.generic) else value
                for name, value in self.param_groups[group].items()
                if name != "params"
            }
            for embedding, group in self._members
        }
        file = io.BytesIO()
        torch.save({"settings": settings, "extra": extra}, file)
        try:
            _unpack(file.getvalue())
        except pickle.UnpicklingError as error:
            raise TypeError(
                "extra could not be loaded again: it may hold tensors, numbers, text and "
                "containers of them, but no NumPy values or other objects"
            ) from error
        return file.getvalue()


class SGD(Optimizer):
    """As torch.optim.SGD on an Embedding(sparse=True), with no momentum."""

    def __init__(
        self,
        embeddings: _Embeddings,
        lr: float = 1e-3,
        *,
        weight_decay: float = 0.0,
        nonfinite: str = "error",
    ) -> None:
        defaults = {"lr": lr, "weight_decay": weight_decay, "nonfinite": nonfinite}
        super().__init__(embeddings, "sgd", defaults)


class Adagrad(Optimizer):
    """As torch.optim.Adagrad. With rowwise, a row's state is one sum, of its mean squares."""

    def __init__(
        self,
        embeddings: _Embeddings,
        lr: float = 1e-2,
        *,
        eps: float = 1e-10,
        initial_accumulator_value: float = 0.0,
        rowwise: bool = False,
        weight_decay: float = 0.0,
        nonfinite: str = "error",
    ) -> None:
        defaults = {"lr": lr, "weight_decay": weight_decay, "nonfinite": nonfinite}
        defaults |= {"eps": eps, "initial_accumulator_value": initial_accumulator_value}
        super().__init__(embeddings, "rowwise_adagrad" if rowwise else "adagrad", defaults)


class Adam(Optimizer):
    """As torch.optim.SparseAdam: a row's moments change only when it has a gradient."""

    def __init__(
        self,
        embeddings: _Embeddings,
        lr: float = 1e-3,
        *,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        nonfinite: str = "error",
    ) -> None:
        defaults = {"lr": lr, "weight_decay": weight_decay, "nonfinite": nonfinite}
        super().__init__(embeddings, "adam", defaults | {"betas": betas, "eps": eps})


def _to_groups(embeddings: _Embeddings) -> list[dict[str, Any]]:
    def members(given: Any) -> list[Any]:
        return [given] if isinstance(given, Embedding) else list(given)

    groups = members(embeddings)
    if not all(isinstance(each, dict) for each in groups):
        groups = [{"params": groups}]
    groups = [group | {"params": members(group["params"])} for group in groups]
    found = [each for group in groups for each in group["params"]]
    if not found:
        raise ValueError("no embedding was given; pass the modules, not their parameters()")
    for each in found:
        if not isinstance(each, Embedding):
            raise TypeError(f"rankhop.optim trains a rankhop.nn.Embedding, not a {type(each)}")
    return groups


def _check_group(group: dict[str, Any], defaults: dict[str, Any]) -> None:
    fixed = {"initial_accumulator_value"}
    for name in group.keys() - (defaults.keys() - fixed) - {"params", "name", "initial_lr"}:
        raise ValueError(f"a group cannot set {name!r}")


def _find_earlier(embeddings: list[Embedding]) -> list[Optimizer]:
    """The optimisers that a new one of these embeddings replaces, in one order on every rank."""
    earlier = list(dict.fromkeys(each._optimizer for each in embeddings if each._optimizer))
    for other in (each for optimizer in earlier for each, _ in optimizer._members):
        if other not in embeddings:
            raise ValueError(
                f"an embedding has an optimiser that also trains {other}; close() that one first"
            )
    return earlier


def _matching_keys(attrs: Iterable[tuple[str, str]]) -> Iterable[tuple[str, str | int]]:
    """As in rh_optimizer_load(), embeddings with default names go by their order."""
    counts: Counter[str] = Counter()
    for node_type, name in attrs:
        is_default = bool(_DEFAULT_NAME.fullmatch(name))
        counts[node_type] += is_default
        yield node_type, counts[node_type] if is_default else name


def _gradients(embedding: Embedding) -> Iterable[tuple[Any, ...]]:
    """The fields of an rh_gradient for each backward pass."""
    for ids, rows, version in embedding._gradients:
        if rows._version != version:
            raise RuntimeError(
                f"a gradient of {embedding} was overwritten before step(); if it is also another "
                "tensor's, multiply the looked-up rows by 1 to give them their own"
            )
        yield embedding._pointer, ids_memory(ids), ids.size, memory(to_array(rows), "float")


def _unpack(data: bytes) -> Any:
    return torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
