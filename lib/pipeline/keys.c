#include "pipeline/keys.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define FIELD(section, field) \
	offsetof(struct pipeline_##section, field), sizeof(((struct pipeline_##section *)0)->field)
#define MIB (UINT64_C(1) << 20)

#define POLL_WORDS WORDS("adaptive", "always")

const char *const stage_names[] = {"cast", "stream", "collective", "forward", NULL};

static const struct key node_keys[] = {
	{"key", &value_path, FIELD(node, key), .flag = "key", .live = true,
	 .help = "the cluster key, made by `weft key new`; required"},
	{"second_key", &value_path, FIELD(node, second_key), .live = true,
	 .help = "another key to accept, while the cluster changes keys"},
	{"name", &value_name, FIELD(node, name), .flag = "name",
	 .help = "this node's name; by default the short host name"},
	{"socket", &value_path, FIELD(node, socket), .flag = "socket",
	 .help = "the control socket; by default where `weft` looks for it"},
	{"group", &value_group, FIELD(node, group), .flag = "group", .live = true,
	 .help = "a group that may use the socket, and so read and write every inbox"},
	{"state", &value_path, FIELD(node, state), .flag = "state",
	 .help = "the folder for what is remembered; by default `$XDG_STATE_HOME/weft/NAME`"},
	{"udp_port", &value_count, FIELD(node, udp_port), .flag = "udp-port", .low = 1,
	 .high = UINT16_MAX, .initial = "7471",
	 .help = "the UDP port, the same on every node of the cluster"},
	{"peers", &value_peers, FIELD(node, peers), .flag = "peers", .live = true,
	 .help = "a few other nodes, for networks that multicast doesn't cross"},
	{"cores", &value_cpus, FIELD(node, cores), .flag = "cores",
	 .help = "the CPUs that the node may run on, such as `2-5,8`; by default all"},
	{"lcores", &value_count, FIELD(node, lcores), .flag = "lcores", .low = 1,
	 .high = LCORES_MAX,
	 .help = "how many lcores; by default one for each 10 Gbit/s of the cards"},
	{"poll", &value_choice, FIELD(node, poll), .flag = "poll", .live = true,
	 .words = POLL_WORDS, .initial = "adaptive",
	 .help = "whether lcores sleep when idle, or always poll"},
	{"version", &value_count, FIELD(node, version), .low = 1, .high = UINT16_MAX,
	 .initial = "1", .help = "the version of this file's format"},
};

static const struct key port_keys[] = {
	{"device", &value_device, FIELD(port, device), .flag = "port", .required = true,
	 .help = "a Linux interface, a PCI address or a DPDK virtual device"},
	{"address", &value_subnet, FIELD(port, address),
	 .help = "the port's own address; by default the interface's, or else a link-local one"},
	{"gateway", &value_address, FIELD(port, gateway),
	 .help = "the router for other subnets, if the port has its own address"},
	{"mtu", &value_count, FIELD(port, mtu), .low = LEAST_MTU, .high = 9216,
	 .help = "the largest IP packet; by default the device's"},
	{"receive_queue", &value_count, FIELD(port, receive_queue), .low = 64, .high = 32768,
	 .help = "descriptors to receive into, on a DPDK device; by default up to 2048"},
	{"send_queue", &value_count, FIELD(port, send_queue), .low = 64, .high = 32768,
	 .help = "descriptors in each lcore's queue, on a DPDK device; by default 512"},
};

static const struct key inbox_keys[] = {
	{"path", &value_path, FIELD(inbox, path), .flag = "inbox", .live = true, .required = true,
	 .help = "the folder that the cluster may write to; made if missing"},
	{"mode", &value_mode, FIELD(inbox, mode), .live = true,
	 .help = "the mode of received files, such as `0640`; by default the sender's"},
};

static const struct key pool_keys[] = {
	{"size", &value_size, FIELD(pool, size), .low = 2 * MIB, .high = 65536 * MIB,
	 .help = "bytes of packet buffers; by default 16M small and 64M large"},
};

static const struct key lcore_keys[] = {
	{"ports", &value_words, FIELD(lcore, port_names),
	 .help = "the ports that it receives from; those that no lcore names are shared out"},
	{"stages", &value_choices, FIELD(lcore, stages),
	 .initial = "cast, stream, collective, forward", .words = stage_names,
	 .help = "what it runs"},
	{"poll", &value_choice, FIELD(lcore, poll), .live = true, .words = POLL_WORDS,
	 .help = "overrides `poll` of `[node]`"},
};

static const struct key iwarp_keys[] = {
	{"listen", &value_socket, FIELD(iwarp, listen), .required = true,
	 .help = "a port's own address, and a TCP port"},
	{"serve", &value_choice, FIELD(iwarp, serve), .words = WORDS("rping"), .required = true,
	 .help = "what answers there"},
	{"markers", &value_switch, FIELD(iwarp, markers), .initial = "no",
	 .help = "whether to ask peers for MPA markers"},
};

static const struct key service_keys[] = {
	{"connect", &value_socket, FIELD(service, connect), .required = true,
	 .help = "the TCP address that other nodes' tunnels may reach"},
};

static const struct key tree_keys[] = {
	{"group", &value_multicast, FIELD(tree, group), .required = true,
	 .help = "the multicast group and UDP port of a feed to repeat"},
	{"from", &value_port, FIELD(tree, from_name), .required = true,
	 .help = "the port that it arrives on"},
	{"to", &value_words, FIELD(tree, to_names), .required = true,
	 .help = "the ports that repeat it"},
};

static const struct key tunnel_keys[] = {
	{"listen", &value_loopback, FIELD(tunnel, listen), .required = true,
	 .help = "where programs on this host connect; a loopback address"},
	{"node", &value_name, FIELD(tunnel, node), .required = true,
	 .help = "the node at the far end"},
	{"service", &value_name, FIELD(tunnel, service),
	 .help = "a `[service]` of that node; by default the tunnel's own name"},
};

static const struct key metrics_keys[] = {
	{"port", &value_count, FIELD(metrics, port), .flag = "metrics", .low = 1,
	 .high = UINT16_MAX, .required = true,
	 .help = "the TCP port of the Prometheus page, which is off without it"},
	{"address", &value_listener, FIELD(metrics, address), .initial = "127.0.0.1",
	 .help = "the host's address that serves it, or `0.0.0.0` for all"},
};

#define KIND(kind)                                                                \
	.name = #kind, .keys = kind##_keys, .key_count = ARRAY_SIZE(kind##_keys), \
	.size = sizeof(struct pipeline_##kind)
#define SINGLE(kind) KIND(kind), .offset = offsetof(struct pipeline, kind), .most = 1
#define LIST(kind)                                                \
	KIND(kind), .offset = offsetof(struct pipeline, kind##s), \
		    .count_offset = offsetof(struct pipeline, kind##_count)

const struct section_kind section_kinds[SECTION_KINDS] = {
	[SECTION_NODE] = {SINGLE(node)},
	[SECTION_PORT] = {LIST(port), .label = "NAME", .most = PORTS_MAX},
	[SECTION_INBOX] = {SINGLE(inbox)},
	[SECTION_METRICS] = {SINGLE(metrics)},
	[SECTION_POOL] = {KIND(pool), .offset = offsetof(struct pipeline, pools),
			  .label = "small|large", .most = PIPELINE_POOLS,
			  .names = WORDS("small", "large")},
	[SECTION_LCORE] = {LIST(lcore), .label = "CPU", .most = LCORES_MAX},
	[SECTION_IWARP] = {LIST(iwarp), .live = true, .label = "NAME",
			   .most = PIPELINE_SECTIONS_MAX},
	[SECTION_SERVICE] = {LIST(service), .live = true, .label = "NAME",
			     .most = PIPELINE_SECTIONS_MAX},
	[SECTION_TREE] = {LIST(tree), .label = "NAME", .most = PIPELINE_SECTIONS_MAX},
	[SECTION_TUNNEL] = {LIST(tunnel), .live = true, .label = "NAME",
			    .most = PIPELINE_SECTIONS_MAX},
};
