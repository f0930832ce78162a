/* One line per event. The owner of a log escapes each line and decides where it goes. */
#pragma once

#include "base/macros.h"

enum log_level {
	LOG_LEVEL_ERROR,
	LOG_LEVEL_WARNING,
	LOG_LEVEL_INFO,
};

struct log {
	void (*write)(struct log *log, enum log_level level, const char *line); /* any thread */
};

/* Does nothing if `log` is NULL. */
void log_event(struct log *log, enum log_level level, const char *format, ...) PRINTF_LIKE(3);
