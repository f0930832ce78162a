#include "cast/message.h"

#include "base/memory.h"

static uint64_t block_count(const struct terms *terms)
{
	return howmany(terms->length, terms->block_size);
}

static void write_ranges(struct writer *writer, const struct range *ranges, size_t count)
{
	write_u32(writer, count);
	for (size_t i = 0; i < count; i++) {
		write_u32(writer, ranges[i].start);
		write_u32(writer, ranges[i].end);
	}
}

static bool read_range(struct reader *reader, uint64_t limit, struct range *range)
{
	range->start = read_u32(reader);
	range->end = read_u32(reader);
	return range->start < range->end && range->end <= limit;
}

static bool read_range_set(struct reader *reader, uint64_t limit, struct range_set *set)
{
	for (uint32_t count = read_u32(reader); count > 0; count--) {
		struct range range;

		if (!read_range(reader, limit, &range))
			return false;
		range_set_add(set, range.start, range.end);
	}
	return true;
}

void offer_encode(struct writer *writer, const struct terms *terms, const struct shape *shape)
{
	write_u8(writer, MESSAGE_OFFER);
	write_u8(writer, CAST_VERSION);
	write_u64(writer, terms->id);
	write_bytes(writer, &terms->secret, sizeof(terms->secret));
	write_u64(writer, terms->length);
	write_u16(writer, terms->block_size);
	write_u8(writer, terms->lane_count);
	write_string(writer, terms->sender);
	write_u8(writer, terms->service);
	write_u16(writer, terms->description_length);
	write_bytes(writer, terms->description, terms->description_length);

	write_u32(writer, shape->generation);
	write_u8(writer, shape->relay);
	write_u8(writer, shape->fanout);
	write_u8(writer, shape->parent_home);
	write_u16(writer, shape->count);
	for (size_t i = 0; i < shape->count; i++) {
		write_u16(writer, shape->seats[i].member);
		write_u8(writer, shape->seats[i].poor);
		write_string(writer, shape->seats[i].name);
	}
}

static bool terms_decode(struct reader *reader, struct terms *terms)
{
	terms->id = read_u64(reader);
	read_bytes(reader, &terms->secret, sizeof(terms->secret));
	terms->length = read_u64(reader);
	terms->block_size = read_u16(reader);
	terms->lane_count = read_u8(reader);
	read_string(reader, terms->sender, sizeof(terms->sender));
	terms->service = read_u8(reader);
	terms->description_length = read_u16(reader);
	terms->description = NEW_ARRAY(uint8_t, terms->description_length + 1);
	read_bytes(reader, terms->description, terms->description_length);
	return terms->block_size >= BLOCK_MIN_SIZE && terms->block_size <= BLOCK_MAX_SIZE &&
	       terms->length <= BLOCKS_MAX * terms->block_size && terms->lane_count <= LANES_MAX &&
	       terms->service < CAST_SERVICE_END &&
	       terms->description_length <= CAST_DESCRIPTION_MAX;
}

static bool shape_decode(struct reader *reader, struct shape *shape)
{
	shape->generation = read_u32(reader);
	shape->relay = read_u8(reader);
	shape->fanout = read_u8(reader);
	shape->parent_home = read_u8(reader);
	shape->count = read_u16(reader);
	if (shape->count == 0 || shape->count > NODES_MAX || shape->fanout == 0)
		return false;

	shape->seats = NEW_ARRAY(struct cast_seat, shape->count);
	for (size_t i = 0; i < shape->count; i++) {
		shape->seats[i].member = read_u16(reader);
		shape->seats[i].poor = read_u8(reader);
		read_string(reader, shape->seats[i].name, sizeof(shape->seats[i].name));
	}
	return true;
}

bool offer_decode(struct reader *reader, struct terms *terms, struct shape *shape)
{
	*terms = (struct terms){0};
	*shape = (struct shape){0};
	return read_u8(reader) == CAST_VERSION && terms_decode(reader, terms) &&
	       shape_decode(reader, shape) && reader_done(reader);
}

