#include "replay/conversation.h"

#include "base/memory.h"
#include "stream/offer.h"

static enum mpa_role role_of(const struct conversation *conversation, unsigned int side)
{
	return side == conversation->initiator ? MPA_INITIATOR : MPA_RESPONDER;
}

static void note_startup(struct conversation *conversation, unsigned int side,
			 const struct mpa_startup *startup)
{
	struct path_offer offer;
	struct path_answer answer;

	conversation->deframers[!side].framing.markers = startup->markers;
	for (int i = 0; i < 2; i++)
		conversation->deframers[i].framing.crc |= startup->crc;
	if (conversation->state == CONVERSATION_REQUEST) {
		conversation->sealed = path_offer_decode(startup, &offer);
		conversation->state = CONVERSATION_REPLY;
	} else {
		conversation->sealed &= path_answer_decode(startup, &answer);
		conversation->state =
			startup->rejected ? CONVERSATION_REJECTED : CONVERSATION_FPDUS;
	}
}

static bool hear_startup(struct conversation *conversation, unsigned int side, struct reader *bytes,
			 struct error *error)
{
	bool request = conversation->state == CONVERSATION_REQUEST;
	enum mpa_role role = role_of(conversation, side);
	struct mpa_startup startup;

	if (role == MPA_INITIATOR && !request)
		return error_set(error, "the initiator sent data before the MPA Reply");
	if (conversation->parser == NULL)
		conversation->parser = NEW(struct mpa_startup_parser);

	enum mpa_startup_result result =
		role == MPA_RESPONDER && request
			? MPA_STARTUP_FOREIGN
			: mpa_startup_parse(conversation->parser, role, bytes, &startup, error);

	if (result == MPA_STARTUP_PARTIAL)
		return true;
	free(conversation->parser);
	conversation->parser = NULL;
	if (result == MPA_STARTUP_WHOLE)
		note_startup(conversation, side, &startup);
	else if (result == MPA_STARTUP_FOREIGN && request)
		conversation->state = CONVERSATION_FOREIGN;
	else
		return false;
	return true;
}

static bool hear_fpdus(struct conversation *conversation, unsigned int side, struct reader *bytes,
		       struct fpdu_watcher *watcher, struct error *error)
{
	struct mpa_deframer *deframer = &conversation->deframers[side];
	struct reader ulpdu;

	while (mpa_deframe(deframer, bytes, &ulpdu)) {
		struct ddp_segment segment;
		enum iwarp_fault fault = conversation->sealed
						 ? IWARP_OK
						 : ddp_decode(ulpdu.data, ulpdu.left, &segment);
		const struct seen_fpdu fpdu = {
			.frame = watcher->frame,
			.connection = watcher->connection,
			.sender = role_of(conversation, side),
			.ulpdu_length = ulpdu.left,
			.has_crc = deframer->framing.crc,
			.segment = conversation->sealed ? NULL : &segment,
		};

		if (fault != IWARP_OK)
			return error_set(error, "%s", iwarp_fault_text(fault));
		watcher->see(watcher, &fpdu);
	}
	return deframer->fault == IWARP_OK ||
	       error_set(error, "%s", iwarp_fault_text(deframer->fault));
}

bool conversation_hear(struct conversation *conversation, unsigned int side, struct reader bytes,
		       struct fpdu_watcher *watcher, struct error *error)
{
	if (conversation->state == CONVERSATION_SILENT) {
		conversation->state = CONVERSATION_REQUEST;
		conversation->initiator = side;
	}
	while (bytes.left > 0 && (conversation->state == CONVERSATION_REQUEST ||
				  conversation->state == CONVERSATION_REPLY))
		if (!hear_startup(conversation, side, &bytes, error))
			return false;
	/* After a rejection the connection may be put to other use: RFC 5044 section 7.1.2. */
	return conversation->state != CONVERSATION_FPDUS ||
	       hear_fpdus(conversation, side, &bytes, watcher, error);
}

bool conversation_finish(const struct conversation *conversation, unsigned int side,
			 struct error *error)
{
	return conversation->deframers[side].buffered == 0 ||
	       error_set(error, "the connection was closed in the middle of an FPDU");
}

bool conversation_is_mpa(const struct conversation *conversation)
{
	return conversation->state >= CONVERSATION_REPLY &&
	       conversation->state != CONVERSATION_FOREIGN;
}

void conversation_release(struct conversation *conversation)
{
	free(conversation->parser);
	for (int i = 0; i < 2; i++)
		mpa_deframer_release(&conversation->deframers[i]);
}
