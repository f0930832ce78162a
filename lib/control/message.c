#include "control/message.h"

#include <string.h>
#include <unistd.h>

#include "base/memory.h"

struct message message_of_text(enum message_kind kind, const char *text)
{
	return (struct message){
		.kind = kind, .data = (const uint8_t *)text, .length = strlen(text)};
}

void message_close_descriptors(const struct message *message)
{
	for (size_t i = 0; i < message->descriptor_count; i++)
		close(message->descriptors[i]);
}

void parcels_add(struct parcels *parcels, const struct message *message)
{
	size_t descriptors_size = message->descriptor_count * sizeof(int);
	struct parcel *parcel = memory_raw(sizeof(*parcel) + descriptors_size + message->length);
	int *descriptors = (int *)(parcel + 1);
	uint8_t *data = (uint8_t *)descriptors + descriptors_size;

	if (descriptors_size > 0)
		memcpy(descriptors, message->descriptors, descriptors_size);
	if (message->length > 0)
		memcpy(data, message->data, message->length);
	parcel->message = *message;
	parcel->message.descriptors = descriptors;
	parcel->message.data = data;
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
		message_close_descriptors(&parcel->message);
		free(parcel);
	}
}
