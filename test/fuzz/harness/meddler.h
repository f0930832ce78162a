/*
 * Most targets run real nodes in simulated time, while a meddler changes the messages of one layer
 * on their way. So every input begins with a valid conversation, with its random tokens and its
 * state, and the input only says where to depart from it. It is a byte that picks a variant of the
 * scene, and then any number of edits.
 *
 * There is one meddler, as the wrapped functions that feed it have no other way to find it.
 */
#pragma once

#include "base/macros.h"
#include "fuzz/harness/target.h"

#define EDITS_MAX 32

enum edit_action {
	EDIT_SET, /* these act on a big-endian field of 1, 2, 4 or 8 bytes */
	EDIT_ADD,
	EDIT_EXTREME,
	EDIT_FLIP,
	EDIT_BORROW, /* from the same place in an earlier message */
	EDIT_CUT,
	EDIT_INSERT,
	EDIT_ERASE,
	EDIT_DROP, /* these leave the bytes alone */
	EDIT_REPEAT,
	EDIT_RECALL, /* an earlier message comes again, before this one */
	EDIT_MISHAP, /* the target's own: a cut cable, a step of the clock */
	EDIT_ACTIONS,
};

struct edit {
	uint8_t message; /* its number, modulo the meddler's `span` */
	uint8_t action;	 /* and in the top two bits, the logarithm of the field's width */
	uint8_t offset[2];
	uint8_t value[4];
} PACKED;

struct meddler {
	/* The target sets these. */
	unsigned int span; /* about as many messages as an undisturbed run has */
	void (*mishap)(void *context,
		       uint32_t value); /* optional; it is called inside the product */
	void *context;

	/* And may read these. */
	uint8_t variant;
	bool altered;	/* the bytes of some message were changed */
	bool disturbed; /* any edit was applied */
};

extern struct meddler meddler;

/* Returns the variant. Messages pass untouched until meddler_start(). */
uint8_t meddler_open(struct reader input);
void meddler_start(unsigned int span, void (*mishap)(void *context, uint32_t value), void *context);
/* Fails the test if it saw no message, since the target then tests nothing. */
void meddler_stop(void);
bool meddler_is_active(void);

/* `data` is an allocation of exactly that length, so that ASan sees a read past it. */
typedef void deliver_fn(void *context, const uint8_t *data, size_t length);

/*
 * Delivers whatever takes the message's place. Returns false instead if it is to pass as it is.
 * Only messages of the same `channel` are recalled.
 */
bool meddle(const void *channel, struct reader message, deliver_fn *deliver, void *context);

/* Each variant below `count`, once undisturbed and once with random edits. */
void meddler_sow(struct seeds *seeds, unsigned int count);
