#include "store/agent.h"

#include <errno.h>
#include <libgen.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/folder.h"
#include "base/memory.h"
#include "store/agent_socket.h"
#include "store/file.h"
#include "store/receiver.h"
#include "store/segments.h"
#include "store/tree.h"

struct agent {
	int socket;
	int node_socket;
	pthread_t thread;
	atomic_bool cancelled;
	/* It has one of these three. */
	struct tree *tree;
	struct segments *segments;
	struct inbox folder;
	char *folder_path;
	unsigned int made_folders; /* how many of its last names did not exist */
	char *pulled_name;
	struct receiver *receiver; /* of the pulled parcel in hand */
};

static bool describe(struct agent *agent, struct letter *reply, struct error *error)
{
	if (agent->segments != NULL && !segments_advance(agent->segments, agent->socket, error))
		return false;

	const struct manifest *manifest =
		agent->segments != NULL ? &agent->segments->manifest : &agent->tree->manifest;

	manifest_encode(manifest, &reply->body);
	for (uint32_t i = 0; i < manifest->count; i++)
		if (manifest->entries[i].kind == ENTRY_FILE)
			write_bytes(&reply->body, &manifest->entries[i].stamp,
				    sizeof(struct stamp));
	return true;
}

static int open_entry(struct agent *agent, uint32_t index, struct error *error)
{
	if (agent->tree != NULL)
		return tree_open(agent->tree, index, error);

	int fd = fcntl(agent->segments->current, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		error_errno(error, "cannot pass on standard input");
	return fd;
}

static bool lend(struct agent *agent, struct reader *question, struct letter *reply,
		 struct error *error)
{
	while (question->left >= sizeof(uint32_t) && reply->fd_count < LOANS_MAX) {
		uint32_t index;

		read_bytes(question, &index, sizeof(index));

		int fd = open_entry(agent, index, error);

		if (fd < 0)
			return false;
		reply->fds[reply->fd_count++] = fd;
	}
	return true;
}

static void end_parcel(struct agent *agent)
{
	if (agent->receiver != NULL)
		agent->receiver->free(agent->receiver);
	agent->receiver = NULL;
}

static unsigned int count_missing(const char *folder)
{
	char *copy = string_copy(folder);
	unsigned int count = 0;

	for (char *path = copy;
	     access(path, F_OK) != 0 && errno == ENOENT && name_is_allowed(basename(path));
	     path = dirname(path))
		count++;
	free(copy);
	return count;
}

static bool make_folder(struct agent *agent, const char *folder, struct error *error)
{
	unsigned int missing = count_missing(folder);

	agent->made_folders = MAX(agent->made_folders, missing);
	return make_folders(folder, PERMISSIONS) ||
	       error_errno(error, "cannot create \"%s\"", folder);
}

static bool begin_parcel(struct agent *agent, struct reader *question, struct error *error)
{
	struct parcel_size size;

	read_bytes(question, &size, sizeof(size));
	end_parcel(agent);
	/* Another pull that made the folder may have failed, and removed it. */
	if (!make_folder(agent, agent->folder_path, error))
		return false;
	agent->receiver = inbox_receive(&agent->folder, size, &agent->cancelled);
	return true;
}

static bool finish_parcel(struct agent *agent, struct letter *reply, struct error *error)
{
	bool ok = agent->receiver->finish(agent->receiver, &reply->body, error);

	end_parcel(agent);
	return ok;
}

static bool answer(struct agent *agent, const struct letter *letter, struct letter *reply,
		   struct error *error)
{
	struct reader question = reader_of(letter->body.data, letter->body.length);
	bool sends = agent->pulled_name == NULL;

	if (letter->kind == LETTER_DESCRIBE && sends)
		return describe(agent, reply, error);
	if (letter->kind == LETTER_LEND && sends)
		return lend(agent, &question, reply, error);
	if (letter->kind == LETTER_BEGIN && !sends)
		return begin_parcel(agent, &question, error);
	if (letter->kind == LETTER_WRITE && agent->receiver != NULL)
		return agent->receiver->write(agent->receiver, question.data, question.left, error);
	if (letter->kind == LETTER_FINISH && agent->receiver != NULL)
		return finish_parcel(agent, reply, error);
	return error_set(error, "the node asked for what this command does not offer");
}

static bool serve_one(struct agent *agent, struct letter *letter, struct letter *reply)
{
	struct error error;

	if (agent->segments != NULL)
		segments_fill(agent->segments, agent->socket);
	if (!letter_receive(agent->socket, letter))
		return false;
	reply->body.length = 0;
	if (answer(agent, letter, reply, &error))
		return letter_send(agent->socket, LETTER_DONE, reply->body.data, reply->body.length,
				   reply->fds, reply->fd_count);
	end_parcel(agent);
	return letter_send(agent->socket, LETTER_FAILED, error.text, strlen(error.text), NULL, 0);
}

static void *serve(void *context)
{
	struct agent *agent = context;
	struct letter letter = {0};
	struct letter reply = {0};

	for (bool ok = true; ok;) {
		ok = serve_one(agent, &letter, &reply);
		letter_close_fds(&letter);
		letter_close_fds(&reply);
	}
	shutdown(agent->socket, SHUT_RDWR);
	end_parcel(agent);
	free(letter.body.data);
	free(reply.body.data);
	return NULL;
}

static void release(struct agent *agent)
{
	close_fd(&agent->socket);
	close_fd(&agent->node_socket);
	tree_free(agent->tree);
	segments_free(agent->segments);
	/* They stay if something has arrived. */
	for (char *path = agent->folder_path;
	     path != NULL && agent->made_folders-- > 0 && rmdir(path) == 0;)
		path = dirname(path);
	free(agent->folder_path);
	free(agent->pulled_name);
	free(agent);
}

static struct agent *agent_new(void)
{
	struct agent *agent = NEW(struct agent);

	agent->socket = -1;
	agent->node_socket = -1;
	return agent;
}

static bool start_thread(struct agent *agent)
{
	int ends[2];
	sigset_t all;
	sigset_t before;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return false;
	agent->socket = ends[0];
	agent->node_socket = ends[1];
	/* Ctrl-C is for the thread that talks to the user. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	int failure = pthread_create(&agent->thread, NULL, serve, agent);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = failure;
	return failure == 0;
}

static struct agent *start(struct agent *agent, bool ready, struct error *error)
{
	if (ready && (start_thread(agent) || error_errno(error, "cannot start a thread")))
		return agent;
	release(agent);
	return NULL;
}

static bool take_selection(struct agent *agent, const struct selection *selection, struct log *log,
			   struct error *error)
{
	bool piped = false;

	for (size_t i = 0; i < selection->path_count && selection->inbox == NULL; i++)
		piped |= strcmp(selection->paths[i], "-") == 0;
	if ((piped || selection->as != NULL) && selection->path_count != 1)
		return error_set(error, "\"-\" and --as go with a single path");
	if (selection->as != NULL && strlen(selection->as) > NAME_MAX)
		return error_set(error, "--as: a name has at most %d bytes", NAME_MAX);
	if (selection->as != NULL && !name_is_allowed(selection->as))
		return error_set(error,
				 "--as \"%.300s\" is not a plain name: give folders with --into",
				 selection->as);
	if (piped && selection->as == NULL)
		return error_set(error, "standard input has no name: give one with --as");
	if (piped) {
		agent->segments = segments_new(STDIN_FILENO, selection->into, selection->as, error);
		return agent->segments != NULL;
	}
	agent->tree = tree_new(selection->inbox != NULL ? selection->inbox : "/", error);
	return agent->tree != NULL && tree_walk(agent->tree, selection, log, error);
}

struct agent *agent_send(const struct selection *selection, struct log *log, struct error *error)
{
	struct agent *agent = agent_new();

	return start(agent, take_selection(agent, selection, log, error), error);
}

static bool take_folder(struct agent *agent, const char *remote_path, const char *folder,
			struct error *error)
{
	char clean[PATH_MAX];

	if (!path_clean(remote_path, clean, error))
		return false;
	if (clean[0] == '\0')
		return error_set(error, "name a file or folder in the node's inbox");
	agent->pulled_name = string_copy(path_last_name(clean));
	if (!make_folder(agent, folder, error))
		return false;
	agent->folder_path = realpath(folder, NULL);
	agent->folder = (struct inbox){
		.path = agent->folder_path,
		.mode = -1,
		.pulled_name = agent->pulled_name,
	};
	return agent->folder_path != NULL || error_errno(error, "cannot find \"%s\"", folder);
}

struct agent *agent_receive(const char *remote_path, const char *folder, struct error *error)
{
	struct agent *agent = agent_new();

	return start(agent, take_folder(agent, remote_path, folder, error), error);
}

int agent_take_socket(struct agent *agent)
{
	int socket = agent->node_socket;

	agent->node_socket = -1;
	return socket;
}

void agent_free(struct agent *agent)
{
	if (agent == NULL)
		return;
	agent->cancelled = true;
	shutdown(agent->socket, SHUT_RDWR);
	pthread_join(agent->thread, NULL);
	release(agent);
}
