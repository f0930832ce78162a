/* The first message of a conversation: the version, the words, and the command's attachment. */
#pragma once

#include "base/bytes.h"
#include "control/invocation.h"

/* The attachment follows in the same writer. */
void request_write(struct writer *writer, const struct invocation *invocation);
/* Leaves the reader at the attachment. Release the invocation even if this fails. */
bool request_read(struct reader *reader, struct invocation *invocation, struct error *error);
