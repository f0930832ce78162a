#include "transfer/report.h"

#include <string.h>

#include "base/memory.h"

void result_set_status(struct transfer_result *result, enum transfer_status status,
		       const char *cause)
{
	free(result->error);
	free(result->path);
	result->status = status;
	result->changed = false;
	result->error = cause != NULL ? string_copy(cause) : NULL;
	result->path = NULL;
}

static void for_each_text(struct transfer_report *report, void (*visit)(char **text, void *context),
			  void *context)
{
	visit(&report->error, context);
	for (size_t i = 0; i < report->result_count; i++) {
		visit(&report->results[i].node, context);
		visit(&report->results[i].error, context);
		visit(&report->results[i].path, context);
	}
	for (size_t i = 0; i < report->move_count; i++)
		visit(&report->moves[i].path, context);
}

static void measure_text(char **text, void *context)
{
	*(size_t *)context += *text != NULL ? strlen(*text) + 1 : 0;
}

static void *append(char **end, const void *data, size_t size)
{
	void *copy = *end;

	if (size > 0)
		*end = mempcpy(copy, data, size);
	return copy;
}

static void move_text(char **text, void *context)
{
	if (*text != NULL)
		*text = append(context, *text, strlen(*text) + 1);
}

static void free_text(char **text, void *context UNUSED)
{
	free(*text);
}

struct transfer_report *report_pack(const struct transfer_report *report)
{
	struct transfer_report loose = *report;
	size_t results_size = loose.result_count * sizeof(*loose.results);
	size_t moves_size = loose.move_count * sizeof(*loose.moves);
	size_t size = sizeof(loose) + results_size + moves_size;

	for_each_text(&loose, measure_text, &size);

	char *end = memory_raw(size);
	struct transfer_report *packed = append(&end, &loose, sizeof(loose));

	packed->results = append(&end, loose.results, results_size);
	packed->moves = append(&end, loose.moves, moves_size);
	for_each_text(packed, move_text, &end);
	return packed;
}

void report_release(struct transfer_report *report)
{
	for_each_text(report, free_text, NULL);
	free(report->results);
	free(report->moves);
}
