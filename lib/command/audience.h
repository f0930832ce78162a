/* Who a cast or copy goes to, from what the user named and whom the node knows. */
#pragma once

#include "control/node_list.h"
#include "node/roster.h"

/* Ready for use when zeroed. */
struct audience {
	struct node_list to; /* empty: every known node with an inbox */
	struct node_list except;
	struct known_node *known;
	size_t known_count;
	struct node_list known_names;
	struct node_list members;
};

/* Fills in `members`, which never holds `own_name`. Fails if that leaves none. */
bool audience_choose(struct audience *audience, const char *own_name, struct error *error);
/* Says that no node of this name has been seen, and what may have been meant. False if one has. */
bool audience_explain_unknown(const struct audience *audience, const char *name,
			      struct error *error);
void audience_release(struct audience *audience);
