#include "transfer/tally.h"

#include "base/memory.h"
#include "transfer/report.h"

/* One answer, understood. */
struct verdict {
	bool sound;
	bool complete;
	bool changed;
	uint64_t lacking;
	struct answer_folder folder;
};

void tally_init(struct tally *tally, const char *const *members, size_t count)
{
	*tally = (struct tally){
		.report.results = NEW_ARRAY(struct transfer_result, count),
		.report.result_count = count,
		.members = NEW_ARRAY(struct tally_member, count),
	};
	for (size_t i = 0; i < count; i++) {
		tally->report.results[i].node = string_copy(members[i]);
		tally->members[i].active = true;
	}
}

static void forget_answers(struct tally *tally)
{
	while (tally->answer_count > 0)
		free(tally->answers[--tally->answer_count].data);
}

void tally_release(struct tally *tally)
{
	forget_answers(tally);
	free(tally->answers);
	answer_release(&tally->needs);
	report_release(&tally->report);
	free(tally->members);
}

size_t tally_count_active(const struct tally *tally)
{
	size_t count = 0;

	for (size_t i = 0; i < tally->report.result_count; i++)
		count += tally->members[i].active;
	return count;
}

const char **tally_active(const struct tally *tally)
{
	const char **names = NEW_ARRAY(const char *, tally->report.result_count);
	size_t count = 0;

	for (size_t i = 0; i < tally->report.result_count; i++)
		if (tally->members[i].active)
			names[count++] = tally->report.results[i].node;
	return names;
}

void tally_note_return(struct tally *tally, const char *name)
{
	for (size_t i = 0; i < tally->report.result_count; i++)
		if (strcmp(tally->report.results[i].node, name) == 0)
			tally->members[i].returned = true;
}

static void fail(struct tally *tally, size_t member, enum transfer_status status, const char *cause)
{
	tally->members[member].active = false;
	result_set_status(&tally->report.results[member], status, cause);
}

static size_t keep_answer(struct tally *tally, const struct cast_result *result)
{
	for (size_t i = 0; i < tally->answer_count; i++)
		if (tally->answers[i].length == result->answer_length &&
		    memcmp(tally->answers[i].data, result->answer, result->answer_length) == 0)
			return i;
	RESERVE(tally->answers, tally->answer_capacity, tally->answer_count + 1);
	tally->answers[tally->answer_count] = (struct writer){
		.data = memory_copy(result->answer, result->answer_length),
		.length = result->answer_length,
	};
	return tally->answer_count++;
}

void tally_take(struct tally *tally, const struct cast_result *results)
{
	forget_answers(tally);
	for (size_t i = 0; i < tally->report.result_count; i++) {
		if (!tally->members[i].active)
			continue;

		const struct cast_result *result = results++;

		if (result->outcome == CAST_DELIVERED)
			tally->members[i].answer = keep_answer(tally, result);
		else
			fail(tally, i,
			     result->outcome == CAST_FAILED ? TRANSFER_FAILED
							    : TRANSFER_UNREACHABLE,
			     (const char *)result->answer);
	}
}

/* In order, since each range that is added in the middle of a set moves all after it. */
static void add_ranges(struct range_set *sum, const struct range_set *set)
{
	struct range_set merged = {0};

	for (size_t i = 0, j = 0; i < sum->count || j < set->count;) {
		bool ours = j == set->count ||
			    (i < sum->count && sum->ranges[i].start < set->ranges[j].start);
		struct range next = ours ? sum->ranges[i++] : set->ranges[j++];

		range_set_add(&merged, next.start, next.end);
	}
	range_set_release(sum);
	*sum = merged;
}

static struct verdict judge(struct tally *tally, const struct shipment *shipment,
			    const struct writer *bytes)
{
	struct reader reader = reader_of(bytes->data, bytes->length);
	struct verdict verdict = {.folder = answer_read_folder(&reader)};
	struct answer answer = {0};
	struct range_set pieces = {0};

	answer_decode(&answer, &shipment->parcel.manifest, &reader);

	unsigned int strain = read_u8(&reader);

	tally->strain = CLAMP(strain, tally->strain, STRAIN_DISK);
	verdict.sound = reader_done(&reader);
	verdict.complete = answer_needs_nothing(&answer);
	verdict.changed = answer.changed;
	if (verdict.sound && !verdict.complete) {
		shipment_select(shipment, &answer, &pieces);
		verdict.lacking = manifest_bytes_in(&shipment->parcel.manifest, &pieces);
		add_ranges(&tally->needs.lacking, &answer.lacking);
		add_ranges(&tally->needs.unsure, &answer.unsure);
	}
	range_set_release(&pieces);
	answer_release(&answer);
	return verdict;
}

