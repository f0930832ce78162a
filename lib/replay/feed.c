#include "replay/feed.h"

#include <inttypes.h>
#include <rte_arp.h>

#include "drivers/pcap/pcap.h"
#include "replay/packet.h"

#define AFTERMATH_NS SECOND_NS /* for delayed answers to the last frame */
/* A node's timers keep firing between frames, so a clock that jumps would take long to follow. */
#define SPAN_MAX_NS (24 * 3600 * SECOND_NS)

struct survey {
	struct rte_ether_addr mac;
	bool has_mac;
	uint64_t first_ns;
	uint64_t last_ns;
};

/* The node takes the MAC of whoever has its address in the capture. */
static void look_for_mac(struct survey *survey, const struct capture_frame *frame,
			 rte_be32_t address)
{
	const struct captured_packet packet = captured_packet_of(frame);

	if (survey->has_mac || address == 0)
		return;
	if ((packet.ip != NULL && packet.ip->src_addr == address) ||
	    (packet.arp != NULL && packet.arp->arp_data.arp_sip == address))
		survey->mac = packet.ethernet->src_addr;
	else if (packet.ip != NULL && packet.ip->dst_addr == address &&
		 rte_is_unicast_ether_addr(&packet.ethernet->dst_addr))
		survey->mac = packet.ethernet->dst_addr;
	else
		return;
	survey->has_mac = true;
}

/* Also finds a damaged capture before anything is written. */
static bool survey_capture(struct survey *survey, const char *path, rte_be32_t address,
			   struct error *error)
{
	struct capture *capture = capture_open(path, error);
	struct capture_frame frame;
	enum capture_result result;

	if (capture == NULL)
		return false;
	while ((result = capture_next(capture, &frame, error)) == CAPTURE_FRAME) {
		if (frame.number == 1)
			survey->first_ns = frame.time_ns;
		survey->last_ns = MAX(survey->last_ns, frame.time_ns);
		if (survey->last_ns - survey->first_ns > SPAN_MAX_NS) {
			error_set(error, "%s: frame %" PRIu64 " is more than a day after the first",
				  path, frame.number);
			break;
		}
		look_for_mac(survey, &frame, address);
	}
	capture_close(capture);
	return result == CAPTURE_END;
}

static void run_until(struct timers *timers, uint64_t end_ns)
{
	while (timers_step(timers, end_ns))
		;
}

bool feed_capture(struct replay_node *node, const char *input, const char *output,
		  struct error *error)
{
	struct timers *timers = node->setup.timers;
	struct pcap_port_config config = {
		.port = replay_node_port_config(node),
		.input = input,
		.output = output,
		.timers = timers,
	};
	struct survey survey = {.mac = {{RTE_ETHER_LOCAL_ADMIN_ADDR, [5] = 1}}};

	if (!survey_capture(&survey, input, config.port.address, error))
		return false;
	config.mac = survey.mac;

	uint64_t end_ns = timers->now_ns + (survey.last_ns - survey.first_ns) + AFTERMATH_NS;
	struct port *port = pcap_port_open(&config, error);

	if (port == NULL || !replay_node_start(node, port, error))
		return false;
	for (uint64_t due_ns; (due_ns = pcap_port_next_ns(port)) != TIME_NEVER;) {
		run_until(timers, due_ns);
		simulated_node_wake(node->simulated, 0);
		timers_run(timers);
	}
	run_until(timers, end_ns);
	return pcap_port_finish(port, error);
}
