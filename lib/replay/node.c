#include "replay/node.h"

#include <sys/stat.h>

#include "base/memory.h"
#include "base/text.h"
#include "node/folders.h"

static void write_log(struct log *log, enum log_level level UNUSED, const char *line)
{
	const struct replay_node *node = CONTAINER_OF(log, struct replay_node, log);
	char *escaped = text_escape(line);

	fprintf(stderr, "[%.6f s] %s\n", (double)node->setup.timers->now_ns / SECOND_NS, escaped);
	free(escaped);
}

static bool step(void *timers)
{
	return timers_step(timers, TIME_NEVER);
}

static struct channel *connect_locally(struct client *client, const char *name UNUSED,
				       const struct invocation *invocation UNUSED,
				       struct error *error UNUSED)
{
	struct replay_node *node = CONTAINER_OF(client, struct replay_node, client);

	return channel_open_local(&(struct local_node){
		.start = node->setup.commands,
		.context = simulated_node_get(node->simulated),
		.step = step,
		.world = node->setup.timers,
	});
}

/* To `chosen`, or else to a folder of that name in the scratch folder. */
static bool move_folder(const struct replay_node *node, char **folder, const char *chosen,
			const char *name, struct error *error)
{
	char *temporary = string_format("%s/%s", node->scratch.path, name);

	free(*folder);
	*folder = folder_make(chosen != NULL ? chosen : temporary, ACCESSPERMS, error);
	free(temporary);
	return *folder != NULL;
}

bool replay_node_open(struct replay_node *node, const struct replay_setup *setup,
		      struct error *error)
{
	struct pipeline *pipeline = pipeline_new();

	*node = (struct replay_node){
		.client = {.connect = connect_locally, .out = stdout, .err = stderr},
		.setup = *setup,
		.pipeline = pipeline,
		.log.write = write_log,
	};
	if (!pipeline_read_file(pipeline, setup->pipeline_path, error) ||
	    !pipeline_finish(pipeline, error))
		return false;
	if (pipeline->port_count != 1)
		return error_set(error, "%s has %zu ports, and a capture feeds only one",
				 setup->pipeline_path, pipeline->port_count);
	node->pools = pools_new_quota(pipeline->pools[PIPELINE_POOL_SMALL].size,
				      pipeline->pools[PIPELINE_POOL_LARGE].size);
	return scratch_open(&node->scratch, error) &&
	       move_folder(node, &pipeline->node.state, NULL, "state", error) &&
	       ((pipeline->inbox.path == NULL && setup->inbox == NULL) ||
		move_folder(node, &pipeline->inbox.path, setup->inbox, "inbox", error));
}

struct port_config replay_node_port_config(const struct replay_node *node)
{
	return node_port_config(node->pipeline, 0, node->pools);
}

bool replay_node_start(struct replay_node *node, struct port *port, struct error *error)
{
	const struct simulated_setup setup = {
		.pipeline = node->pipeline,
		.key = {"for replays only, and no secret"},
		.pools = node->pools,
		.ports = {port},
		.timers = node->setup.timers,
		.log = node->setup.logs ? &node->log : NULL,
		.seed = node->setup.seed,
		.skip_sync = node->setup.inbox == NULL,
	};

	node->port = port;
	node->simulated = simulated_node_new(&setup, error);
	return node->simulated != NULL;
}

void replay_node_stop(struct replay_node *node)
{
	simulated_node_stop(node->simulated);
	while (!simulated_node_stopped(node->simulated) && step(node->setup.timers))
		;
}

size_t replay_node_close(struct replay_node *node)
{
	if (node->simulated != NULL) {
		replay_node_stop(node);
		simulated_node_free(node->simulated);
	}
	if (node->port != NULL)
		node->port->driver->close(node->port);
	pipeline_free(node->pipeline);
	scratch_close(&node->scratch);
	return node->pools != NULL ? node_free_pools(node->pools) : 0;
}
