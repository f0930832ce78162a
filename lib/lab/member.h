/* Setting up and taking down one machine of a lab. Private to this layer. */
#pragma once

#include "lab/cabling.h"

/* Plugs it in and starts its node. Close it even if this fails. */
bool lab_member_open(struct lab *lab, size_t index, const struct lab_site *end_sites,
		     const struct secret *key, struct error *error);
/* When its node is gone. Returns the number of mbufs that did not come back. */
size_t lab_member_close(struct lab_member *member);
