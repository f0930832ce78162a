#include "control/message.h"

#include <string.h>
#include <unistd.h>

#include "base/memory.h"

struct message message_of_text(enum message_kind kind, const char *text)
{
	return (struct message){
		.kind = kind, .data = (const uint8_t *)text, .length = strlen(text)};
}

void message_close_descriptor(const struct message *message)
{
	if (message->has_descriptor)
		close(message->descriptor);
}

void parcels_add(struct parcels *parcels, const struct message *message)
{
	struct parcel *parcel = memory_raw(sizeof(*parcel) + message->length);

	if (message->length > 0)
		memcpy(parcel + 1, message->data, message->length);
	parcel->message = *message;
	parcel->message.data = (const uint8_t *)(parcel + 1);
	STAILQ_INSERT_TAIL(parcels, parcel, link);
}

struct parcel *parcels_take(struct parcels *parcels)
{
	struct parcel *parcel = STAILQ_FIRST(parcels);

	if (parcel != NULL)
		STAILQ_REMOVE_HEAD(parcels, link);
	return parcel;
}

void parcels_discard(struct parcels *parcels)
{
	struct parcel *parcel;

	while ((parcel = parcels_take(parcels)) != NULL) {
		message_close_descriptor(&parcel->message);
		free(parcel);
	}
}