static void set_path(struct transfer_result *result, const struct answer_folder *folder,
		     const char *subject)
{
	char *inbox = path_join(folder->path, folder->then_node ? result->node : "");

	free(result->path);
	result->path = path_join(inbox, subject);
	free(inbox);
}

void tally_review(struct tally *tally, const struct shipment *shipment)
{
	const struct manifest *manifest = &shipment->parcel.manifest;
	struct entry_path subject = manifest_path(manifest, manifest_subject(manifest));
	uint64_t sent = manifest_bytes_in(manifest, &shipment->parcel.sent);
	struct verdict *verdicts = NEW_ARRAY(struct verdict, tally->answer_count);

	tally->report.sent_bytes += sent;
	tally->strain = STRAIN_NONE;
	tally->needs.lacking.count = 0;
	tally->needs.unsure.count = 0;
	for (size_t i = 0; i < tally->answer_count; i++)
		verdicts[i] = judge(tally, shipment, &tally->answers[i]);
	for (size_t i = 0; i < tally->report.result_count; i++) {
		struct tally_member *member = &tally->members[i];

		if (!member->active)
			continue;

		const struct verdict *verdict = &verdicts[member->answer];

		if (!verdict->sound) {
			fail(tally, i, TRANSFER_FAILED, "its answer is malformed");
			continue;
		}
		member->active = !verdict->complete;
		if (!verdict->complete || sent == 0)
			member->lacking = verdict->lacking;
		else if (member->lacking == 0) /* it was not asked */
			member->lacking = sent;
		tally->report.results[i].changed = verdict->changed;
		set_path(&tally->report.results[i], &verdict->folder, subject.text);
	}
	for (size_t i = 0; i < tally->answer_count; i++)
		free(verdicts[i].folder.path);
	free(verdicts);
}

void tally_readmit(struct tally *tally, const struct neighbours *neighbours)
{
	for (size_t i = 0; i < tally->report.result_count; i++) {
		struct transfer_result *result = &tally->report.results[i];
		struct tally_member *member = &tally->members[i];

		if (member->returned && result->status != TRANSFER_OK && !member->left_behind &&
		    neighbours_find(neighbours, result->node) != NULL) {
			member->active = true;
			result_set_status(result, TRANSFER_OK, NULL);
		}
		member->returned = false;
	}
}

static void add_move(struct tally *tally, const char *path, uint64_t bytes)
{
	struct transfer_report *report = &tally->report;

	report->sent_bytes += bytes;
	/* The segments of a pipe are one file. */
	if (report->move_count == 0 ||
	    strcmp(report->moves[report->move_count - 1].path, path) != 0) {
		RESERVE(report->moves, tally->move_capacity, report->move_count + 1);
		report->moves[report->move_count++] = (struct transfer_move){string_copy(path), 0};
	}
	report->moves[report->move_count - 1].bytes += bytes;
}

static void list_moves(struct tally *tally, const struct shipment *shipment)
{
	const struct manifest *manifest = &shipment->parcel.manifest;
	struct range_set pieces = {0};

	shipment_select(shipment, &tally->needs, &pieces);
	for (uint32_t i = 0; i < manifest->count; i++) {
		uint64_t bytes = entry_bytes_in(&manifest->entries[i], &pieces);

		if (bytes > 0)
			add_move(tally, manifest_path(manifest, i).text, bytes);
	}
	range_set_release(&pieces);
}

void tally_end_manifest(struct tally *tally, const struct shipment *shipment)
{
	const struct manifest *manifest = &shipment->parcel.manifest;

	tally->report.files = manifest->files;
	tally->report.bytes += manifest->bytes;
	if (shipment->parcel.dry_run)
		list_moves(tally, shipment);
	for (size_t i = 0; i < tally->report.result_count; i++) {
		struct transfer_result *result = &tally->report.results[i];
		struct tally_member *member = &tally->members[i];

		result->lacked_bytes += member->lacking;
		if (!result->changed && !manifest->series.more)
			result->lacked_bytes = 0;
		member->lacking = 0;
		member->left_behind = result->status != TRANSFER_OK;
		member->active = manifest->series.more && !member->left_behind;
	}
}

void tally_fail_active(struct tally *tally, const char *cause)
{
	for (size_t i = 0; i < tally->report.result_count; i++)
		if (tally->members[i].active)
			fail(tally, i, TRANSFER_FAILED, cause);
}

void tally_abort(struct tally *tally, const char *cause)
{
	tally_fail_active(tally, cause);
	for (size_t i = 0; i < tally->report.result_count && tally->report.error == NULL; i++)
		if (tally->report.results[i].status != TRANSFER_OK)
			tally->report.error = string_copy(cause);
}
