/* fabric_conformance BUILD [PATTERN]: the provider against libfabric's manual. */
#include <stdio.h>

#include "side.h"

int main(int count, char **arguments)
{
	char *build = count > 1 ? realpath(arguments[1], NULL) : NULL;

	if (build == NULL) {
		fputs("usage: fabric_conformance BUILD [PATTERN]\n", stderr);
		return 2;
	}
	if (count > 2)
		cmocka_set_test_filter(arguments[2]);
	setenv("FI_PROVIDER_PATH", build, 1);
	setenv("FI_PROVIDER", "weft,ofi_rxm", 1);
	nodes_start(build);
	int failed = test_offers() + test_connections() + test_messages() + test_rma() +
		     test_waits() + test_limits() + test_failures();
	nodes_stop();
	free(build);
	return failed > 0;
}
