#include "nodes.h"

#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "support/test.h"

#define NODE_COUNT 2
#define ATTEMPTS 3000 /* 10 ms apart */

static char folder[] = "/tmp/weft-fabric-XXXXXX";
static const char *programs;
static pid_t daemons[NODE_COUNT + 1];

static pid_t spawn(char *command)
{
	pid_t child = fork();

	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (chdir(folder) == 0)
			execl("/bin/sh", "sh", "-c", command, NULL);
		_exit(127);
	}
	free(command);
	return child;
}

static int status_of(pid_t child)
{
	int status = -1;

	waitpid(child, &status, 0);
	return status;
}

static int run_weft(const char *words)
{
	return status_of(spawn(string_format("%s/app/weft/weft %s >>log 2>&1", programs, words)));
}

static uint16_t free_udp_port(void)
{
	struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t length = sizeof(address);
	int probe = socket(AF_INET, SOCK_DGRAM, 0);

	assert_return_code(bind(probe, (struct sockaddr *)&address, length), 0);
	assert_return_code(getsockname(probe, (struct sockaddr *)&address, &length), 0);
	close(probe);
	return ntohs(address.sin_port);
}

static void describe(int number, uint16_t udp_port)
{
	char *path = string_format("%s/n%d.ini", folder, number);
	FILE *file = fopen(path, "w");

	assert_non_null(file);
	fprintf(file, "[node]\nname = n%d\nkey = %s/key\nudp_port = %u\n", number, folder,
		udp_port);
	fprintf(file, "socket = %s/n%d.sock\nstate = %s/n%d\n", folder, number, folder, number);
	fprintf(file, "[port p]\ndevice = lo\n");
	fclose(file);
	free(path);
}

static void launch(int number)
{
	daemons[number] =
		spawn(string_format("exec %s/app/weftd/weftd -c n%d.ini 2>>log", programs, number));
}

static void meet(void)
{
	for (int number = 1; number <= NODE_COUNT; number++) {
		node_choose(number);
		for (int attempt = 0; run_weft("show pools") != 0; attempt++) {
			assert_true(attempt < ATTEMPTS);
			usleep(10000);
		}
	}
	for (int number = 1; number <= NODE_COUNT; number++) {
		node_choose(number);
		assert_int_equal(run_weft("wait nodes 2 --timeout 30s"), 0);
	}
}

void nodes_start(const char *build)
{
	uint16_t udp_port = free_udp_port();

	programs = build;
	assert_non_null(mkdtemp(folder));
	assert_int_equal(run_weft("key new key"), 0);
	for (int number = 1; number <= NODE_COUNT; number++) {
		describe(number, udp_port);
		launch(number);
	}
	meet();
}

void nodes_stop(void)
{
	int statuses = 0;

	for (int number = 1; number <= NODE_COUNT; number++) {
		if (daemons[number] > 0) {
			kill(daemons[number], SIGTERM);
			statuses |= status_of(daemons[number]);
		}
	}
	status_of(spawn(string_format("%s rm -r %s", statuses != 0 ? "cat log;" : "", folder)));
	assert_int_equal(statuses, 0);
}

void node_choose(int number)
{
	char *path = string_format("%s/n%d.sock", folder, number);

	setenv("WEFT_SOCKET", path, 1);
	free(path);
}

void node_freeze(int number)
{
	assert_true(daemons[number] > 0);
	kill(daemons[number], SIGSTOP);
	waitpid(daemons[number], NULL, WUNTRACED);
}

void node_crash(int number)
{
	assert_true(daemons[number] > 0);
	kill(daemons[number], SIGKILL);
	status_of(daemons[number]);
	daemons[number] = 0;
}

void node_restart(int number)
{
	launch(number);
	meet();
}
