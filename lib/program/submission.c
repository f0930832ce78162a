/* Checks a submission's handle and buffer, and hands it to what does the work. */
#include "program/internal.h"

static bool submit_close(struct program *program, struct handle *handle,
			 struct operation *operation)
{
	program->handles[handle->number] = NULL;
	handle->close(handle, operation, NULL);
	return true;
}

static const struct {
	submit_fn *on[HANDLE_KINDS];
	bool has_buffer;
} kinds[RING_KINDS] = {
	[RING_LISTEN] = {{[HANDLE_FREE] = submit_listen}},
	[RING_TAKE] = {{[HANDLE_LISTENER] = submit_take}},
	[RING_CONNECT] = {{[HANDLE_FREE] = submit_connect}},
	[RING_ACCEPT] = {{[HANDLE_SESSION] = submit_answer}},
	[RING_REJECT] = {{[HANDLE_SESSION] = submit_answer}},
	[RING_WATCH] =
		{{[HANDLE_SESSION] = submit_watch_session, [HANDLE_GROUP] = submit_to_group}},
	[RING_CLOSE] = {{NULL, submit_close, submit_close, submit_close}},
	[RING_SEND] = {{[HANDLE_SESSION] = submit_outgoing}, .has_buffer = true},
	[RING_RECEIVE] = {{[HANDLE_SESSION] = submit_receive}, .has_buffer = true},
	[RING_WRITE] = {{[HANDLE_SESSION] = submit_outgoing}, .has_buffer = true},
	[RING_READ] = {{[HANDLE_SESSION] = submit_outgoing}, .has_buffer = true},
	[RING_REGISTER] = {{[HANDLE_SESSION] = submit_register}, .has_buffer = true},
	[RING_DEREGISTER] = {{[HANDLE_SESSION] = submit_deregister}},
	[RING_JOIN] = {{[HANDLE_FREE] = submit_join}},
	[RING_COLLECT] = {{[HANDLE_GROUP] = submit_collect}},
};

uint8_t *submission_memory(const struct program *program, uint64_t offset, uint64_t length)
{
	const struct program_host *host = program->host;

	if (offset > host->buffer_bytes || length > host->buffer_bytes - offset)
		return NULL;
	return (uint8_t *)host->area + RING_BUFFERS_OFFSET + offset;
}

bool submission_run(struct program *program, struct operation *operation)
{
	const struct ring_submission *entry = &operation->entry;

	if (entry->kind >= RING_KINDS || entry->handle >= RING_HANDLES)
		return false;

	struct handle *handle = program->handles[entry->handle];
	submit_fn *submit = kinds[entry->kind].on[handle != NULL ? handle->kind : HANDLE_FREE];

	if (kinds[entry->kind].has_buffer) {
		operation->memory = submission_memory(program, entry->offset, entry->length);
		if (operation->memory == NULL)
			return false;
	}
	return submit != NULL && submit(program, handle, operation);
}
