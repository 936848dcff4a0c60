#include "vision/model/member_sessions.h"

#include <stdlib.h>

#include <weedsight/segment.h>

#include "vision/model/model.h"

/* Where three members are each sure of another class, every median is near 0, and scaling them up to a sum of
 * 1 would make a sure answer out of noise. This much of the mean decides there, and barely shows elsewhere.
 */
#define MEAN_IN_MEDIAN 1e-3F

struct ws_member_sessions {
    ws_pool *pool;
    ws_combine combine;
    ws_shape shape;
    float *combined; /* NULL with one member */
    int count;
    struct member_session {
        ws_session *session;
        const float *output;
    } members[];
};

ws_status ws_member_sessions_create(const ws_model *model, const ws_shape *input,
                                    const ws_session_options *options, ws_member_sessions **sessions,
                                    ws_error *err)
{
    const int count = ws_model_member_count(model);
    ws_member_sessions *p = *sessions = calloc(1, sizeof *p + (size_t)count * sizeof *p->members);
    if (!p)
        return WS_FAIL_MEMORY(err);
    *p = (ws_member_sessions){.pool = options->pool, .combine = ws_model_combine(model), .count = count};
    for (int i = 0; i < count; i++) {
        struct member_session *member_session = &p->members[i];
        WS_TRY(ws_session_create(ws_model_member(model, i), input, options, &member_session->session, err));
        member_session->output = ws_session_output(member_session->session, 0, 0);
        const ws_shape shape = ws_session_output_shape(member_session->session, 0);
        if (i > 0 && !ws_shape_equal(&shape, &p->shape))
            return WS_FAIL(err, WS_ERR_FORMAT, "the outputs of members 1 and %d differ in size", i + 1);
        p->shape = shape;
    }
    if (count == 1)
        return WS_OK;
    p->combined = calloc(ws_shape_count(&p->shape), sizeof *p->combined);
    return p->combined ? WS_OK : WS_FAIL_MEMORY(err);
}

void ws_member_sessions_free(ws_member_sessions *sessions)
{
    if (!sessions)
        return;
    for (int i = 0; i < sessions->count; i++)
        ws_session_free(sessions->members[i].session);
    free(sessions->combined);
    free(sessions);
}

ws_shape ws_member_sessions_output_shape(const ws_member_sessions *sessions)
{
    return sessions->shape;
}

const float *ws_member_sessions_output(const ws_member_sessions *sessions)
{
    return sessions->combined ? sessions->combined : sessions->members[0].output;
}

static float mean_at(const ws_member_sessions *sessions, size_t at)
{
    float sum = 0;
    for (int i = 0; i < sessions->count; i++)
        sum += sessions->members[i].output[at];
    return sum / (float)sessions->count;
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static float median_at(const ws_member_sessions *sessions, size_t at)
{
    float values[WS_MAX_MEMBERS];
    for (int i = 0; i < sessions->count; i++)
        values[i] = sessions->members[i].output[at];
    qsort(values, (size_t)sessions->count, sizeof *values, compare_floats);
    return (values[(sessions->count - 1) / 2] + values[sessions->count / 2]) / 2;
}

static void combine_row(void *context, int row, int worker)
{
    (void)worker;
    const ws_member_sessions *sessions = context;
    const size_t columns = (size_t)sessions->shape.dim[3];
    const size_t plane = columns * (size_t)sessions->shape.dim[2];
    for (size_t cell = (size_t)row * columns; cell < (size_t)(row + 1) * columns; cell++) {
        float *out = sessions->combined + cell;
        for (size_t c = 0; c < WS_CLASS_COUNT; c++)
            out[c * plane] = mean_at(sessions, c * plane + cell);
        if (sessions->combine == WS_COMBINE_MEAN)
            continue;
        float sum = 0;
        for (size_t c = 0; c < WS_CLASS_COUNT; c++)
            sum += out[c * plane] = median_at(sessions, c * plane + cell) + MEAN_IN_MEDIAN * out[c * plane];
        for (size_t c = 0; c < WS_CLASS_COUNT; c++)
            out[c * plane] /= sum;
    }
}

void ws_member_sessions_run(ws_member_sessions *sessions, ws_pixel_row_fn *row, void *context)
{
    for (int i = 0; i < sessions->count; i++)
        ws_session_run_pixels(sessions->members[i].session, row, context);
    if (sessions->combined)
        ws_pool_run(sessions->pool, sessions->shape.dim[2], combine_row, sessions);
}
