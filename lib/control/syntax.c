#include "control/syntax.h"

#include "base/limits.h"
#include "base/time.h"

#define RATE_LEAST_BPS 100000 /* below this, one packet takes longer than timeouts allow for */

/* clang-format off */
const struct parameter option_table[OPTION_COUNT] = {
	[OPTION_JSON] = {"json", NULL, VALUE_FLAG, .help = "print the result as one JSON object"},
	[OPTION_SOCKET] = {"socket", "PATH", VALUE_PATH,
		.help = "the daemon's socket, if several run; also WEFT_SOCKET"},
	[OPTION_HELP] = {"help", NULL, VALUE_FLAG, .letter = 'h', .help = "describe the command"},

	[OPTION_TO] = {"to", "NODES", VALUE_NODES, .repeats = true,
		.help = "the receivers, as gpu[01-64],n2 or @FILE"},
	[OPTION_EXCEPT] = {"except", "NODES", VALUE_NODES, .repeats = true,
		.help = "leave these nodes out"},
	[OPTION_INTO] = {"into", "DIR", VALUE_TEXT, .help = "a folder inside each inbox"},
	[OPTION_AS] = {"as", "NAME", VALUE_TEXT,
		.help = "the name under which the one PATH arrives; needed for -"},
	[OPTION_EXCLUDE] = {"exclude", "GLOB", VALUE_TEXT, .repeats = true,
		.help = "leave out files and folders that match"},
	[OPTION_FOLLOW] = {"follow", NULL, VALUE_FLAG,
		.help = "send the target of a link that leaves the sent folder"},
	[OPTION_DRY_RUN] = {"dry-run", NULL, VALUE_FLAG,
		.help = "say what would move, and write nothing"},
	[OPTION_RATE] = {"rate", "RATE", VALUE_RATE, .low = RATE_LEAST_BPS,
		.help = "send no faster than this, such as 5gbit"},
	[OPTION_FANOUT] = {"fanout", "M", VALUE_COUNT, .preset = "4", .high = 64,
		.help = "children of each receiver; with 0, all report to the sender"},
	[OPTION_UNICAST] = {"unicast", NULL, VALUE_FLAG,
		.help = "relay from node to node instead of multicasting"},

	[OPTION_TIMEOUT] = {"timeout", "TIME", VALUE_DURATION, .preset = "30s",
		.help = "fail after this long"},
	[OPTION_ALL] = {"all", NULL, VALUE_FLAG, .help = "include counters that are 0"},
	[OPTION_DOT] = {"dot", NULL, VALUE_FLAG, .help = "print a picture in Graphviz's language"},
	[OPTION_SVG] = {"svg", NULL, VALUE_FLAG, .help = "print a picture as SVG; needs Graphviz"},
	[OPTION_LOAD] = {"load", NULL, VALUE_FLAG,
		.help = "measure what every port of every node sends, for 0.2 s"},
	[OPTION_ROUTES] = {"routes", NULL, VALUE_FLAG,
		.help = "add the lines and trees that begin at this node"},
	[OPTION_FULL] = {"full", NULL, VALUE_FLAG, .help = "probe every node"},
	[OPTION_CONFIG] = {"config", "FILE", VALUE_PATH, .letter = 'c',
		.help = "the pipeline file that weftd will be given"},
	[OPTION_KEY] = {"key", "FILE", VALUE_PATH, .help = "the cluster key to check"},
	[OPTION_PORT] = {"port", "DEVICE", VALUE_TEXT, .repeats = true,
		.help = "an interface to check"},

	[OPTION_SIZE] = {"size", "SIZES", VALUE_SIZES,
		.help = "one size, a list such as 64,4k,1M, or a sweep such as 64-1M "
			"(default 64k; for ping, 64)"},
	[OPTION_TIME] = {"time", "TIME", VALUE_DURATION, .low = MICROSECOND_NS,
		.high = 3600 * SECOND_NS,
		.help = "how long to measure each size (default 5s; 1s for several; 20ms in the lab)"},
	[OPTION_STREAMS] = {"streams", "N", VALUE_COUNT, .preset = "1", .low = 1, .high = 10000,
		.help = "streams that run at once"},
	[OPTION_PATHS] = {"paths", "N", VALUE_COUNT, .low = 1, .high = PATHS_MAX,
		.help = "use at most this many paths"},
	[OPTION_BESIDE] = {"beside-bulk", NULL, VALUE_FLAG,
		.help = "fill the link from another stream meanwhile"},
	[OPTION_WITH] = {"with", "NODES", VALUE_NODES, .repeats = true,
		.help = "the other members, as gpu[01-64],n2 or @FILE (default: every node)"},
	[OPTION_BLOCK_SIZES] = {"size", "SIZES", VALUE_SIZES, .preset = "64,64k,1M",
		.help = "of one member's block: a size, a list, or a sweep such as 64-1M"},
	[OPTION_REPEATS] = {"count", "N", VALUE_COUNT, .preset = "5", .low = 1, .high = 1000000,
		.help = "timed operations at each size"},

	[OPTION_K] = {"k", "K", VALUE_COUNT, .low = 1, .high = NODES_MAX,
		.help = "messages that a processor may send in a step, and receive "
			"(default: the most links that a router has)"},
	[OPTION_FAT] = {"fat", "M", VALUE_COUNT, .preset = "1", .low = 1, .high = NODES_MAX,
		.help = "processors on each router"},
	[OPTION_ROOT] = {"root", "N", VALUE_COUNT, .preset = "0", .high = NODES_MAX,
		.help = "the root processor, for an operation that has one"},
	[OPTION_MESSAGE_SIZE] = {"size", "BYTES", VALUE_SIZE, .preset = "64k", .low = 1,
		.high = UINT64_C(1) << 40, .help = "the size of each message"},
	[OPTION_STARTUP] = {"startup", "TIME", VALUE_DURATION, .preset = "10us", .high = SECOND_NS,
		.help = "what it takes to start a step"},
	[OPTION_TREE_ROOT] = {"root", "NODE", VALUE_TEXT, .preset = "0",
		.help = "the sender: its name, or its number from 0"},
	[OPTION_ROUNDS] = {"count", "N", VALUE_COUNT, .preset = "10", .low = 1,
		.help = "how many rounds"},
	[OPTION_PING_SIZE] = {"size", "BYTES", VALUE_SIZE, .preset = "64", .low = 1,
		.high = UINT16_MAX, .help = "bytes in a round; start Linux's server with this -S"},
	[OPTION_PAUSE] = {"pause", "TIME", VALUE_DURATION, .preset = "100ms", .high = 10 * SECOND_NS,
		.help = "wait before the first FPDU, which Linux siw can otherwise miss"},
	[OPTION_MARKERS] = {"markers", NULL, VALUE_FLAG, .help = "ask the server for MPA markers"},
	[OPTION_REVISION_1] = {"revision-1", NULL, VALUE_FLAG,
		.help = "for a server without the enhanced set-up of RFC 6581"},
	[OPTION_READY] = {"ready", "TYPE", VALUE_TEXT, .repeats = true,
		.help = "peer-to-peer set-up, offering send, write or read as ready-to-receive"},
	[OPTION_TSV] = {"tsv", NULL, VALUE_FLAG, .help = "print tab-separated columns"},
	[OPTION_PIPELINE] = {"config", "PIPELINE", VALUE_PATH, .letter = 'c',
		.help = "feed the capture to this node, and print its counters"},
	[OPTION_OUT] = {"out", "FILE", VALUE_PATH, .help = "write what the node sends, as pcap"},
	[OPTION_INBOX] = {"inbox", "DIR", VALUE_PATH, .help = "keep what the node receives here"},

	[OPTION_LOSS] = {"loss", "PERCENT", VALUE_PERCENT, .help = "packets lost at each port"},
	[OPTION_LINK_RATE] = {"rate", "RATE", VALUE_RATE, .preset = "10gbit",
		.low = RATE_LEAST_BPS, .help = "the rate of each link"},
	[OPTION_DELAY] = {"delay", "TIME", VALUE_DURATION, .preset = "5us",
		.help = "the delay of each link, one way"},
	[OPTION_REORDER] = {"reorder", "PERCENT", VALUE_PERCENT, .help = "packets that come late"},
	[OPTION_MTU] = {"mtu", "BYTES", VALUE_COUNT, .preset = "1500", .low = 1280, .high = 9000,
		.help = "the MTU of each link"},
	[OPTION_NO_MULTICAST] = {"no-multicast", NULL, VALUE_FLAG,
		.help = "switches drop multicast"},
	[OPTION_SEED] = {"seed", "N", VALUE_COUNT, .preset = "1",
		.help = "the same seed gives the same run"},
	[OPTION_DIR] = {"dir", "DIR", VALUE_PATH, .help = "keep each node's inbox in DIR/NAME"},
	[OPTION_FILE] = {"file", "FILE", VALUE_PATH, .letter = 'f',
		.help = "run the commands in this file"},
	[OPTION_EXECUTE] = {"execute", "COMMANDS", VALUE_TEXT, .letter = 'e',
		.help = "run these commands, separated by ';'"},
	[OPTION_LOG] = {"log", NULL, VALUE_FLAG, .help = "print the nodes' logs"},
	[OPTION_SILENT] = {"silent", NULL, VALUE_FLAG,
		.help = "packets vanish, but the link seems up"},
	[OPTION_DISK] = {"disk", "TIME", VALUE_DURATION,
		.help = "how long each read or write takes"},
	[OPTION_SLOW_RATE] = {"rate", "RATE", VALUE_RATE, .low = RATE_LEAST_BPS,
		.help = "the rate of its links"},
	[OPTION_AFTER] = {"after", "TIME", VALUE_DURATION,
		.help = "do it this much later, while the next commands run"},

	[OPTION_PEER] = {"peer", "MAC", VALUE_TEXT,
		.help = "where mac and txonly send to (default 02:00:00:00:00:NN, by the port's number)"},
	[OPTION_INTERVAL] = {"interval", "TIME", VALUE_DURATION, .preset = "1s",
		.low = MILLISECOND_NS, .high = 3600 * SECOND_NS, .help = "how long each sample lasts"},
	[OPTION_SAMPLES] = {"count", "N", VALUE_COUNT, .letter = 'n', .low = 1,
		.help = "print this many samples, one after the other"},
	[OPTION_WRITE] = {"write", "FILE", VALUE_PATH, .letter = 'w',
		.help = "the file to write, instead of standard output"},
	[OPTION_CAPTURE_PORT] = {"port", "PORT", VALUE_PORT, .letter = 'i', .repeats = true,
		.help = "capture only here"},
	[OPTION_PACKETS] = {"count", "N", VALUE_COUNT, .letter = 'c', .low = 1,
		.help = "end after this many packets"},
	[OPTION_CAPTURE_TIME] = {"time", "TIME", VALUE_DURATION, .help = "end after this long"},
	[OPTION_SNAP_LENGTH] = {"snaplen", "BYTES", VALUE_COUNT, .letter = 's', .preset = "262144",
		.low = 14, .high = 262144, .help = "keep only this much of each packet"},
	[OPTION_MARKDOWN] = {"markdown", NULL, VALUE_FLAG, .help = "print the whole reference"},
};

