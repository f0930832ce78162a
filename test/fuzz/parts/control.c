/*
 * What a user types, and what reaches a daemon's socket. The first byte chooses. Typed text is a
 * script, and after a NUL comes the content of any file that it names.
 */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "base/limits.h"
#include "base/memory.h"
#include "base/text.h"
#include "control/call.h"
#include "control/connection.h"
#include "control/node_list.h"
#include "control/request.h"
#include "control/script.h"
#include "control/text_file.h"
#include "fuzz/harness/target.h"

#define NO_SOCKET (-2)

enum entrance {
	TYPED = 'T',
	SOCKET = 'S',
};

DECLARE_WRAP(recvmsg);
DECLARE_WRAP(text_file_read);

static struct reader rest; /* of the input */

/* Each read yields one piece of the input. */
ssize_t WRAPPED(recvmsg)(int fd, struct msghdr *packet, int flags)
{
	if (fd != NO_SOCKET)
		return REAL(recvmsg)(fd, packet, flags);

	struct reader piece = input_piece(&rest);

	memcpy(packet->msg_iov->iov_base, piece.data, piece.left);
	packet->msg_controllen = 0;
	return (ssize_t)piece.left;
}

/* No input reads a file of this machine. */
char *WRAPPED(text_file_read)(const char *path, struct error *error)
{
	return REAL(text_file_read)(is_input_file(path) ? path : input_file(rest), error);
}

static void check_nodes(const char *text)
{
	struct node_list list = {0};
	struct node_list again = {0};
	struct writer writer = {0};
	struct error error;

	if (node_list_add(&list, text, &error)) {
		assert_in_range(list.count, 1, NODES_MAX);
		node_list_write(&list, &writer);

		struct reader reader = reader_of(writer.data, writer.length);

		node_list_read(&again, &reader);
		assert_true(reader_done(&reader));
		assert_int_equal(again.count, list.count);
	}
	free(writer.data);
	node_list_release(&again);
	node_list_release(&list);
}

static void check_value(const struct parameter *parameter, const struct value *value)
{
	if (parameter->kind == VALUE_NODES)
		for (size_t i = 0; i < value->count; i++)
			check_nodes(value->texts[i]);
	if (value->count > 0 && parameter->kind >= VALUE_SIZE && parameter->kind != VALUE_PERCENT)
		assert_in_range(value->number, parameter->low,
				parameter->high != 0 ? parameter->high : UINT64_MAX);
	assert_true(value->fraction >= 0 && value->fraction <= 1);
}

/* The node must make the same of the words as `weft` did. */
static void check_invocation(const struct invocation *invocation)
{
	struct writer writer = {0};
	struct invocation again;
	struct error error;

	request_write(&writer, invocation);

	struct reader reader = reader_of(writer.data, writer.length);

	assert_true(request_read(&reader, &again, &error));
	assert_true(reader_done(&reader));
	assert_int_equal(again.id, invocation->id);
	for (size_t i = 0; i < OPTION_COUNT; i++)
		check_value(&option_table[i], &again.options[i]);
	invocation_release(&again);
	free(writer.data);
}

static void check_escaped(const char *text)
{
	char *escaped = text_escape(text);
	json_t *string = json_string(escaped);

	assert_non_null(string);
	assert_null(strpbrk(escaped, "\033\r\n\a\b"));
	json_decref(string);
	free(escaped);
}

static void type_statement(const struct statement *statement)
{
	struct invocation invocation;
	struct error error = {""};

	if (invocation_parse(&invocation, (const char *const *)statement->words, statement->count,
			     &error))
		check_invocation(&invocation);
	else
		assert_string_not_equal(error.text, "");
	check_escaped(error.text);
	invocation_release(&invocation);
}

static void type_script(void)
{
	char *text = input_text(&rest);
	struct script script;
	struct error error;

	if (script_parse(&script, text, &error))
		for (size_t i = 0; i < script.count; i++)
			type_statement(&script.statements[i]);
	script_release(&script);
	free(text);
}

struct listener {
	struct carrier carrier;
	struct call *call; /* NULL once it has ended */
	unsigned int verdicts;
};

static void cancel_command(void *call, const char *cause)
{
	call_fail(call, "%s", cause);
}

