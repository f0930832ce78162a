"""Real weftd processes and the networks between them, for the system tests and the benchmarks."""

from .cluster import Cluster, Node
from .files import digest, write_random
from .support import BUILD, ROOT, SHARED, Failure, wait_until
from .testnet import Testnet

__all__ = [
    "BUILD",
    "ROOT",
    "SHARED",
    "Cluster",
    "Failure",
    "Node",
    "Testnet",
    "digest",
    "wait_until",
    "write_random",
]
