#include "client/job.h"

#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/progress.h"
#include "control/request.h"

struct channel *job_connect(struct job *job)
{
	return job->client->connect(job->client, job->node, job->invocation, &job->error);
}

static void send_request(struct job *job, struct channel *channel, struct question *question)
{
	struct writer request = {0};

	request_write(&request, job->invocation);
	write_bytes(&request, question->attachment.data, question->attachment.length);
	channel->send(channel, &(struct message){MESSAGE_REQUEST, request.data, request.length,
						 question->has_descriptor, question->descriptor});
	free(request.data);
	free(question->attachment.data);
}

static json_t *decode(const struct message *message, struct error *error)
{
	json_t *json = json_loadb((const char *)message->data, message->length, 0, NULL);

	if (json_is_object(json))
		return json;
	json_decref(json);
	error_set(error, "the node's answer is not a JSON object");
	return NULL;
}

static void pass_data(struct channel *channel, struct question *question,
		      const struct message *message)
{
	if (question->data(question->context, reader_of(message->data, message->length)))
		return;
	question->data = NULL;
	channel->send(channel, &(struct message){.kind = MESSAGE_CANCEL});
}

/* The first Ctrl-C asks the node to stop and waits for its result. The second doesn't wait. */
static json_t *await_result(struct job *job, struct channel *channel, struct question *question)
{
	struct message message;
	unsigned int interrupts = 0;

	while (interrupts < 2) {
		if (!channel->receive(channel, &message)) {
			channel->send(channel, &(struct message){.kind = MESSAGE_CANCEL});
			interrupts++;
			job->interrupted = true;
		} else if (message.kind == MESSAGE_RESULT) {
			return decode(&message, &job->error);
		} else if (message.kind == MESSAGE_FAILURE) {
			error_set(&job->error, "%.*s", (int)message.length, message.data);
			return NULL;
		} else if (message.kind == MESSAGE_DATA && question->data != NULL) {
			pass_data(channel, question, &message);
		} else if (message.kind == MESSAGE_PROGRESS && question->progress != NULL) {
			json_t *progress = decode(&message, &job->error);

			question->progress(question->context, progress);
			json_decref(progress);
		}
	}
	error_set(&job->error, CALL_INTERRUPTED);
	return NULL;
}

json_t *job_converse(struct job *job, struct channel *channel, struct question *question)
{
	if (!isatty(fileno(job->client->err)))
		question->progress = NULL;
	send_request(job, channel, question);

	json_t *result = await_result(job, channel, question);

	if (question->progress != NULL)
		progress_show(job->client->err, "");
	channel->close(channel);
	return result;
}

json_t *job_ask(struct job *job, struct question *question)
{
	struct channel *channel = job_connect(job);

	if (channel != NULL)
		return job_converse(job, channel, question);
	free(question->attachment.data);
	return NULL;
}

json_t *job_ask_plainly(struct job *job)
{
	return job_ask(job, &(struct question){0});
}

json_t *job_query(struct job *job, const char *first, const char *second)
{
	struct channel *channel = job_connect(job);
	struct invocation invocation;
	struct job query = {.client = job->client, .invocation = &invocation};

	if (channel == NULL)
		return NULL;
	invocation_parse(&invocation, (const char *const[]){first, second}, 2, &query.error);

	json_t *result = job_converse(&query, channel, &(struct question){0});

	job->error = query.error;
	invocation_release(&invocation);
	return result;
}

bool job_misuse(struct job *job, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(job->error.text, sizeof(job->error.text), format, arguments);
	va_end(arguments);
	job->misused = true;
	return false;
}

bool job_read_nodes(struct job *job, const struct value *value, struct node_list *nodes)
{
	struct error error;

	for (size_t i = 0; i < value->count; i++)
		if (!node_list_add(nodes, value->texts[i], &error))
			return job_misuse(job, "%s", error.text);
	return true;
}
