/* Results are JSON objects, which the node builds and the user's side prints. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Any bytes, escaped as by text_escape(); null for NULL. */
json_t *json_text(const char *text);
json_t *json_count(uint64_t count);
json_t *json_seconds(uint64_t ns);

/* A member that is missing or of another type gives "", 0 or false. */
const char *json_get_text(const json_t *object, const char *key);
uint64_t json_get_count(const json_t *object, const char *key);
uint64_t json_get_ns(const json_t *object, const char *key);
bool json_get_flag(const json_t *object, const char *key);

void json_add_count(json_t *object, const char *key, uint64_t count);
/* How much a count has grown since `earlier`, which may be NULL. One that fell began again at 0. */
uint64_t json_count_since(const json_t *object, const json_t *earlier, const char *key);
