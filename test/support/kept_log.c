#include "support/kept_log.h"

#include <string.h>

#include "base/memory.h"

void kept_log_open(struct kept_log *log, struct lab_config *config)
{
	config->log = log->stream = string_stream_open(&log->text, &log->length);
}

void kept_log_close(struct kept_log *log)
{
	string_stream_close(log->stream, &log->text);
	free(log->text);
}

size_t kept_log_count(struct kept_log *log, const char *words)
{
	size_t count = 0;

	fflush(log->stream);
	for (const char *at = log->text; (at = strstr(at, words)) != NULL; at++)
		count++;
	return count;
}
