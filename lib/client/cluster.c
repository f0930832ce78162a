/* Commands about who belongs to the cluster: `key new`, `wait nodes` and `forget`. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "client/jobs.h"
#include "control/interrupt.h"
#include "seal/key_file.h"

#define RETRY_NS (10 * MILLISECOND_NS)

json_t *run_key_new(struct job *job)
{
	const char *path = job->invocation->arguments[0].text;

	if (!key_file_create(path, &job->error))
		return NULL;

	char *full = realpath(path, NULL);
	json_t *result = json_pack("{so}", "path", json_text(full != NULL ? full : path));

	free(full);
	return result;
}

void print_key_new(FILE *out, const json_t *result)
{
	fprintf(out, "Created %s. Copy it to every node, and keep it from other users.\n",
		json_get_text(result, "path"));
}

/* Scripts start a daemon and wait at once, so the time that it takes to start counts too. */
json_t *run_wait_nodes(struct job *job)
{
	uint64_t timeout_ns = job->invocation->options[OPTION_TIMEOUT].number;
	uint64_t start_ns = clock_now_ns();
	uint64_t waited_ns = 0;
	struct question question = {0};
	struct channel *channel;

	for (errno = 0; (channel = job_connect(job)) == NULL; errno = 0) {
		if (errno != ENOENT || waited_ns >= timeout_ns || interrupt_take())
			return NULL;
		interrupt_poll(&(struct pollfd){.fd = -1}, RETRY_NS);
		waited_ns = clock_now_ns() - start_ns;
	}
	write_u64(&question.attachment, waited_ns);
	return job_converse(job, channel, &question);
}

void print_wait_nodes(FILE *out, const json_t *result)
{
	uint64_t up = json_get_count(result, "up");

	if (json_get_flag(result, "ok"))
		fprintf(out, "%" PRIu64 " %s up\n", up, up == 1 ? "node is" : "nodes are");
}

json_t *run_forget(struct job *job)
{
	struct node_list nodes = {0};
	struct writer attachment = {0};
	json_t *result = NULL;

	if (job_read_nodes(job, &job->invocation->arguments[0], &nodes)) {
		node_list_write(&nodes, &attachment);
		result = job_ask(job, &(struct question){.attachment = attachment});
	}
	node_list_release(&nodes);
	return result;
}
