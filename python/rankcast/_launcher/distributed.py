"""Makes torch.distributed create our groups, at the moments and with the waits that NCCL and Gloo would need."""

import inspect
import os
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import torch
import torch.distributed as dist
from torch.distributed import distributed_c10d

from rankcast._launcher import exchanges, sources
from rankcast._launcher.environment import Place
from rankcast._launcher.events import Communicator, Gpu, Join
from rankcast._launcher.exchanges import Members
from rankcast._launcher.group import Group, variant_of
from rankcast._launcher.link import link
from rankcast._launcher.placement import HOST, Devices, gpu_of
from rankcast._launcher.work import Work

IS_ALWAYS_EAGER = torch.__version__ >= (2, 16)
EAGER_GROUPS_HAVE_PAIRS = torch.__version__ < (2, 8)


class Job:
    """What `init_process_group` was told."""

    store_file = ""
    key: Hashable = None
    rank = 0
    size = 1
    gpu: Gpu | None = None
    has_device = False


def assumption() -> str:
    when = "with their groups" if IS_ALWAYS_EAGER else "at first use, unless device_id is given"
    return f"The job runs on PyTorch {torch.__version__.split('+')[0]}, which creates communicators {when}."


def replace(name: str, replacement: Callable[..., Any]) -> None:
    """The replacement takes the original, and the call's arguments by name."""
    original = getattr(distributed_c10d, name)
    signature = inspect.signature(original)

    def replaced(*arguments: Any, **keywords: Any) -> Any:
        bound = signature.bind(*arguments, **keywords)
        bound.apply_defaults()
        return replacement(original, bound.arguments)

    replaced.__dict__.update(__signature__=signature)
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith("torch.distributed") and vars(module).get(name) is original:
            setattr(module, name, replaced)


def meet(communicator: Communicator, gpu: Gpu | None = None) -> None:
    work = Work(communicator, [exchanges.barrier(Members(communicator.ranks, communicator.own_rank))])
    work.gpu = gpu
    work.launch().wait()


def communicator_of(members: Sequence[int], name: str, label: str, **traits: bool) -> Communicator:
    return Communicator(Job.key, (name,), tuple(sorted(members)), label=label, own_rank=Job.rank, **traits)


def address_of(store: Any) -> str:
    """A host has many names, so a port stands for its address."""
    if isinstance(store, dist.PrefixStore):
        return address_of(store.underlying_store)
    return str(getattr(store, "port", None) or getattr(store, "path", ""))


def from_environment(name: str) -> str:
    if not os.environ.get(name):
        raise ValueError(f"init_process_group needs the environment variable {name}, which is not set")
    Place.note_read(name)
    return os.environ[name]


def join_stateless(store: Any, rank: int, size: int, is_by_hosts: bool, label: str) -> Group:
    """A group that is made from a store, with no word to torch.distributed's tables."""
    address = address_of(store)
    key = link.join(Join(address, rank, size, sources.here(), is_direct=True))
    communicator = Communicator(key, (), tuple(range(size)), is_by_hosts, label, rank)
    meet(variant_of(communicator, "set-up", is_by_hosts=True))
    nccl, gloo = (None, communicator) if is_by_hosts else (communicator, None)
    return Group(Members(range(size), rank), f"{label} at {address}", nccl, gloo, has_pairs=False)


def init_process_group(original: Callable[..., Any], given: dict[str, Any]) -> None:
    if dist.is_initialized():
        raise ValueError("init_process_group is called a second time, with no destroy_process_group before it")
    url = urlsplit(given["init_method"] or "env://")
    stated = dict(parse_qsl(url.query)) | {key: given[key] for key in ("rank", "world_size") if given[key] != -1}
    Job.rank, Job.size = (
        int(stated[key] if key in stated else from_environment(key.upper())) for key in ("rank", "world_size")
    )
    if not 0 <= Job.rank < Job.size:
        raise ValueError(f"a world of {Job.size} ranks has no rank {Job.rank}")
    if given["store"] is not None:
        address = address_of(given["store"])
    else:
        address = from_environment("MASTER_PORT") if url.scheme == "env" else str(url.port or url.path)
    Job.has_device = given["device_id"] is not None
    if Job.has_device:
        Devices.last_index = Devices.index_of(given["device_id"])
    Job.gpu = gpu_of(None) if Job.has_device else None
    Job.key = link.join(Join(address, Job.rank, Job.size, sources.here(), is_torchruns=Place.use == "read"))
    store = dist.PrefixStore(f"{Job.key}/", dist.FileStore(Job.store_file, -1))
    given.update(init_method=None, store=store, rank=Job.rank, world_size=Job.size, device_id=None)
    given["backend"] = given["backend"] or "nccl"
    original(**given)


def label_of(name: str, description: str | None) -> str:
    return f"{description} (group {name[:8]})" if description else f"group {name[:8]}"


