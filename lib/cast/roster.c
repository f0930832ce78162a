#include "cast/roster.h"

#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "cast/shape.h"

struct entry {
	struct cast_seat seat;
	bool gone;
	bool direct;	   /* it must be the sender's own child */
	bool under_sender; /* it is, in this generation */
	bool is_parent;
};

/* Equal answers are kept once. */
struct answer {
	UT_hash_handle hh;
	uint8_t text[];
};

void roster_init(struct roster *roster, const char *const *names, uint32_t *order, size_t count,
		 bool direct)
{
	*roster = (struct roster){
		.count = count,
		.pending = count,
		.present = count,
		.stale = true,
		.order = order,
		.entries = NEW_ARRAY(struct entry, count),
		.results = NEW_ARRAY(struct cast_result, count),
	};
	for (size_t i = 0; i < count; i++) {
		struct entry *entry = &roster->entries[i];

		entry->seat.member = i;
		snprintf(entry->seat.name, sizeof(entry->seat.name), "%s", names[i]);
		entry->direct = direct;
	}
}

void roster_release(struct roster *roster)
{
	struct answer *answer = roster->answers;

	HASH_CLEAR(hh, roster->answers);
	while (answer != NULL) {
		struct answer *next = answer->hh.next;

		free(answer);
		answer = next;
	}
	free(roster->entries);
	free(roster->order);
	free(roster->results);
}

static const uint8_t *keep_answer(struct roster *roster, const struct notice *notice)
{
	struct answer *answer;

	HASH_FIND(hh, roster->answers, notice->text, notice->text_length, answer);
	if (answer == NULL) {
		answer = memory_zeroed(1, sizeof(*answer) + notice->text_length + 1);
		memcpy(answer->text, notice->text, notice->text_length);
		HASH_ADD_KEYPTR(hh, roster->answers, answer->text, notice->text_length, answer);
	}
	return answer->text;
}

static void resolve(struct roster *roster, size_t member, struct cast_result result)
{
	struct entry *entry = &roster->entries[member];

	if (roster->results[member].outcome == CAST_PENDING) {
		roster->results[member] = result;
		roster->pending--;
	}
	if (result.outcome != CAST_DELIVERED && !entry->gone) {
		entry->gone = true;
		roster->present--;
		roster->stale |= entry->is_parent;
	}
}

static void take(struct roster *roster, size_t member, enum notice_kind kind,
		 struct cast_result result)
{
	struct entry *entry = &roster->entries[member];

	if (kind == NOTICE_POOR || kind == NOTICE_FIT) {
		roster->stale |= kind == NOTICE_POOR && !entry->seat.poor && entry->is_parent;
		entry->seat.poor = kind == NOTICE_POOR;
	} else if (kind == NOTICE_UNREACHED && !entry->under_sender) {
		/* Two members may share no rail, though the sender reaches both. */
		entry->direct = true;
		roster->stale = true;
	} else {
		resolve(roster, member, result);
	}
}

void roster_take(struct roster *roster, const struct notice *notice)
{
	struct cast_result result = {
		.outcome = notice->kind == NOTICE_DELIVERED ? CAST_DELIVERED
			   : notice->kind == NOTICE_FAILED  ? CAST_FAILED
							    : CAST_UNREACHABLE,
		.answer = keep_answer(roster, notice),
		.answer_length = notice->text_length,
	};

	for (size_t i = 0; i < notice->members.count; i++) {
		const struct range *range = &notice->members.ranges[i];

		for (size_t member = range->start; member < MIN(range->end, roster->count);
		     member++)
			take(roster, member, notice->kind, result);
	}
}

/* Lists the members of the tree, the poor ones last. Returns how many. */
static size_t rank(struct roster *roster, struct entry **ranked)
{
	size_t count = 0;

	for (int poor = 0; poor <= 1; poor++) {
		for (size_t i = 0; i < roster->count; i++) {
			struct entry *entry = &roster->entries[roster->order[i]];

			if (!entry->gone && !entry->direct && entry->seat.poor == poor)
				ranked[count++] = entry;
		}
	}
	return count;
}

static void sit(struct shape *shape, struct entry *entry, bool is_parent, bool under_sender)
{
	entry->is_parent = is_parent;
	entry->under_sender = under_sender;
	shape->seats[shape->count++] = entry->seat;
}

size_t roster_seat(struct roster *roster, struct shape *shape)
{
	struct entry **ranked = NEW_ARRAY(struct entry *, roster->count);
	bool *is_parent = NEW_ARRAY(bool, roster->count);
	size_t tree_size = rank(roster, ranked);
	size_t next_leaf = shape_find_parents(is_parent, tree_size, shape->fanout);
	size_t next_parent = 0;

	free(shape->seats);
	shape->seats = NEW_ARRAY(struct cast_seat, roster->count);
	shape->count = 0;
	for (size_t i = 0; i < tree_size; i++)
		sit(shape, ranked[is_parent[i] ? next_parent++ : next_leaf++], is_parent[i],
		    i == 0);
	for (size_t i = 0; i < roster->count; i++) {
		if (!roster->entries[i].gone && roster->entries[i].direct)
			sit(shape, &roster->entries[i], false, true);
	}
	roster->stale = false;
	free(is_parent);
	free(ranked);
	return tree_size;
}
