#include "outlet.h"

static void finish_draining(const nnp_outlet *o) {
    const nnp_drain *d = o->drain;
    if (d->to != d->end)
        o->kernels->stream(d->to, d->from, (size_t)(d->end - d->to));
}

void nnp_send_piece(nnp_outlet *o, int64_t bytes) {
    finish_draining(o);
    char *full = o->room;
    const char *from = full - o->held;
    const int64_t head = lesser((int64_t)(-(uintptr_t)o->to % NNP_CACHE_LINE), o->held + bytes);
    if (head > 0)
        memcpy(o->to, from, (size_t)head);
    const int64_t rest = o->held + bytes - head;
    o->held = rest % NNP_CACHE_LINE;
    *o->drain = (nnp_drain){o->to + head, o->to + head + rest - o->held, from + head};
    o->to = o->drain->end;
    o->room = o->other_room;
    o->other_room = full;
    memcpy(o->room - NNP_CACHE_LINE, full + bytes - NNP_CACHE_LINE, NNP_CACHE_LINE);
}

void nnp_close_outlet(nnp_outlet *o) {
    finish_draining(o);
    memcpy(o->to, o->room - o->held, (size_t)o->held);
}
