#include "node/reload.h"

#include "command/commands.h"

static void answer(void *context, const struct word_list *changes, const struct error *error)
{
	if (error != NULL) {
		call_fail(context, "%s", error->text);
		return;
	}

	json_t *lines = json_array();

	for (size_t i = 0; i < changes->count; i++)
		json_array_append_new(lines, json_text(changes->words[i]));
	call_finish(context, json_pack("{so}", "changes", lines));
}

void command_reload(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	if (node->reloader == NULL)
		call_fail(call, "a simulated node has no pipeline file to reload");
	else
		reloader_request(node->reloader, answer, call);
}
