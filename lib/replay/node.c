#include "replay/node.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/memory.h"
#include "base/text.h"

#define INBOX_DESCRIPTOR 900 /* above any that the process inherits, and below the usual limit */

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

static bool make_temporary(const struct replay_node *node, char **folder, const char *name,
			   struct error *error)
{
	char *path = string_format("%s/%s", node->scratch.path, name);

	free(*folder);
	*folder = folder_make(path, ACCESSPERMS, error);
	free(path);
	return *folder != NULL;
}

/* A node tells senders its inbox's path, so a temporary one gets a name that every run repeats. */
static bool move_inbox(struct replay_node *node, struct error *error)
{
	char **path = &node->pipeline->inbox.path;

	if (node->setup.inbox != NULL) {
		free(*path);
		*path = folder_make(node->setup.inbox, ACCESSPERMS, error);
		return *path != NULL;
	}
	if (*path == NULL)
		return true;
	if (!make_temporary(node, path, "inbox", error))
		return false;

	int fd = open(*path, O_PATH | O_CLOEXEC);

	node->inbox_fd = fcntl(fd, F_DUPFD_CLOEXEC, INBOX_DESCRIPTOR);
	if (node->inbox_fd < 0)
		error_errno(error, "cannot open %s", *path);
	close(fd);
	free(*path);
	*path = string_format("/proc/self/fd/%d", node->inbox_fd);
	return node->inbox_fd >= 0;
}

bool replay_node_open(struct replay_node *node, const struct replay_setup *setup,
		      struct error *error)
{
	struct pipeline *pipeline = pipeline_new();

	*node = (struct replay_node){
		.client = {.connect = connect_locally, .out = stdout, .err = stderr},
		.setup = *setup,
		.pipeline = pipeline,
		.inbox_fd = -1,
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
	       make_temporary(node, &pipeline->node.state, "state", error) &&
	       move_inbox(node, error);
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

/* Runs the timers until it has stopped. The port stays open. */
static void replay_node_stop(struct replay_node *node)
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
	if (node->inbox_fd >= 0)
		close(node->inbox_fd);
	scratch_close(&node->scratch);
	return node->pools != NULL ? node_free_pools(node->pools) : 0;
}