void mark_encode(struct writer *writer, const struct mark *mark)
{
	write_u8(writer, MESSAGE_MARK);
	write_u32(writer, mark->settled);
	write_u16(writer, mark->live_lanes);
	write_u16(writer, mark->pacers);
	write_u64(writer, mark->lag_sum_ns);
	write_u8(writer, mark->may_excuse);
}

bool mark_decode(struct reader *reader, struct mark *mark)
{
	mark->settled = read_u32(reader);
	mark->live_lanes = read_u16(reader);
	mark->pacers = read_u16(reader);
	mark->lag_sum_ns = read_u64(reader);
	mark->may_excuse = read_u8(reader);
	return reader_done(reader);
}

void feedback_encode(struct writer *writer, const struct terms *terms,
		     const struct feedback *feedback)
{
	write_u32(writer, feedback->serial);
	write_u32(writer, feedback->complete);
	write_u16(writer, feedback->pacers);
	write_u64(writer, feedback->lag_sum_ns);
	write_u32(writer, feedback->written);
	write_u16(writer, feedback->deaf_lanes);
	write_u8(writer, feedback->held_by_sink);
	for (unsigned int i = 0; i < terms->lane_count; i++) {
		write_u32(writer, feedback->lanes[i].poll);
		write_u32(writer, feedback->lanes[i].lost);
	}
}

void feedback_decode(struct reader *reader, const struct terms *terms, struct feedback *feedback)
{
	*feedback = (struct feedback){.serial = read_u32(reader)};
	feedback->complete = read_u32(reader);
	feedback->pacers = read_u16(reader);
	feedback->lag_sum_ns = read_u64(reader);
	feedback->written = read_u32(reader);
	feedback->deaf_lanes = read_u16(reader);
	feedback->held_by_sink = read_u8(reader);
	for (unsigned int i = 0; i < terms->lane_count; i++) {
		feedback->lanes[i].poll = read_u32(reader);
		feedback->lanes[i].lost = read_u32(reader);
	}
}

void report_encode(struct writer *writer, const struct terms *terms,
		   const struct feedback *feedback, uint64_t asked, const struct range_set *asks)
{
	write_u8(writer, MESSAGE_REPORT);
	feedback_encode(writer, terms, feedback);
	write_u32(writer, asked);
	write_ranges(writer, asks->ranges, asks->count);
}

bool report_decode(struct reader *reader, const struct terms *terms, struct feedback *feedback,
		   uint64_t *asked, struct range_set *asks)
{
	feedback_decode(reader, terms, feedback);
	*asked = read_u32(reader);
	return read_range_set(reader, block_count(terms), asks) && reader_done(reader);
}

void blocks_encode(struct writer *writer, const struct range *runs, size_t count)
{
	write_u8(writer, MESSAGE_BLOCKS);
	write_ranges(writer, runs, count);
}

bool blocks_decode(struct reader *reader, const struct terms *terms, struct range runs[RUNS_MAX],
		   size_t *count)
{
	uint64_t bytes = 0;

	*count = read_u32(reader);
	if (*count > RUNS_MAX)
		return false;
	for (size_t i = 0; i < *count; i++) {
		if (!read_range(reader, block_count(terms), &runs[i]))
			return false;
		bytes += MIN(runs[i].end * terms->block_size, terms->length) -
			 runs[i].start * terms->block_size;
	}
	return !reader->failed && reader->left == bytes;
}

void notice_encode(struct writer *writer, const struct notice *notice)
{
	write_u8(writer, MESSAGE_NOTICE);
	write_u8(writer, notice->kind);
	write_u32(writer, notice->text_length);
	write_bytes(writer, notice->text, notice->text_length);
	write_ranges(writer, notice->members.ranges, notice->members.count);
}

bool notice_decode(struct reader *reader, struct notice *notice)
{
	*notice = (struct notice){.kind = read_u8(reader)};
	notice->text_length = read_u32(reader);
	notice->text = read_span(reader, notice->text_length);
	return notice->kind < NOTICE_KINDS && notice->text_length <= CAST_ANSWER_MAX &&
	       read_range_set(reader, NODES_MAX, &notice->members) && reader_done(reader);
}

void message_send(struct stream *stream, struct writer *writer)
{
	stream_send(stream, &(struct iovec){writer->data, writer->length}, 1);
	free(writer->data);
	*writer = (struct writer){0};
}
