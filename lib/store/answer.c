#include "store/answer.h"

#include "base/memory.h"
#include "store/compact.h"

/* Joins the ranges that are at most `gap` apart. */
static void close_gaps(struct range_set *set, uint64_t gap)
{
	size_t kept = 0;

	for (size_t i = 0; i < set->count; i++) {
		if (kept > 0 && set->ranges[i].start - set->ranges[kept - 1].end <= gap)
			set->ranges[kept - 1].end = set->ranges[i].end;
		else
			set->ranges[kept++] = set->ranges[i];
	}
	set->count = kept;
}

void answer_encode(struct answer *answer, struct writer *writer)
{
	size_t start = writer->length;

	for (uint64_t gap = 1;; gap *= 2) {
		write_number(writer, answer->changed);
		write_ranges(writer, &answer->lacking);
		write_ranges(writer, &answer->unsure);
		if (writer->length - start <= NEEDS_SIZE_MAX)
			return;
		writer->length = start;
		close_gaps(answer->lacking.count > answer->unsure.count ? &answer->lacking
									: &answer->unsure,
			   gap);
	}
}

void answer_decode(struct answer *answer, const struct manifest *manifest, struct reader *reader)
{
	answer->changed = read_number(reader, 1) == 1;
	read_ranges(reader, &answer->lacking, manifest->pieces);
	read_ranges(reader, &answer->unsure, manifest->count);
}

void answer_release(struct answer *answer)
{
	range_set_release(&answer->lacking);
	range_set_release(&answer->unsure);
}

void answer_write_folder(struct writer *writer, const char *path, const char *node)
{
	const char *last = path_last_name(path);
	bool then_node = node != NULL && strcmp(last, node) == 0;
	size_t length = then_node ? (size_t)(last - path) : strlen(path);

	write_u16(writer, (uint16_t)length);
	write_bytes(writer, path, length);
	write_number(writer, then_node);
}

struct answer_folder answer_read_folder(struct reader *reader)
{
	char path[PATH_MAX];

	read_string(reader, path, sizeof(path));
	return (struct answer_folder){string_copy(path), read_number(reader, 1) == 1};
}
