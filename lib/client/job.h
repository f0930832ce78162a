/* One command, on the user's side. It yields a JSON result, which is printed as it is or as text.
 */
#pragma once

#include "client/client.h"
#include "control/json.h"
#include "control/node_list.h"

struct job {
	struct client *client;
	const struct invocation *invocation;
	const char *node; /* after "on", or NULL */
	struct error error;
	bool as_json;
	bool interrupted; /* a conversation was, even if it ended well */
	bool misused;	  /* the error is one of usage */
};

struct job_kind {
	/*
	 * Returns NULL with the job's error set, or the result. That has failed too if its "ok" is
	 * false, and then its "error" may say why.
	 */
	json_t *(*run)(struct job *job);
	void (*print)(FILE *out, const json_t *result); /* optional */
};

/* Ready for use when zeroed. */
struct question {
	struct writer attachment;
	bool has_descriptor;
	int descriptor;
	/* Optional, and called only if standard error is a terminal. Uses progress_show(). */
	void (*progress)(void *context, const json_t *progress);
	/* Optional. Once it returns false, the node is asked to end, and it is not called again. */
	bool (*data)(void *context, struct reader data);
	void *context;
};

struct channel *job_connect(struct job *job);
/* Has the node run the job's command. Closes the channel, and releases what the question holds. */
json_t *job_converse(struct job *job, struct channel *channel, struct question *question);
/* Both of those. */
json_t *job_ask(struct job *job, struct question *question);
/* The `run` of a command that needs nothing but its words. */
json_t *job_ask_plainly(struct job *job);
/* Asks the job's node another command, which has two words and no arguments. */
json_t *job_query(struct job *job, const char *first, const char *second);

/* Sets an error of usage, and returns false. */
bool job_misuse(struct job *job, const char *format, ...) PRINTF_LIKE(2);
/* Adds the nodes of every text of `value`. Failure is misuse. */
bool job_read_nodes(struct job *job, const struct value *value, struct node_list *nodes);

/* One line, with "ok" first. */
void client_print_json(FILE *out, bool ok, const json_t *result);
/* Prints "weft: " and the escaped text on standard error. */
void client_complain(struct client *client, const char *text);
