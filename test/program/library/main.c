/*
 * libweft on real daemons, which the system tests start:
 *
 *	program_library PATTERN SOCKET SOCKET PID-OF-THE-SECOND-DAEMON
 *
 * The two sockets may be the same.
 */
#include <stdlib.h>

#include "pair.h"

int main(int argc, char **argv)
{
	if (argc != 5)
		return 2;
	cmocka_set_test_filter(argv[1]);
	sockets[0] = argv[2];
	sockets[1] = argv[3];
	far_daemon = (pid_t)strtol(argv[4], NULL, 10);
	return test_streams() + test_groups() + test_ends() + test_limits() > 0;
}
