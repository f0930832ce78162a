#include "load.h"

#include "control/socket_path.h"

static bool check_socket(struct pipeline *pipeline, struct error *error)
{
	struct pipeline_node *node = &pipeline->node;
	struct sockaddr_un address;

	if (node->socket == NULL)
		node->socket = socket_path_default(node->name, error);
	return (node->socket != NULL && socket_path_address(node->socket, &address, error)) ||
	       pipeline_blame(pipeline, &node->section, "socket", error);
}

struct pipeline *load_pipeline(const struct arguments *arguments, bool *misused,
			       struct error *error)
{
	struct pipeline *pipeline = pipeline_new();
	bool ok = arguments->file == NULL || pipeline_read_file(pipeline, arguments->file, error);

	*misused = false;
	for (size_t i = 0; ok && i < arguments->flag_count; i++) {
		ok = pipeline_set_flag(pipeline, arguments->flags[i].name,
				       arguments->flags[i].value, error);
		*misused = !ok;
	}
	*misused |= arguments->file == NULL &&
		    (pipeline->port_count == 0 || pipeline->node.key == NULL);
	if (ok && pipeline_finish(pipeline, error) && check_socket(pipeline, error))
		return pipeline;
	pipeline_free(pipeline);
	return NULL;
}
