/* Compares the maps of a lab's nodes with its real wiring, and counts what discovery costs. */
#pragma once

#include "lab/lab.h"

const struct map *cabling_map(const struct lab_member *member);
struct lab_member *cabling_manager(struct lab *lab, const struct lab_member *asked);
/* Whether a living node's map is the wiring of its partition, port for port. */
bool cabling_is_right(const struct lab *lab, const struct lab_member *member);
/* The first living node that is unsettled, or whose map isn't right. */
const struct lab_member *cabling_find_wrong(const struct lab *lab);
/* Runs until there is none, looking every `step_ns`. Returns how long it took, or TIME_NEVER. */
uint64_t cabling_converge(struct lab *lab, uint64_t step_ns, uint64_t limit_ns);
/* The sum of "layer.name" over all lcores of the living nodes. */
uint64_t cabling_count(const struct lab *lab, const char *name);
/* Fails the test if a forwarder or a port has dropped for lack of room. */
void cabling_assert_no_drops(const struct lab *lab);
