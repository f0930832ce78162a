#include "support/courier.h"

#include <linux/capability.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "store/shipment.h"
#include "support/test.h"

#define CUT_MAX 300000
#define ROUNDS_MAX 6

static const char functions[] =
	"set -eu\n"
	"fill() { head -c \"$2\" /dev/urandom >\"$1\"; }\n"
	"spoil() { head -c \"$3\" /dev/urandom |\n"
	"  dd of=\"$1\" seek=\"$2\" oflag=seek_bytes conv=notrunc status=none; }\n"
	"list() { find \"$1\" -printf '%P %y %m %T@ %l\\n' | LC_ALL=C sort; }\n"
	"same() { diff -rq --no-dereference \"$1\" \"$2\"\n"
	"  diff <(list \"$1\") <(list \"$2\"); }\n";

void shell(const char *format, ...)
{
	va_list arguments;
	char *script;
	pid_t child;
	int status;

	va_start(arguments, format);
	assert_true(vasprintf(&script, format, arguments) >= 0);
	va_end(arguments);

	char *whole = string_format("%s%s", functions, script);
	const char *words[] = {"bash", "-c", whole, NULL};

	assert_int_equal(posix_spawnp(&child, words[0], NULL, NULL, (char **)words, environ), 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	if (status != 0)
		fail_msg("this failed: %s", script);
	free(whole);
	free(script);
}

void let_files_settle(void)
{
	struct timespec tick;

	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	tick.tv_nsec *= 3;
	nanosleep(&tick, NULL);
}

uint64_t process_io(const char *key)
{
	FILE *io = fopen("/proc/self/io", "re");
	char line[64];

	if (io == NULL)
		skip();
	do
		assert_non_null(fgets(line, sizeof(line), io));
	while (strncmp(line, key, strlen(key)) != 0);
	assert_int_equal(fclose(io), 0);
	return strtoull(line + strlen(key) + 1, NULL, 10);
}

/* Root would pass where a daemon's usual user is stopped by a mode. */
static void drop_privileges(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

	assert_int_equal(syscall(SYS_capset, &header, none), 0);
}

int courier_setup(void **state)
{
	struct courier *courier = NEW(struct courier);

	assert_true(scratch_open(&courier->scratch, &courier->error));
	assert_int_equal(chdir(courier->scratch.path), 0);
	drop_privileges();
	umask(S_IWGRP | S_IWOTH);
	assert_int_equal(mkdir("inbox", PERMISSIONS), 0);
	courier->inbox = (struct inbox){
		.path = "inbox", .mode = -1, .state = "receiver-state", .skip_sync = true};
	courier->random = random_seeded(1);
	*state = courier;
	return 0;
}

int courier_teardown(void **state)
{
	struct courier *courier = *state;

	assert_int_equal(chdir("/"), 0);
	scratch_close(&courier->scratch);
	free(courier);
	return 0;
}

/* Returns false if the delivery breaks off. */
static bool befall(struct courier *courier, uint8_t *byte)
{
	bool breaks_off = courier->breaks_off;

	if (courier->script != NULL)
		shell("%s", courier->script);
	*byte ^= courier->damages;
	courier->mishap_at = 0;
	courier->script = NULL;
	courier->damages = false;
	courier->breaks_off = false;
	return !breaks_off || error_set(&courier->error, "broke off");
}

static void check_repair(struct courier *courier, struct shipment *shipment,
			 struct receiver *receiver, uint64_t written)
{
	static uint8_t copies[2][CUT_MAX];
	uint64_t offset = random_below(&courier->random, written);
	size_t length = MIN(written - offset, CUT_MAX);

	assert_true(shipment_read(shipment, offset, copies[0], length, &courier->error));
	assert_true(receiver->read(receiver, offset, copies[1], length, &courier->error));
	assert_int_equal(memcmp(copies[0], copies[1], length), 0);
}

static bool carry(struct courier *courier, struct shipment *shipment, struct receiver *receiver,
		  struct writer *answer)
{
	static uint8_t data[CUT_MAX];
	const struct parcel *parcel = &shipment->parcel;
	bool calm = courier->mishap_at == 0;

	for (uint64_t offset = 0, length; offset < parcel->length; offset += length) {
		uint64_t mishap = parcel->head.length + courier->mishap_at;
		uint64_t limit = random_below(&courier->random, 2) == 0 ? CUT_MAX : 20;

		length = 1 + random_below(&courier->random, limit);
		length = MIN(length,
			     (offset < mishap ? MIN(mishap, parcel->length) : parcel->length) -
				     offset);
		if (!shipment_read(shipment, offset, data, length, &courier->error) ||
		    (courier->mishap_at > 0 && offset == mishap && !befall(courier, data)) ||
		    !receiver->write(receiver, data, length, &courier->error))
			return false;
		if (calm && random_below(&courier->random, 16) == 0)
			check_repair(courier, shipment, receiver, offset + length);
	}
	if (!receiver->finish(receiver, answer, &courier->error))
		return false;
	if (calm)
		check_repair(courier, shipment, receiver, parcel->length);
	return true;
}

static bool run_round(struct courier *courier, struct shipment *shipment, struct answer *answer)
{
	const struct parcel *parcel = &shipment->parcel;
	struct receiver *receiver = inbox_receive(
		&courier->inbox, (struct parcel_size){parcel->head.length, parcel->length},
		shipment->cancelled);
	struct writer bytes = {0};
	bool ok = carry(courier, shipment, receiver, &bytes);
	struct reader reader = reader_of(bytes.data, bytes.length);

	receiver->free(receiver);
	answer_release(answer);
	free(answer_read_folder(&reader).path);
	answer_decode(answer, &parcel->manifest, &reader);
	assert_true(!ok || reader_done(&reader));
	free(bytes.data);
	courier->rounds++;
	courier->changed = answer->changed;
	courier->sent += manifest_bytes_in(&parcel->manifest, &parcel->sent);
	return ok;
}

static bool ship(struct courier *courier, struct shipment *shipment)
{
	struct answer answer = {0};
	struct range_set pieces = {0};
	bool ok = run_round(courier, shipment, &answer);

	for (unsigned int round = 1; ok && !answer_needs_nothing(&answer); round++) {
		assert_true(round < ROUNDS_MAX);
		ok = shipment_plan(shipment, &answer, &courier->error);
		if (ok && courier->dry_run && !shipment->comparing) {
			shipment_select(shipment, &answer, &pieces);
			courier->sent += manifest_bytes_in(&shipment->parcel.manifest, &pieces);
			break;
		}
		ok = ok && run_round(courier, shipment, &answer);
	}
	range_set_release(&pieces);
	answer_release(&answer);
	return ok;
}

bool courier_deliver(struct courier *courier, struct selection selection)
{
	static const atomic_bool cancelled;
	struct agent *agent = agent_send(&selection, NULL, &courier->error);
	bool ok = agent != NULL;

	courier->rounds = 0;
	courier->sent = 0;
	if (!ok)
		return false;

	int socket = agent_take_socket(agent);

	for (bool more = true; ok && more;) {
		struct shipment *shipment = shipment_new(socket, "sender-state", courier->dry_run,
							 &cancelled, &courier->error);

		ok = shipment != NULL && ship(courier, shipment);
		more = ok && shipment->parcel.manifest.series.more;
		shipment_free(shipment);
	}
	close(socket);
	agent_free(agent);
	return ok;
}

void courier_expect(struct courier *courier, struct selection selection)
{
	if (!courier_deliver(courier, selection))
		fail_msg("%s", courier->error.text);
}

void courier_expect_error(struct courier *courier, struct selection selection, const char *words)
{
	if (courier_deliver(courier, selection))
		fail_msg("it was not refused with \"%s\"", words);
	if (strstr(courier->error.text, words) == NULL)
		fail_msg("\"%s\" lacks \"%s\"", courier->error.text, words);
}
