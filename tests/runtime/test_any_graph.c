/* Random graphs as a session runs them, with its fusions, aliases, bands and shared memory, against their
 * layers run one at a time. WEEDSIGHT_GRAPHS sets how many of each kind. */
#include "support/check.h"

#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "support/random_graph.h"

enum { USUAL_GRAPHS = 200, MOST_THREADS = 4 };

static ws_pool *pools[MOST_THREADS];

typedef struct trial {
    random_graph g;
    int seed;
    ws_region memory;
    float *values[MAX_LAYERS];
    ws_graph cuts[MAX_LAYERS];
    ws_session *alone[MAX_LAYERS];
} trial;

static int images_of(const ws_shape *shape)
{
    return shape->rank == 4 ? shape->dim[0] : 1;
}

static size_t image_size(const ws_shape *shape)
{
    return ws_shape_count(shape) / (size_t)images_of(shape);
}

static float *zeros(trial *r, const ws_shape *shape)
{
    float *values = ws_region_alloc(&r->memory, ws_shape_count(shape), sizeof *values);
    assert_non_null(values);
    return values;
}

static void feed(ws_session *session, int input, const ws_shape *shape, const float *values)
{
    const size_t size = image_size(shape);
    for (int image = 0; image < images_of(shape); image++)
        memcpy(ws_session_input(session, input, image), values + image * size, size * sizeof *values);
}

static float *read_output(trial *r, const ws_session *session, int output)
{
    const ws_shape shape = ws_session_output_shape(session, output);
    const size_t size = image_size(&shape);
    float *values = zeros(r, &shape);
    for (int image = 0; image < images_of(&shape); image++)
        memcpy(values + image * size, ws_session_output(session, output, image), size * sizeof *values);
    return values;
}

static float largest(const float *values, const ws_shape *shape)
{
    float most = 0;
    for (size_t i = 0, count = ws_shape_count(shape); i < count; i++)
        most = ws_maxf(most, fabsf(values[i]));
    return most;
}

static void compare(const trial *r, const char *what, int index, const float *got, const float *want,
                    const ws_shape *shape, float slack)
{
    for (size_t i = 0, count = ws_shape_count(shape); i < count; i++)
        if (!(fabsf(got[i] - want[i]) <= slack))
            fail_msg("graph %d, %s %d: value %zu is %g, not %g", r->seed, what, index, i, got[i], want[i]);
}

/* Rounding to bytes a second time changes nothing, so a layer takes its operands' results. */
static void run_layers(trial *r, ws_session_options options)
{
    r->values[0] = r->g.t.input;
    options.backend = WS_BACKEND_NATIVE;
    for (int n = 1; n < r->g.count; n++) {
        const layer *l = &r->g.layers[n];
        r->cuts[n] = random_graph_cut(&r->g, n);
        for (int i = 0; i < l->operand_count; i++)
            r->cuts[n].tensors[r->cuts[n].inputs[i]].trainable = options.training;
        assert_ok(ws_session_create(&r->cuts[n], NULL, &options, &r->alone[n], &test_error));
        for (int i = 0; i < l->operand_count; i++)
            feed(r->alone[n], i, &r->g.layers[l->operands[i]].shape, r->values[l->operands[i]]);
        ws_session_run(r->alone[n]);
        r->values[n] = read_output(r, r->alone[n], 0);
    }
}

/* Runs twice, so that anything left over from a run would show. */
static ws_session *run_whole(trial *r, ws_session_options options, float tolerance)
{
    options.pool = pools[(r->seed + options.isa) % MOST_THREADS];
    ws_session *session = graph_session(&r->g.t, options);
    ws_session_run(session);
    ws_session_run(session);
    float size = 1;
    for (int n = 0, output = 0; n < r->g.count; n++) {
        const layer *l = &r->g.layers[n];
        size = ws_maxf(size, largest(r->values[n], &l->shape));
        if (l->is_output && n > 0)
            compare(r, "layer", n, read_output(r, session, output), r->values[n], &l->shape,
                    tolerance * size);
        output += l->is_output;
    }
    return session;
}

static void check_inference(trial *r)
{
    run_layers(r, (ws_session_options){.isa = WS_ISA_C});
    FOR_EACH_ISA (isa)
        ws_session_free(run_whole(r, (ws_session_options){.isa = isa}, r->g.kind == ALL_BYTES ? 0 : 1e-4F));
}

