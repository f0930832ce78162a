/* A job that casts, copies or pulls a folder, of which some receivers have an older version. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/memory.h"
#include "store/agent.h"
#include "store/file.h"
#include "support/soak/soak.h"
#include "support/test.h"
#include "transfer/transfer.h"

#define FILES_MAX 12
#define FIRST_FILE_MAX (1200 << 10) /* a cast of over 1 MiB takes several trees */
#define OTHER_FILE_MAX (128 << 10)

struct sample {
	uint8_t *bytes;
	size_t size;
	size_t stale_byte; /* the old version differs in this one */
};

struct files_job {
	struct soak_job job;
	unsigned int origin; /* where the user is */
	node_set members;
	node_set outdated; /* the places that began with the old version */
	node_set delivered;
	char *home; /* the user's folder */
	char name[NODE_NAME_SIZE];
	struct sample samples[FILES_MAX];
	size_t sample_count;
	struct transfer_request request;
	struct agent *agent;
	struct transfer *transfer;
};

static struct files_job *files_of(struct soak_job *job)
{
	return CONTAINER_OF(job, struct files_job, job);
}

/* The job's folder at a member, or at the user's for the origin. free() it. */
static char *folder_at(const struct files_job *files, unsigned int node)
{
	const char *inbox = files->job.soak->lab->members[node].pipeline->inbox.path;

	return string_format("%s/%s", node == files->origin ? files->home : inbox, files->name);
}

static void toggle_version(const struct sample *sample)
{
	if (sample->size > 0)
		sample->bytes[sample->stale_byte] ^= 1;
}

static void write_folder(const struct files_job *files, unsigned int node, bool old)
{
	char *folder = folder_at(files, node);

	assert_true(make_folders(folder, S_IRWXU));
	for (size_t i = 0; i < files->sample_count; i++) {
		const struct sample *sample = &files->samples[i];
		char *path = string_format("%s/%zu", folder, i);
		int fd = creat(path, S_IRUSR | S_IWUSR);

		if (old)
			toggle_version(sample);
		assert_int_equal(write(fd, sample->bytes, sample->size), sample->size);
		if (old)
			toggle_version(sample);
		close(fd);
		free(path);
	}
	free(folder);
}

static bool holds(const char *path, const struct sample *sample, bool may_be_old)
{
	uint8_t *found = memory_raw(sample->size + 1);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool same = read(fd, found, sample->size + 1) == (ssize_t)sample->size;

	if (same && may_be_old && sample->size > 0 &&
	    found[sample->stale_byte] == (sample->bytes[sample->stale_byte] ^ 1))
		found[sample->stale_byte] ^= 1;
	same = same && memcmp(found, sample->bytes, sample->size) == 0;
	close_fd(&fd);
	free(found);
	return same;
}

/* Until it is delivered, each file may be the old one still; a new folder comes whole or not. */
static void check_folder(const struct files_job *files, unsigned int node)
{
	bool delivered = files->delivered & NODE_BIT(node);
	bool outdated = files->outdated & NODE_BIT(node);
	char *folder = folder_at(files, node);
	bool due = delivered || outdated || access(folder, F_OK) == 0;

	for (size_t i = 0; due && i < files->sample_count; i++) {
		char *path = string_format("%s/%zu", folder, i);

		if (!holds(path, &files->samples[i], outdated && !delivered))
			fail_msg("%s is wrong", path);
		free(path);
	}
	free(folder);
}

static node_set destinations(const struct files_job *files)
{
	return files->request.pull != NULL ? NODE_BIT(files->origin) : files->members;
}

static void done(void *context, struct transfer_report *report)
{
	struct files_job *files = context;
	const struct transfer_result *result = report->results;

	agent_free(files->agent);
	assert_int_equal(report->result_count, __builtin_popcount(files->members));
	FOREACH_NODE(node, files->members) {
		assert_string_equal(result->node, soak_name(files->job.soak, node));
		if (result->status != TRANSFER_OK)
			soak_job_failed_at(&files->job, node, result->error);
		else
			files->delivered |= NODE_BIT(files->request.pull ? files->origin : node);
		result++;
	}
	FOREACH_NODE(node, destinations(files))
		check_folder(files, node);
	free(report);
	soak_job_ended(&files->job);
}

