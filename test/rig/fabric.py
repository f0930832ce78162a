"""Programs on the libfabric provider of the build folder."""

from collections.abc import Sequence

from .cluster import Cluster, Node
from .mpi import Mpi, mca
from .support import BUILD

PINGPONG_PORT = 47592

# As doc/mpi.md has them.
OVER_WEFT = [
    *mca(pml="cm", mtl="ofi", mtl_ofi_provider_include="weft", btl="self", osc="sm,pt2pt"),
    *("-x", "FI_WEFT_EXIT_ON_LOSS=1", "-x", "FI_LOG_LEVEL=warn", "-x", "FI_LOG_PROV=weft"),
]


def obstacle(*programs: str) -> str | None:
    """Why these cannot be run on the provider, if they cannot."""
    if not (BUILD / "libweft-fi.so").exists():
        return "the provider was not built: libfabric-dev is missing"
    return Mpi.obstacle(*programs)


def environment(node: Node) -> dict[str, object]:
    return {"FI_PROVIDER_PATH": BUILD, "WEFT_SOCKET": node.socket}


def beside(node: Node, program: Sequence[object]) -> list[object]:
    """The command, attached to that node."""
    return ["env", *(f"{name}={value}" for name, value in environment(node).items()), *program]


def mpi_on(cluster: Cluster) -> Mpi:
    """Ranks on the nth host attach to the nth node."""
    assert cluster.net
    mpi = Mpi(cluster.net, cluster.folder)
    for host, node in enumerate(cluster, 1):
        mpi.set_environment(host, environment(node))
    return mpi
