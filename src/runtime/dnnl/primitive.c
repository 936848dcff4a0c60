/* The only file that calls oneDNN, and so the only one that knows how versions 2 and 3 differ. */
#include "runtime/dnnl/primitive.h"

#include <dnnl.h>
#include <dnnl_debug.h>
#include <stdlib.h>

#include "base/num.h"

/* From libgomp, which oneDNN runs on. Declared here because clang has no omp.h for it. The limit belongs to
 * the calling thread, and at 1 OpenMP starts no threads to compete with our pool. */
int omp_get_max_threads(void);
void omp_set_num_threads(int count);

#define TRY(call)                                                                                            \
    do {                                                                                                     \
        const dnnl_status_t status_ = (call);                                                                \
        if (status_ != dnnl_success)                                                                         \
            return status_;                                                                                  \
    } while (0)

typedef struct geometry {
    dnnl_dims_t strides, gaps, pad_begin, pad_end;
} geometry;

#define GEOMETRY(g) (g)->strides, (g)->gaps, (g)->pad_begin, (g)->pad_end

#if DNNL_VERSION_MAJOR >= 3

typedef const_dnnl_memory_desc_t layout_ref;
#define REF(layout) (layout)
#define make_layout dnnl_memory_desc_create_with_tag
#define free_layout dnnl_memory_desc_destroy

static dnnl_status_t plan(dnnl_primitive_desc_t *out, ws_dnnl_role result, const dnnl_memory_desc_t *m,
                          const geometry *g, const_dnnl_primitive_desc_t forward,
                          const_dnnl_primitive_attr_t attr, dnnl_engine_t engine)
{
    if (result == WS_DEST)
        return dnnl_convolution_forward_primitive_desc_create(
            out, engine, dnnl_forward_training, dnnl_convolution_direct, m[WS_SOURCE], m[WS_WEIGHTS], NULL,
            m[WS_DEST], GEOMETRY(g), attr);
    if (result == WS_SOURCE)
        return dnnl_convolution_backward_data_primitive_desc_create(out, engine, dnnl_convolution_direct,
                                                                    m[WS_SOURCE], m[WS_WEIGHTS], m[WS_DEST],
                                                                    GEOMETRY(g), forward, attr);
    return dnnl_convolution_backward_weights_primitive_desc_create(out, engine, dnnl_convolution_direct,
                                                                   m[WS_SOURCE], m[WS_WEIGHTS], NULL,
                                                                   m[WS_DEST], GEOMETRY(g), forward, attr);
}

#else

typedef const dnnl_memory_desc_t *layout_ref;
#define REF(layout) (&(layout))
#define make_layout dnnl_memory_desc_init_by_tag
#define free_layout(layout) (void)(layout)

static dnnl_status_t plan(dnnl_primitive_desc_t *out, ws_dnnl_role result, const dnnl_memory_desc_t *m,
                          const geometry *g, const_dnnl_primitive_desc_t forward,
                          const_dnnl_primitive_attr_t attr, dnnl_engine_t engine)
{
    dnnl_convolution_desc_t conv;
    if (result == WS_DEST)
        TRY(dnnl_dilated_convolution_forward_desc_init(&conv, dnnl_forward_training, dnnl_convolution_direct,
                                                       &m[WS_SOURCE], &m[WS_WEIGHTS], NULL, &m[WS_DEST],
                                                       GEOMETRY(g)));
    else if (result == WS_SOURCE)
        TRY(dnnl_dilated_convolution_backward_data_desc_init(&conv, dnnl_convolution_direct, &m[WS_SOURCE],
                                                             &m[WS_WEIGHTS], &m[WS_DEST], GEOMETRY(g)));
    else
        TRY(dnnl_dilated_convolution_backward_weights_desc_init(
            &conv, dnnl_convolution_direct, &m[WS_SOURCE], &m[WS_WEIGHTS], NULL, &m[WS_DEST], GEOMETRY(g)));
    return dnnl_primitive_desc_create(out, &conv, attr, engine, forward);
}

#endif

/* The operands' conversions, and then the convolution. */
enum { COMPUTE = WS_ROLES, PRIMITIVES };

/* Memory objects hold a pointer, so threads cannot share them. */
typedef struct dnnl_worker {
    dnnl_stream_t stream;
    dnnl_memory_t plain[WS_ROLES], packed[WS_ROLES], scratch[PRIMITIVES];
} dnnl_worker;

struct ws_dnnl {
    ws_dnnl_problem problem;
    dnnl_engine_t engine;
    dnnl_primitive_attr_t attr;
    dnnl_memory_desc_t plain[WS_ROLES], any[WS_ROLES];
    dnnl_primitive_desc_t forward, plans[PRIMITIVES];
    dnnl_primitive_t primitives[PRIMITIVES];
    dnnl_worker workers[];
};

