/*
 * Builds and drives the nets of one node: one for each lcore. Lcores are numbered from 0,
 * and lcore i sends on queue i of each port. Frames, memberships and ARP's findings cross
 * between lcores as tasks, through the loops' executors. All else runs on the loops' timers.
 */
#pragma once

#include "net/net.h"

/* Copied. The ports, loops and pools outlive the stack. */
struct stack_config {
	struct pools *pools;
	uint16_t udp_port; /* of the cluster's groups */
	unsigned int port_count;
	struct port *ports[PORTS_MAX];
	uint8_t pollers[PORTS_MAX]; /* the lcore that receives from each port */
	unsigned int lcore_count;
	struct stage_map stages;
	struct loop *loops[LCORES_MAX];
};

/* Packets are counted as on the wire, so a train is many. */
struct port_statistics {
	uint64_t rx_packets;
	uint64_t rx_bytes;
	uint64_t tx_packets;
	uint64_t tx_bytes;
	uint64_t tx_dropped;
};

struct stack;

/* Call before the lcores run, with the time of their timers set. */
struct stack *stack_new(const struct stack_config *config);
struct net *stack_net(const struct stack *stack, unsigned int lcore);
/* Call when the lcores have stopped. Frames that are still crossing are then dropped on arrival. */
void stack_stop(struct stack *stack);
/*
 * Call when the layers above are freed, and the executors have then been run until empty. Offers
 * the ports what is still queued, such as goodbyes.
 */
void stack_free(struct stack *stack);

/* Takes one burst from a port, on its poller, and returns its size. Run the timers afterwards. */
unsigned int net_poll(struct net *net, unsigned int port);
/* Looks at a port's carrier now, on its poller, which does so a few times a second anyway. */
void net_check_link(struct net *net, unsigned int port);
/* Adds this lcore's share to `sum`. */
void net_add_statistics(const struct net *net, unsigned int port, struct port_statistics *sum);
