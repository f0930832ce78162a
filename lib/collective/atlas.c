#include "collective/atlas.h"

#include "base/memory.h"
#include "collective/fold.h"

struct sheet {
	struct pattern patterns[PATTERN_KINDS];
};

struct atlas {
	struct group *group; /* NULL once it has let go, while a job still runs */
	struct lineup lineup;
	struct chart chart;
	struct sheet *sheets[PLAN_OPERATION_COUNT][GROUP_MEMBERS_MAX]; /* by the root's site */

	/* The job. */
	struct sheet *draft; /* NULL if there is none */
	struct pattern_request request;
	bool made;
	struct error error;
};

struct atlas *atlas_new(struct group *group, struct reader *reader)
{
	struct atlas *atlas = NEW(struct atlas);

	atlas->group = group;
	atlas->lineup = group->lineup;
	if (chart_decode(reader, &atlas->lineup, &atlas->chart))
		return atlas;
	free(atlas);
	return NULL;
}

void atlas_free(struct atlas *atlas)
{
	atlas->group = NULL;
	if (atlas->draft != NULL)
		return;
	for (size_t operation = 0; operation < PLAN_OPERATION_COUNT; operation++) {
		for (size_t root = 0; root < atlas->lineup.site_count; root++) {
			if (atlas->sheets[operation][root] != NULL)
				patterns_release(atlas->sheets[operation][root]->patterns);
			free(atlas->sheets[operation][root]);
		}
	}
	chart_release(&atlas->chart);
	free(atlas);
}

const struct chart *atlas_chart(const struct atlas *atlas)
{
	return &atlas->chart;
}

const struct pattern *atlas_find(const struct atlas *atlas, const struct collective_call *call)
{
	const struct sheet *sheet =
		atlas->sheets[call->operation][atlas->lineup.site_of[call->root]];
	/* The delay is measured, so it must not choose the order in which floats are combined. */
	uint64_t delay_ns = fold_is_exact(call->type) ? atlas->group->delay_ns : 0;

	return sheet != NULL ? patterns_choose(sheet->patterns, call->bytes,
					       chart_bytes_in(&atlas->chart, delay_ns))
			     : NULL;
}

static void draft_sheet(void *context)
{
	struct atlas *atlas = context;

	atlas->made = patterns_make(&atlas->request, atlas->draft->patterns, &atlas->error);
}

static void file_sheet(void *context)
{
	struct atlas *atlas = context;
	struct group *group = atlas->group;

	atlas->sheets[atlas->request.operation][atlas->request.root] = atlas->draft;
	atlas->draft = NULL;
	if (group == NULL) {
		atlas_free(atlas);
	} else if (!atlas->made) {
		group_fail(group,
			   verdict_make(&group->lineup, group_ranks(group).at[0], group->round,
					" has no plan: %s", atlas->error.text));
	} else if (group->state == GROUP_PLANNING) {
		group->state = GROUP_IDLE;
		group_wake(group);
	}
}

void atlas_plan(struct atlas *atlas, const struct collective_call *call)
{
	struct collectives *collectives = atlas->group->collectives;

	atlas->draft = NEW(struct sheet);
	atlas->request = (struct pattern_request){
		.chart = &atlas->chart,
		.lineup = &atlas->lineup,
		.operation = call->operation,
		.root = atlas->lineup.site_of[call->root],
		.site = atlas->group->site,
	};
	collectives->counters[COLLECTIVE_PLANS]++;
	collectives_delegate(collectives, draft_sheet, file_sheet, atlas);
}
