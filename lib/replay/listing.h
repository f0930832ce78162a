/* Prints a row for each FPDU as it is seen, so that a capture of any length takes little memory. */
#pragma once

#include <stdio.h>

#include "replay/conversation.h"

enum listing_format {
	LISTING_TABLE,
	LISTING_TSV,
	LISTING_JSON, /* the elements of an array, without its brackets */
};

struct listing {
	struct fpdu_watcher watcher;
	FILE *out;
	enum listing_format format;
	uint64_t rows;
};

void listing_start(struct listing *listing, FILE *out, enum listing_format format);
/* After a capture that was read to its end, so that even one without FPDUs gets headings. */
void listing_finish(const struct listing *listing);
