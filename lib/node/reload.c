#include "node/reload.h"

#include "base/memory.h"
#include "control/socket_group.h"
#include "node/change.h"
#include "node/folders.h"
#include "node/key_files.h"
#include "pipeline/compare.h"

struct request {
	STAILQ_ENTRY(request) link;
	reload_done_fn *done;
	void *context;
};

struct reloader {
	struct node *node;
	struct poller *pollers;
	pipeline_source_fn *source;
	const void *source_context;
	struct keyring keys;
	/* The first pipeline is the caller's, and stays: what needs a restart points into it. */
	struct pipeline *running;
	STAILQ_HEAD(, request) requests; /* the first is being served */
	struct pipeline *wanted;
	struct word_list changes;
};

/* Nodes reload one by one, so at each step one that has must still talk with one that has not. */
static bool compare_keys(struct reloader *reloader, const struct keyring *wanted,
			 struct error *error)
{
	const struct keyring *running = &reloader->keys;

	if (!keyring_holds(running, &wanted->first) || !keyring_holds(wanted, &running->first))
		return error_set(error,
				 "this key would cut the node off, so it needs a restart; or "
				 "else make it \"second_key\" on every node, then swap the two "
				 "on every node, then remove the old one");
	if (!secret_equal(&running->first, &wanted->first))
		word_list_add(&reloader->changes, "the two keys have changed places");
	else if (wanted->has_second && !keyring_holds(running, &wanted->second))
		word_list_add(&reloader->changes, "a second key is accepted");
	if (running->has_second && !keyring_holds(wanted, &running->second))
		word_list_add(&reloader->changes, "the former second key is no longer accepted");
	return true;
}

static void answer(struct reloader *reloader, const struct error *error)
{
	struct request *request = STAILQ_FIRST(&reloader->requests);
	const struct word_list *changes = &reloader->changes;
	struct log *log = reloader->node->control->log;

	if (error != NULL)
		log_event(log, LOG_LEVEL_ERROR, "%s", error->text);
	for (size_t i = 0; error == NULL && i < MAX(changes->count, 1); i++)
		log_event(log, LOG_LEVEL_INFO, "reloaded: %s",
			  changes->count > 0 ? changes->words[i] : "nothing has changed");
	if (request->done != NULL)
		request->done(request->context, error == NULL ? changes : NULL, error);
	STAILQ_REMOVE_HEAD(&reloader->requests, link);
	free(request);
	word_list_release(&reloader->changes);
}

static void serve_requests(struct reloader *reloader);

static void finish(void *context)
{
	struct reloader *reloader = context;

	if (reloader->running != NULL)
		pipeline_free(reloader->running);
	reloader->running = reloader->wanted;
	answer(reloader, NULL);
	serve_requests(reloader);
}

static void follow_plan(struct lcore *lcore, void *context)
{
	poller_follow_plan(&((struct reloader *)context)->pollers[lcore->index]);
}

static void update_pollers(void *context)
{
	struct reloader *reloader = context;

	node_visit(reloader->node, follow_plan, finish, reloader);
}

static bool apply(struct reloader *reloader, const struct keyring *keys, struct error *error)
{
	const struct pipeline_node *before = &reloader->node->pipeline->node;
	struct pipeline *wanted = reloader->wanted;
	struct error unused;

	if (!socket_group_set(wanted->node.socket, wanted->node.group, error))
		return pipeline_blame(wanted, &wanted->node.section, "group", error);
	if (!node_change(reloader->node, wanted, keys, update_pollers, reloader, error)) {
		socket_group_set(before->socket, before->group, &unused);
		return false;
	}
	reloader->keys = *keys;
	return true;
}

static bool begin(struct reloader *reloader, struct error *error)
{
	struct pipeline *wanted = reloader->source(reloader->source_context, error);
	struct keyring keys;

	if (wanted == NULL)
		return false;
	reloader->wanted = wanted;
	if (pipeline_lcores_follow_links(wanted))
		pipeline_deal_lcores(wanted, reloader->node->lcore_count);

	bool begun =
		key_files_load(wanted, &keys, error) && folders_check(wanted, error) &&
		pipeline_compare(reloader->node->pipeline, wanted, &reloader->changes, error) &&
		compare_keys(reloader, &keys, error) && apply(reloader, &keys, error);

	keyring_wipe(&keys);
	if (!begun)
		pipeline_free(wanted);
	return begun;
}

static void serve_requests(struct reloader *reloader)
{
	struct error error;

	while (!reloader_idle(reloader) && !begin(reloader, &error)) {
		error_prefix(&error, "not reloaded");
		answer(reloader, &error);
	}
}

void reloader_request(struct reloader *reloader, reload_done_fn *done, void *context)
{
	struct request *request = NEW(struct request);
	bool idle = reloader_idle(reloader);

	*request = (struct request){.done = done, .context = context};
	STAILQ_INSERT_TAIL(&reloader->requests, request, link);
	if (idle)
		serve_requests(reloader);
}

bool reloader_idle(const struct reloader *reloader)
{
	return STAILQ_EMPTY(&reloader->requests);
}

struct reloader *reloader_new(struct node *node, struct poller *pollers, const struct keyring *keys,
			      pipeline_source_fn *source, const void *context)
{
	struct reloader *reloader = NEW(struct reloader);

	*reloader = (struct reloader){.node = node,
				      .pollers = pollers,
				      .source = source,
				      .source_context = context,
				      .keys = *keys};
	STAILQ_INIT(&reloader->requests);
	return reloader;
}

void reloader_free(struct reloader *reloader)
{
	if (reloader->running != NULL)
		pipeline_free(reloader->running);
	keyring_wipe(&reloader->keys);
	free(reloader);
}
