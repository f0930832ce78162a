/*
 * Adds up one number from each member of a group. Start each on its node, with its own rank:
 *
 *	cc sum.c -o sum $(pkg-config --cflags --libs weft)
 *	./sum 1.5 0 n1 n2	# on n1
 *	./sum 2.5 1 n1 n2	# on n2
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft.h>

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(2, "usage: sum NUMBER RANK NODE...");

	struct weft *weft = weft_attach(NULL, 0);

	if (weft == NULL)
		errx(1, "%s", weft_error());

	double *numbers = weft_alloc(weft, 2 * sizeof(*numbers));
	struct weft_group *group = weft_join(weft, "sum", (const char *const *)argv + 3, argc - 3,
					     strtoul(argv[2], NULL, 10), NULL);
	struct weft_completion done;

	if (numbers == NULL || group == NULL)
		errx(1, "%s", weft_error());
	numbers[0] = strtod(argv[1], NULL);
	if (weft_allreduce(group, &numbers[0], &numbers[1], 1, WEFT_DOUBLE, WEFT_SUM, NULL) < 0)
		errx(1, "%s", weft_error());
	do {
		if (weft_wait(weft, &done, 1, -1) < 0)
			errx(1, "%s", weft_error());
		if (done.status != 0)
			errx(1, "%s", done.cause);
	} while (done.event != WEFT_COLLECTED);
	printf("%g\n", numbers[1]);
	weft_detach(weft);
	return 0;
}
