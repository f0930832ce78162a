#include "base/meter.h"

void meter_begin_sample(struct meter *meter, uint64_t (*clock)(void))
{
	meter->clock = clock;
	meter->stage = METER_OTHER;
	meter->since = clock();
}

void meter_book(struct meter *meter, enum meter_stage stage)
{
	uint64_t now = meter->clock();

	meter->sampled_cycles[meter->stage] += now - meter->since;
	meter->since = now;
	meter->stage = stage;
}

void meter_end_sample(struct meter *meter)
{
	meter_book(meter, METER_OTHER);
	meter->clock = NULL;
}
