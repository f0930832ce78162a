/* Wrong keys, altered packets and recordings deliver nothing, and a counter says why. */
#include <rte_ip.h>
#include <rte_tcp.h>

#include "stream/stream_private.h"
#include "support/talk.h"
#include "support/test.h"

static const struct talker model = {.to_send = 100, .size = 5000};

static struct association *association_of(const struct talk *talk, unsigned int host)
{
	return talk->hosts[host][0].streams->associations;
}

static void another_key_opens_no_stream(void **state UNUSED)
{
	struct talk *talk = talk_new((struct fixture_config){.rails = 2});

	talk->hosts[1][0].streams->keys.first.bytes[0] ^= 1;

	struct talker *near = talk_open(talk, 0, "n2", 0, model);

	TALK_AWAIT(talk, near->stream == NULL, MILLISECOND_NS);
	assert_string_equal(near->cause, "n2 has another cluster key");
	assert_int_equal(talk_counter(talk, 1, "stream.drop_wrong_key"), 2);
	assert_int_equal(talk->accepted_count, 0);
	talk_free(talk);
}

static void keys_are_renewed_while_paths_overtake_each_other(void **state UNUSED)
{
	struct talk *talk = talk_new((struct fixture_config){.rails = 2, .link.loss = 0.02});
	struct talker *near = talk_open(talk, 0, "n2", 0, (struct talker){.size = model.size});

	talk->model.size = model.size;

	struct talker *far = talk_accepted(talk, 1);
	struct records *sender = &association_of(talk, 0)->records;
	struct records *receiver = &association_of(talk, 1)->records;

	/* The low bits of both the epoch and the number wrap. */
	fixture_run(talk->fixture, SECOND_NS);
	sender->epoch_records = 10;
	sender->next_number = receiver->received = UINT32_MAX - 1000;
	near->to_send = 3000;
	talker_send(near);
	TALK_AWAIT(talk, far->received == near->to_send, SECOND_NS);
	assert_true(receiver->newest_epoch > UINT8_MAX);
	assert_int_equal(talk_counter(talk, 1, "stream.drop_forged"), 0);
	talk_free(talk);
}

static void every_bit_of_a_record_is_authenticated(void **state UNUSED)
{
	static const struct secret secret = {{1}};
	struct records sender, receiver;
	uint8_t record[RECORD_OVERHEAD + 9] = {0}, content[RECORD_CONTENT_MAX];
	struct reader chunks;

	records_init(&sender, &secret, true);
	records_init(&receiver, &secret, false);
	record_seal(&sender, RECORD_RELIABLE, record, 4, (const uint8_t *)"text", 5);
	assert_null(memmem(record, sizeof(record), "text", 4));
	for (size_t bit = 0; bit < 8 * sizeof(record); bit++) {
		record[bit / 8] ^= 1 << bit % 8;
		assert_int_equal(record_open(&receiver, record, sizeof(record), content, &chunks),
				 RECORD_FORGED);
		record[bit / 8] ^= 1 << bit % 8;
	}
	for (size_t length = 0; length < sizeof(record); length++)
		assert_int_equal(record_open(&receiver, record, length, content, &chunks),
				 RECORD_FORGED);
	assert_int_equal(record_open(&sender, record, sizeof(record), content, &chunks),
			 RECORD_FORGED);
	assert_int_equal(record_open(&receiver, record, sizeof(record), content, &chunks),
			 RECORD_NEW);
	assert_string_equal((const char *)chunks.data + 4, "text");
	assert_int_equal(record_open(&receiver, record, sizeof(record), content, &chunks),
			 RECORD_DUPLICATE);
	records_release(&sender);
	records_release(&receiver);
}

/* Sends a record that nobody sealed on n1's first path, as an FPDU with a good or a bad CRC. */
static void slip_in(struct talk *talk, bool good_crc)
{
	struct path *path = TAILQ_FIRST(&association_of(talk, 0)->paths);
	struct mpa_train train;
	size_t room;

	assert_true(mpa_train_start(&train, path->mpa, 100));

	uint8_t *record = mpa_train_next(&train, 100, &room);

	memset(record, 0, 100);
	record[0] = STREAM_VERSION;
	mpa_train_add(&train, 100);
	record[50] ^= !good_crc;
	mpa_send(path->mpa, train.mbuf);
}

static void an_altered_packet_costs_its_path_and_no_data(void **state UNUSED)
{
	for (int good_crc = 0; good_crc < 2; good_crc++) {
		struct talk *talk = talk_new((struct fixture_config){0});

		talk->model.size = model.size;
		talk_open(talk, 0, "n2", 0, model);

		struct talker *far = talk_accepted(talk, 1);

		slip_in(talk, good_crc);
		TALK_AWAIT(talk, far->received == model.to_send, SECOND_NS);
		assert_int_equal(
			talk_counter(talk, 1,
				     good_crc ? "stream.drop_forged" : "stream.drop_bad_crc"),
			1);
		assert_int_equal(talk_counter(talk, 1, "stream.paths"), 2);
		talk_free(talk);
	}
}

/* Collects the payload of real TCP from a sender that loses nothing. */
static bool record_frame(void *context, const uint8_t *frame, size_t length UNUSED)
{
	const struct rte_ether_hdr *ether = (const void *)frame;
	const struct rte_ipv4_hdr *ip = (const void *)(ether + 1);
	const struct rte_tcp_hdr *tcp = (const void *)(ip + 1);

	if (ether->ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV4) &&
	    ip->next_proto_id == IPPROTO_TCP) {
		size_t header = (size_t)(tcp->data_off >> 4) * 4;
		size_t payload = rte_be_to_cpu_16(ip->total_length) - sizeof(*ip) - header;

		if (payload > 0)
			write_bytes(context, (const uint8_t *)tcp + header, payload);
	}
	return true;
}

