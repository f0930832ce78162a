#include "store/compact.h"

#define MORE 0x80

void write_number(struct writer *writer, uint64_t value)
{
	for (; value >= MORE; value >>= 7)
		write_u8(writer, (uint8_t)(value | MORE));
	write_u8(writer, (uint8_t)value);
}

uint64_t read_number(struct reader *reader, uint64_t limit)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint8_t byte = read_u8(reader);

		value |= (uint64_t)(byte & ~MORE) << shift;
		if (value > limit)
			break;
		if ((byte & MORE) == 0)
			return value;
	}
	reader->failed = true;
	return 0;
}

void write_ranges(struct writer *writer, const struct range_set *set)
{
	uint64_t end = 0;

	write_number(writer, set->count);
	for (size_t i = 0; i < set->count; i++) {
		write_number(writer, set->ranges[i].start - end);
		end = set->ranges[i].end;
		write_number(writer, end - set->ranges[i].start);
	}
}

void read_ranges(struct reader *reader, struct range_set *set, uint64_t limit)
{
	uint64_t count = read_number(reader, reader->left);
	uint64_t end = 0;

	for (uint64_t i = 0; i < count && !reader->failed; i++) {
		uint64_t start = end + read_number(reader, limit - end);

		end = start + read_number(reader, limit - start);
		range_set_add(set, start, end);
	}
}
