/*
 * The log of a daemon. Any thread may add a line without waiting: a thread of the log's own escapes
 * and writes them. Lines past a rate, or behind a stalled reader, are left out and counted.
 */
#pragma once

#include "base/error.h"
#include "base/log.h"

struct log *log_writer_new(int fd, struct error *error);
/* Waits until the lines so far are written, but at most a second. Returns whether they are. */
bool log_writer_flush(struct log *log);
/* When no other thread logs any more. */
void log_writer_free(struct log *log);