static void ignore(void *context UNUSED)
{
}

static void ignore_bytes(void *context UNUSED, const uint8_t *data UNUSED, size_t length UNUSED)
{
}

static void ignore_end(void *context UNUSED, const char *cause UNUSED)
{
}

/* Says the tape to n2 on a new connection, and waits for the Reply where an initiator would. */
static void play(struct talk *talk, const struct writer *tape)
{
	static const struct tcp_handlers handlers = {ignore, ignore_bytes, ignore, ignore,
						     ignore_end};
	const struct tcp_address to = {fixture_endpoint(&talk->fixture->hosts[1], 0),
				       .tcp_port = STREAM_TCP_PORT};
	struct tcp_connection *connection =
		tcp_connect(talk->hosts[0][0].tcp, &to, &handlers, NULL);
	struct reader private_length = reader_of(tape->data + MPA_STARTUP_HEADER_SIZE - 2, 2);
	const size_t cuts[] = {0, MPA_STARTUP_HEADER_SIZE + read_u16(&private_length),
			       tape->length};

	for (size_t i = 0; i < 2 && cuts[i] < tape->length; i++) {
		size_t length = cuts[i + 1] - cuts[i];
		struct rte_mbuf *mbuf = pool_take(talk->fixture->hosts[0].pools, length);

		fixture_run(talk->fixture, MILLISECOND_NS);
		memcpy(rte_pktmbuf_append(mbuf, length), tape->data + cuts[i], length);
		tcp_write(connection, mbuf);
	}
	fixture_run(talk->fixture, MILLISECOND_NS);
}

static void a_recording_played_again_delivers_nothing(void **state UNUSED)
{
	struct talk *talk = talk_new((struct fixture_config){0});
	struct writer tape = {0};

	wire_tap(talk_port(talk, 0, 0), WIRE_SENT, record_frame, &tape);
	talk->model.size = 100;
	talk_open(talk, 0, "n2", 0, (struct talker){.to_send = 1, .size = 100});

	struct talker *far = talk_accepted(talk, 1);

	wire_tap(talk_port(talk, 0, 0), WIRE_SENT, NULL, NULL);
	play(talk, &tape);
	assert_int_equal(talk_counter(talk, 1, "stream.drop_unproven"), 1);
	assert_non_null(far->stream);

	talk_stop(talk, 1);
	talk_start(talk, 1);

	uint64_t before = talk_counter(talk, 1, "stream.drop_unproven");

	play(talk, &tape);
	assert_int_equal(talk_counter(talk, 1, "stream.drop_unproven"), before + 1);
	assert_null(association_of(talk, 1));
	assert_int_equal(talk->accepted_count, 1);
	assert_int_equal(far->received, 1);
	free(tape.data);
	talk_free(talk);
}

static void a_plain_iwarp_peer_is_refused(void **state UNUSED)
{
	struct talk *talk = talk_new((struct fixture_config){0});
	uint8_t frame[MPA_STARTUP_MAX];
	struct writer request = {
		.data = frame,
		.length = mpa_startup_encode(&(struct mpa_startup){.crc = true}, MPA_INITIATOR,
					     frame),
	};

	play(talk, &request);
	assert_int_equal(talk_counter(talk, 1, "stream.drop_offer"), 1);
	assert_int_equal(talk->hosts[1][0].streams->unproven, 0);
	talk_free(talk);
}

/* A peer that has the key and a fault. ASan and the pools' count are the judges too. */
static void rubbish_under_the_right_key_is_survived(void **state UNUSED)
{
	static const struct demand demand = {PUSH_URGENT, .least = 100, .bytes = 100};
	struct talk *talk = talk_new((struct fixture_config){0});
	struct random *random = &talk->fixture->random;

	for (unsigned int run = fixture_seeds(200); run > 0; run--) {
		struct talker *near = talk_open(talk, 0, "n2", 0, (struct talker){0});

		fixture_run(talk->fixture, MILLISECOND_NS);
		if (near->stream == NULL)
			continue;

		struct association *association = near->stream->association;
		size_t length = random_below(random, 60), room;
		uint8_t *chunk = packer_reserve(association, &demand, &room);
		enum chunk_type type = random_below(random, CHUNK_TYPES + 1);

		if (chunk == NULL)
			continue;
		random_fill(random, chunk, demand.least);
		chunk_encode(chunk, type, near->stream->id + random_below(random, 2),
			     random_below(random, 3), length + (run % 8 == 0));
		packer_commit(association, sizeof(struct chunk_header) + length, NULL, 0);
		fixture_run(talk->fixture, SECOND_NS);
	}
	assert_int_not_equal(talk_counter(talk, 1, "stream.drop_malformed"), 0);
	for (size_t i = 0; i < talk->accepted_count; i++)
		assert_int_equal(talk->accepted[i]->received, 0);
	talk_free(talk);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(another_key_opens_no_stream),
		cmocka_unit_test(keys_are_renewed_while_paths_overtake_each_other),
		cmocka_unit_test(every_bit_of_a_record_is_authenticated),
		cmocka_unit_test(an_altered_packet_costs_its_path_and_no_data),
		cmocka_unit_test(a_recording_played_again_delivers_nothing),
		cmocka_unit_test(a_plain_iwarp_peer_is_refused),
		cmocka_unit_test(rubbish_under_the_right_key_is_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