#define NODE_ARGUMENT(text) {.placeholder = (text), .kind = VALUE_NODE}
#define CHOICES(...) .kind = VALUE_CHOICE, .choices = (const char *const[]){__VA_ARGS__, NULL}
#define PORT_OR_ALL .placeholder = "PORT|all", .kind = VALUE_PORT, .takes_all = true
#define PLAN_COMMAND(operation, summary) { \
	"plan " operation, summary, \
	"TOPOLOGY is a shape such as spidergon:16, a file, or live for the running node's map. Only " \
	"live needs a daemon. doc/plans.md has the model and the bounds.", \
	.arguments = {{.placeholder = "TOPOLOGY", .kind = VALUE_PATH}}, \
	.options = {OPTION_K, OPTION_FAT, OPTION_ROOT}}
#define PERF_GROUP_COMMAND(operation) { \
	"perf " operation, "measure and check " operation " across the nodes", \
	.options = {OPTION_BLOCK_SIZES, OPTION_REPEATS, OPTION_WITH}}
#define PERF_OPTIONS OPTION_SIZE, OPTION_TIME, OPTION_STREAMS, OPTION_PATHS

const struct command command_table[COMMAND_COUNT] = {
	[COMMAND_CAST] = {
		"cast", "send files and folders to many nodes at once",
		"Each PATH arrives in each receiver's inbox under its last name, and - is standard input. "
		"Without --to, the receivers are all other nodes with an inbox that this one has "
		"ever seen. One that is away is reported, and the rest proceed.",
		.arguments = {{.placeholder = "PATH", .kind = VALUE_PATH, .repeats = true}},
		.options = {OPTION_TO, OPTION_EXCEPT, OPTION_INTO, OPTION_AS, OPTION_EXCLUDE,
			    OPTION_FOLLOW, OPTION_DRY_RUN, OPTION_RATE, OPTION_FANOUT, OPTION_UNICAST},
	},
	[COMMAND_COPY] = {
		"copy", "send files and folders to one node, or fetch them from it",
		"\"copy PATH... n2:DIR\" sends, and \"copy n2:PATH DIR\" fetches. What follows the "
		"colon is relative to that node's inbox, and \"n2:\" is the inbox itself. Write a "
		"local name that holds a colon as ./NAME.",
		.arguments = {{.placeholder = "SOURCE", .kind = VALUE_PATH, .repeats = true},
			      {.placeholder = "DESTINATION", .kind = VALUE_PATH}},
		.options = {OPTION_AS, OPTION_EXCLUDE, OPTION_FOLLOW, OPTION_DRY_RUN, OPTION_RATE},
	},
	[COMMAND_SHOW_NODES] = {"show nodes", .summary = "list this node and all that it has seen"},
	[COMMAND_SHOW_PORTS] = {"show ports", .summary = "list this node's ports"},
	[COMMAND_SHOW_MAP] = {
		"show map", "list or draw the cables and rails between the nodes",
		.options = {OPTION_DOT, OPTION_SVG, OPTION_LOAD, OPTION_ROUTES},
	},
	[COMMAND_SHOW_ROUTES] = {
		"show routes", .summary = "list the lines and trees that begin, end or pass here",
	},
	[COMMAND_SHOW_STREAMS] = {
		"show streams", .summary = "list the paths to other nodes, with rate, delay and loss",
	},
	[COMMAND_SHOW_CASTS] = {"show casts", .summary = "list the casts and copies that are running"},
	[COMMAND_SHOW_PROGRAMS] = {
		"show programs", .summary = "list the programs that use libweft, with their bytes",
	},
	[COMMAND_SHOW_COUNTERS] = {
		"show counters", "list the counters, summed over lcores",
		"Those that are not 0; or with PATTERN, all whose names contain it, such as drop_.",
		.arguments = {{.placeholder = "PATTERN", .kind = VALUE_TEXT, .optional = true}},
		.options = {OPTION_ALL},
	},
	[COMMAND_SHOW_POOLS] = {"show pools", .summary = "list the pools of packet buffers, and the heap in use"},
	[COMMAND_SHOW_PIPELINE] = {
		"show pipeline", "list the pools, ports and lcores, with each stage's packets and cycles",
		.options = {OPTION_DOT},
	},
	[COMMAND_RELOAD] = {
		"reload", "read the pipeline file and the keys again, and apply the difference",
		"Running transfers go on. If anything is wrong or needs a restart, nothing changes.",
	},
	[COMMAND_WAIT_NODES] = {
		"wait nodes", "wait until N nodes are up, counting this one",
		"It also waits for a daemon that is still starting.",
		.arguments = {{.placeholder = "N", .kind = VALUE_COUNT, .low = 1, .high = NODES_MAX}},
		.options = {OPTION_TIMEOUT},
	},
	[COMMAND_FORGET] = {
		"forget", "stop expecting nodes that are gone for good",
		.arguments = {{.placeholder = "NODES", .kind = VALUE_NODES, .repeats = true}},
	},
	[COMMAND_CHECK_MAP] = {
		"check map", "name each node and cable that is missing or extra",
		"TOPOLOGY is a shape such as ring:8, or a file, as for the lab. It fails unless the "
		"map matches.",
		.arguments = {{.placeholder = "TOPOLOGY", .kind = VALUE_TEXT}},
	},
	[COMMAND_REDISCOVER] = {
		"rediscover", "have the manager probe this node and those next to it again",
		"The map follows changes by itself. This shows what looking costs.",
		.options = {OPTION_FULL},
	},
	[COMMAND_KEY_NEW] = {
		"key new", "create a cluster key",
		"The file gets mode 0600, and is never overwritten. Copy it to every node.",
		.arguments = {{.placeholder = "FILE", .kind = VALUE_PATH}},
	},
	[COMMAND_DOCTOR] = {
		"doctor", "check what stands between this host and a fast node",
		"It checks the running daemon's key, ports and neighbours. With options, it checks "
		"instead what a daemon would be given. doc/doctor.md lists the checks.",
		.options = {OPTION_CONFIG, OPTION_KEY, OPTION_PORT},
	},
	[COMMAND_PERF_SEND] = {
		"perf send", "measure Sends to a node",
		.arguments = {NODE_ARGUMENT("NODE")}, .options = {PERF_OPTIONS},
	},
	[COMMAND_PERF_WRITE] = {
		"perf write", "measure RDMA Writes to a node",
		.arguments = {NODE_ARGUMENT("NODE")}, .options = {PERF_OPTIONS},
	},
	[COMMAND_PERF_READ] = {
		"perf read", "measure RDMA Reads from a node",
		.arguments = {NODE_ARGUMENT("NODE")}, .options = {PERF_OPTIONS},
	},
	[COMMAND_PERF_PING] = {
		"perf ping", "measure round trips to a node",
		.arguments = {NODE_ARGUMENT("NODE")}, .options = {PERF_OPTIONS, OPTION_BESIDE},
	},
	[COMMAND_PERF_BROADCAST] = PERF_GROUP_COMMAND("broadcast"),
	[COMMAND_PERF_SCATTER] = PERF_GROUP_COMMAND("scatter"),
	[COMMAND_PERF_GATHER] = PERF_GROUP_COMMAND("gather"),
	[COMMAND_PERF_ALLGATHER] = PERF_GROUP_COMMAND("allgather"),
	[COMMAND_PERF_ALLTOALL] = PERF_GROUP_COMMAND("alltoall"),
	[COMMAND_PERF_REDUCE] = PERF_GROUP_COMMAND("reduce"),
	[COMMAND_PERF_ALLREDUCE] = PERF_GROUP_COMMAND("allreduce"),
	[COMMAND_PERF_BARRIER] = {
		"perf barrier", "measure a barrier across the nodes",
		.options = {OPTION_REPEATS, OPTION_WITH},
	},
	[COMMAND_PLAN_BROADCAST] = PLAN_COMMAND("broadcast", "schedule one message from the root to all"),
	[COMMAND_PLAN_SCATTER] = PLAN_COMMAND("scatter", "schedule a message from the root for each"),
	[COMMAND_PLAN_GATHER] = PLAN_COMMAND("gather", "schedule a message from each to the root"),
	[COMMAND_PLAN_ALLGATHER] = PLAN_COMMAND("allgather", "schedule one message from each to all"),
	[COMMAND_PLAN_ALLTOALL] = PLAN_COMMAND("alltoall", "schedule a message from each for each"),
	[COMMAND_PLAN_REDUCE] = PLAN_COMMAND("reduce", "schedule a sum that ends at the root"),
	[COMMAND_PLAN_ALLREDUCE] = PLAN_COMMAND("allreduce", "schedule a sum that ends everywhere"),
	[COMMAND_PLAN_BARRIER] = PLAN_COMMAND("barrier", "schedule a wait until all have arrived"),
	[COMMAND_PLAN_TRADEOFF] = {
		"plan tradeoff", "compare port counts and fat nodes on a Spidergon",
		"For P processors, with k = 1, 2, 3 and 1, 2 or 4 processors on each router. "
		"doc/plans.md explains the columns.",
		.arguments = {{.placeholder = "spidergon:P", .kind = VALUE_TEXT}},
		.options = {OPTION_MESSAGE_SIZE, OPTION_LINK_RATE, OPTION_DELAY, OPTION_STARTUP},
	},
	[COMMAND_PLAN_MULTICAST] = {
		"plan multicast", "compare the trees that reach a group with other ways",
		"It needs no daemon, and without --to the group is every node. doc/topologies.md "
		"explains TOPOLOGY and the columns.",
		.arguments = {{.placeholder = "TOPOLOGY", .kind = VALUE_PATH}},
		.options = {OPTION_TO, OPTION_TREE_ROOT},
	},
	[COMMAND_RPING] = {
		"rping", "test plain iWARP against an rping server",
		"The server Reads each round's bytes and Writes them back, and they are compared. It "
		"needs a port with an address of its own. Nothing is authenticated.",
		.arguments = {{.placeholder = "ADDRESS:PORT", .kind = VALUE_TEXT}},
		.options = {OPTION_ROUNDS, OPTION_PING_SIZE, OPTION_PAUSE, OPTION_MARKERS,
			    OPTION_REVISION_1, OPTION_READY},
	},
	[COMMAND_TOP] = {
		"top", "watch the rates of ports, paths and casts",
		"On a terminal it draws again and again, until Ctrl-C. Elsewhere, or with --json, it "
		"prints one sample.",
		.options = {OPTION_INTERVAL, OPTION_SAMPLES},
	},
	[COMMAND_CAPTURE] = {
		"capture", "record the node's packets as pcapng",
		"FILTER is as in tcpdump, and sees each packet of a train alone. It runs until Ctrl-C, "
		"and says how many packets it had to leave out.",
		.arguments = {{.placeholder = "FILTER", .kind = VALUE_TEXT, .repeats = true, .optional = true}},
		.options = {OPTION_WRITE, OPTION_CAPTURE_PORT, OPTION_PACKETS, OPTION_CAPTURE_TIME,
			    OPTION_SNAP_LENGTH},
	},
	[COMMAND_SHOW_PORT] = {
		"show port", "describe a port, or count its packets and drops",
		"PORT is a name, or a number from 0. xstats adds each cause of drops, and all that a "
		"DPDK device counts.",
		.arguments = {{.placeholder = "info|stats|xstats", CHOICES("info", "stats", "xstats")},
			      {PORT_OR_ALL, .optional = true}},
	},
	[COMMAND_CLEAR_PORT] = {
		"clear port", "make \"show port\" count from 0 again",
		"Either word clears both. Other commands and the metrics page go on counting.",
		.arguments = {{.placeholder = "stats|xstats", CHOICES("stats", "xstats")}, {PORT_OR_ALL}},
	},
	[COMMAND_SHOW_CONFIG] = {
		"show config", "list each port's state, lcore and forwarding",
		"Each of testpmd's words gives the same table.",
		.arguments = {{.placeholder = "fwd|rxtx|cores", CHOICES("fwd", "rxtx", "cores"), .optional = true}},
	},
	[COMMAND_PORT_STOP] = {
		"port stop", "take ports out of the cluster's use",
		"To the node it is as if their cables were pulled.",
		.arguments = {{PORT_OR_ALL, .repeats = true}},
	},
	[COMMAND_PORT_START] = {
		"port start", "give stopped ports back to the cluster",
		"If \"set fwd\" named one of them, that is forgotten.",
		.arguments = {{PORT_OR_ALL, .repeats = true}},
	},
	[COMMAND_SET_FWD] = {
		"set fwd", "choose what \"start\" does with stopped ports",
		"io passes frames between the first and second port, the third and fourth and so on; "
		"an odd one sends them back. mac rewrites their addresses too. rxonly counts them, and "
		"txonly sends 64-byte frames as fast as it can.",
		.arguments = {{.placeholder = "io|mac|rxonly|txonly", CHOICES("io", "mac", "rxonly", "txonly")},
			      {.placeholder = "PORT", .kind = VALUE_PORT, .repeats = true}},
		.options = {OPTION_PEER},
	},
	[COMMAND_START] = {
		"start", "begin the forwarding that \"set fwd\" chose",
		"With tx_first, each port first sends one burst.",
		.arguments = {{.placeholder = "tx_first", CHOICES("tx_first"), .optional = true}},
	},
	[COMMAND_STOP] = {"stop", .summary = "end the forwarding, and print its totals"},
	[COMMAND_REPLAY] = {
		"replay", "list the FPDUs of a capture, or feed it to a node",
		"CAPTURE is pcap or pcapng. With -c the node runs in the capture's time, and uses "
		"none of the pipeline's devices, key or folders.",
		PLACE_ENGINE,
		.arguments = {{.placeholder = "CAPTURE", .kind = VALUE_PATH}},
		.options = {OPTION_TSV, OPTION_PIPELINE, OPTION_OUT, OPTION_INBOX, OPTION_SEED,
			    OPTION_LOG},
	},
	[COMMAND_LAB] = {
		"lab", "run many nodes in one process, in simulated time",
		"TOPOLOGY is switch:N[xRAILS], ring:N, mesh:WxH, torus:WxH, spidergon:N, "
		"fattree:LxSxH or a file. Commands run on the first node unless they begin with "
		"\"on NODE\". Without -f or -e, they come from standard input.",
		PLACE_ENGINE,
		.arguments = {{.placeholder = "TOPOLOGY", .kind = VALUE_TEXT}},
		.options = {OPTION_LOSS, OPTION_LINK_RATE, OPTION_DELAY, OPTION_REORDER, OPTION_MTU,
			    OPTION_NO_MULTICAST, OPTION_SEED, OPTION_DIR, OPTION_FILE, OPTION_EXECUTE,
			    OPTION_LOG},
	},
	[COMMAND_CUT] = {
		"cut", "pull the cable between A and B",
		"They are two nodes, or a node and a switch: s1, s2 and so on. Of parallel cables, "
		"it pulls one.", PLACE_LAB,
		.arguments = {NODE_ARGUMENT("A"), NODE_ARGUMENT("B")},
		.options = {OPTION_AFTER, OPTION_SILENT},
	},
	[COMMAND_MEND] = {
		"mend", "plug the cable between A and B back in", .place = PLACE_LAB,
		.arguments = {NODE_ARGUMENT("A"), NODE_ARGUMENT("B")}, .options = {OPTION_AFTER},
	},
	[COMMAND_KILL] = {
		"kill", "stop a node without a word to the others", .place = PLACE_LAB,
		.arguments = {NODE_ARGUMENT("NODE")}, .options = {OPTION_AFTER},
	},
	[COMMAND_REVIVE] = {
		"revive", "start a killed node again", .place = PLACE_LAB,
		.arguments = {NODE_ARGUMENT("NODE")}, .options = {OPTION_AFTER},
	},
	[COMMAND_SLOW] = {
		"slow", "change the speed of a node's disk or links", .place = PLACE_LAB,
		.arguments = {NODE_ARGUMENT("NODE")},
		.options = {OPTION_DISK, OPTION_SLOW_RATE, OPTION_AFTER},
	},
	[COMMAND_RUN] = {
		"run", "let simulated time pass", .place = PLACE_LAB,
		.arguments = {{.placeholder = "TIME", .kind = VALUE_DURATION}},
	},
	[COMMAND_SHELL] = {
		"shell", "read commands from the terminal or standard input",
		"This is what weft does without a command. Lines and ';' end commands, '#' begins a "
		"comment, and quotes keep words together. Tab completes a word, ? lists what may "
		"follow, and Ctrl-C cancels the running command.",
		.options = {OPTION_FILE, OPTION_EXECUTE},
	},
	[COMMAND_LOAD] = {
		"load", "run the commands in a file",
		"If one of them is misspelt, none runs.",
		.arguments = {{.placeholder = "FILE", .kind = VALUE_PATH}},
	},
	[COMMAND_COMPLETE] = {
		"complete", "list the words that could end a line, for other shells",
		.arguments = {{.placeholder = "LINE", .kind = VALUE_TEXT}},
	},
	[COMMAND_ATTACH] = {"attach", .summary = "share a program's memory with the node, for libweft"},
	[COMMAND_HELP] = {
		"help", "list the commands, or describe one",
		.arguments = {{.placeholder = "COMMAND", .kind = VALUE_COMMAND, .repeats = true, .optional = true}},
		.options = {OPTION_MARKDOWN},
	},
	[COMMAND_QUIT] = {"quit", .summary = "leave the shell or the lab; a daemon keeps running"},
};
/* clang-format on */

bool command_takes(const struct command *command, enum option_id option)
{
	for (size_t i = 0; i < COMMAND_OPTIONS_MAX && command->options[i] != OPTION_NONE; i++)
		if (command->options[i] == option)
			return true;
	return option_is_common(option);
}

size_t command_argument_count(const struct command *command)
{
	size_t count = 0;

	while (count < COMMAND_ARGUMENTS_MAX && command->arguments[count].placeholder != NULL)
		count++;
	return count;
}
