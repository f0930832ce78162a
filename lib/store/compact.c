#include "store/compact.h"

#include "base/macros.h"

#define MORE 0x80
#define NUMBER_SIZE_MAX 10

void write_number(struct writer *writer, uint64_t value)
{
	uint8_t bytes[NUMBER_SIZE_MAX];
	size_t length = 0;

	for (; value >= MORE; value >>= 7)
		bytes[length++] = (uint8_t)(value | MORE);
	bytes[length++] = (uint8_t)value;
	write_bytes(writer, bytes, length);
}

uint64_t read_number(struct reader *reader, uint64_t limit)
{
	uint64_t value = 0;

	for (size_t i = 0; i < MIN(reader->left, NUMBER_SIZE_MAX) && value <= limit; i++) {
		value |= (uint64_t)(reader->data[i] & ~MORE) << (7 * i);
		if ((reader->data[i] & MORE) == 0 && value <= limit) {
			reader->data += i + 1;
			reader->left -= i + 1;
			return value;
		}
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
