/* `show ports` and `show pools`. */
#include "base/memory.h"
#include "command/survey.h"
#include "net/hook.h"

static void add_drop(void *context, const char *name, uint64_t value)
{
	json_t *row = context;

	json_add_count(json_object_get(row, "drops"), name, value);
	json_add_count(row, "dropped", value);
}

static json_t *describe_port(const struct lcore *lcore, unsigned int index)
{
	const struct node *node = lcore->node;
	const struct port *port = node->ports[index];
	rte_be32_t address = net_address(lcore->net, index);
	char mac[RTE_ETHER_ADDR_FMT_SIZE];

	rte_ether_format_addr(mac, sizeof(mac), &port->mac);
	return json_pack("{so so ss si ss so s{}}", "name", json_text(port->name), "device",
			 json_text(node->pipeline->ports[index].device), "driver",
			 port->driver->name, "mtu", port->mtu, "mac", mac, "address",
			 address != 0 ? json_address(address) : json_null(), "drops");
}

/* Only the lcore that polls a port may ask its driver. */
static void add_device_state(struct port *port, bool stopped, json_t *row)
{
	struct port_link link = port->driver->link(port);

	json_object_set_new(row, "link",
			    json_string(stopped	  ? "stopped"
					: link.up ? "up"
						  : "down"));
	json_object_set_new(row, "rate_bps",
			    link.rate_bps != 0 ? json_count(link.rate_bps) : json_null());
	if (port->driver->drops != NULL)
		port->driver->drops(port, add_drop, row);
}

void survey_ports(struct lcore *lcore, json_t *result)
{
	const struct node *node = lcore->node;
	json_t *rows = json_object_get(result, "ports");

	for (unsigned int i = 0; i < node->port_count; i++) {
		struct port_statistics statistics = {0};

		if (i == json_array_size(rows))
			json_array_append_new(rows, describe_port(lcore, i));

		json_t *row = json_array_get(rows, i);

		net_add_statistics(lcore->net, i, &statistics);
		json_add_count(row, "rx_packets", statistics.rx_packets);
		json_add_count(row, "rx_bytes", statistics.rx_bytes);
		json_add_count(row, "tx_packets", statistics.tx_packets);
		json_add_count(row, "tx_bytes", statistics.tx_bytes);
		add_drop(row, "tx_refused", statistics.tx_dropped);
		if (net_polls(lcore->net, i))
			add_device_state(node->ports[i], net_is_stopped(lcore->net, i), row);
	}
}

void survey_add_port_rates(json_t *row, const json_t *earlier, uint64_t elapsed_ns)
{
	static const struct {
		const char *rate;
		const char *total;
		unsigned int scale;
	} rates[] = {
		{"rx_bps", "rx_bytes", 8},     {"tx_bps", "tx_bytes", 8},
		{"rx_pps", "rx_packets", 1},   {"tx_pps", "tx_packets", 1},
		{"dropped_pps", "dropped", 1},
	};

	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		uint64_t growth = json_count_since(row, earlier, rates[i].total);

		json_add_count(row, rates[i].rate, per_second(rates[i].scale * growth, elapsed_ns));
	}
}

void command_show_ports(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	survey_start(node, call, survey_ports, json_pack("{s[]}", "ports"));
}

json_t *survey_pools(const struct node *node)
{
	struct pool_usage usage[POOL_COUNT];
	json_t *rows = json_array();

	pools_usage(node->pools, usage);
	for (size_t i = 0; i < POOL_COUNT; i++)
		json_array_append_new(rows,
				      json_pack("{ss so so so so}", "name", usage[i].name,
						"buffer_bytes", json_count(usage[i].buffer_size),
						"buffers", json_count(usage[i].buffers), "in_use",
						json_count(usage[i].in_use), "failures",
						json_count(usage[i].failures)));
	return rows;
}

void command_show_pools(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	json_t *result = json_pack("{so}", "pools", survey_pools(node));

	if (!node->simulated) /* a lab's nodes share one heap */
		json_add_count(result, "heap_bytes", memory_in_use());
	call_finish(call, result);
}
