#include "cast/outbox.h"

#include <string.h>

#include "base/memory.h"

#define HOLD_NS (100 * MILLISECOND_NS)

static struct notice *find_equal(struct outbox *outbox, const struct notice *notice)
{
	/* News of a member's fitness keeps its order. */
	if (notice->kind == NOTICE_POOR || notice->kind == NOTICE_FIT)
		return NULL;
	for (size_t i = 0; i < outbox->count; i++) {
		struct notice *held = &outbox->notices[i];

		if (held->kind == notice->kind && held->text_length == notice->text_length &&
		    memcmp(held->text, notice->text, notice->text_length) == 0)
			return held;
	}
	return NULL;
}

void outbox_add(struct outbox *outbox, const struct notice *notice, uint64_t now_ns)
{
	struct notice *held = find_equal(outbox, notice);

	if (outbox->count == 0)
		outbox->oldest_ns = now_ns;
	if (held == NULL) {
		RESERVE(outbox->notices, outbox->capacity, outbox->count + 1);
		held = &outbox->notices[outbox->count++];
		*held = (struct notice){.kind = notice->kind,
					.text = memory_copy(notice->text, notice->text_length),
					.text_length = notice->text_length};
	}
	for (size_t i = 0; i < notice->members.count; i++) {
		const struct range *range = &notice->members.ranges[i];

		range_set_add(&held->members, range->start, range->end);
		if (notice->kind < NOTICE_POOR)
			outbox->resolved += range->end - range->start;
	}
	outbox->urgent |= notice->kind != NOTICE_DELIVERED;
}

static void empty(struct outbox *outbox)
{
	for (size_t i = 0; i < outbox->count; i++) {
		free((void *)outbox->notices[i].text);
		range_set_release(&outbox->notices[i].members);
	}
	outbox->count = 0;
	outbox->urgent = false;
}

void outbox_flush(struct outbox *outbox, struct stream *stream, size_t subtree_size,
		  uint64_t now_ns)
{
	if (!outbox->urgent && outbox->resolved < subtree_size &&
	    now_ns - outbox->oldest_ns < HOLD_NS)
		return;
	for (size_t i = 0; i < outbox->count; i++) {
		struct writer writer = {0};

		notice_encode(&writer, &outbox->notices[i]);
		message_send(stream, &writer);
	}
	empty(outbox);
}

void outbox_release(struct outbox *outbox)
{
	empty(outbox);
	free(outbox->notices);
	*outbox = (struct outbox){0};
}
