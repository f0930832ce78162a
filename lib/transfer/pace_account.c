#include "transfer/pace_account.h"

static bool is_simulated(const struct disk_store *source)
{
	return source->transfer->transfers->setup.simulated;
}

/* Between rounds, the sender hashes files or waits for a pipe. */
void pace_begin_round(struct pace_account *account, const struct disk_store *source)
{
	struct effort now = disk_store_effort(source);
	bool waited =
		is_simulated(source) || disk_store_strain(source, account->mark) == STRAIN_DISK;

	account->charged_ns[waited ? PACE_SOURCE_DISK : PACE_CPU] +=
		now.now_ns - account->mark.now_ns;
	account->mark = now;
}

static enum transfer_pace judge_round(const struct pace_account *account,
				      const struct disk_store *source,
				      const struct cast_progress *progress)
{
	enum strain strain = disk_store_strain(source, account->mark);
	uint64_t notable_ns = account->round_ns / 4;

	if (account->round_ns < STRAIN_MIN_NS && !is_simulated(source))
		return PACE_UNCLEAR;
	if (strain == STRAIN_DISK && progress->source_wait_ns > notable_ns)
		return PACE_SOURCE_DISK;
	if (progress->source_wait_ns + progress->sink_wait_ns <= notable_ns)
		return strain == STRAIN_CPU ? PACE_CPU : PACE_LINK;
	/* A disk thread that holds a cast up without waiting itself is short of processor time. */
	if (!is_simulated(source))
		return PACE_CPU;
	return progress->source_wait_ns > progress->sink_wait_ns ? PACE_SOURCE_DISK
								 : PACE_RECEIVER_DISK;
}

void pace_end_round(struct pace_account *account, const struct disk_store *source,
		    const struct cast_progress *progress)
{
	struct effort now = disk_store_effort(source);

	account->round_ns = now.now_ns - account->mark.now_ns;
	account->round_pace = judge_round(account, source, progress);
	account->mark = now;
}

void pace_charge_round(struct pace_account *account, enum strain members, bool had_data)
{
	enum transfer_pace pace = account->round_pace;

	if (members == STRAIN_DISK)
		pace = PACE_RECEIVER_DISK;
	else if (members == STRAIN_CPU && pace == PACE_LINK)
		pace = PACE_CPU;
	else if (!had_data && pace == PACE_LINK) /* it has waited for answers */
		pace = PACE_UNCLEAR;
	account->charged_ns[pace] += account->round_ns;
}

enum transfer_pace pace_verdict(const struct pace_account *account)
{
	size_t most = PACE_UNCLEAR;

	for (size_t i = 0; i < ARRAY_SIZE(account->charged_ns); i++)
		if (account->charged_ns[i] > account->charged_ns[most])
			most = i;
	return (enum transfer_pace)most;
}
