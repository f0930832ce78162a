#include "metrics/page.h"

#include <inttypes.h>

#include "base/memory.h"
#include "command/survey.h"

struct page {
	struct node *node;
	struct counters counters;
	json_t *survey;
	void (*made)(void *context, char *text);
	void *context;
};

/* A metric with a sample for each row of a survey's list. */
struct family {
	const char *name;
	const char *list;
	const char *label; /* for the row's name */
	const char *key;
	const char *when; /* if not NULL, the sample is whether the key's text is this */
	const char *help;
};

/* clang-format off */
static const struct family families[] = {
	{"port_up", "ports", "port", "link", "up", "whether the port has a link and is not stopped"},
	{"port_received_packets_total", "ports", "port", "rx_packets", NULL, "as on the wire"},
	{"port_received_bytes_total", "ports", "port", "rx_bytes", NULL, "from the Ethernet header on"},
	{"port_sent_packets_total", "ports", "port", "tx_packets", NULL, "as on the wire"},
	{"port_sent_bytes_total", "ports", "port", "tx_bytes", NULL, "from the Ethernet header on"},
	{"pool_buffers", "pools", "pool", "buffers", NULL, "the packet buffers of the pool"},
	{"pool_buffers_in_use", "pools", "pool", "in_use", NULL, "those that are taken"},
	{"pool_failures_total", "pools", "pool", "failures", NULL, "times that it was found dry"},
	{"peer_up", "nodes", "peer", "state", "up", "whether a node that was seen is there now"},
};
/* clang-format on */

/* Quotes are escaped in a label, and not in help. */
static void print_escaped(FILE *out, const char *text, const char *special)
{
	for (; *text != '\0'; text++) {
		if (strchr(special, *text) != NULL)
			fputc('\\', out);
		fputc(*text == '\n' ? 'n' : *text, out);
	}
}

static void print_heading(FILE *out, const char *name, const char *help)
{
	const char *last = strrchr(name, '_');

	fprintf(out, "# HELP weft_%s ", name);
	print_escaped(out, help, "\\\n");
	fprintf(out, "\n# TYPE weft_%s %s\n", name,
		last != NULL && strcmp(last, "_total") == 0 ? "counter" : "gauge");
}

/* `labels` holds names and values in turn, up to a NULL. */
static void print_sample(FILE *out, const char *name, const char *const *labels, uint64_t value)
{
	fprintf(out, "weft_%s", name);
	for (size_t i = 0; labels[i] != NULL; i += 2) {
		fprintf(out, "%c%s=\"", i == 0 ? '{' : ',', labels[i]);
		print_escaped(out, labels[i + 1], "\\\n\"");
		fputc('"', out);
	}
	fprintf(out, "%s %" PRIu64 "\n", labels[0] != NULL ? "}" : "", value);
}

#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void print_family(FILE *out, const struct family *family, const json_t *survey)
{
	const json_t *row;
	size_t i;

	print_heading(out, family->name, family->help);
	json_array_foreach(json_object_get(survey, family->list), i, row) {
		const char *text = json_get_text(row, family->key);

		if (strcmp(text, "self") != 0)
			print_sample(out, family->name,
				     LABELS(family->label, json_get_text(row, "name")),
				     family->when != NULL ? strcmp(text, family->when) == 0
							  : json_get_count(row, family->key));
	}
}

static void print_drops(FILE *out, const json_t *ports)
{
	static const char name[] = "port_drops_total";
	const json_t *port, *value;
	const char *cause;
	size_t i;

	print_heading(out, name, "packets that the device or the host dropped");
	json_array_foreach(ports, i, port)
		json_object_foreach(json_object_get(port, "drops"), cause, value)
			print_sample(out, name,
				     LABELS("port", json_get_text(port, "name"), "cause", cause),
				     (uint64_t)json_integer_value(value));
}

static void print_group(FILE *out, const struct counter_group *group)
{
	for (size_t i = 0; i < group->table->count; i++) {
		const struct counter_info *counter = &group->table->counters[i];
		char *name = string_format("%s_%s_total", group->table->layer, counter->name);

		print_heading(out, name, counter->help);
		print_sample(out, name, LABELS(NULL), group->values[i]);
		free(name);
	}
}

static void print_page(FILE *out, const struct page *page)
{
	print_heading(out, "info", "the node's name and version");
	print_sample(out, "info", LABELS("node", page->node->name, "version", WEFT_VERSION), 1);
	print_heading(out, "casts", "casts and copies that are running");
	print_sample(out, "casts", LABELS(NULL),
		     json_array_size(json_object_get(page->survey, "casts")));
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		print_family(out, &families[i], page->survey);
	print_drops(out, json_object_get(page->survey, "ports"));
	for (struct counter_group *group = page->counters.first; group != NULL; group = group->next)
		print_group(out, group);
}

static void look(struct lcore *lcore, void *context)
{
	struct page *page = context;

	counters_add(&page->counters, &lcore->loop->counters);
	survey_ports(lcore, page->survey);
	survey_nodes(lcore, page->survey);
	survey_casts(lcore, page->survey);
}

static void finish(void *context)
{
	struct page *page = context;
	char *text;
	size_t length;
	FILE *out = string_stream_open(&text, &length);

	print_page(out, page);
	string_stream_close(out, &text);
	page->made(page->context, text);
	counters_release(&page->counters);
	json_decref(page->survey);
	free(page);
}

void page_make(struct node *node, void (*made)(void *context, char *text), void *context)
{
	struct page *page = NEW(struct page);

	*page = (struct page){.node = node, .made = made, .context = context};
	page->survey = json_pack("{s[] s[] s[] s[] so}", "ports", "nodes", "problems", "casts",
				 "pools", survey_pools(node));
	counters_add(&page->counters, &node->control->counters);
	node_visit(node, look, finish, page);
}
