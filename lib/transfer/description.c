#include "transfer/description.h"

#include "store/parcel.h"

void description_encode(const struct description *description, struct writer *writer)
{
	write_u8(writer, FORMAT_VERSION);
	write_u64(writer, description->head_length);
	write_u64(writer, description->pull_token);
	write_u8(writer, description->comparing);
	write_u8(writer, description->open_ended);
	write_string(writer, description->label);
}

bool version_check(struct reader *reader, struct error *error)
{
	unsigned int version = read_u8(reader);

	return version == FORMAT_VERSION ||
	       error_set(error,
			 "it has version %d of the file format, not %u: run one release of "
			 "weft on all nodes",
			 FORMAT_VERSION, version);
}

bool description_decode(struct description *description, struct reader reader, struct error *error)
{
	if (!version_check(&reader, error))
		return false;
	description->head_length = read_u64(&reader);
	description->pull_token = read_u64(&reader);
	description->comparing = read_u8(&reader) != 0;
	description->open_ended = read_u8(&reader) != 0;
	read_string(&reader, description->label, sizeof(description->label));
	return reader_done(&reader) || error_set(error, "the cast's description is malformed");
}

void description_show(const struct description *description, struct transfer_progress *progress)
{
	memcpy(progress->label, description->label, sizeof(progress->label));
	progress->comparing = description->comparing;
	progress->open_ended = description->open_ended;
}
