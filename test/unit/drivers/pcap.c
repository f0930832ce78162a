#include <pcap/pcap.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_ip.h>

#include "drivers/pcap/capture.h"
#include "drivers/pcap/pcap.h"
#include "port/pool.h"
#include "support/test.h"

#define OWN_MAC 1 /* the first byte; the rest are zero */
#define OTHER_MAC 2
#define FIRST_SECOND 1700000000

static struct world {
	char input[32];
	char output[32];
	pcap_dumper_t *writer;
	struct timers timers;
	struct pcap_port_config config;
	struct error error;
} world;

static int set_up(void **state UNUSED)
{
	pcap_t *format = pcap_open_dead(DLT_EN10MB, CAPTURE_FRAME_MAX);

	world = (struct world){"/tmp/weft-in-XXXXXX", "/tmp/weft-out-XXXXXX", .timers.now_ns = 5};
	world.writer = pcap_dump_fopen(format, fdopen(mkstemp(world.input), "w"));
	pcap_close(format);
	close(mkstemp(world.output));
	world.config = (struct pcap_port_config){
		.port = {.name = "p", .pools = pools_new_quota(1 << 20, 1 << 20)},
		.mac = {{OWN_MAC}},
		.input = world.input,
		.output = world.output,
		.timers = &world.timers,
	};
	return 0;
}

static int tear_down(void **state UNUSED)
{
	struct pool_usage usage[POOL_COUNT];

	pools_usage(world.config.port.pools, usage);
	assert_int_equal(usage[0].in_use + usage[1].in_use, 0);
	pools_free(world.config.port.pools);
	pcap_dump_close(world.writer);
	unlink(world.input);
	unlink(world.output);
	return 0;
}

/* A TCP segment, whose checksum only has the pseudo-header in it if it is `unfinished`. */
static void record(unsigned int microsecond, uint8_t from, size_t length, size_t captured,
		   bool unfinished)
{
	static uint8_t bytes[CAPTURE_FRAME_MAX] __rte_aligned(2) = {[12] = 0x08, [46] = 0x50};
	struct pcap_pkthdr header = {{FIRST_SECOND, microsecond}, captured, length};
	struct rte_ipv4_hdr ip = {.version_ihl = RTE_IPV4_VHL_DEF,
				  .total_length = htons(length - 14),
				  .next_proto_id = IPPROTO_TCP};
	uint16_t sum = unfinished ? rte_ipv4_phdr_cksum(&ip, 0) : 0;

	bytes[6] = from;
	memcpy(bytes + 14, &ip, sizeof(ip));
	memcpy(bytes + 50, &sum, sizeof(sum));
	pcap_dump((u_char *)world.writer, &header, bytes);
	pcap_dump_flush(world.writer);
}

static void frames_arrive_at_their_time_and_answers_are_written_in_it(void **state UNUSED)
{
	struct rte_mbuf *frames[4];
	struct capture_frame written;

	record(100, OWN_MAC, 60, 60, false);
	record(130, OTHER_MAC, 61, 61, false);
	record(90, OTHER_MAC, 65549, 65549, true);
	record(140, OWN_MAC, 60, 60, false);

	struct port *port = pcap_port_open(&world.config, &world.error);

	assert_int_equal(port->driver->receive(port, frames, 4), 0);
	assert_int_equal(pcap_port_next_ns(port), 30005);
	world.timers.now_ns = 30005;
	assert_int_equal(port->driver->receive(port, frames, 4), 2);
	assert_int_equal(pcap_port_next_ns(port), TIME_NEVER);
	assert_int_equal(frames[0]->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_MASK, 0);
	assert_true(frames[1]->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_GOOD);
	assert_int_equal(frames[1]->pkt_len, 65549);
	assert_int_equal(frames[1]->tso_segsz, 1460);
	rte_pktmbuf_free(frames[1]);

	world.timers.now_ns += 7;
	assert_int_equal(port->driver->send(port, 0, frames, 1), 1);
	assert_true(pcap_port_finish(port, &world.error));
	port->driver->close(port);

	struct capture *capture = capture_open(world.output, &world.error);

	assert_int_equal(capture_next(capture, &written, &world.error), CAPTURE_FRAME);
	assert_int_equal(written.length, 61);
	assert_int_equal(written.time_ns, FIRST_SECOND * SECOND_NS + 130007);
	assert_int_equal(capture_next(capture, &written, &world.error), CAPTURE_END);
	capture_close(capture);
}

static void expect_failure_at_the_end(const char *cause)
{
	struct port *port = pcap_port_open(&world.config, &world.error);

	assert_int_equal(pcap_port_next_ns(port), TIME_NEVER);
	assert_false(pcap_port_finish(port, &world.error));
	assert_non_null(strstr(world.error.text, cause));
	port->driver->close(port);
}

static void a_damaged_capture_is_named_with_its_frame(void **state UNUSED)
{
	record(0, OWN_MAC, 60, 60, false);
	record(1, OTHER_MAC, 1000, 96, false);
	expect_failure_at_the_end("frame 2: only 96 of its 1000 bytes");
	assert_return_code(truncate(world.input, 60), 0);
	expect_failure_at_the_end("frame 1: truncated");
	assert_return_code(truncate(world.input, 3), 0);
	assert_null(pcap_port_open(&world.config, &world.error));
	assert_non_null(strstr(world.error.text, "is not a pcap or pcapng capture"));
}

static void the_output_is_never_the_input_nor_lost_in_silence(void **state UNUSED)
{
	record(0, OWN_MAC, 60, 60, false);
	world.config.output = world.input;
	assert_null(pcap_port_open(&world.config, &world.error));
	world.config.output = "/dev/full";
	expect_failure_at_the_end("cannot write /dev/full: No space");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(frames_arrive_at_their_time_and_answers_are_written_in_it),
		TEST(a_damaged_capture_is_named_with_its_frame),
		TEST(the_output_is_never_the_input_nor_lost_in_silence),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
