#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/time.h"

#define DIGITS "0123456789"
#define KIB 1024.0
/* Every quantity fits a JSON integer, and can be added to a time without overflow. */
#define QUANTITY_MAX 0x1p62L

struct unit {
	const char *names; /* separated by spaces; the first is printed */
	double scale;
};

struct dimension {
	const char *name;
	const char *examples;
	const struct unit *units; /* ascending, up to one without names */
	bool needs_unit;	  /* for anything but 0 */
};

static const struct dimension sizes = {
	"a size",
	"4096, 64k or 128M",
	(const struct unit[]){{"B", 1},
			      {"KiB k kB", KIB},
			      {"MiB M MB", KIB *KIB},
			      {"GiB G GB", KIB *KIB *KIB},
			      {"TiB T TB", KIB *KIB *KIB *KIB},
			      {0}},
	false,
};

/* "MB/s" and "mbps" are refused: they mean bytes to some tools, such as tc, and bits to others. */
static const struct dimension rates = {
	"a rate in bits per second",
	"200mbit or 2.5gbit",
	(const struct unit[]){{"bit/s bit", 1},
			      {"kbit/s kbit", 1e3},
			      {"Mbit/s Mbit", 1e6},
			      {"Gbit/s Gbit", 1e9},
			      {"Tbit/s Tbit", 1e12},
			      {0}},
	true,
};

static const struct dimension durations = {
	"a time",
	"5us, 50ms, 30s or 2min",
	(const struct unit[]){{"ns", 1},
			      {"us \u00b5s", MICROSECOND_NS},
			      {"ms", MILLISECOND_NS},
			      {"s sec", SECOND_NS},
			      {"min m", 60 * SECOND_NS},
			      {"h", 3600 * SECOND_NS},
			      {"d", 86400 * SECOND_NS},
			      {0}},
	true,
};

static const struct dimension percentages = {
	"a percentage",
	"1% or 0.5%",
	(const struct unit[]){{"%", 0.01}, {0}},
	true,
};

static bool unit_is_called(const struct unit *unit, const char *name)
{
	for (const char *at = unit->names; *at != '\0'; at += strspn(at, " ")) {
		size_t length = strcspn(at, " ");

		if (length == strlen(name) && strncasecmp(at, name, length) == 0)
			return true;
		at += length;
	}
	return false;
}

/* Plain decimals only: strtold() alone would also take signs, exponents, hexadecimal and "nan". */
static const char *read_decimal(const char *text, long double *value)
{
	char *end;

	*value = strtold(text, &end);
	if (end == text || end != text + strspn(text, DIGITS "."))
		return NULL;
	return end + strspn(end, " ");
}

static bool parse_quantity(const struct dimension *dimension, const char *text, long double *value,
			   struct error *error)
{
	const char *name = read_decimal(text, value);

	if (name != NULL && *name == '\0' && (!dimension->needs_unit || *value == 0))
		return true;
	for (const struct unit *unit = dimension->units; name && unit->names; unit++) {
		if (unit_is_called(unit, name)) {
			*value *= unit->scale;
			return true;
		}
	}
	return error_set(error, "\"%s\" is not %s, such as %s", text, dimension->name,
			 dimension->examples);
}

static bool parse_whole(const struct dimension *dimension, const char *text, uint64_t *whole,
			struct error *error)
{
	long double value;

	if (!parse_quantity(dimension, text, &value, error))
		return false;
	if (value > QUANTITY_MAX)
		return error_set(error, "\"%s\" is too large", text);
	if (value > 0 && value < 1)
		return error_set(error, "\"%s\" is too small", text);
	*whole = (uint64_t)roundl(value);
	return true;
}

bool parse_count(const char *text, uint64_t low, uint64_t high, uint64_t *count,
		 struct error *error)
{
	char *end;

	errno = 0;
	uint64_t value = strtoull(text, &end, 10);

	if (!isdigit((unsigned char)text[0]) || *end != '\0' || errno != 0 || value < low ||
	    value > high)
		return error_set(error, "\"%s\" is not a whole number from %" PRIu64 " to %" PRIu64,
				 text, low, high);
	*count = value;
	return true;
}

bool parse_size(const char *text, uint64_t *bytes, struct error *error)
{
	return parse_whole(&sizes, text, bytes, error);
}

bool parse_rate(const char *text, uint64_t *rate_bps, struct error *error)
{
	return parse_whole(&rates, text, rate_bps, error);
}

bool parse_duration(const char *text, uint64_t *ns, struct error *error)
{
	return parse_whole(&durations, text, ns, error);
}

bool parse_percent(const char *text, double *fraction, struct error *error)
{
	long double value;

	if (!parse_quantity(&percentages, text, &value, error))
		return false;
	if ((double)value > 1)
		return error_set(error, "\"%s\" is more than 100%%", text);
	*fraction = (double)value;
	return true;
}

/* Three significant digits, in the largest unit that the value reaches. */
static struct quantity format_quantity(const struct dimension *dimension, uint64_t value)
{
	const struct unit *unit = dimension->units;
	struct quantity quantity;

	while (unit[1].names != NULL && (double)value >= unit[1].scale * 0.9995)
		unit++;

	double scaled = (double)value / unit->scale;
	int decimals = unit == dimension->units ? 0 : (scaled < 99.95) + (scaled < 9.995);

	snprintf(quantity.text, sizeof(quantity.text), "%.*f %.*s", decimals, scaled,
		 (int)strcspn(unit->names, " "), unit->names);
	return quantity;
}

struct quantity format_size(uint64_t bytes)
{
	return format_quantity(&sizes, bytes);
}

struct quantity format_rate(uint64_t rate_bps)
{
	return format_quantity(&rates, rate_bps);
}

struct quantity format_duration(uint64_t ns)
{
	return format_quantity(&durations, ns);
}
