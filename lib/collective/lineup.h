/*
 * Who is in a group. A site is a node with members. Sites are numbered in the order of their lowest
 * ranks, so site 0 has rank 0, and the leader. A lineup is plain data.
 */
#pragma once

#include "base/bytes.h"
#include "collective/collective.h"

#define NO_SITE UINT16_MAX

struct lineup {
	char name[GROUP_NAME_SIZE];
	uint32_t size;
	uint32_t site_count;
	char nodes[GROUP_MEMBERS_MAX][NODE_NAME_SIZE]; /* by site */
	uint16_t site_of[GROUP_MEMBERS_MAX];	       /* by rank */
	uint16_t ranks[GROUP_MEMBERS_MAX];	       /* site after site, rising in each */
	uint16_t first[GROUP_MEMBERS_MAX + 1];	       /* by site: where its ranks begin */
};

struct ranks {
	const uint16_t *at;
	uint32_t count;
};

bool lineup_init(struct lineup *lineup, const char *name, const char *const *nodes, uint32_t size,
		 struct error *error);
bool lineup_equal(const struct lineup *a, const struct lineup *b);
void lineup_encode(struct writer *writer, const struct lineup *lineup);
bool lineup_decode(struct reader *reader, struct lineup *lineup);

static inline struct ranks lineup_ranks(const struct lineup *lineup, uint32_t site)
{
	return (struct ranks){&lineup->ranks[lineup->first[site]],
			      lineup->first[site + 1] - lineup->first[site]};
}
