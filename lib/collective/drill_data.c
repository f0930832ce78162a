#include "collective/drill_data.h"

#include <string.h>

#include "base/memory.h"
#include "collective/call.h"

/* A giver's byte is base + giver * step, which has a sum in closed form. */
struct progression {
	uint8_t base, step;
};

static struct progression progression_at(const struct drill_data *data, uint64_t position)
{
	uint64_t mixed = (position + ((uint64_t)data->salt << 32)) * UINT64_C(0x9e3779b97f4a7c15);

	return (struct progression){mixed >> 56, (mixed >> 40) | 1};
}

void drill_data_release(struct drill_data *data)
{
	if (data->call.send != data->call.receive)
		free((void *)data->call.send);
	free(data->call.receive);
	data->call.send = data->call.receive = NULL;
}

void drill_data_fill(struct drill_data *data)
{
	struct collective_call *call = &data->call;
	uint64_t length = call_gives(call, data->rank) ? call_given(call, data->size) : 0;

	if (call->receive == NULL) {
		call->receive = memory_raw(data->extent.receive + 1);
		call->send = call->operation == PLAN_BROADCAST ? call->receive
							       : memory_raw(data->extent.send + 1);
	}
	memset(call->receive, 0, data->extent.receive);
	data->salt++;

	uint8_t *send = (uint8_t *)call->send;

	for (uint64_t i = 0; i < length; i++) {
		struct progression each = progression_at(data, i);

		send[i] = each.base + data->rank * each.step;
	}
}

bool drill_data_check(const struct drill_data *data)
{
	const struct collective_call *call = &data->call;
	const struct semantics *kind = call_semantics(call);
	const uint8_t *received = call->receive;
	uint64_t start = kind->personal ? data->rank * call->bytes : 0;
	uint32_t bases = kind->reduces ? data->size : 1;
	uint8_t wrong = 0;

	for (uint32_t block = 0; block * call->bytes < data->extent.receive; block++) {
		uint32_t steps = kind->reduces ? data->size * (data->size - 1) / 2 : block;

		for (uint64_t i = 0; i < call->bytes; i++) {
			struct progression each = progression_at(data, start + i);

			wrong |= *received++ ^ (bases * each.base + steps * each.step);
		}
	}
	return wrong == 0;
}
