/*
 * converse CAPTURE COMMANDS NODE.INI PEER.INI [OTHER.INI...]
 *
 * Makes the input of a replay case. A node's sequence numbers, STags and nonces come from its seed,
 * so only a peer that has really talked to it says the right things. This runs all in simulated
 * time, types the commands on the peer, and captures what reaches the node.
 */
#include <pcap/pcap.h>
#include <stdlib.h>

#include "base/memory.h"
#include "command/command.h"
#include "drivers/wire/wire.h"
#include "replay/node.h"

#define NODE_SEED 1 /* that of `weft replay` */
#define AFTERMATH_NS (100 * MILLISECOND_NS)

struct recorder {
	struct timers timers;
	pcap_dumper_t *capture;
	struct port_driver driver;
	const struct port_driver *wire_driver;
};

/* A driver's functions get no context but the port. */
static struct recorder recorder;

static void record(const void *frame, size_t length)
{
	const struct pcap_pkthdr header = {
		.ts.tv_sec = (time_t)(recorder.timers.now_ns / SECOND_NS),
		.ts.tv_usec = (suseconds_t)(recorder.timers.now_ns % SECOND_NS),
		.caplen = length,
		.len = length,
	};

	pcap_dump((u_char *)recorder.capture, &header, frame);
}

static unsigned int receive_and_record(struct port *port, struct rte_mbuf **frames,
				       unsigned int count)
{
	unsigned int received = recorder.wire_driver->receive(port, frames, count);

	for (unsigned int i = 0; i < received; i++)
		record(rte_pktmbuf_mtod(frames[i], void *), frames[i]->data_len);
	return received;
}

/* A replay starts the node at the first frame, and skips the node's own. */
static void start_recording(struct port *port)
{
	const struct rte_ether_hdr start = {port->mac, port->mac, RTE_BE16(0x9000) /* loopback */};

	record(&start, sizeof(start));
	recorder.wire_driver = port->driver;
	recorder.driver = *port->driver;
	recorder.driver.receive = receive_and_record;
	port->driver = &recorder.driver;
}

static void wake(void *context)
{
	struct replay_node *node = context;

	simulated_node_wake(node->simulated, 0);
}

static void start(struct replay_node *node, struct wire *wire, const char *pipeline, uint64_t seed)
{
	static const struct wire_link link = {.rate_bps = 1000000000,
					      .delay_ns = 50 * MICROSECOND_NS};
	static const struct wire_handlers handlers = {.readable = wake};
	const struct replay_setup setup = {
		.pipeline_path = pipeline,
		.seed = seed,
		.timers = &recorder.timers,
		.commands = commands_start,
		.logs = true,
	};
	struct error error;

	if (replay_node_open(node, &setup, &error)) {
		const struct port_config config = replay_node_port_config(node);
		struct port *port = wire_attach(wire, &config, 0, &link);

		wire_on_events(port, &handlers, node);
		if (seed == NODE_SEED)
			start_recording(port);
		if (replay_node_start(node, port, &error))
			return;
	}
	fprintf(stderr, "converse: %s\n", error.text);
	exit(EXIT_FAILED);
}

int main(int argc, char **argv)
{
	if (argc < 5) {
		fputs("usage: converse CAPTURE COMMANDS NODE.INI PEER.INI [OTHER.INI...]\n",
		      stderr);
		return EXIT_USAGE;
	}

	pcap_t *format = pcap_open_dead_with_tstamp_precision(DLT_EN10MB, UINT16_MAX,
							      PCAP_TSTAMP_PRECISION_NANO);
	struct wire *wire = wire_new(&recorder.timers, 0, 1);

	recorder.capture = pcap_dump_open(format, argv[1]);
	if (recorder.capture == NULL) {
		pcap_perror(format, "converse");
		return EXIT_FAILED;
	}

	int count = argc - 3;
	struct replay_node *nodes = NEW_ARRAY(struct replay_node, count);

	for (int i = 0; i < count; i++)
		start(&nodes[i], wire, argv[3 + i], NODE_SEED + i);

	enum exit_status status = client_run_file(&nodes[1].client, argv[2]);
	uint64_t end_ns = recorder.timers.now_ns + AFTERMATH_NS;

	while (timers_step(&recorder.timers, end_ns))
		;
	while (count-- > 0)
		replay_node_close(&nodes[count]);
	free(nodes);
	wire_free(wire);
	timers_release(&recorder.timers);
	pcap_dump_close(recorder.capture);
	pcap_close(format);
	return (int)status;
}
