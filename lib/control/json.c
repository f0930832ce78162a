#include "control/json.h"

#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/time.h"

/* Otherwise a result would silently lack what there was no memory for. */
__attribute__((constructor)) static void govern_allocation(void)
{
	json_set_alloc_funcs(memory_raw, free);
}

json_t *json_text(const char *text)
{
	if (text == NULL)
		return json_null();

	char *escaped = text_escape(text);
	json_t *string = json_string(escaped);

	free(escaped);
	return string;
}

json_t *json_count(uint64_t count)
{
	return json_integer((json_int_t)MIN(count, INT64_MAX));
}

json_t *json_seconds(uint64_t ns)
{
	return json_real((double)ns / SECOND_NS);
}

const char *json_get_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text != NULL ? text : "";
}

uint64_t json_get_count(const json_t *object, const char *key)
{
	return (uint64_t)json_integer_value(json_object_get(object, key));
}

uint64_t json_get_ns(const json_t *object, const char *key)
{
	return (uint64_t)llround(json_number_value(json_object_get(object, key)) * SECOND_NS);
}

bool json_get_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

void json_add_count(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new(object, key, json_count(json_get_count(object, key) + count));
}

uint64_t json_count_since(const json_t *object, const json_t *earlier, const char *key)
{
	uint64_t now = json_get_count(object, key);
	uint64_t before = json_get_count(earlier, key);

	return now >= before ? now - before : now;
}
