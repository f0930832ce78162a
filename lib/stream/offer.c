#include "stream/offer.h"

#include <assert.h>
#include <endian.h>
#include <stdlib.h>

#include "base/text.h"

#define MAGIC 0x4d534d50 /* "MSMP" */

static void write_preamble(struct writer *writer)
{
	write_u32(writer, MAGIC);
	write_u8(writer, STREAM_VERSION);
}

static bool read_preamble(struct reader *reader)
{
	return read_u32(reader) == MAGIC && read_u8(reader) == STREAM_VERSION;
}

static void write_flight(struct writer *writer, const struct reader *flight)
{
	if (flight->left > 0)
		write_bytes(writer, flight->data, flight->left);
}

static void write_parties(struct writer *writer, const struct parties *parties)
{
	write_u64(writer, parties->association_id);
	write_u64(writer, parties->initiator_incarnation);
	write_u8(writer, parties->initiator_lcore);
	write_u32(writer, parties->serial);
	write_u32(writer, parties->oldest);
	write_string(writer, parties->initiator);
	write_string(writer, parties->responder);
}

/* Takes over the writer. */
static struct mpa_startup startup_of(struct writer *private_data)
{
	struct mpa_startup startup = {.crc = true, .private_length = private_data->length};

	assert(private_data->length <= MPA_PRIVATE_MAX);
	memcpy(startup.private_data, private_data->data, private_data->length);
	free(private_data->data);
	return startup;
}

/* FPDUs move between paths as they are, so all paths must frame them alike. */
static bool frames_alike(const struct mpa_startup *startup)
{
	return startup->crc && !startup->markers && !startup->enhanced;
}

struct mpa_startup path_offer_encode(const struct path_offer *offer)
{
	struct writer writer = {0};

	write_preamble(&writer);
	write_parties(&writer, &offer->parties);
	write_flight(&writer, &offer->flight);
	return startup_of(&writer);
}

bool path_offer_decode(const struct mpa_startup *request, struct path_offer *offer)
{
	struct reader reader = reader_of(request->private_data, request->private_length);
	struct parties *parties = &offer->parties;
	struct error error;

	if (!frames_alike(request) || !read_preamble(&reader))
		return false;
	parties->association_id = read_u64(&reader);
	parties->initiator_incarnation = read_u64(&reader);
	parties->initiator_lcore = read_u8(&reader);
	parties->serial = read_u32(&reader);
	parties->oldest = read_u32(&reader);
	read_string(&reader, parties->initiator, sizeof(parties->initiator));
	read_string(&reader, parties->responder, sizeof(parties->responder));
	offer->flight = reader;
	return !reader.failed && text_check_node_name(parties->initiator, &error);
}

struct mpa_startup path_answer_encode(const struct path_answer *answer)
{
	struct writer writer = {0};

	write_preamble(&writer);
	write_u8(&writer, answer->verdict);
	write_u64(&writer, answer->incarnation);
	write_flight(&writer, &answer->flight);

	struct mpa_startup reply = startup_of(&writer);

	reply.rejected = answer->verdict != VERDICT_ACCEPTED;
	return reply;
}

bool path_answer_decode(const struct mpa_startup *reply, struct path_answer *answer)
{
	struct reader reader = reader_of(reply->private_data, reply->private_length);

	if (!frames_alike(reply) || !read_preamble(&reader))
		return false;
	answer->verdict = read_u8(&reader);
	answer->incarnation = read_u64(&reader);
	answer->flight = reader;
	return !reader.failed && answer->verdict < VERDICT_COUNT &&
	       reply->rejected == (answer->verdict != VERDICT_ACCEPTED);
}

void greeting_encode(const struct greeting *greeting, struct writer *ulpdu)
{
	write_preamble(ulpdu);
	write_u32(ulpdu, greeting->path_number);
	write_bytes(ulpdu, &greeting->proof, sizeof(greeting->proof));
	write_flight(ulpdu, &greeting->flight);
}

bool greeting_decode(const uint8_t *ulpdu, size_t length, struct greeting *greeting)
{
	struct reader reader = reader_of(ulpdu, length);

	if (!read_preamble(&reader))
		return false;
	greeting->path_number = read_u32(&reader);
	read_bytes(&reader, &greeting->proof, sizeof(greeting->proof));
	greeting->flight = reader;
	return !reader.failed;
}

struct secret parties_bind(const struct parties *parties, uint64_t responder_incarnation,
			   const struct secret *exported)
{
	struct writer context = {0};

	write_parties(&context, parties);
	write_u64(&context, responder_incarnation);

	struct secret secret =
		secret_derive(exported, "weft association", context.data, context.length);

	free(context.data);
	return secret;
}

struct secret greeting_proof(const struct secret *secret, uint32_t path_number)
{
	uint32_t context = htobe32(path_number);

	return secret_derive(secret, "weft path", &context, sizeof(context));
}
