/* Preloaded into Wine, which ends a program's other threads with SIGQUIT. PoCL's LLVM would replace
 * Wine's handler with one that serves only once, and the second thread would kill the process. */
#include <dlfcn.h>
#include <signal.h>
#include <stddef.h>

int sigaction(int number, const struct sigaction *action, struct sigaction *before) {
    int (*next)(int, const struct sigaction *, struct sigaction *);
    *(void **)&next = dlsym(RTLD_NEXT, "sigaction");
    return next(number, action && action->sa_flags & SA_RESETHAND ? NULL : action, before);
}
