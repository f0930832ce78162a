#include "client/order.h"

#include <string.h>
#include <strings.h>

static bool check_place(const struct order *order, const struct client *client, struct error *error)
{
	const struct command *command = order->invocation.command;

	if (invocation_has(&order->invocation, OPTION_HELP))
		return true;
	if (command->place == PLACE_LAB && client->act == NULL)
		return error_set(error, "\"%s\" works only inside \"weft lab\"", command->name);
	if (command->place == PLACE_ENGINE && client->run_engine == NULL)
		return error_set(error, "\"%s\" cannot run inside the lab", command->name);
	if (order->node != NULL && client->act == NULL)
		return error_set(error, "\"on\" works only inside \"weft lab\"; use --socket");
	return true;
}

bool order_parse(struct order *order, const struct client *client, const char *const *words,
		 size_t count, struct error *error)
{
	/* A line may be pasted from a script. */
	size_t first = count > 1 && strcmp(words[0], "weft") == 0;

	*order = (struct order){0};
	for (size_t i = 0; i < count && strcmp(words[i], "--") != 0; i++)
		order->json |= strcmp(words[i], "--json") == 0;
	if (count > first && strcasecmp(words[first], "on") == 0) {
		if (count - first < 3)
			return error_set(error, "\"on\" is followed by a node and a command");
		order->node = words[first + 1];
		first += 2;
	}
	return invocation_parse(&order->invocation, words + first, count - first, error) &&
	       check_place(order, client, error);
}