/* What oneDNN calls each operand, by the role of the result. */
static const int argument_names[WS_ROLES][WS_ROLES] = {
    [WS_SOURCE] = {DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_DST, DNNL_ARG_WEIGHTS},
    [WS_DEST] = {DNNL_ARG_SRC, DNNL_ARG_DST, DNNL_ARG_WEIGHTS},
    [WS_WEIGHTS] = {DNNL_ARG_SRC, DNNL_ARG_DIFF_DST, DNNL_ARG_DIFF_WEIGHTS},
};

bool ws_dnnl_has_bf16(void)
{
    return (dnnl_get_effective_cpu_isa() & dnnl_cpu_isa_avx512_core_bf16) == dnnl_cpu_isa_avx512_core_bf16;
}

static layout_ref packed_layout(const ws_dnnl *d, ws_dnnl_role role)
{
    return dnnl_primitive_desc_query_md(d->plans[COMPUTE], dnnl_query_exec_arg_md,
                                        argument_names[d->problem.result][role]);
}

static layout_ref scratch_layout(const ws_dnnl *d, int primitive)
{
    return dnnl_primitive_desc_query_md(d->plans[primitive], dnnl_query_scratchpad_md, 0);
}

static dnnl_status_t describe(const ws_dnnl_problem *p, ws_dnnl_role role, bool any, bool bf16,
                              dnnl_memory_desc_t *layout)
{
    const int groups = p->window.groups;
    dnnl_dims_t dims = {groups, p->image[WS_DEST].dim[1] / groups, p->image[WS_SOURCE].dim[1] / groups,
                        p->window.kernel[0], p->window.kernel[1]};
    for (int i = 0; role != WS_WEIGHTS && i < 4; i++)
        dims[1 + i] = p->image[role].dim[i];
    const dnnl_dims_t ungrouped = {dims[1], dims[2], dims[3], dims[4]};
    const bool grouped = role == WS_WEIGHTS && groups > 1;
    const dnnl_format_tag_t plain = grouped ? dnnl_abcde : dnnl_abcd;
    return make_layout(layout, grouped ? 5 : 4, grouped ? dims : ungrouped, bf16 ? dnnl_bf16 : dnnl_f32,
                       any ? dnnl_format_tag_any : plain);
}

static dnnl_status_t plan_convolution(ws_dnnl *d)
{
    const ws_dnnl_problem *p = &d->problem;
    const ws_window *w = &p->window;
    const geometry g = {{w->stride[0], w->stride[1]},
                        {w->dilation[0] - 1, w->dilation[1] - 1},
                        {w->pad_begin[0], w->pad_begin[1]},
                        {w->pad_end[0], w->pad_end[1]}};
    for (ws_dnnl_role role = 0; role < WS_ROLES; role++) {
        TRY(describe(p, role, false, false, &d->plain[role]));
        TRY(describe(p, role, true, p->bf16 && role != p->result, &d->any[role]));
    }
    /* A backward convolution wants a forward one as a hint. */
    if (p->result != WS_DEST)
        TRY(plan(&d->forward, WS_DEST, d->plain, &g, NULL, d->attr, d->engine));
    return plan(&d->plans[COMPUTE], p->result, d->any, &g, d->forward, d->attr, d->engine);
}

static dnnl_status_t equip(const ws_dnnl *d, dnnl_worker *worker)
{
    TRY(dnnl_stream_create(&worker->stream, d->engine, dnnl_stream_default_flags));
    for (ws_dnnl_role role = 0; role < WS_ROLES; role++) {
        TRY(dnnl_memory_create(&worker->plain[role], REF(d->plain[role]), d->engine, DNNL_MEMORY_NONE));
        TRY(dnnl_memory_create(&worker->packed[role], packed_layout(d, role), d->engine, DNNL_MEMORY_NONE));
    }
    for (int i = 0; i < PRIMITIVES; i++)
        TRY(dnnl_memory_create(&worker->scratch[i], scratch_layout(d, i), d->engine, DNNL_MEMORY_NONE));
    return dnnl_success;
}

static dnnl_status_t build(ws_dnnl *d)
{
    TRY(dnnl_engine_create(&d->engine, dnnl_cpu, 0));
    TRY(dnnl_primitive_attr_create(&d->attr));
    TRY(dnnl_primitive_attr_set_scratchpad_mode(d->attr, dnnl_scratchpad_mode_user));
    TRY(plan_convolution(d));
    for (ws_dnnl_role role = 0; role < WS_ROLES; role++) {
        const layout_ref ends[] = {REF(d->plain[role]), packed_layout(d, role)};
        const bool unpacks = role == d->problem.result;
        TRY(dnnl_reorder_primitive_desc_create(&d->plans[role], ends[unpacks], d->engine, ends[!unpacks],
                                               d->engine, d->attr));
    }
    for (int i = 0; i < PRIMITIVES; i++)
        TRY(dnnl_primitive_create(&d->primitives[i], d->plans[i]));
    for (int i = 0; i < d->problem.workers; i++)
        TRY(equip(d, &d->workers[i]));
    return dnnl_success;
}

