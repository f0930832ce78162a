/* The tables of `show`. */
#include "client/show.h"

#include "base/units.h"
#include "client/jobs.h"
#include "client/table.h"

void print_nodes(FILE *out, const json_t *result)
{
	static const struct column columns[] = {
		{"NODE", "name", CELL_TEXT},
		{"STATE", "state", CELL_TEXT},
		{"INBOX", "inbox", CELL_TEXT},
		{"ADDRESSES", "addresses", CELL_TEXT},
		{0},
	};
	const json_t *problem;
	size_t i;

	table_print(out, columns, json_object_get(result, "nodes"));
	json_array_foreach(json_object_get(result, "problems"), i, problem)
		fprintf(out, "warning: %s\n", json_get_text(problem, "finding"));
}

void print_ports(FILE *out, const json_t *result)
{
	static const struct column columns[] = {
		{"PORT", "name", CELL_TEXT},
		{"DEVICE", "device", CELL_TEXT},
		{"DRIVER", "driver", CELL_TEXT},
		{"LINK", "link", CELL_TEXT},
		{"RATE", "rate_bps", CELL_RATE},
		{"MTU", "mtu", CELL_COUNT},
		{"ADDRESS", "address", CELL_TEXT},
		{"RECEIVED", "rx_bytes", CELL_SIZE},
		{"SENT", "tx_bytes", CELL_SIZE},
		{"DROPPED", "dropped", CELL_COUNT},
		{0},
	};

	table_print(out, columns, json_object_get(result, "ports"));
}

json_t *paths_of(const json_t *result)
{
	json_t *rows = json_array();
	json_t *association, *path;
	size_t i, j;

	json_array_foreach(json_object_get(result, "associations"), i, association) {
		json_array_foreach(json_object_get(association, "paths"), j, path) {
			json_t *row = json_copy(association);

			json_object_update(row, path);
			json_array_append_new(rows, row);
		}
	}
	return rows;
}

void print_streams(FILE *out, const json_t *result)
{
	static const struct column columns[] = {
		{"PEER", "peer", CELL_TEXT},
		{"LCORE", "lcore", CELL_COUNT},
		{"STREAMS", "streams", CELL_COUNT},
		{"PORT", "port", CELL_TEXT},
		{"STATE", "state", CELL_TEXT},
		{"RATE", "rate_bps", CELL_RATE},
		{"RTT", "rtt_seconds", CELL_DURATION},
		{"LOSS", "loss", CELL_PERCENT},
		{"SHARE", "share", CELL_PERCENT},
		{"SENT", "sent_bytes", CELL_SIZE},
		{"RECEIVED", "received_bytes", CELL_SIZE},
		{0},
	};
	json_t *rows = paths_of(result);

	table_print(out, columns, rows);
	json_decref(rows);
}

void print_routes(FILE *out, const json_t *result)
{
	static const struct column columns[] = {
		{"LABEL", "label", CELL_TEXT},
		{"KIND", "kind", CELL_TEXT},
		{"ROOT", "root", CELL_TEXT},
		{"ROLE", "role", CELL_TEXT},
		{"STATE", "state", CELL_TEXT},
		{"FROM", "from", CELL_TEXT},
		{"TO", "to", CELL_TEXT},
		{"CARRIED", "bytes", CELL_SIZE},
		{"QUEUED", "queued_bytes", CELL_SIZE},
		{0},
	};

	table_print(out, columns, json_object_get(result, "routes"));
}

void print_casts(FILE *out, const json_t *result)
{
	static const struct column columns[] = {
		{"SENDER", "sender", CELL_TEXT},
		{"STATE", "state", CELL_TEXT},
		{"DONE", "done_bytes", CELL_SIZE},
		{"OF", "bytes", CELL_SIZE},
		{"TIME", "seconds", CELL_DURATION},
		{"NODES", "members", CELL_COUNT},
		{"ROUTE", "route", CELL_TEXT},
		{"NAME", "name", CELL_TEXT},
		{0},
	};

	table_print(out, columns, json_object_get(result, "casts"));
}

void print_programs(FILE *out, const json_t *result)
{
	static const struct column columns[] = {
		{"PID", "pid", CELL_COUNT},
		{"PROGRAM", "name", CELL_TEXT},
		{"LCORE", "lcore", CELL_COUNT},
		{"LISTENERS", "listeners", CELL_COUNT},
		{"STREAMS", "streams", CELL_COUNT},
		{"GROUPS", "groups", CELL_COUNT},
		{"SENT", "sent_bytes", CELL_SIZE},
		{"RECEIVED", "received_bytes", CELL_SIZE},
		{"COLLECTED", "collected_bytes", CELL_SIZE},
		{0},
	};

	table_print(out, columns, json_object_get(result, "programs"));
}

void print_counters(FILE *out, const json_t *result)
{
	static const struct column columns[] = {
		{"COUNTER", "name", CELL_TEXT},
		{"VALUE", "value", CELL_COUNT},
		{"MEANING", "help", CELL_TEXT},
		{0},
	};

	table_print(out, columns, json_object_get(result, "counters"));
}

void print_pools(FILE *out, const json_t *result)
{
	static const struct column columns[] = {
		{"POOL", "name", CELL_TEXT},	       {"BUFFER", "buffer_bytes", CELL_SIZE},
		{"BUFFERS", "buffers", CELL_COUNT},    {"IN USE", "in_use", CELL_COUNT},
		{"FOUND DRY", "failures", CELL_COUNT}, {0},
	};
	const json_t *heap = json_object_get(result, "heap_bytes");

	table_print(out, columns, json_object_get(result, "pools"));
	if (heap != NULL)
		fprintf(out, "\n%s of heap in use\n", format_size(json_integer_value(heap)).text);
}
