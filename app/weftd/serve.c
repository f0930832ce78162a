#include "serve.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "command/command.h"
#include "console.h"
#include "control/server.h"
#include "metrics/metrics.h"
#include "node/daemon.h"

/* A disk that hangs must not keep the daemon from ending. */
#define STOP_TIMEOUT_NS (20 * SECOND_NS)

struct service {
	struct reactor reactor;
	struct log log;
	struct watch signals;
	struct timer deadline;
	struct server *server;
	struct node *node;
	struct metrics *metrics;
	struct console console;
	bool interactive;
	bool signalled;
	bool stopped;
};

static void write_log(struct log *log UNUSED, enum log_level level, const char *line)
{
	static const char *const marks[] = {
		[LOG_LEVEL_ERROR] = "error: ",
		[LOG_LEVEL_WARNING] = "warning: ",
		[LOG_LEVEL_INFO] = "",
	};
	char *escaped = text_escape(line);

	fprintf(stderr, "weftd: %s%s\n", marks[level], escaped);
	free(escaped);
}

static void give_up(void *context)
{
	struct service *service = context;

	log_event(&service->log, LOG_LEVEL_ERROR, "ending without waiting for transfers to stop");
	_exit(EXIT_FAILURE);
}

static void take_signal(void *context, uint32_t events UNUSED)
{
	struct service *service = context;
	struct signalfd_siginfo info;

	if (read(service->signals.fd, &info, sizeof(info)) != sizeof(info))
		return;
	/* The terminal sends it to the shell too, which cancels its command. */
	if (service->console.pid != 0 && info.ssi_signo == SIGINT)
		return;
	/* Supervisors may send SIGTERM twice at once. Only a person repeats Ctrl-C. */
	if (service->signalled && info.ssi_signo == SIGINT)
		give_up(service);
	service->signalled = true;
}

/* Before any thread starts, so that all inherit the mask. */
static bool catch_signals(struct service *service, struct error *error)
{
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	/* A blocked signal is delivered even if it is ignored, which would undo nohup. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);

	int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);

	if (fd < 0)
		return error_errno(error, "cannot catch signals");
	watch_init(&service->signals, &service->reactor, fd, take_signal, service);
	watch_set(&service->signals, EPOLLIN);
	return true;
}

static void start_call(void *context, struct call *call, struct reader attachment)
{
	commands_start(((struct service *)context)->node, call, attachment);
}

static void announce(struct service *service, const struct node *node)
{
	const struct pipeline *pipeline = node->pipeline;

	for (unsigned int i = 0; i < node->port_count; i++) {
		const struct port *port = node->ports[i];

		log_event(&service->log, LOG_LEVEL_INFO, "port %s: %s driver, address %s, MTU %u",
			  port->name, port->driver->name,
			  port->address != 0 ? address_text(port->address).text : "link-local",
			  port->mtu);
	}
	log_event(&service->log, LOG_LEVEL_INFO, "%s is ready: socket %s, inbox %s", node->name,
		  pipeline->node.socket, pipeline->inbox.path ? pipeline->inbox.path : "none");
}

static void note_stopped(void *context)
{
	((struct service *)context)->stopped = true;
}

static void turn(struct service *service)
{
	reactor_poll(&service->reactor, true);
	reactor_run(&service->reactor);
}

static bool serve_users(struct service *service, struct node *node, struct error *error)
{
	const struct pipeline *pipeline = node->pipeline;

	if (pipeline->metrics.port != 0 &&
	    (service->metrics = metrics_open(&service->reactor, node, error)) == NULL)
		return false;
	announce(service, node);

	bool ok = !service->interactive ||
		  console_open(&service->console, &service->reactor, pipeline->node.socket,
			       &service->signalled, error);

	while (ok && !service->signalled)
		turn(service);
	console_close(&service->console);
	if (service->metrics != NULL)
		metrics_close(service->metrics);
	return ok;
}

static bool run_node(struct service *service, struct node *node, struct error *error)
{
	char *cause = string_format("weftd on %s was stopped", node->name);

	service->node = node;

	bool ok = serve_users(service, node, error);

	log_event(&service->log, LOG_LEVEL_INFO, "stopping");
	timer_init(&service->deadline, &service->reactor.timers, give_up, service);
	timer_set_after(&service->deadline, STOP_TIMEOUT_NS);
	server_stop(service->server, cause);
	while (!server_idle(service->server))
		turn(service);
	node_stop(node, cause, note_stopped, service);
	while (!service->stopped)
		turn(service);
	timer_cancel(&service->deadline);
	free(cause);
	return ok;
}

static bool run_daemon(struct service *service, const struct daemon_setup *setup,
		       struct error *error)
{
	struct daemon *daemon = daemon_start(setup, error);

	if (daemon == NULL) {
		server_stop(service->server, error->text);
		return false;
	}

	bool ok = run_node(service, daemon_node(daemon), error);
	size_t lost = daemon_free(daemon);

	return lost == 0 ? ok
			 : error_set(error, "%zu packet buffers did not come back; this is a bug",
				     lost);
}

bool serve(struct pipeline *pipeline, const struct arguments *arguments, struct error *error)
{
	struct service service = {.log.write = write_log, .interactive = arguments->interactive};
	struct daemon_setup setup = {
		.pipeline = pipeline,
		.control = &service.reactor,
		.log = &service.log,
		.eal_arguments = arguments->eal,
		.eal_argument_count = arguments->eal_count,
	};

	if (!reactor_open(&service.reactor, error))
		return false;

	bool ok = catch_signals(&service, error);

	/* The socket comes first, so that a client that starts meanwhile waits instead of failing.
	 */
	if (ok) {
		service.server = server_open(&service.reactor, pipeline->node.socket, start_call,
					     &service, error);
		ok = service.server != NULL && run_daemon(&service, &setup, error);
		if (service.server != NULL)
			server_close(service.server);
		close(service.signals.fd);
	}
	reactor_close(&service.reactor);
	return ok;
}
