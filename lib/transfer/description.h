/* What a member is told of a round before its first byte. doc/formats.md has the encoding. */
#pragma once

#include "base/bytes.h"
#include "transfer/transfer.h"

struct description {
	uint64_t head_length;
	uint64_t pull_token; /* 0: it is for the inbox */
	bool comparing;
	bool open_ended;
	char label[TRANSFER_LABEL_SIZE];
};

void description_encode(const struct description *description, struct writer *writer);
bool description_decode(struct description *description, struct reader reader, struct error *error);
void description_show(const struct description *description, struct transfer_progress *progress);

/* Reads the version that begins this layer's messages. */
bool version_check(struct reader *reader, struct error *error);
