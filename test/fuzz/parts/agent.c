/*
 * The socket between a node and the agent in a `weft` command, from either side. The first byte
 * picks the victim, and the rest are all the letters that it gets before the socket is shut.
 */
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "fuzz/harness/target.h"
#include "lab/scratch.h"
#include "store/agent.h"
#include "store/agent_call.h"
#include "store/shipment.h"

#define LETTERS_MAX 8
#define FILE_TEXT "the text of a file"
#define READ_MAX 4096

enum victim {
	SENDING_NODE,
	PULLING_NODE,
	SENDING_AGENT,
	PULLING_AGENT,
	VICTIMS,
};

/* A letter is this byte and a piece. */
enum letter_flag {
	KIND_MASK = 7,
	RAW = 1 << 3,	      /* the piece has the envelope too */
	STAMPED = 1 << 4,     /* the offered file's stamp follows it */
	WITH_FILE = 1 << 5,   /* a descriptor of that file comes with it */
	WITH_FOLDER = 1 << 6, /* and one of something else */
	WITH_MANY = 1 << 7,
};

struct scene {
	struct scratch scratch;
	char *path; /* of the offered file */
	int file;
	struct stamp stamp;
};

static void send_letter(const struct scene *scene, int socket, uint8_t flags, struct reader piece)
{
	int folder = open(scene->scratch.path, O_RDONLY | O_CLOEXEC);
	struct writer body = {memory_copy(piece.data, piece.left), piece.left, piece.left};
	int fds[LOANS_MAX];
	size_t count = 0;

	if (flags & WITH_FILE)
		fds[count++] = scene->file;
	if (flags & WITH_FOLDER)
		fds[count++] = folder;
	while ((flags & WITH_MANY) && count < LOANS_MAX)
		fds[count++] = scene->file;
	if (flags & STAMPED)
		write_bytes(&body, &scene->stamp, sizeof(scene->stamp));
	if (flags & RAW)
		send(socket, body.data, body.length, MSG_NOSIGNAL);
	else
		letter_send(socket, flags & KIND_MASK, body.data, body.length, fds, count);
	free(body.data);
	close(folder);
}

static void send_letters(const struct scene *scene, int socket, struct reader input)
{
	for (unsigned int i = 0; i < LETTERS_MAX && input.left > 0; i++) {
		uint8_t flags = read_u8(&input);

		send_letter(scene, socket, flags, input_piece(&input));
	}
	shutdown(socket, SHUT_WR);
}

static bool ship(int agent, struct error *error)
{
	static const atomic_bool cancelled;
	struct shipment *shipment = shipment_new(agent, NULL, false, &cancelled, error);
	uint8_t data[READ_MAX];
	bool ok = shipment != NULL &&
		  shipment_read(shipment, 0, data, MIN(shipment->parcel.length, READ_MAX), error);

	shipment_free(shipment);
	return ok;
}

static bool pull(int agent, struct error *error)
{
	struct receiver *receiver = agent_receiver(agent, (struct parcel_size){1, 1});
	struct writer answer = {0};
	bool ok = receiver->write(receiver, (const uint8_t *)"", 1, error) &&
		  receiver->finish(receiver, &answer, error);

	receiver->free(receiver);
	free(answer.data);
	return ok;
}

static void write_to_node(const struct scene *scene, bool sends, struct reader input)
{
	struct error error = {""};
	int ends[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	send_letters(scene, ends[0], input);
	assert_true((sends ? ship : pull)(ends[1], &error) || error.text[0] != '\0');
	close(ends[0]);
	close(ends[1]);
}

/* It lends nothing but what the user named. */
static void write_to_agent(const struct scene *scene, bool sends, struct reader input)
{
	const struct selection selection = {.paths = (const char *const[]){scene->path},
					    .path_count = 1};
	struct letter reply = {0};
	struct error error;
	struct agent *agent = sends ? agent_send(&selection, NULL, &error)
				    : agent_receive("a", scene->scratch.path, &error);
	int socket = agent_take_socket(agent);

	send_letters(scene, socket, input);
	while (letter_receive(socket, &reply)) {
		for (size_t i = 0; i < reply.fd_count; i++)
			assert_true(sends && stamp_holds(&scene->stamp, reply.fds[i]));
		letter_close_fds(&reply);
	}
	free(reply.body.data);
	agent_free(agent);
	close(socket);
}

static void run(struct reader input)
{
	enum victim victim = read_u8(&input) % VICTIMS;
	struct scene scene;
	struct stat status;
	struct error error;

	assert_true(scratch_open(&scene.scratch, &error));
	scene.path = path_join(scene.scratch.path, "offered");
	scene.file = open(scene.path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR);
	assert_int_equal(write(scene.file, FILE_TEXT, sizeof(FILE_TEXT)), sizeof(FILE_TEXT));
	assert_int_equal(fstat(scene.file, &status), 0);
	scene.stamp = stamp_of(&status);
	if (victim < SENDING_AGENT)
		write_to_node(&scene, victim == SENDING_NODE, input);
	else
		write_to_agent(&scene, victim == SENDING_AGENT, input);
	close(scene.file);
	free(scene.path);
	scratch_close(&scene.scratch);
}

static void write_letter(struct writer *seed, uint8_t flags, const void *body, size_t length)
{
	write_u8(seed, flags);
	write_piece(seed, body, length);
}

static void write_letters(struct writer *seed, enum victim victim, const struct parcel *parcel)
{
	static const uint16_t empty_reply[] = {AGENT_VERSION, LETTER_DONE, 0, 0};
	const struct parcel_size size = {parcel->head.length, parcel->length};
	struct writer manifest = {0};

	manifest_encode(&parcel->manifest, &manifest);
	if (victim == SENDING_NODE) {
		write_letter(seed, LETTER_DONE | STAMPED, manifest.data, manifest.length);
		write_letter(seed, LETTER_DONE | WITH_FILE, "", 0);
	} else if (victim == PULLING_NODE) {
		write_letter(seed, RAW, empty_reply, sizeof(empty_reply));
		write_letter(seed, LETTER_DONE, "", 0);
		write_letter(seed, LETTER_DONE, FILE_TEXT, sizeof(FILE_TEXT));
	} else if (victim == SENDING_AGENT) {
		write_letter(seed, LETTER_DESCRIBE, "", 0);
		write_letter(seed, LETTER_LEND, &(uint32_t){1}, sizeof(uint32_t));
	} else {
		write_letter(seed, LETTER_BEGIN, &size, sizeof(size));
		write_letter(seed, LETTER_WRITE, parcel->head.data, parcel->head.length);
		write_letter(seed, LETTER_FINISH, "", 0);
	}
	free(manifest.data);
}

static void sow(struct seeds *seeds)
{
	const struct entry file = {.name = (char *)"a",
				   .kind = ENTRY_FILE,
				   .size = sizeof(FILE_TEXT),
				   .stored = sizeof(FILE_TEXT)};
	struct parcel parcel = {0};
	struct writer seed = {0};
	struct error error;

	assert_true(manifest_begin(&parcel.manifest, NULL, &error));
	assert_true(manifest_add(&parcel.manifest, &file, &error));
	parcel.contents = NEW_ARRAY(struct content, parcel.manifest.count);
	parcel_encode(&parcel);
	for (enum victim victim = 0; victim < VICTIMS; victim++) {
		write_u8(&seed, victim);
		write_letters(&seed, victim, &parcel);
		seeds_add_written(seeds, &seed);
	}
	parcel_release(&parcel);
}

const struct part agent_part = {run, sow, .has_edits = false};
