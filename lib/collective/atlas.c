#include "collective/atlas.h"

#include "base/memory.h"

struct sheet {
	struct pattern patterns[PATTERN_KINDS];
};

struct atlas {
	struct group *group; /* NULL once it has let go, while a job still runs */
	uint32_t version;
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
	atlas->version = read_u32(reader);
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
	topology_free(atlas->chart.topology);
	free(atlas);
}

uint32_t atlas_version(const struct atlas *atlas)
{
	return atlas->version;
}

const struct chart *atlas_chart(const struct atlas *atlas)
{
	return &atlas->chart;
}

const struct pattern *atlas_find(const struct atlas *atlas, const struct collective_call *call)
{
	const struct sheet *sheet =
		atlas->sheets[call->operation][atlas->lineup.site_of[call->root]];

	return sheet != NULL ? &sheet->patterns[patterns_choose(sheet->patterns, call->bytes)]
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
