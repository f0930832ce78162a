"""The limits of the pipeline file, of commands, and of the files that they move."""

import os

import pytest
from limits import MIB, Limits, Site, cost_of, padded
from rig.cluster import WEFT, WEFTD

limit = Limits()


def repeated(template, count):
    return "".join(template.format(i=i, port=10000 + i) for i in range(count))


# ---- The pipeline ----


@limit(63, "63")
def node_name(site, size):
    return site.check(f"name = {'n' * size}")


@limit(128, "128")
def ports(site, size):
    return site.check(ports=size)


@limit(32, "32")
def lcores(site, size):
    return site.check(f"lcores = {size}")


@limit(64, "64")
def peers(site, size):
    return site.check("peers = " + ",".join(f"127.0.1.{i + 1}" for i in range(size)))


@limit(256, "256")
def iwarp_sections(site, size):
    own = "[port own]\ndevice = net_null\naddress = 10.0.0.1/24\n"
    listener = "[iwarp s{i}]\nlisten = 10.0.0.1:{port}\nserve = rping\n"
    return site.check("", own + repeated(listener, size))


@limit(256, "256")
def service_sections(site, size):
    return site.check("", repeated("[service s{i}]\nconnect = 127.0.0.1:{port}\n", size))


@limit(256, "256")
def tunnel_sections(site, size):
    return site.check("", repeated("[tunnel s{i}]\nlisten = 127.0.0.1:{port}\nnode = n\n", size))


@limit(256, "256")
def tree_sections(site, size):
    tree = "[tree s{i}]\ngroup = 239.1.1.1:{port}\nfrom = p0\nto = p1\n"
    return site.check("", repeated(tree, size), ports=2)


@limit(MIB, "1 MiB")
def pipeline_file(site, size):
    return [WEFTD, "--check", "-c", site.write("node.ini", padded(site.pipeline(), size))]


@limit(8000, "8,?000")
def pipeline_line(site, size):
    return site.check("name =" + "n".rjust(size - len("name =")))


@limit(49, "49")
def section_header(site, size):
    return site.check("", f"[port {'p' * (size - len('port '))}]\ndevice = net_null9\n")


@limit(107, "107")
def socket_path(site, size):
    return site.check("socket = /" + "s" * (size - 1))


# ---- Commands ----


@limit(8192, "8,?192", accepted="has been seen under this key")
def names_in_a_node_list(site, size):
    return site.lab(f"cast {site.file()} --to far[1-{size}]")


@limit(16 * MIB, "16.0 MiB")
def file_of_nodes(site, size):
    nodes = site.write("nodes", padded("n2\n", size))
    return site.lab(f"cast {site.file()} --to @{nodes}")


@limit(16 * MIB, "16.0 MiB")
def file_of_commands(site, size):
    return [WEFT, "lab", "switch:2", "-f", site.write("commands", padded("show nodes\n", size))]


@limit(64, "64")
def fanout(site, size):
    return site.lab(f"cast {site.file(100000)} --fanout {size}", "switch:4")


@limit(MIB, "1.00 MiB")
def perf_send(site, size):
    return site.lab(f"perf send n2 --size {size} --time 1ms")


@limit(64 * MIB, "64.0 MiB")
def perf_write(site, size):
    return site.lab(f"perf write n2 --size {size} --time 1ms")


@limit(4096, "4,?096", power=2, slow=True)  # libpcap's compiler is not linear
def capture_filter(site, size):
    terms = " or ".join(f"port {i + 1000}" for i in range(size // 14))
    return site.lab(f"capture -w out --time 1ms '{terms.ljust(size)}'")


# ---- Files ----


@limit(255, "255")
def file_name(site, size):
    return site.lab(f"cast {site.file()} --as {'f' * size}")


@limit(256, "deep")
def depth(site, size):
    return site.lab(f"cast {site.file()} --into {'d/' * (size - 1)}")


@limit(4095, "4,?095")
def path_length(site, size):
    folders, rest = divmod(size - 2, 200)
    return site.lab(f"cast {site.file()} --into {('d' * 199 + '/') * folders} --as ff{'f' * rest}")


@limit(1 << 46, "64.0 TiB", slow=True)
def file_size(site, size):
    return site.lab(f"cast {site.file(size)}")


def fill_folder(site, count, name_length):
    """Hard links cost little room. With the folder, it makes `count` entries."""
    folder = site.folder / "many"
    folder.mkdir(exist_ok=True)
    for index in range(len(os.listdir(folder)), count - 1):
        os.link(site.folder / site.file(0), folder / str(index).zfill(name_length))
    return site.lab("cast many --dry-run")


@limit(1000000, "1,?000,?000", slow=True, memory=3072 * MIB, refusal_seconds=20)
def files(site, size):
    return fill_folder(site, size, 7)


@limit(442000, "128 MiB", slow=True, step=2000, memory=3072 * MIB, refusal_seconds=20)
def files_with_the_longest_names(site, size):
    return fill_folder(site, size, 255)


@pytest.mark.parametrize("case", limit)
def test_a_limit_is_reached_at_a_fair_cost_and_then_refused(cluster, case):
    case.check(Site(cluster))


def test_the_least_rate_is_kept_and_a_lower_one_refused(cluster):
    site = Site(cluster)
    least, lower = (
        cost_of(site.lab(f"cast {site.file(100000)} --rate {rate}"), site.folder, 512 * MIB)
        for rate in ("100kbit", "99kbit")
    )
    assert least.status == 0
    assert lower.status == 2
    assert "100 kbit/s" in lower.said
