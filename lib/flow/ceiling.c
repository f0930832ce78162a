#include "flow/ceiling.h"

#include "base/macros.h"

/* A sample is a window or more, up to either count. 48 losses give their rate to within about 15%.
 */
#define SAMPLE_LOSSES 48
#define SAMPLE_PACKETS 1500

#define HARMLESS_LOSS 0.02
#define RANDOM_LOSS_MAX 0.25
#define NOISE_MARGIN 1.5 /* three standard deviations of a sample */
#define DEEPEST_CUT 0.3
#define SLIGHTEST_CUT 0.85
#define RISE_DIVISOR 32
#define FORGET_DIVISOR 8

/* Twice the loss, so that none would remain if it were all the flow's own. */
static void begin_trial(struct ceiling *ceiling, double loss, uint64_t window)
{
	ceiling->before_trial = ceiling->bytes;
	ceiling->trial_loss = loss;
	ceiling->calm_samples = 0;
	ceiling->bytes =
		(uint64_t)((double)window * CLAMP(1 - 2 * loss, DEEPEST_CUT, SLIGHTEST_CUT));
}

static void end_trial(struct ceiling *ceiling, double loss)
{
	if (loss * NOISE_MARGIN > ceiling->trial_loss && loss <= RANDOM_LOSS_MAX) {
		ceiling->random_loss = loss;
		ceiling->bytes = ceiling->before_trial;
	}
	ceiling->trial_loss = 0;
}

/* Ever faster, and away altogether once something else limits the window. */
static void rise(struct ceiling *ceiling, uint64_t window)
{
	if (ceiling->bytes / 2 > window)
		ceiling->bytes = CEILING_NONE;
	else
		ceiling->bytes += window * ++ceiling->calm_samples / RISE_DIVISOR;
}

bool ceiling_count(struct ceiling *ceiling, uint64_t delivered, uint64_t lost, uint64_t window,
		   size_t packet_size)
{
	ceiling->settled += delivered + lost;
	ceiling->lost += lost;
	if (ceiling->settled < window || (ceiling->lost < SAMPLE_LOSSES * packet_size &&
					  ceiling->settled < SAMPLE_PACKETS * packet_size))
		return false;

	double loss = (double)ceiling->lost / (double)ceiling->settled;

	ceiling->settled = ceiling->lost = 0;
	if (ceiling->trial_loss > 0)
		end_trial(ceiling, loss);
	if (loss > MAX(ceiling->random_loss * NOISE_MARGIN, HARMLESS_LOSS)) {
		begin_trial(ceiling, loss, window);
		return true;
	}
	/* Only a trial raises it, or loss that crept up would be taken for random. */
	if (loss * NOISE_MARGIN < ceiling->random_loss)
		ceiling->random_loss -= (ceiling->random_loss - loss) / FORGET_DIVISOR;
	rise(ceiling, window);
	return false;
}
