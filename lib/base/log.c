#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

void log_event(struct log *log, enum log_level level, const char *format, ...)
{
	char line[1024];
	va_list arguments;

	if (log == NULL)
		return;
	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	log->write(log, level, line);
}
