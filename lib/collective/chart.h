/*
 * The cabling between a group's sites. The leader draws it from its map and hands it out, so all
 * plan on the same graph. The same cabling gives the same bytes, however the map numbers it.
 */
#pragma once

#include "collective/lineup.h"
#include "discovery/discovery.h"
#include "tree/tree.h"

/*
 * A stream spreads over all of a site's ports that lead to the same sites, so those count as one
 * link: a trunk, which has the number of its first end.
 */
struct chart {
	struct topology *topology; /* connected; its nodes are the sites */
	uint32_t *trunk_of;	   /* by end */
	uint64_t *widths;	   /* by trunk: its rate, or its ports if rates are unknown */
	uint64_t widest;
	uint64_t rate_bps; /* of the widest; 0 unless every port's is known */
	uint16_t mtu;
	bool multicast; /* one rail holds all sites, and casts reach their lcores */
};

/* False, with nothing written, if the map doesn't join all sites. */
bool chart_draw(struct writer *writer, const struct map *map, const struct lineup *lineup,
		bool castable);
/* As if all sites were on one switch. Streams find their own way, so it always works. */
void chart_guess(struct writer *writer, const struct lineup *lineup);
/* On success, release it. */
bool chart_decode(struct reader *reader, const struct lineup *lineup, struct chart *chart);
void chart_release(struct chart *chart);

/* The load that keeps the widest trunk busy as long as `load` does that of this end. */
uint64_t chart_scale(const struct chart *chart, uint32_t end, uint64_t load);
/* What the widest trunk carries in that time. */
uint64_t chart_bytes_in(const struct chart *chart, uint64_t time_ns);
/* Whether all trunks are equally wide. */
bool chart_is_even(const struct chart *chart);
/* Whether every site is on every segment. */
bool chart_is_flat(const struct chart *chart);

/* The links that lead straight from one site to another. */
struct way {
	unsigned int links;
	uint64_t rate_bps;   /* of the sender's ports on them */
	struct tree_hop hop; /* the trunks that the fewest other sites share */
};

struct way chart_way(const struct chart *chart, uint32_t from, uint32_t to);
