#include "client/checkup.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char *const verdict_names[] = {
	[VERDICT_OK] = "ok",
	[VERDICT_NOTE] = "note",
	[VERDICT_WARNING] = "warning",
	[VERDICT_FAILED] = "failed",
};

__attribute__((format(printf, 3, 0))) static void
set_sentence(json_t *findings, const char *key, const char *format, va_list arguments)
{
	struct error sentence;

	vsnprintf(sentence.text, sizeof(sentence.text), format, arguments);
	json_object_set_new(json_array_get(findings, json_array_size(findings) - 1), key,
			    json_text(sentence.text));
}

void checkup_add(json_t *findings, const char *check, enum verdict verdict, const char *format, ...)
{
	va_list arguments;

	json_array_append_new(findings, json_pack("{ss ss sn sn}", "check", check, "status",
						  verdict_names[verdict], "finding", "remedy"));
	va_start(arguments, format);
	set_sentence(findings, "finding", format, arguments);
	va_end(arguments);
}

void checkup_remedy(json_t *findings, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	set_sentence(findings, "remedy", format, arguments);
	va_end(arguments);
}

size_t checkup_count(const json_t *findings, enum verdict verdict)
{
	const json_t *finding;
	size_t count = 0;
	size_t i;

	json_array_foreach(findings, i, finding)
		count += strcmp(json_get_text(finding, "status"), verdict_names[verdict]) == 0;
	return count;
}
