/*
 * MPA framing and deframing on one core, in memory, beside a bare crc32_iscsi() over the same
 * FPDUs. Prints one JSON object for each FPDU size, with rates in Gbit/s.
 */
#include <isa-l/crc.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/macros.h"
#include "base/random.h"
#include "base/time.h"
#include "iwarp/mpa_frame.h"

#define TRAIN_BYTES 65000 /* what a sender frames at once */
#define TRAINS_PER_TRIAL 200
#define TRIALS 100 /* interleaved and short, so that the best of each is undisturbed */

struct train {
	uint8_t bytes[TRAIN_BYTES];
	size_t fpdu_size;
	size_t length;
	bool markers;
};

static void bare_crc(struct train *train)
{
	for (size_t at = 0; at < train->length; at += train->fpdu_size) {
		uint32_t crc = crc32_iscsi(train->bytes + at, (int)train->fpdu_size, ~0U);

		__asm__ volatile("" : : "r"(crc));
	}
}

static void frame(struct train *train)
{
	struct mpa_framing framing = {.crc = true, .markers = train->markers};

	for (train->length = 0; train->length + train->fpdu_size <= TRAIN_BYTES;)
		train->length += mpa_frame(&framing, train->bytes + train->length,
					   mpa_frame_room(&framing, train->fpdu_size));
}

static void deframe(struct train *train)
{
	static struct mpa_deframer deframer;
	struct reader input = reader_of(train->bytes, train->length);
	struct reader ulpdu;

	deframer.framing = (struct mpa_framing){.crc = true, .markers = train->markers};
	while (mpa_deframe(&deframer, &input, &ulpdu))
		;
	if (deframer.fault != IWARP_OK || deframer.buffered > 0)
		abort();
}

static const struct {
	const char *name;
	void (*run)(struct train *train);
	bool markers;
} cases[] = {
	/* Each deframes, or sums, what the one before has framed. */
	{"frame_markers", frame, true}, {"deframe_markers", deframe, true}, {"frame", frame, false},
	{"deframe", deframe, false},	{"crc32_iscsi", bare_crc, false},
};

static void measure(struct train *train)
{
	double best[ARRAY_SIZE(cases)] = {0};

	for (int trial = 0; trial < TRIALS; trial++) {
		for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
			uint64_t start_ns = clock_now_ns();

			train->markers = cases[i].markers;
			for (int repeat = 0; repeat < TRAINS_PER_TRIAL; repeat++)
				cases[i].run(train);

			double rate = 8.0 * (double)train->length * TRAINS_PER_TRIAL /
				      (double)(clock_now_ns() - start_ns);

			best[i] = MAX(best[i], rate);
		}
	}
	printf("{\"fpdu_size\": %zu", train->fpdu_size);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		printf(", \"%s\": %.1f", cases[i].name, best[i]);
	puts("}");
}

int main(void)
{
	static const size_t sizes[] = {1440, 8940};
	static struct train train;
	struct random random = random_seeded(1);

	random_fill(&random, train.bytes, sizeof(train.bytes));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		train.fpdu_size = sizes[i];
		measure(&train);
	}
	return 0;
}
