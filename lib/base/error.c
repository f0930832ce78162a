#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 3, 0))) static void compose(struct error *error, const char *cause,
							  const char *format, va_list arguments)
{
	struct error composed; /* the arguments may point into `error` */

	vsnprintf(composed.text, sizeof(composed.text), format, arguments);
	if (cause != NULL) {
		size_t length = strlen(composed.text);

		snprintf(composed.text + length, sizeof(composed.text) - length, ": %s", cause);
	}
	*error = composed;
}

bool error_set(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	compose(error, NULL, format, arguments);
	va_end(arguments);
	return false;
}

bool error_errno(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	compose(error, strerror(errno), format, arguments);
	va_end(arguments);
	return false;
}

bool error_prefix(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	compose(error, error->text, format, arguments);
	va_end(arguments);
	return false;
}
