"""One large file to one node, beside scp and rsync over ssh."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from rig import Cluster, Testnet, write_random
from rig.ssh import SSH_PORT, SshServer

from ..case import Case, Options, Row
from ..race import WEFT, Contender, Race, against_best


def over_ssh(cluster: Cluster, source: Path) -> list[Contender]:
    server = SshServer(cluster.folder / "ssh", Testnet.address(2))
    ssh = shlex.join(["ssh", *server.client_options()])
    commands = {
        "scp": ["scp", "-q", *server.client_options()],
        "scp-legacy": ["scp", "-qO", *server.client_options()],
        "rsync": ["rsync", "--whole-file", "--inplace", "--rsh", ssh],
    }
    copy = cluster.folder / "over-ssh" / source.name
    target = f"{Testnet.address(2)}:{copy}"
    return [
        Contender(name, [*words, source, target], [copy], {2: server.command()}, SSH_PORT)
        for name, words in commands.items()
    ]


def large_copy(options: Options) -> Iterator[Row]:
    with Testnet(2) as net, Cluster(net) as cluster:
        n1, n2 = cluster.start(2)
        source = write_random(cluster.folder / "file", options.size(2000))
        weft = Contender(WEFT, n1.command("copy", source, "n2:"), [n2.inbox / source.name])
        peers = [] if SshServer.obstacle() else over_ssh(cluster, source)
        results = Race(cluster, source, options).run(weft, peers)
    yield against_best(results, ["scp", "scp-legacy", "rsync"], 3)


CASES = [Case("copy-open", "2 GB to one node, unshaped; the peers need sshd", large_copy)]
