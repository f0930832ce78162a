#include "iwarp/mpa_startup.h"

#include <assert.h>
#include <rte_byteorder.h>
#include <string.h>

/* RFC 6581 section 6 */
struct startup_header {
	char key[16];
	uint8_t flags;
	uint8_t revision;
	rte_be16_t private_length;
} PACKED;
static_assert(sizeof(struct startup_header) == MPA_STARTUP_HEADER_SIZE, "wire format");

/* RFC 6581 section 9 */
struct enhanced_data {
	rte_be16_t ird; /* below flags A and B */
	rte_be16_t ord; /* below flags C and D */
} PACKED;
static_assert(sizeof(struct enhanced_data) == 4, "wire format");

enum {
	FLAG_MARKERS = 0x80,
	FLAG_CRC = 0x40,
	FLAG_REJECTED = 0x20,
	FLAG_ENHANCED = 0x10,

	IRD_PEER_TO_PEER = 0x8000,
	IRD_READY_SEND = 0x4000,
	ORD_READY_WRITE = 0x8000,
	ORD_READY_READ = 0x4000,
	DEPTH_MASK = 0x3fff,

	REVISION_BASIC = 1,
	REVISION_ENHANCED = 2,
};

static const struct {
	const char *key;
	const char *name;
} frames[] = {
	[MPA_INITIATOR] = {"MPA ID Req Frame", "MPA Request"},
	[MPA_RESPONDER] = {"MPA ID Rep Frame", "MPA Reply"},
};

static struct enhanced_data encode_enhanced(const struct mpa_startup *startup)
{
	unsigned int types = startup->peer_to_peer ? startup->ready_types : 0;

	return (struct enhanced_data){
		.ird = rte_cpu_to_be_16(startup->ird |
					(startup->peer_to_peer ? IRD_PEER_TO_PEER : 0) |
					(types & MPA_READY_SEND ? IRD_READY_SEND : 0)),
		.ord = rte_cpu_to_be_16(startup->ord |
					(types & MPA_READY_WRITE ? ORD_READY_WRITE : 0) |
					(types & MPA_READY_READ ? ORD_READY_READ : 0)),
	};
}

size_t mpa_startup_encode(const struct mpa_startup *startup, enum mpa_role sender,
			  uint8_t frame[MPA_STARTUP_MAX])
{
	struct startup_header *header = (void *)frame;
	size_t length = sizeof(*header);

	memcpy(header->key, frames[sender].key, sizeof(header->key));
	header->flags = (startup->markers ? FLAG_MARKERS : 0) | (startup->crc ? FLAG_CRC : 0) |
			(startup->rejected ? FLAG_REJECTED : 0) |
			(startup->enhanced ? FLAG_ENHANCED : 0);
	header->revision = startup->enhanced ? REVISION_ENHANCED : REVISION_BASIC;
	if (startup->enhanced) {
		*(struct enhanced_data *)(frame + length) = encode_enhanced(startup);
		length += sizeof(struct enhanced_data);
	}
	assert(length + startup->private_length <= MPA_STARTUP_MAX);
	memcpy(frame + length, startup->private_data, startup->private_length);
	length += startup->private_length;
	header->private_length = rte_cpu_to_be_16(length - sizeof(*header));
	return length;
}

/* In revision 1 the flag is reserved, and must not be checked. */
static bool is_enhanced(const struct startup_header *header)
{
	return header->revision >= REVISION_ENHANCED && (header->flags & FLAG_ENHANCED);
}

static bool check_header(const struct startup_header *header, const char *name, struct error *error)
{
	unsigned int length = rte_be_to_cpu_16(header->private_length);

	if (header->revision != REVISION_BASIC && header->revision != REVISION_ENHANCED)
		return error_set(error, "the %s has revision %u, where 1 and 2 are known", name,
				 header->revision);
	if (length > MPA_PRIVATE_MAX)
		return error_set(error, "the %s has %u bytes of private data, of at most %d", name,
				 length, MPA_PRIVATE_MAX);
	if (is_enhanced(header) && length < sizeof(struct enhanced_data))
		return error_set(error, "the enhanced %s lacks its IRD and ORD", name);
	return true;
}

