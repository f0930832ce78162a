#include "command/survey.h"

#include "base/memory.h"
#include "base/text.h"

struct survey {
	struct node *node;
	struct call *call;
	survey_fn *look;
	judge_fn *judge;
	json_t *result;
};

static void visit(struct lcore *lcore, void *context)
{
	struct survey *survey = context;

	survey->look(lcore, survey->result);
}

static void answer(void *context)
{
	struct survey *survey = context;

	if (survey->judge != NULL)
		survey->result = survey->judge(survey->node, survey->result);
	call_finish(survey->call, survey->result);
	free(survey);
}

void survey_and_judge(struct node *node, struct call *call, survey_fn *look, judge_fn *judge,
		      json_t *gathered)
{
	struct survey *survey = NEW(struct survey);

	*survey = (struct survey){node, call, look, judge, gathered};
	node_visit(node, visit, answer, survey);
}

void survey_start(struct node *node, struct call *call, survey_fn *look, json_t *result)
{
	survey_and_judge(node, call, look, NULL, result);
}

json_t *json_address(uint32_t address)
{
	return json_string(address_text(address).text);
}