def join_group(members: list[int], backend: str, name: str, label: str, start: str) -> Group:
    """NCCL's communicator starts `lazy`, `eager`, or has been `split` from another."""
    libraries = libraries_in(backend)
    # A split finds its members by their ranks, and any other group by its name alone.
    key = f"{name} of {members}" if start == "split" else name
    gloo = nccl = None
    if "gloo" in libraries:
        gloo = communicator_of(members, key, f"{label} (Gloo)", is_by_hosts=True)
    if libraries != {"gloo"}:
        nccl = communicator_of(members, key, label, is_by_hosts=False, is_lazy=start == "lazy")
    if gloo is not None or start == "eager":
        meet(
            variant_of(communicator_of(members, key, label, is_by_hosts=True), "set-up"),
            Job.gpu if nccl is not None else None,
        )
    has_pairs = "nccl-lazy" in libraries or EAGER_GROUPS_HAVE_PAIRS or (start == "lazy" and not IS_ALWAYS_EAGER)
    return Group(Members(members, Job.rank), name, nccl, gloo, has_pairs)


def libraries_in(backend: str) -> set[str]:
    libraries = {part.rpartition(":")[2] for part in backend.lower().split(",")}
    if others := {name for name in libraries if name != "gloo" and not name.startswith("nccl")}:
        link.give_up(f"asks for the back end {min(others)}", "use nccl or gloo for the check")
    return libraries


def register(group: Group, backend: str, store: Any) -> Any:
    """Enters the group in PyTorch's tables, and returns its own part of the store."""
    world, name = distributed_c10d._world, group.group_name
    own_store = dist.PrefixStore(f"{name}/", store)
    world.pg_map[group] = (backend, own_store)
    world.pg_names[group] = name
    world.pg_group_ranks[group] = {rank: place for place, rank in enumerate(group.members)}
    world.pg_backend_config[group] = backend if ":" in backend else f"cpu:{backend},cuda:{backend}"
    world.pg_to_tag[group] = f"ptd:{name}"
    for tag in ("", f"ptd:{name}"):
        world.tags_to_pg.setdefault(tag, []).append(group)
    distributed_c10d._register_process_group(name, group)
    return own_store


def meet_to_split(parent: Group) -> None:
    label = "the splitting of " + ("world" if parent is dist.group.WORLD else label_of(parent.group_name, None))
    meet(
        communicator_of(
            parent.members, f"splits of {parent.group_name} of {parent.members}", label, is_by_hosts=True
        )
    )


def create_group(_: Callable[..., Any], given: dict[str, Any]) -> tuple[Any, Any]:
    backend, name, members = given["backend"], given["group_name"], list(given["global_ranks_in_group"])
    start = "eager" if IS_ALWAYS_EAGER or Job.has_device or given["device_id"] is not None else "lazy"
    can_split = bool(members) and (IS_ALWAYS_EAGER or Job.has_device) and dist.group.WORLD.nccl is not None
    if getattr(given["backend_options"], "lazy_init", False):
        start = "lazy"
    # A name that is not a count belongs to a group which only its members create.
    elif can_split and libraries_in(backend) != {"gloo"} and name.isdigit():
        start = "split"
        meet_to_split(dist.group.WORLD)
    if members and Job.rank not in members:
        return dist.GroupMember.NON_GROUP_MEMBER, None
    label = label_of(name, given["group_desc"]) if members else "world"
    group = join_group(members or list(range(Job.size)), backend, name, label, start)
    group.has_device = Job.has_device
    group.description = given["group_desc"] or "undefined"
    return group, register(group, backend, given["store"])


def split_group(_: Callable[..., Any], given: dict[str, Any]) -> Any:
    parent = given["parent_pg"] or dist.group.WORLD
    meet_to_split(parent)
    parent.splits += 1
    own = next((places for places in given["split_ranks"] if parent.rank() in places), None)
    if own is None:
        return dist.GroupMember.NON_GROUP_MEMBER
    name, backend = f"{parent.group_name}.{parent.splits}", given.get("backend") or dist.get_backend(parent)
    members = [parent.members[place] for place in own]
    group = join_group(members, backend, name, label_of(name, given["group_desc"]), "split")
    register(group, backend, distributed_c10d._get_default_store())
    return group


def batch_isend_irecv(original: Callable[..., Any], given: dict[str, Any]) -> list[Work]:
    distributed_c10d._check_p2p_op_list(given["p2p_op_list"])
    with (given["p2p_op_list"][0].group or dist.group.WORLD).batch():
        works = original(**given)
    return list({id(work): work for work in works}.values())


def object_device(_: Callable[..., Any], given: dict[str, Any]) -> str:
    group = given["group"] or dist.group.WORLD
    if not isinstance(group, Group) or group.gloo is not None:
        return HOST
    # A barrier asks only in order to warn of a GPU that was not named.
    return "cpu" if sources.torch_entry() == "barrier" else "cuda"


def start_job(store_file: str) -> None:
    Job.store_file = store_file
    # It would block on the store, where no call is seen.
    os.environ.pop("TORCH_DIST_INIT_BARRIER", None)


def install() -> None:
    replace("init_process_group", init_process_group)
    replace("_new_process_group_helper", create_group)
    replace("split_group", split_group)
    replace("batch_isend_irecv", batch_isend_irecv)
    replace("_get_object_coll_device", object_device)
    replace("_get_default_timeout", lambda *_: dist.default_pg_timeout)
    has_nccl = dist.is_nccl_available()
    dist.is_nccl_available = lambda: has_nccl or sources.script_is_calling()