ws_status ws_dnnl_create(const ws_dnnl_problem *problem, ws_dnnl **dnnl, ws_error *err)
{
    *dnnl = NULL;
    *dnnl = WS_TRY_ALLOC(calloc(1, sizeof **dnnl + (size_t)problem->workers * sizeof(dnnl_worker)), err);
    (*dnnl)->problem = *problem;
    const int limit = omp_get_max_threads();
    omp_set_num_threads(1);
    const dnnl_status_t status = build(*dnnl);
    omp_set_num_threads(limit);
    if (status == dnnl_out_of_memory)
        return WS_FAIL_MEMORY(err);
    if (status != dnnl_success)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "oneDNN refused a convolution (%s): use the native back end",
                       dnnl_status2str(status));
    return WS_OK;
}

/* oneDNN's destructors accept NULL. */
void ws_dnnl_free(ws_dnnl *dnnl)
{
    if (!dnnl)
        return;
    for (dnnl_worker *worker = dnnl->workers; worker < dnnl->workers + dnnl->problem.workers; worker++) {
        for (ws_dnnl_role role = 0; role < WS_ROLES; role++) {
            dnnl_memory_destroy(worker->plain[role]);
            dnnl_memory_destroy(worker->packed[role]);
        }
        for (int i = 0; i < PRIMITIVES; i++)
            dnnl_memory_destroy(worker->scratch[i]);
        dnnl_stream_destroy(worker->stream);
    }
    for (int i = 0; i < PRIMITIVES; i++) {
        dnnl_primitive_destroy(dnnl->primitives[i]);
        dnnl_primitive_desc_destroy(dnnl->plans[i]);
    }
    for (ws_dnnl_role role = 0; role < WS_ROLES; role++) {
        free_layout(dnnl->plain[role]);
        free_layout(dnnl->any[role]);
    }
    dnnl_primitive_desc_destroy(dnnl->forward);
    dnnl_primitive_attr_destroy(dnnl->attr);
    dnnl_engine_destroy(dnnl->engine);
    free(dnnl);
}

size_t ws_dnnl_packed_bytes(const ws_dnnl *dnnl, ws_dnnl_role role)
{
    return dnnl_memory_desc_get_size(packed_layout(dnnl, role));
}

size_t ws_dnnl_scratch_bytes(const ws_dnnl *dnnl)
{
    size_t most = 0;
    for (int i = 0; i < PRIMITIVES; i++) {
        const size_t bytes = dnnl_memory_desc_get_size(scratch_layout(dnnl, i));
        most = bytes > most ? bytes : most;
    }
    return most;
}

static dnnl_exec_arg_t bind(int name, dnnl_memory_t memory, void *data)
{
    dnnl_memory_set_data_handle(memory, data);
    return (dnnl_exec_arg_t){name, memory};
}

/* This fails only for arguments that creation has ruled out. */
static void execute(const ws_dnnl *d, int primitive, int worker, const dnnl_exec_arg_t *arguments, int count)
{
    const int limit = omp_get_max_threads();
    omp_set_num_threads(1);
    dnnl_primitive_execute(d->primitives[primitive], d->workers[worker].stream, count, arguments);
    dnnl_stream_wait(d->workers[worker].stream);
    omp_set_num_threads(limit);
}

void ws_dnnl_convert(const ws_dnnl *dnnl, int worker, ws_dnnl_role role, float *plain, void *packed,
                     void *scratch)
{
    const dnnl_worker *own = &dnnl->workers[worker];
    const bool unpacks = role == dnnl->problem.result;
    const dnnl_exec_arg_t arguments[] = {
        bind(unpacks ? DNNL_ARG_TO : DNNL_ARG_FROM, own->plain[role], plain),
        bind(unpacks ? DNNL_ARG_FROM : DNNL_ARG_TO, own->packed[role], packed),
        bind(DNNL_ARG_SCRATCHPAD, own->scratch[role], scratch)};
    execute(dnnl, (int)role, worker, arguments, WS_COUNT(arguments));
}

void ws_dnnl_compute(const ws_dnnl *dnnl, int worker, void *const packed[WS_ROLES], void *scratch)
{
    const dnnl_worker *own = &dnnl->workers[worker];
    dnnl_exec_arg_t arguments[WS_ROLES + 1] = {bind(DNNL_ARG_SCRATCHPAD, own->scratch[COMPUTE], scratch)};
    for (ws_dnnl_role role = 0; role < WS_ROLES; role++)
        arguments[1 + role] =
            bind(argument_names[dnnl->problem.result][role], own->packed[role], packed[role]);
    execute(dnnl, COMPUTE, worker, arguments, WS_COUNT(arguments));
}