/* A session's gradients are its later outputs, in the tensors' order. */
static void send_back(trial *r, int n, const float *dy, float **gradients)
{
    const layer *l = &r->g.layers[n];
    const ws_graph *cut = &r->cuts[n];
    feed(r->alone[n], l->operand_count, &l->shape, dy);
    ws_session_backward(r->alone[n]);
    for (int t = 0, output = 1; t < cut->tensor_count; t++) {
        if (!ws_session_gradient(r->alone[n], t))
            continue;
        const int owner = t < cut->inputs[0] ? t : r->g.layers[l->operands[t - cut->inputs[0]]].result;
        const float *share = read_output(r, r->alone[n], output++);
        gradients[owner] = gradients[owner] ? gradients[owner] : zeros(r, &cut->tensors[t].shape);
        for (size_t i = 0, count = ws_shape_count(&cut->tensors[t].shape); i < count; i++)
            gradients[owner][i] += share[i];
    }
}

/* Both sides run at one level: another's rounding could cross the corner of a Relu. */
static void check_training(trial *r)
{
    ws_session_options options = {.training = true};
    if (r->seed % 3)
        assert_ok(ws_isa_choose(&options.isa, &test_error));
    run_layers(r, options);
    ws_session *whole = run_whole(r, options, 0);
    const ws_graph *graph = &r->g.t.graph;
    float **gradients = ws_region_alloc(&r->memory, (size_t)graph->tensor_count, sizeof *gradients);
    assert_non_null(gradients);
    for (int n = 0, output = 0; n < r->g.count; n++) {
        const layer *l = &r->g.layers[n];
        float *dy = gradients[l->result] = zeros(r, &l->shape);
        for (size_t i = 0; l->is_output && i < ws_shape_count(&l->shape); i++)
            dy[i] = ws_random_uniform(&r->g.t.random, -1, 1);
        if (l->is_output)
            feed(whole, 1 + output++, &l->shape, dy);
    }
    ws_session_backward(whole);
    float size = 1;
    for (int n = r->g.count - 1; n > 0; n--) {
        size = ws_maxf(size, largest(gradients[r->g.layers[n].result], &r->g.layers[n].shape));
        send_back(r, n, gradients[r->g.layers[n].result], gradients);
    }
    for (int t = 0; t < graph->tensor_count; t++) {
        const ws_shape *shape = &graph->tensors[t].shape;
        if (graph->tensors[t].trainable && gradients[t])
            compare(r, "gradient", t, ws_session_gradient(whole, t), gradients[t], shape,
                    1e-3F * ws_maxf(size, largest(gradients[t], shape)));
    }
    ws_session_free(whole);
}

static void try_graphs(graph_kind kind, void (*check)(trial *))
{
    const char *given = getenv("WEEDSIGHT_GRAPHS");
    const long count = given ? strtol(given, NULL, 10) : USUAL_GRAPHS;
    for (int seed = 0; seed < count; seed++) {
        trial r = {.seed = seed};
        random_graph_make(&r.g, kind, (uint64_t)seed);
        check(&r);
        for (int n = 1; n < r.g.count; n++) {
            ws_session_free(r.alone[n]);
            ws_graph_free(&r.cuts[n]);
        }
        ws_region_free(&r.memory);
        graph_end(&r.g.t);
    }
}

static void floats_agree_with_plain_c(void **state)
{
    (void)state;
    try_graphs(ANY_FLOATS, check_inference);
}

static void bytes_equal_plain_c(void **state)
{
    (void)state;
    try_graphs(ALL_BYTES, check_inference);
}

static void gradients_follow_the_chain_rule(void **state)
{
    (void)state;
    try_graphs(TRAINABLE, check_training);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(floats_agree_with_plain_c),
                                       cmocka_unit_test(bytes_equal_plain_c),
                                       cmocka_unit_test(gradients_follow_the_chain_rule)};
    for (int i = 0; i < MOST_THREADS; i++)
        assert_ok(ws_pool_create(1 + i, &pools[i], &test_error));
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    for (int i = 0; i < MOST_THREADS; i++)
        ws_pool_free(pools[i]);
    return failures;
}
