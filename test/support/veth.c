#include "support/veth.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/test.h"

static int namespaces[2] = {-1, -1};

static bool become_root(void)
{
	unsigned int user = geteuid();

	if (user == 0)
		return true;
	if (unshare(CLONE_NEWUSER) < 0)
		return false;

	int map = open("/proc/self/uid_map", O_WRONLY);
	bool mapped = dprintf(map, "0 %u 1", user) > 0;

	close(map);
	return mapped;
}

void veth_enter(unsigned int side)
{
	assert_return_code(setns(namespaces[side], CLONE_NEWNET), 0);
}

void veth_run(const char *format, ...)
{
	char command[512];
	va_list arguments;
	int length = sprintf(command, "PATH=$PATH:/usr/sbin; ");

	va_start(arguments, format);
	vsnprintf(command + length, sizeof(command) - length, format, arguments);
	va_end(arguments);
	if (system(command) != 0)
		fail_msg("%s", command);
}

void veth_create(void)
{
	for (unsigned int side = 0; side < 2; side++) {
		if (!become_root() || unshare(CLONE_NEWNET) < 0) {
			print_message("needs root, or user namespaces\n");
			skip();
		}
		close(namespaces[side]);
		namespaces[side] = open("/proc/thread-self/ns/net", O_RDONLY);
	}
	veth_run("ip link add eth0 type veth peer name eth0 netns /proc/self/fd/%d", namespaces[0]);
	for (unsigned int side = 2; side-- > 0;) {
		veth_enter(side);
		veth_run("ip link set lo up && ip link set eth0 addrgenmode none && "
			 "ip address add 10.0.0.%u/24 dev eth0 && ip link set eth0 up",
			 side + 1);
	}
	for (unsigned int side = 2; side-- > 0;) {
		veth_enter(side);
		veth_run("timeout 5 sh -c 'until ip link show eth0 | grep -q \"state UP\"; "
			 "do sleep 0.01; done'");
	}
}
