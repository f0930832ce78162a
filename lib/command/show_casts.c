/* `show casts`: the casts and copies that are running here, sent or received. */
#include "base/memory.h"
#include "command/survey.h"
#include "command/transfer_json.h"

void survey_casts(struct lcore *lcore, json_t *result)
{
	size_t count = 0;
	struct transfer_progress *list = transfers_list(lcore->transfers, &count);

	for (size_t i = 0; i < count; i++)
		json_array_append_new(json_object_get(result, "casts"),
				      transfer_progress_json(lcore->node, &list[i]));
	free(list);
}

void command_show_casts(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	survey_start(node, call, survey_casts, json_pack("{s[]}", "casts"));
}
