"""Finds the tensor behind an address that a script has taken with `data_ptr` and given to a library."""

import collections
import itertools
import weakref
from typing import Any

import torch

from rankcast._launcher import blind_spots
from rankcast._launcher.link import link
from rankcast._launcher.placement import Tensor, storage_of

_storages: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()
_latest: collections.deque[Any] = collections.deque(maxlen=8)
"""A GPU's allocator would keep a temporary's memory until its stream had come that far."""


def note_address_of(tensor: Tensor) -> None:
    if (storage := storage_of(tensor)) is not None:
        _storages[storage.data_ptr()] = storage
        _latest.append(storage)


def tensor_at(address: int, count: int, dtype: Any) -> Tensor:
    if count == 0:
        return torch.empty(0, dtype=dtype)
    known = itertools.chain(reversed(list(_latest)), _storages.values())
    storage = next((one for one in known if 0 <= address - one.data_ptr() < one.nbytes()), None)
    if storage is None:
        link.give_up("gives NCCL an address that is no tensor's", blind_spots.LIBRARY_FIX)
    offset, size = address - storage.data_ptr(), count * dtype.itemsize
    if offset + size > storage.nbytes():
        raise ValueError(f"NCCL is given {count} {dtype}, and the tensor at that address has fewer")
    return torch.empty(0, dtype=torch.uint8).set_(storage, offset, [size]).view(dtype)
