/*
 * The output of ibnetdiscover(8). Descriptions are not unique, so a node is named as the default
 * format does it: S-, H- or R- and its GUID. Each cable is listed from both ends.
 *
 *	Switch	36 "S-0002c90200493108"		# "description" ...
 *	[1]	"H-f4521403001630f0"[1](f4521403001630f1)	# "description" lid 3 4xQDR
 *
 * With -p, a line stands alone:
 *
 *	SW 142 36 0x0008f10500108c9e 4x QDR - CA 139 1 0x0002c903004e26b1 ( 'one' - 'other' )
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "topology/import.h"

#define MEGABIT UINT64_C(1000000)
#define WORD_SIZE 24 /* the sscanf() formats below take one less */

struct ib_port {
	char node[NODE_NAME_SIZE + 1]; /* so that a name which is too long shows */
	char number[WORD_SIZE];
};

/* The data rate of one lane, after line coding. */
static const struct {
	const char *name;
	uint64_t mbps;
} speeds[] = {
	{"SDR", 2000},	{"DDR", 4000},	{"QDR", 8000},	 {"FDR10", 10000}, {"FDR", 13636},
	{"EDR", 25000}, {"HDR", 50000}, {"NDR", 100000}, {"XDR", 200000},
};

/* "4xQDR" or "4x QDR"; 0 if it is neither. */
static uint64_t rate_at(const char *text)
{
	char *end;
	unsigned long lanes = strtoul(text, &end, 10);

	if (*end != 'x' || lanes > 12)
		return 0;
	end += 1 + strspn(end + 1, " \t");
	for (size_t i = 0; i < ARRAY_SIZE(speeds); i++)
		if (strncmp(end, speeds[i].name, strlen(speeds[i].name)) == 0)
			return lanes * speeds[i].mbps * MEGABIT;
	return 0;
}

static uint64_t find_rate(const char *text)
{
	uint64_t rate_bps = 0;

	for (; rate_bps == 0 && *text != '\0'; text++)
		if (isspace((unsigned char)text[0]) && isdigit((unsigned char)text[1]))
			rate_bps = rate_at(text + 1);
	return rate_bps;
}

static uint32_t segment_at(const struct topology *topology, uint32_t node, uint64_t port)
{
	const struct topology_ends *ends = &topology->nodes[node].ends;

	for (size_t i = 0; i < ends->count; i++)
		if (topology->ends[ends->at[i]].port == port)
			return topology->ends[ends->at[i]].segment;
	return TOPOLOGY_NONE;
}

static bool add_cable(struct topology *topology, const struct ib_port ports[2], uint64_t rate_bps,
		      struct error *error)
{
	uint32_t nodes[2], segments[2];
	uint64_t numbers[2];

	for (size_t i = 0; i < 2; i++) {
		if (!parse_count(ports[i].number, 1, TOPOLOGY_PORTS_MAX - 1, &numbers[i], error))
			return error_prefix(error, "port");
		if (!import_node(topology, ports[i].node, &nodes[i], error))
			return false;
		segments[i] = segment_at(topology, nodes[i], numbers[i]);
	}
	if (segments[0] != segments[1] || (nodes[0] == nodes[1] && numbers[0] == numbers[1]))
		return error_set(error,
				 "%s port %s and %s port %s can't be joined: one of them has "
				 "another cable",
				 ports[0].node, ports[0].number, ports[1].node, ports[1].number);
	if (segments[0] != TOPOLOGY_NONE)
		return true;

	uint32_t segment = topology_add_segment(topology);

	for (size_t i = 0; i < 2; i++)
		topology_attach(topology, segment, nodes[i], numbers[i], rate_bps);
	return true;
}

static bool scan_node(const char *line, char name[NODE_NAME_SIZE + 1])
{
	char kind[WORD_SIZE], ports[WORD_SIZE];

	return sscanf(line, " %23[A-Za-z] %23[0-9] \"%64[^\"]", kind, ports, name) == 3 &&
	       (strcasecmp(kind, "Switch") == 0 || strcasecmp(kind, "Ca") == 0 ||
		strcasecmp(kind, "Hca") == 0 || strcasecmp(kind, "Rt") == 0);
}

/* "SW 142 36 0x0008f10500108c9e", as the -p format has at each end of a cable. */
static bool scan_port(const char *text, struct ib_port *port)
{
	char kind[WORD_SIZE], guid[WORD_SIZE];

	if (sscanf(text, " %23[A-Z] %*[0-9] %23[0-9] 0x%23[0-9a-fA-F]", kind, port->number, guid) !=
		    3 ||
	    strlen(guid) != 16 || strlen(kind) != 2)
		return false;
	snprintf(port->node, sizeof(port->node), "%c-%016llx", kind[0] == 'C' ? 'H' : kind[0],
		 strtoull(guid, NULL, 16));
	return true;
}

bool import_is_infiniband(const char *line)
{
	struct ib_port port;

	return scan_node(line, port.node) || scan_port(line, &port);
}

static bool cut_short(struct error *error)
{
	return error_set(error, "this line of ibnetdiscover's output is damaged or cut short");
}

static bool read_ports_line(struct topology *topology, const char *line, struct error *error)
{
	struct ib_port ports[2];
	const char *far = line + strcspn(line, "-'");

	if (!scan_port(line, &ports[0]))
		return cut_short(error);
	if (*far == '\'') /* an unused port has only its own description */
		return true;
	if (*far != '-' || !scan_port(far + 1, &ports[1]))
		return cut_short(error);
	return add_cable(topology, ports, find_rate(line), error);
}

/* With -g, "[ext 5]" may follow a port's number. */
static bool read_cable_line(struct topology *topology, uint32_t node, const char *line,
			    struct error *error)
{
	struct ib_port ports[2];
	char bracket;

	if (node == TOPOLOGY_NONE)
		return error_set(error, "a port comes before any Switch or Ca line");
	snprintf(ports[0].node, sizeof(ports[0].node), "%s", topology->nodes[node].name);
	if (sscanf(line, "[%23[0-9]%*[^\"#]\"%64[^\"]\" [%23[0-9]%c", ports[0].number,
		   ports[1].node, ports[1].number, &bracket) != 4)
		return cut_short(error);
	return add_cable(topology, ports, find_rate(strrchr(line, '"')), error);
}

bool import_infiniband_line(struct topology *topology, uint32_t *current, const char *line,
			    struct error *error)
{
	char name[NODE_NAME_SIZE + 1];

	line += strspn(line, " \t");
	if (scan_node(line, name))
		return import_node(topology, name, current, error);
	if (line[0] == '[' && isdigit((unsigned char)line[1]))
		return read_cable_line(topology, *current, line, error);
	if ((strncmp(line, "SW", 2) == 0 || strncmp(line, "CA", 2) == 0 ||
	     strncmp(line, "RT", 2) == 0) &&
	    isspace((unsigned char)line[2]))
		return read_ports_line(topology, line, error);
	/* The rest is comments, identifiers, progress and warnings. */
	return true;
}
