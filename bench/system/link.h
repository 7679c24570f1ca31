/* A child process that answers its parent's messages. Each message arrives whole. */
#ifndef BENCH_LINK_H
#define BENCH_LINK_H

#include <nnpool/nnpool.h>

#include <stdbool.h>

enum { BENCH_MOST_LINKS = 64 };

typedef struct bench_link {
    intptr_t process; /* 0 in the child, and where there is none */
    intptr_t channel;
} bench_link;

/* What a child does. It should return once it cannot receive: its parent has then gone. */
typedef void bench_service(const bench_link *parent);

/* The first thing in main(), since a child may be this program started anew. In such a child it
 * does not return. */
void bench_set_service(bench_service *service, int argc, char **argv);

nnpool_status bench_start_child(bench_link *child);

bool bench_send(const bench_link *link, const void *message, size_t bytes);
bool bench_receive(const bench_link *link, void *message, size_t bytes);

/* The number of a child that has sent a message or died, or -1 if none does in time. NULLs are
 * skipped. */
int bench_await_any(const bench_link *const children[], int count, int milliseconds);

/* A GPU's process is slow to end, so several can be killed before any is waited for. */
void bench_kill_child(const bench_link *child);

/* Kills it and waits. Gives the cause of its end, which holds until the next call. */
const char *bench_end_child(bench_link *child);

#endif
