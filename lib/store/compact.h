/* Numbers and sets in few bytes, for messages that have some for every file. */
#pragma once

#include "base/bytes.h"
#include "flow/range_set.h"

/* Seven bits to a byte, lowest first; the top bit says that more follow. */
void write_number(struct writer *writer, uint64_t value);
/* Fails the reader on a value above `limit`. */
uint64_t read_number(struct reader *reader, uint64_t limit);

/* A count, then each range's distance from the last and its length. */
void write_ranges(struct writer *writer, const struct range_set *set);
/* Adds to the set. Fails the reader on a range that ends after `limit`. */
void read_ranges(struct reader *reader, struct range_set *set, uint64_t limit);
