/* Quantities as users type and read them. A parse error names the text and a form that works. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Returned by value, so that `format_size(n).text` can stand in an argument list. */
struct quantity {
	char text[32];
};

bool parse_count(const char *text, uint64_t low, uint64_t high, uint64_t *count,
		 struct error *error);
bool parse_size(const char *text, uint64_t *bytes, struct error *error);     /* 64k, 128M */
bool parse_rate(const char *text, uint64_t *rate_bps, struct error *error);  /* 5gbit */
bool parse_duration(const char *text, uint64_t *ns, struct error *error);    /* 30s, 5us */
bool parse_percent(const char *text, double *fraction, struct error *error); /* 1% */

struct quantity format_size(uint64_t bytes);
struct quantity format_rate(uint64_t rate_bps);
struct quantity format_duration(uint64_t ns);
