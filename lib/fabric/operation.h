/* A transfer, from when it is posted until its completion has been read. */
#pragma once

#include <sys/uio.h>

#include "fabric/fabric.h"

struct operation {
	TAILQ_ENTRY(operation) link;
	void *context;
	uint64_t kind;	/* the completion's flags, such as FI_MSG | FI_SEND */
	uint64_t flags; /* as posted. Without FI_COMPLETION, only a failure is reported */
	struct iovec parts[VECTOR_MAX];
	size_t length; /* of all parts */
	size_t done;   /* bytes that have passed, which may be more than a receive holds */
	uint64_t key;
	uint64_t address;
	uint64_t data;
	int error;
	int cause;
};

TAILQ_HEAD(operations, operation);

/* Returns -FI_EINVAL for too many parts. */
int operation_set_parts(struct operation *operation, const struct iovec *parts, size_t count);
/* Both move `length` bytes at `done`, as far as the parts reach, and advance it by all of them. */
void operation_gather(struct operation *operation, uint8_t *bytes, size_t length);
void operation_scatter(struct operation *operation, const uint8_t *bytes, size_t length);

void operations_free(struct operations *list);
