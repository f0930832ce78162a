"""The networks and daemons of the survey. Most differ from the base in one thing."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

from rig import Cluster, Testnet

SERVICE_PORT = 9200
TUNNEL_PORT = 9201
TUNNEL = f"[tunnel far]\nlisten = 127.0.0.1:{TUNNEL_PORT}\nnode = n2\nservice = near\n"
SERVICE = f"[service near]\nconnect = 127.0.0.1:{SERVICE_PORT}\n"
DISK = Path("/var/tmp")


@dataclass(frozen=True)
class Setting:
    """Jobs begin at n1. Those with one far end have it at n2."""

    name: str
    about: str
    nodes: int = 3
    driver: str = "socket"
    lcores: int = 1
    mtu: int = 1500
    offloads: bool = True
    on_disk: bool = False
    cables: str = ""
    rails: tuple[str, ...] = ()
    scale: float = 1  # of the sizes, so that a slow network's cells are short too

    def network(self, cleanup: ExitStack) -> Testnet:
        shape: list[object] = ["--rails", max(len(self.rails), 1)]
        if self.cables:
            listing = cleanup.enter_context(NamedTemporaryFile("w", buffering=1))
            listing.write(self.cables.replace(",", "\n") + "\n")
            shape = ["--cables", listing.name, "--routed"]
        net = cleanup.enter_context(Testnet(self.nodes, "--mtu", self.mtu, *shape))
        for rail, rate in enumerate(self.rails):
            net.do("rate", rate, "--rail", rail)
        if not self.offloads:
            net.do("offload", "off")
        return net

    def port(self, cluster: Cluster, host: int, device: str) -> dict[str, object]:
        if self.driver == "socket":
            return {"device": device}
        if self.driver == "memif":
            role = "server" if host == 1 else "client"
            device = f"net_memif0,role={role},socket={cluster.folder}/memif,socket-abstract=no"
        return {"device": device, "address": f"{Testnet.address(100 + host)}/24"}

    def address(self, host: int) -> str:
        return Testnet.routed_address(host) if self.cables else Testnet.address(host)

    @contextmanager
    def running(self) -> Iterator[Cluster]:
        with ExitStack() as cleanup:
            net = self.network(cleanup)
            cluster = cleanup.enter_context(Cluster(net, DISK) if self.on_disk else Cluster(net))
            for host in net.hosts:
                ports = [self.port(cluster, host, device) for device in net.ports(host)]
                sections = TUNNEL if host == 1 else SERVICE
                node = cluster.add(ports=ports, sections=sections, lcores=self.lcores)
                if self.driver == "memif":  # its server must be first
                    node.start()
            cluster.start()
            yield cluster


SETTINGS = [
    Setting("base", "3 nodes, socket, one lcore, MTU 1500, offloads, files in memory"),
    Setting("packet", "the packet driver", driver="packet"),
    Setting("memif", "the ethdev driver; the peers use veth", nodes=2, driver="memif"),
    Setting("lcores", "two lcores", lcores=2),
    Setting("jumbo", "MTU 9000", mtu=9000),
    Setting("plain", "no offloads", offloads=False, scale=0.3),
    Setting("mixed", "packet, two lcores and MTU 9000", driver="packet", lcores=2, mtu=9000),
    Setting("disk", f"files in {DISK}", on_disk=True),
    Setting("13", "13 nodes", nodes=13, scale=0.2),
    Setting("cables", "5 nodes, irregular cables", nodes=5, cables="1 3,3 4,4 2,1 5,5 4", scale=0.5),
    Setting("unequal", "rails of 1 and 0.3 Gbit/s", rails=("1gbit", "300mbit"), scale=0.3),
]
