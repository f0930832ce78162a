#include "fuzz/harness/play.h"

#include <sys/stat.h>

#include "fuzz/harness/taps.h"
#include "fuzz/harness/unseal.h"
#include "topology/load.h"

/* A peer that lies may keep a command waiting for ever. Then all nodes are killed. */
#define PATIENCE_NS (1500 * MILLISECOND_NS)
#define SMALL_SIZE 100
#define LARGE_SIZE 70000

enum mishap_kind {
	CUT,
	SILENCE,
	MEND,
	KILL,
	RESTART,
	MISHAP_KINDS,
};

struct stage_hand {
	struct lab *lab;
	const struct play *play;
	struct timer curtain;
	struct timer mishap;
	uint32_t due[EDITS_MAX];
	size_t due_count;
};

DECLARE_WRAP(lab_settle);

static struct stage_hand hand;

static void befall(struct reader choices)
{
	struct lab_member *member = &hand.lab->members[read_u8(&choices) % hand.lab->size];
	unsigned int port = read_u8(&choices) % member->port_count;
	enum mishap_kind kind = read_u8(&choices) % MISHAP_KINDS;

	if (kind < KILL)
		lab_set_cable(member, port,
			      kind == CUT    ? WIRE_NO_CARRIER
			      : kind == MEND ? WIRE_WHOLE
					     : WIRE_SILENT);
	else
		lab_kill(member);
	if (kind == RESTART)
		lab_revive(member);
}

static void on_mishaps(void *context UNUSED)
{
	while (hand.due_count > 0) {
		uint32_t value = hand.due[--hand.due_count];

		befall(reader_of(&value, sizeof(value)));
	}
}

static void plan_mishap(void *context UNUSED, uint32_t value)
{
	hand.due[hand.due_count++] = value;
	timer_set_after(&hand.mishap, 0);
}

/* It falls again, as the last words of a dying node may bring a mishap that restarts it. */
static void on_curtain(void *context UNUSED)
{
	timer_set_after(&hand.curtain, PATIENCE_NS);
	for (size_t i = 0; i < hand.lab->size; i++)
		lab_kill(&hand.lab->members[i]);
}

static void raise_curtain(void)
{
	const struct play *play = hand.play;
	struct lab *lab = hand.lab;

	for (size_t i = 0; play->datagrams != 0 && i < lab->size; i++)
		for (unsigned int port = 0; port < lab->members[i].port_count; port++)
			tap_port(lab->members[i].ports[port], TAP_DATAGRAMS, play->datagrams);
	tap_streams(play->services);
	timer_init(&hand.mishap, &lab->timers, on_mishaps, NULL);
	timer_init(&hand.curtain, &lab->timers, on_curtain, NULL);
	timer_set_after(&hand.curtain, PATIENCE_NS);
	meddler_start(play->span, plan_mishap, NULL);
}

/* The one moment at which typed_lab_new() has nodes that have not yet spoken. */
bool WRAPPED(lab_settle)(struct lab *lab)
{
	hand.lab = lab;
	if (hand.play->from_start)
		raise_curtain();
	return REAL(lab_settle)(lab) || meddler.disturbed;
}

static struct topology *topology_of(const char *text)
{
	struct error error;

	return topology_is_shape(text) ? topology_generate(text, &error)
				       : topology_import(text, "play", &error);
}

void play_run(const struct play *plays, size_t count, struct reader input)
{
	const struct play *play = &plays[meddler_open(input) % count];
	struct lab_config config = lab_defaults(topology_of(play->topology));

	unsealed = true;
	hand = (struct stage_hand){.play = play};
	config.log = getenv("WEFT_LOG") != NULL ? stderr : NULL;

	struct typed_lab *typed = typed_lab_new(config);

	if (play->has_files) {
		assert_int_equal(mkdir("d", S_IRWXU), 0);
		typed_lab_make_file(typed, PLAY_SMALL_FILE, SMALL_SIZE);
		typed_lab_make_file(typed, PLAY_LARGE_FILE, LARGE_SIZE);
	}
	if (!play->from_start)
		raise_curtain();
	if (play->act != NULL)
		play->act(typed->lab);
	if (typed_lab_run(typed, play->commands) != EXIT_WORKED && !meddler.disturbed)
		fail_msg("\"%s\" failed:\n%s%s", play->commands, typed->out, typed->err);
	assert_null(strchr(typed->out, '\033'));
	assert_null(strchr(typed->err, '\033'));
	meddler_stop();
	timer_cancel(&hand.curtain);
	timer_cancel(&hand.mishap);
	typed_lab_free(typed);
}
