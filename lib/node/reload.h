/*
 * Reads a daemon's pipeline and keys again, and applies all of the difference or none of it. It
 * runs on the control loop. Requests take turns, and each outcome is logged.
 */
#pragma once

#include "node/poller.h"
#include "seal/keyring.h"

/* Returns a finished pipeline, as it would be at a start now, or NULL. */
typedef struct pipeline *pipeline_source_fn(const void *context, struct error *error);

/* Exactly one of `changes` and `error` is NULL. */
typedef void reload_done_fn(void *context, const struct word_list *changes,
			    const struct error *error);

struct reloader *reloader_new(struct node *node, struct poller *pollers, const struct keyring *keys,
			      pipeline_source_fn *source, const void *context);
/* `done` may be NULL, and may be called before this returns. */
void reloader_request(struct reloader *reloader, reload_done_fn *done, void *context);
bool reloader_idle(const struct reloader *reloader);
/* After the node is freed, which may be using a pipeline of the reloader's. */
void reloader_free(struct reloader *reloader);
