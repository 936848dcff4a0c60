#include "support/conv_cases.h"

#include "support/graphs.h"

static conv_case random_case(ws_random *random)
{
    const int groups = ws_random_below(random, 3) == 0 ? 2 + ws_random_below(random, 4) : 1;
    conv_case c = {.op = ws_random_below(random, 3) == 0 ? WS_OP_CONV_TRANSPOSE : WS_OP_CONV,
                   .window.groups = groups};
    c.images = 1 + ws_random_below(random, 2);
    c.in = groups * (1 + ws_random_below(random, groups > 1 ? 3 : 19));
    c.out = groups * (1 + ws_random_below(random, groups > 1 ? 3 : 9));
    for (int d = 0; d < 2; d++) {
        ws_window *w = &c.window;
        w->kernel[d] = 1 + ws_random_below(random, 4);
        w->stride[d] = 1 + ws_random_below(random, 4);
        w->dilation[d] = 1 + ws_random_below(random, 2);
        w->pad_begin[d] = ws_random_below(random, 4);
        w->pad_end[d] = ws_random_below(random, 3);
        w->output_pad[d] = c.op == WS_OP_CONV ? 0 : ws_random_below(random, w->stride[d]);
    }
    c.height = 7 + ws_random_below(random, 6);
    c.width = 7 + ws_random_below(random, 20);
    return c;
}

conv_case conv_case_at(int index)
{
    enum { KINDS = 6, WIDTHS = 70 };
    ws_random random = ws_random_stream(1, (uint64_t)index);
    if (index >= KINDS * WIDTHS)
        return random_case(&random);
    const int kind = index % KINDS;
    const int channels = 1 + ws_random_below(&random, 9);
    conv_case c = {WS_OP_CONV,
                   1,
                   channels,
                   channels,
                   1 + ws_random_below(&random, 9),
                   1 + index / KINDS,
                   same_window(3, 1 + kind % 2, channels)};
    if (kind < 2 && c.width > 2 && c.height > 2 && ws_random_below(&random, 4) == 0) {
        c.window.pad_end[0] = c.window.pad_end[1] = 0;
    } else if (kind == 2 || kind == 3) {
        c.op = WS_OP_CONV_TRANSPOSE;
        c.window.output_pad[0] = c.window.output_pad[1] = kind % 2;
    } else if (kind == 4) {
        c.in = 1 + ws_random_below(&random, 40);
        c.window = same_window(1, 1, 1);
    } else if (kind == 5) {
        c.in = 3;
        c.window.groups = 1;
    }
    return c;
}
