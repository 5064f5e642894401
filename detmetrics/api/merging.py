"""Bringing together what several evaluators have seen, in one process or across many."""

import copy
import sys
from collections.abc import Sequence
from typing import Any, TypeVar

from detmetrics.findings import bad_option

Self = TypeVar("Self", bound="Mergeable")


class Mergeable:
    _settings: Any

    def merge(self: Self, *others: Self) -> Self:
        """Add what `others` with the same options have seen. Returns this one."""
        if any(getattr(other, "_settings", None) != self._settings for other in others):
            raise bad_option("only evaluators with the same options can be merged")
        self._absorb(others)
        return self

    def gather(self: Self, group: Any = None) -> Self:
        """A new evaluator with what every rank of a `torch.distributed` `group` has seen.

        All ranks must call it. Without a process group, it is a copy of this one.
        """
        distributed, parts = sys.modules.get("torch.distributed"), [self]
        if distributed and distributed.is_available() and distributed.is_initialized():
            parts *= distributed.get_world_size(group)
            distributed.all_gather_object(parts, self, group)
        total = copy.copy(self)
        total.reset()
        return total.merge(*parts)

    def reset(self) -> None:
        raise NotImplementedError

    def _absorb(self, others: Sequence[Any]) -> None:
        raise NotImplementedError
