#include "system/system.h"

#include "base/error.h"

#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

double bench_now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

bool bench_equal_but_for_case(const char *a, const char *b) {
    return strcasecmp(a, b) == 0;
}

bool bench_name_matches(const char *pattern, const char *name) {
    return fnmatch(pattern, name, 0) == 0;
}

void bench_set_variable(const char *name, const char *value) {
    setenv(name, value, 1);
}

bool bench_has_terminal(void) {
    return isatty(STDERR_FILENO);
}

void bench_print_system(FILE *out) {
    struct utsname system;
    if (uname(&system) >= 0)
        fprintf(out, "%s %s %s", system.sysname, system.release, system.machine);
}

const char *bench_system_error(void) {
    return strerror(errno);
}

nnpool_status bench_make_temporary_folder(const char *prefix, char *path, size_t room) {
    const char *temporary = getenv("TMPDIR");
    snprintf(path, room, "%s/%s-XXXXXX", temporary && *temporary ? temporary : "/tmp", prefix);
    NNP_REQUIRE(mkdtemp(path), "cannot make the folder %s: %s", path, strerror(errno));
    return NNPOOL_OK;
}

void bench_remove_empty_folder(const char *path) {
    rmdir(path);
}

void bench_publish_file(const char *path) {
    chmod(path, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
}

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal) {
    (void)signal;
    interrupted = 1;
}

void bench_catch_interrupts(void) {
    const struct sigaction noting = {.sa_handler = note_interrupt};
    struct sigaction hangup;
    sigaction(SIGINT, &noting, NULL);
    sigaction(SIGTERM, &noting, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as under nohup */
        sigaction(SIGHUP, &noting, NULL);
}

bool bench_is_interrupted(void) {
    return interrupted;
}
