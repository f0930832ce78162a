#include "iwarp/fault.h"

#include "base/macros.h"

#define FAULT_ROW(id, code, text) [id] = {code, text},

static const struct {
	uint16_t code;
	const char *text;
} faults[] = {IWARP_FAULTS(FAULT_ROW)};

uint16_t iwarp_fault_code(enum iwarp_fault fault)
{
	return faults[fault].code;
}

const char *iwarp_fault_text(enum iwarp_fault fault)
{
	return faults[fault].text;
}

const char *iwarp_code_text(uint16_t code)
{
	for (size_t i = IWARP_OK + 1; i < ARRAY_SIZE(faults); i++)
		if (faults[i].code == code)
			return faults[i].text;
	return "a failure of its own";
}
