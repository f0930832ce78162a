#include "fuzz/harness/meddler.h"

#include <string.h>

#include "base/memory.h"
#include "base/random.h"

#define ACTION_BITS 6
#define HEADERS_SIZE 128 /* most edits land this near the start, where the fields are */
#define ANYWHERE 0xc000	 /* the offsets that don't */
#define SEED_EDITS 4
#define STORM_MESSAGES 5000

struct remembered {
	const void *channel;
	struct writer bytes;
};

struct meddler meddler;

static const struct edit *edits;
static size_t edit_count;
static struct remembered history[UINT8_MAX + 1];
static unsigned int seen;
static bool tracing;

uint8_t meddler_open(struct reader input)
{
	meddler = (struct meddler){.variant = read_u8(&input)};
	edits = (const struct edit *)input.data;
	edit_count = MIN(input.left / sizeof(*edits), EDITS_MAX);
	seen = 0;
	tracing = getenv("WEFT_LOG") != NULL;
	return meddler.variant;
}

void meddler_start(unsigned int span, void (*mishap)(void *context, uint32_t value), void *context)
{
	assert_in_range(span, 1, ARRAY_SIZE(history));
	meddler.span = span;
	meddler.mishap = mishap;
	meddler.context = context;
}

void meddler_stop(void)
{
	if (tracing)
		print_error("variant %u: %u messages\n", meddler.variant, seen);
	assert_true(seen > 0);
	for (unsigned int i = 0; i < MIN(seen, meddler.span); i++)
		free(history[i].bytes.data);
	meddler.span = 0;
}

bool meddler_is_active(void)
{
	return meddler.span > 0;
}

static uint32_t value_of(const struct edit *edit)
{
	struct reader reader = reader_of(edit->value, sizeof(edit->value));

	return read_u32(&reader);
}

static size_t place_of(const struct edit *edit, size_t length)
{
	size_t offset = (size_t)edit->offset[0] << CHAR_BIT | edit->offset[1];

	return (offset >= ANYWHERE ? offset - ANYWHERE : offset % HEADERS_SIZE) % length;
}

/* The nearest message of this channel at or before the one that the edit names. */
static const struct writer *earlier(const void *channel, const struct edit *edit,
				    unsigned int number)
{
	for (unsigned int i = 0; i < number; i++) {
		const struct remembered *old = &history[(value_of(edit) - i) % number];

		if (old->channel == channel)
			return &old->bytes;
	}
	return &history[number].bytes;
}

static uint64_t edit_field(enum edit_action action, uint64_t field, size_t bits, uint32_t value)
{
	uint64_t half = UINT64_C(1) << (bits - 1);

	switch (action) {
	case EDIT_SET:
		return value >> (value % 32); /* so that small numbers are as likely as large */
	case EDIT_ADD:
		return field + (uint64_t)(value >> 31 ? (int16_t)value >> (value >> 16) % 8
						      : (int8_t)value % 4);
	case EDIT_EXTREME:
		return (value & 1 ? half : 0) + (value >> 1) % 4 - 2;
	default:
		return field ^ (half >> value % bits);
	}
}

static void alter(struct writer *message, enum edit_action action, const struct edit *edit,
		  const struct writer *old)
{
	size_t at = place_of(edit, message->length);
	size_t after = message->length - at;
	size_t width = MIN((size_t)1 << (edit->action >> ACTION_BITS), after);
	size_t count = 1 + (uint8_t)value_of(edit);
	uint64_t field = 0;

	if (action == EDIT_CUT) {
		message->length = at;
	} else if (action == EDIT_ERASE) {
		count = MIN(width * (1 + count % 4), after);
		memmove(message->data + at, message->data + at + count, after - count);
		message->length -= count;
	} else if (action == EDIT_INSERT) {
		/* What follows comes twice, which lengthens a list as well as a payload. */
		RESERVE(message->data, message->capacity, message->length + count);
		memset(message->data + message->length, edit->value[0], count);
		memmove(message->data + at + count, message->data + at, after);
		message->length += count;
	} else if (action == EDIT_BORROW) {
		if (old->length >= at + width)
			memcpy(message->data + at, old->data + at, width);
	} else {
		for (size_t i = 0; i < width; i++)
			field = field << CHAR_BIT | message->data[at + i];
		field = edit_field(action, field, width * CHAR_BIT, value_of(edit));
		for (size_t i = width; i-- > 0; field >>= CHAR_BIT)
			message->data[at + i] = (uint8_t)field;
	}
	meddler.altered = true;
}

static void trace(const char *verb, struct reader message)
{
	if (!tracing)
		return;
	print_error("%4u %-8s %5zu ", seen - 1, verb, message.left);
	for (size_t i = 0; i < MIN(message.left, HEADERS_SIZE); i++)
		print_error("%02x", message.data[i]);
	print_error("\n");
}

static void deliver_copy(const struct writer *message, deliver_fn *deliver, void *context)
{
	uint8_t *exact = memory_copy(message->data, message->length);

	trace("becomes", reader_of(exact, message->length));
	deliver(context, exact, message->length);
	free(exact);
}

static struct writer copy_of(struct reader message)
{
	return (struct writer){memory_copy(message.data, message.left), message.left, message.left};
}

bool meddle(const void *channel, struct reader original, deliver_fn *deliver, void *context)
{
	if (!meddler_is_active())
		return false;

	unsigned int number = seen++;

	trace("is", original);
	if (number == STORM_MESSAGES)
		fail_msg("the nodes answer each other without end");
	if (number >= meddler.span)
		return false;
	history[number] = (struct remembered){channel, copy_of(original)};

	struct writer message = copy_of(original);
	bool touched = false;
	bool dropped = false;

	for (const struct edit *edit = edits; edit < edits + edit_count; edit++) {
		enum edit_action action = edit->action % (1 << ACTION_BITS) % EDIT_ACTIONS;

		if (edit->message % meddler.span != number)
			continue;
		touched = true;
		if (action == EDIT_DROP)
			dropped = true;
		else if (action == EDIT_REPEAT)
			deliver_copy(&message, deliver, context);
		else if (action == EDIT_RECALL)
			deliver_copy(earlier(channel, edit, number), deliver, context);
		else if (action == EDIT_MISHAP && meddler.mishap != NULL)
			meddler.mishap(meddler.context, value_of(edit));
		else if (action != EDIT_MISHAP && message.length > 0)
			alter(&message, action, edit, earlier(channel, edit, number));
	}
	if (touched && !dropped)
		deliver_copy(&message, deliver, context);
	meddler.disturbed |= touched;
	free(message.data);
	return touched;
}

void meddler_sow(struct seeds *seeds, unsigned int count)
{
	struct random random = random_seeded(1);
	uint8_t seed[1 + SEED_EDITS * sizeof(struct edit)];

	for (unsigned int variant = 0; variant < count; variant++) {
		random_fill(&random, seed, sizeof(seed));
		seed[0] = (uint8_t)variant;
		seeds->add(seeds, seed, 1);
		seeds->add(seeds, seed, sizeof(seed));
	}
}
