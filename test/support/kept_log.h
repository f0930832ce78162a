/* A lab's log, kept in memory for a test to search. */
#pragma once

#include "lab/lab.h"

struct kept_log {
	FILE *stream;
	char *text;
	size_t length;
};

/* Makes it the log of the lab that `config` will make. Close it after that lab is freed. */
void kept_log_open(struct kept_log *log, struct lab_config *config);
void kept_log_close(struct kept_log *log);
size_t kept_log_count(struct kept_log *log, const char *words);