static void decode_enhanced(const struct enhanced_data *data, struct mpa_startup *startup)
{
	uint16_t ird = rte_be_to_cpu_16(data->ird);
	uint16_t ord = rte_be_to_cpu_16(data->ord);

	startup->ird = ird & DEPTH_MASK;
	startup->ord = ord & DEPTH_MASK;
	startup->peer_to_peer = ird & IRD_PEER_TO_PEER;
	if (startup->peer_to_peer)
		startup->ready_types = (ird & IRD_READY_SEND ? MPA_READY_SEND : 0) |
				       (ord & ORD_READY_WRITE ? MPA_READY_WRITE : 0) |
				       (ord & ORD_READY_READ ? MPA_READY_READ : 0);
}

static void decode(struct reader frame, enum mpa_role sender, struct mpa_startup *startup)
{
	const struct startup_header *header = (const void *)read_span(&frame, sizeof(*header));

	*startup = (struct mpa_startup){
		.markers = header->flags & FLAG_MARKERS,
		.crc = header->flags & FLAG_CRC,
		.rejected = sender == MPA_RESPONDER && (header->flags & FLAG_REJECTED),
		.enhanced = is_enhanced(header),
		.ird = MPA_DEPTH_UNSTATED,
		.ord = MPA_DEPTH_UNSTATED,
	};
	if (startup->enhanced)
		decode_enhanced((const void *)read_span(&frame, sizeof(struct enhanced_data)),
				startup);
	startup->private_length = frame.left;
	read_bytes(&frame, startup->private_data, frame.left);
}

static bool collect(struct mpa_startup_parser *parser, struct reader *input, size_t total)
{
	if (parser->length < total) {
		size_t length = MIN(total - parser->length, input->left);

		read_bytes(input, parser->bytes + parser->length, length);
		parser->length += length;
	}
	return parser->length >= total;
}

enum mpa_startup_result mpa_startup_parse(struct mpa_startup_parser *parser, enum mpa_role sender,
					  struct reader *input, struct mpa_startup *startup,
					  struct error *error)
{
	const struct startup_header *header = (const void *)parser->bytes;
	bool has_header = collect(parser, input, sizeof(*header));

	/* Another protocol shows in its first bytes, and may never send a header's worth. */
	if (memcmp(header->key, frames[sender].key, MIN(parser->length, sizeof(header->key))) !=
	    0) {
		error_set(error, "the peer's first bytes are not an %s", frames[sender].name);
		return MPA_STARTUP_FOREIGN;
	}
	if (!has_header)
		return MPA_STARTUP_PARTIAL;
	if (!check_header(header, frames[sender].name, error))
		return MPA_STARTUP_INVALID;
	if (!collect(parser, input, sizeof(*header) + rte_be_to_cpu_16(header->private_length)))
		return MPA_STARTUP_PARTIAL;
	decode(reader_of(parser->bytes, parser->length), sender, startup);
	return MPA_STARTUP_WHOLE;
}

/* One type only, so that the responder knows what to expect. A Write costs both ends the least. */
static unsigned int choose_ready_type(unsigned int offered, unsigned int supported)
{
	unsigned int types = offered & supported ? offered & supported : supported;

	if (types & MPA_READY_WRITE)
		return MPA_READY_WRITE;
	return types & MPA_READY_READ ? MPA_READY_READ : MPA_READY_SEND;
}

/* RFC 6581 sections 9.1 and 9.2 */
struct mpa_startup mpa_startup_answer(const struct mpa_startup *request,
				      const struct mpa_startup *wishes)
{
	struct mpa_startup reply = *wishes;

	reply.crc = request->crc || wishes->crc;
	reply.enhanced = request->enhanced;
	reply.peer_to_peer = request->peer_to_peer;
	reply.ready_types = request->peer_to_peer
				    ? choose_ready_type(request->ready_types, wishes->ready_types)
				    : 0;
	reply.ird = request->ord == MPA_DEPTH_UNSTATED ? MPA_DEPTH_UNSTATED : wishes->ird;
	reply.ord = request->ird == MPA_DEPTH_UNSTATED ? MPA_DEPTH_UNSTATED
						       : MIN(wishes->ord, request->ird);
	return reply;
}
