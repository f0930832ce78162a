/*
 * The cabling between a group's sites. The leader draws it from its map and hands it out, so all
 * plan on the same graph. The same cabling gives the same bytes, however the map numbers it.
 */
#pragma once

#include "collective/lineup.h"
#include "discovery/discovery.h"

struct chart {
	struct topology *topology; /* connected; its nodes are the sites */
	uint64_t rate_bps;	   /* of the slowest port; 0 if none is known */
	uint16_t mtu;
	bool multicast; /* one rail holds all sites, and casts reach their lcores */
};

/* False, with nothing written, if the map doesn't join all sites. */
bool chart_draw(struct writer *writer, const struct map *map, const struct lineup *lineup,
		bool castable);
/* As if all sites were on one switch. Streams find their own way, so it always works. */
void chart_guess(struct writer *writer, const struct lineup *lineup);
/* On success, free the topology. */
bool chart_decode(struct reader *reader, const struct lineup *lineup, struct chart *chart);

/* How many links join two sites. */
unsigned int chart_links(const struct chart *chart, uint32_t a, uint32_t b);