static void start_command(void *context UNUSED, struct call *call, struct reader attachment)
{
	struct node_list list = {0};

	node_list_read(&list, &attachment);
	node_list_release(&list);
	call_on_cancel(call, cancel_command, call);
}

static bool hear(struct carrier *carrier, const struct message *message)
{
	CONTAINER_OF(carrier, struct listener, carrier)->verdicts +=
		message->kind == MESSAGE_FAILURE;
	return true;
}

static void hear_end(struct carrier *carrier)
{
	CONTAINER_OF(carrier, struct listener, carrier)->call = NULL;
}

/* Whatever comes, the call ends, and says so once. */
static void serve_socket(void)
{
	struct listener listener = {.carrier = {hear, hear_end}};
	enum connection_state state = CONNECTION_EMPTY;
	struct connection connection;
	struct message message;
	struct error error;

	listener.call = call_new(&listener.carrier, start_command, NULL);
	connection_init(&connection, NO_SOCKET);
	while (listener.call != NULL && state != CONNECTION_CLOSED && state != CONNECTION_BROKEN) {
		state = connection_receive(&connection, &message, &error);
		if (state == CONNECTION_MESSAGE)
			call_receive(listener.call, &message);
	}
	if (listener.call != NULL)
		call_cancel(listener.call, "the client left");
	assert_null(listener.call);
	assert_int_equal(listener.verdicts, 1);
	connection_release(&connection);
}

static void run(struct reader input)
{
	rest = input;
	if (read_u8(&rest) == SOCKET)
		serve_socket();
	else
		type_script();
}

static void write_option(struct writer *seed, const struct parameter *option)
{
	static const char *const samples[] = {
		[VALUE_NODES] = "n[01-3],@f", [VALUE_SIZES] = "64-1M,3", [VALUE_SIZE] = "4k",
		[VALUE_RATE] = "1.5gbit",     [VALUE_DURATION] = "5ms",	 [VALUE_PERCENT] = "1%",
	};
	const char *sample = samples[option->kind] != NULL ? samples[option->kind] : "2";
	char *text = option->kind == VALUE_FLAG
			     ? string_format(" --%s", option->name)
			     : string_format(" --%s='%s'", option->name,
					     option->choices ? option->choices[0] : sample);

	write_bytes(seed, text, strlen(text));
	free(text);
}

static void sow_typed(struct seeds *seeds, const struct command *command)
{
	static const char file[] = "\0# hosts\r\nn7 slots=2\nr[1-2]n[1,5]:4\n";
	struct writer seed = {0};

	write_u8(&seed, TYPED);
	write_bytes(&seed, command->name, strlen(command->name));
	for (size_t i = 0; i < command_argument_count(command); i++)
		write_bytes(&seed, " 2", 2);
	for (size_t i = 0; i < COMMAND_OPTIONS_MAX && command->options[i] != OPTION_NONE; i++)
		write_option(&seed, &option_table[command->options[i]]);
	write_bytes(&seed, file, sizeof(file) - 1);
	seeds_add_written(seeds, &seed);
}

static void sow_socket(struct seeds *seeds)
{
	static const char *const words[] = {"cast", "file", "--to", "n2"};
	struct writer request = {0};
	struct writer frames = {0};
	struct writer seed = {0};
	struct invocation invocation;
	struct node_list list = {0};
	struct error error;

	assert_true(invocation_parse(&invocation, words, ARRAY_SIZE(words), &error));
	assert_true(node_list_add(&list, "n[2-3]", &error));
	request_write(&request, &invocation);
	node_list_write(&list, &request);
	write_u32(&frames, (uint32_t)request.length);
	write_u8(&frames, MESSAGE_REQUEST);
	write_bytes(&frames, request.data, request.length);
	write_u32(&frames, 0);
	write_u8(&frames, MESSAGE_CANCEL);
	write_u8(&seed, SOCKET);
	write_piece(&seed, frames.data, 3);
	write_piece(&seed, frames.data + 3, frames.length - 3);
	seeds_add_written(seeds, &seed);
	free(frames.data);
	free(request.data);
	node_list_release(&list);
	invocation_release(&invocation);
}

static void sow(struct seeds *seeds)
{
	for (size_t i = 0; i < COMMAND_COUNT; i++)
		sow_typed(seeds, &command_table[i]);
	sow_socket(seeds);
}

const struct part control_part = {run, sow, .has_edits = false};
