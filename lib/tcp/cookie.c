#include "tcp/cookie.h"

/* The low byte holds the options, and the rest is a keyed hash that covers them too. */
#define SCALE_MASK 0x0f
#define SACK_BIT 0x10
#define MSS_SHIFT 5

/* The usual sizes, bare and in UDP. Any other is rounded down. */
static const uint16_t mss_table[] = {MSS_MIN, MSS_DEFAULT, 1220, 1360, 1448, 1460, 8948, 8960};

static uint32_t sign(const struct tcp *tcp, const struct connection_key *key, uint32_t sequence,
		     uint8_t options, uint64_t period)
{
	struct {
		struct connection_key key;
		uint32_t sequence;
		uint64_t period;
		uint64_t options;
	} text = {*key, sequence, period, options};
	struct secret hash = secret_derive(&tcp->cookie_key, "syn cookie", &text, sizeof(text));
	uint32_t word;

	memcpy(&word, hash.bytes, sizeof(word));
	return word << CHAR_BIT | options;
}

uint32_t cookie_make(const struct tcp *tcp, const struct connection_key *key,
		     const struct segment *syn)
{
	uint16_t mss = syn->options.mss != 0 ? syn->options.mss : MSS_DEFAULT;
	size_t index = ARRAY_SIZE(mss_table) - 1;

	while (index > 0 && mss_table[index] > mss)
		index--;

	size_t options = index << MSS_SHIFT | (syn->options.sack_permitted ? SACK_BIT : 0) |
			 syn->options.scale;

	return sign(tcp, key, syn->sequence, (uint8_t)options,
		    loop_now_ns(tcp->loop) / COOKIE_PERIOD_NS);
}

bool cookie_check(const struct tcp *tcp, const struct connection_key *key,
		  const struct segment *ack, struct segment *syn)
{
	uint64_t period = loop_now_ns(tcp->loop) / COOKIE_PERIOD_NS;
	uint32_t cookie = ack->ack - 1;
	uint8_t options = (uint8_t)cookie;

	*syn = (struct segment){
		.sequence = ack->sequence - 1,
		.timestamp = ack->timestamp,
		.options.mss = mss_table[options >> MSS_SHIFT],
		.options.scale = options & SCALE_MASK,
		.options.sack_permitted = options & SACK_BIT,
		.options.timestamps = ack->options.timestamps,
	};
	return cookie == sign(tcp, key, syn->sequence, options, period) ||
	       cookie == sign(tcp, key, syn->sequence, options, period - 1);
}