static void start(struct soak_job *job)
{
	struct files_job *files = files_of(job);
	struct node *origin = lab_node(&job->soak->lab->members[files->origin]);
	struct transfer_request request = files->request;
	const char *names[DROUGHT_NODES_MAX];
	char *source = folder_at(files, files->origin);
	struct selection selection = {.paths = (const char *const[]){source}, .path_count = 1};
	struct error error;

	files->agent = request.pull != NULL ? agent_receive(request.pull, files->home, &error)
					    : agent_send(&selection, NULL, &error);
	if (files->agent == NULL)
		fail_msg("%s", error.text);
	FOREACH_NODE(node, files->members)
		names[request.member_count++] = soak_name(job->soak, node);
	request.members = names;
	request.agent = agent_take_socket(files->agent);
	files->transfer = transfer_start(node_next_owner(origin, STAGE_CAST)->transfers, &request);
	free(source);
}

static void cancel(struct soak_job *job)
{
	transfer_cancel(files_of(job)->transfer, "interrupted");
}

static void finish(struct soak_job *job)
{
	struct files_job *files = files_of(job);

	assert_int_equal(files->delivered, destinations(files));
	FOREACH_NODE(node, destinations(files))
		check_folder(files, node);
	for (size_t i = 0; i < files->sample_count; i++)
		free(files->samples[i].bytes);
	free(files->home);
	free(files);
}

static void draw_samples(struct soak *soak, struct files_job *files)
{
	files->sample_count = soak_any_scale(soak, FILES_MAX);
	for (size_t i = 0; i < files->sample_count; i++) {
		struct sample *sample = &files->samples[i];

		if (i == 0 && !soak_one_in(soak, 4))
			sample->size = FIRST_FILE_MAX >> random_below(&soak->random, 4);
		sample->size += soak_any_scale(soak, OTHER_FILE_MAX) - 1;
		sample->bytes = memory_raw(sample->size);
		sample->stale_byte = random_below(&soak->random, MAX(sample->size, 1));
		random_fill(&soak->random, sample->bytes, sample->size);
	}
}

static void draw_parties(struct soak *soak, struct files_job *files)
{
	static const unsigned int fanouts[] = {0, 1, 2, CAST_FANOUT_DEFAULT};
	bool is_cast = soak_one_in(soak, 2);

	files->origin = soak_any_node(soak);
	while (files->members == 0 || (is_cast && !soak_one_in(soak, soak->lab->size)))
		files->members |= NODE_BIT(soak_any_node(soak)) & ~NODE_BIT(files->origin);
	if (is_cast && soak_one_in(soak, 2))
		files->members = NODE_BIT(soak->lab->size) - 1 - NODE_BIT(files->origin);
	files->request = (struct transfer_request){.done = done, .context = files};
	files->request.pull = !is_cast && soak_one_in(soak, 2) ? files->name : NULL;
	files->request.fanout = SOAK_PICK(soak, fanouts);
	files->request.unicast = soak_one_in(soak, 6);
}

static struct soak_job *draw(struct soak *soak, unsigned int number)
{
	struct files_job *files = NEW(struct files_job);

	files->job.soak = soak;
	files->home = string_format("%s/.home", soak->lab->scratch.path);
	snprintf(files->name, sizeof(files->name), "job%u", number);
	draw_samples(soak, files);
	draw_parties(soak, files);
	files->job.vital = NODE_BIT(files->origin);
	FOREACH_NODE(node, files->members | NODE_BIT(files->origin)) {
		bool is_source = (destinations(files) & NODE_BIT(node)) == 0;

		if (!is_source && soak_one_in(soak, 4))
			files->outdated |= NODE_BIT(node);
		if (is_source || (files->outdated & NODE_BIT(node)))
			write_folder(files, node, !is_source);
	}
	soak_note(soak, "job %u: %s %s %#x, fanout %u, unicast %d, %zu files, the first of %zu",
		  number, soak_name(soak, files->origin),
		  files->request.pull != NULL ? "pulls from" : "sends to", files->members,
		  files->request.fanout, files->request.unicast, files->sample_count,
		  files->samples[0].size);
	return &files->job;
}

const struct soak_kind soak_files = {draw, start, cancel, finish, NULL};
