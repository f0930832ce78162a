/* The lab's segments, and the ports that are plugged into them. Private to the lab. */
#pragma once

#include "lab/lab.h"

/* What a port finds where it is first plugged in. */
struct lab_site {
	struct lab_segment *segment;
	struct wire_link link;
	struct subnet_address address; /* none on a cable */
	in_addr_t peer;		       /* whom to greet where multicast doesn't pass, or 0 */
};

/* Makes the topology's segments, and fills in a site for each of its ends. */
void lab_lay_cables(struct lab *lab, struct lab_site *sites);
struct lab_site lab_spare_site(struct lab *lab);
void lab_free_cables(struct lab *lab);

void lab_insert_plug(struct lab_plug *plug, struct lab_segment *segment);
/* Brings the port's state into line with its cable's and its node's. */
void lab_apply_plug(const struct lab_plug *plug);

static inline unsigned int lab_plug_port(const struct lab_plug *plug)
{
	return plug - plug->member->plugs;
}
