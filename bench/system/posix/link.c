#include "system/link.h"

#include "base/error.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static bench_service *serve;

/* The parent's ends, which a child closes so that its siblings see the parent die. */
static int channels[BENCH_MOST_LINKS];
static int channel_count;

void bench_set_service(bench_service *service, int argc, char **argv) {
    (void)argc;
    (void)argv;
    serve = service;
}

nnpool_status bench_start_child(bench_link *child) {
    int ends[2];
    NNP_REQUIRE(channel_count < BENCH_MOST_LINKS, "there are %d processes already", channel_count);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0)
        return NNP_FAIL(NNPOOL_OUT_OF_MEMORY, "cannot start a process: %s", strerror(errno));
    fflush(NULL);
    const pid_t process = fork();
    const int cause = errno;
    if (process == 0) {
        close(ends[0]);
        while (channel_count > 0)
            close(channels[--channel_count]);
        serve(&(bench_link){.channel = ends[1]});
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    if (process < 0) {
        close(ends[0]);
        return NNP_FAIL(NNPOOL_OUT_OF_MEMORY, "cannot start a process: %s", strerror(cause));
    }
    channels[channel_count++] = ends[0];
    *child = (bench_link){process, ends[0]};
    return NNPOOL_OK;
}

bool bench_send(const bench_link *link, const void *message, size_t bytes) {
    return send((int)link->channel, message, bytes, MSG_NOSIGNAL) >= 0;
}

bool bench_receive(const bench_link *link, void *message, size_t bytes) {
    return recv((int)link->channel, message, bytes, 0) == (ssize_t)bytes;
}

int bench_await_any(const bench_link *const children[], int count, int milliseconds) {
    struct pollfd sockets[BENCH_MOST_LINKS] = {0};
    for (int i = 0; i < count; i++)
        sockets[i] = (struct pollfd){children[i] ? (int)children[i]->channel : -1, POLLIN, 0};
    (void)poll(sockets, (nfds_t)count, milliseconds);
    for (int i = 0; i < count; i++)
        if (sockets[i].revents)
            return i;
    return -1;
}

void bench_kill_child(const bench_link *child) {
    kill((pid_t)child->process, SIGKILL);
}

const char *bench_end_child(bench_link *child) {
    bench_kill_child(child);
    close((int)child->channel);
    for (int i = 0; i < channel_count; i++)
        if (channels[i] == child->channel)
            channels[i] = channels[--channel_count];
    int end = 0;
    while (waitpid((pid_t)child->process, &end, 0) < 0 && errno == EINTR)
        continue;
    *child = (bench_link){0};
    return WIFSIGNALED(end) ? strsignal(WTERMSIG(end)) : "it exited";
}
