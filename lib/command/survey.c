#include "command/survey.h"

#include <arpa/inet.h>

#include "base/memory.h"

struct survey {
	struct call *call;
	survey_fn *look;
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

	call_finish(survey->call, survey->result);
	free(survey);
}

void survey_start(struct node *node, struct call *call, survey_fn *look, json_t *result)
{
	struct survey *survey = NEW(struct survey);

	*survey = (struct survey){call, look, result};
	node_visit(node, visit, answer, survey);
}

json_t *json_address(uint32_t address)
{
	char text[INET_ADDRSTRLEN];

	return json_string(inet_ntop(AF_INET, &address, text, sizeof(text)));
}
