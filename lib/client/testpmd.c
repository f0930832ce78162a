/* What the commands that are spelt as in testpmd print. */
#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "client/jobs.h"
#include "client/table.h"

static const struct column info_fields[] = {
	{"Device", "device", CELL_TEXT},     {"Driver", "driver", CELL_TEXT},
	{"MAC address", "mac", CELL_TEXT},   {"IPv4 address", "address", CELL_TEXT},
	{"Link status", "link", CELL_TEXT},  {"Link speed", "rate_bps", CELL_RATE},
	{"MTU", "mtu", CELL_COUNT},	     {"Polled by lcore", "lcore", CELL_COUNT},
	{"Offloads", "offloads", CELL_TEXT}, {0},
};

static const struct column total_fields[] = {
	{"RX-packets", "rx_packets", CELL_COUNT}, {"RX-bytes", "rx_bytes", CELL_COUNT},
	{"TX-packets", "tx_packets", CELL_COUNT}, {"TX-bytes", "tx_bytes", CELL_COUNT},
	{"Dropped", "dropped", CELL_COUNT},	  {0},
};

static const struct column rate_fields[] = {
	{"Rx-pps", "rx_pps", CELL_COUNT},
	{"Rx-bps", "rx_bps", CELL_RATE},
	{"Tx-pps", "tx_pps", CELL_COUNT},
	{"Tx-bps", "tx_bps", CELL_RATE},
	{0},
};

static void print_counts(FILE *out, const json_t *counts)
{
	const char *name;
	const json_t *value;

	json_object_foreach((json_t *)counts, name, value)
		table_print_fields(out, (const struct column[]){{name, name, CELL_COUNT}, {0}},
				   counts);
}

static void print_one_port(FILE *out, const char *view, const json_t *port)
{
	fprintf(out, "Port %" PRIu64 ", %s\n", json_get_count(port, "id"),
		json_get_text(port, "name"));
	table_print_fields(out, strcmp(view, "info") == 0 ? info_fields : total_fields, port);
	if (strcmp(view, "stats") == 0 && json_object_get(port, "rx_pps") != NULL) {
		fputs("  Throughput since the last show or clear\n", out);
		table_print_fields(out, rate_fields, port);
	}
	if (strcmp(view, "xstats") == 0) {
		json_t *counts = json_copy(json_object_get(port, "xstats"));

		json_object_update(counts, json_object_get(port, "drops"));
		print_counts(out, counts);
		json_decref(counts);
	}
}

void print_port(FILE *out, const json_t *result)
{
	const json_t *port;
	size_t i;

	json_array_foreach(json_object_get(result, "ports"), i, port) {
		fputs(i > 0 ? "\n" : "", out);
		print_one_port(out, json_get_text(result, "view"), port);
	}
}

void print_config(FILE *out, const json_t *result)
{
	static const struct column columns[] = {
		{"ID", "id", CELL_COUNT},
		{"PORT", "name", CELL_TEXT},
		{"STATE", "state", CELL_TEXT},
		{"MTU", "mtu", CELL_COUNT},
		{"LCORE", "lcore", CELL_COUNT},
		{"FWD", "mode", CELL_TEXT},
		{"SENDS ON", "to", CELL_TEXT},
		{"PEER", "peer", CELL_TEXT},
		{0},
	};

	table_print(out, columns, json_object_get(result, "ports"));
	if (json_get_flag(result, "forwarding"))
		fputs("Forwarding until \"stop\".\n", out);
}

void print_stop(FILE *out, const json_t *result)
{
	static const struct column columns[] = {
		{"PORT", "name", CELL_TEXT},
		{"FWD", "mode", CELL_TEXT},
		{"SENT ON", "to", CELL_TEXT},
		{"RX-packets", "rx_packets", CELL_COUNT},
		{"TX-packets", "tx_packets", CELL_COUNT},
		{"TX-dropped", "tx_dropped", CELL_COUNT},
		{0},
	};

	table_print(out, columns, json_object_get(result, "streams"));
	fprintf(out, "Stopped after %s.\n", format_duration(json_get_ns(result, "seconds")).text);
}
