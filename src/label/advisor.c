#include "label/advisor.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/thread.h"
#include "label/worksheet.h"
#include "vision/segment/segmenter.h"

/* Neighbours show much the same, so ranking strides through the folder, and its first results span it. */
enum { STRIDE = 61 };
/* The page waits for a small folder's ranking. A large one's takes minutes, and the browser must come first.
 */
enum { SMALL_FOLDER = 300, RANKING_NICENESS = 10 };

struct ws_advisor {
    const ws_label_folder *folder;
    const ws_store *store;
    const ws_tapped_classes *tapped;
    pthread_mutex_t lock; /* of the model */
    ws_model *model;
    ws_segmenter *ranker;
    ws_thread thread;
    atomic_bool stop;
    atomic_int models, ranked, doubts[];
};

static int doubt_of(const ws_probabilities *cells)
{
    const int columns = (int)ceilf(cells->covered_columns), rows = (int)ceilf(cells->covered_rows);
    const size_t plane = (size_t)cells->columns * (size_t)cells->rows;
    double wrong = 0;
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < columns; x++) {
            const float *soil = cells->values + (size_t)y * cells->columns + x;
            wrong += 1 - fmaxf(*soil, fmaxf(soil[plane], soil[2 * plane]));
        }
    return (int)lround(1e6 * wrong / ((double)columns * rows));
}

static void *rank(void *context)
{
    ws_advisor *advisor = context;
    const int short_side = ws_model_describe(advisor->model)->working_size;
    WS_SCOPED(ws_image_free) ws_image image = {0};
    if (advisor->folder->part.count > SMALL_FOLDER)
        setpriority(PRIO_PROCESS, (id_t)gettid(), RANKING_NICENESS);
    for (int first = 0; first < STRIDE; first++)
        for (int i = first; i < advisor->folder->part.count && !advisor->stop; i += STRIDE) {
            ws_probabilities answer;
            /* A picture that cannot be read goes last, and tells why when it is opened. */
            if (!(ws_store_state(advisor->store, i) & WS_HAS_LABEL) &&
                ws_label_folder_read(advisor->folder, i, short_side, &image, NULL) == WS_OK &&
                ws_segment_probabilities(advisor->ranker, &image.frame, &answer, NULL) == WS_OK)
                advisor->doubts[i] = doubt_of(&answer);
            advisor->ranked++;
        }
    return NULL;
}

ws_status ws_advisor_create(const ws_label_folder *folder, const ws_store *store,
                            const ws_tapped_classes *tapped, ws_advisor **advisor, ws_error *err)
{
    ws_advisor *made = *advisor =
        WS_TRY_ALLOC(calloc(1, sizeof *made + (size_t)folder->part.count * sizeof *made->doubts), err);
    for (int i = 0; i < folder->part.count; i++)
        made->doubts[i] = -1;
    made->folder = folder;
    made->store = store;
    made->tapped = tapped;
    pthread_mutex_init(&made->lock, NULL);
    return WS_OK;
}

static void stop_and_drop_model(ws_advisor *advisor)
{
    advisor->stop = true;
    ws_thread_join(&advisor->thread);
    advisor->stop = false;
    ws_segmenter_free(advisor->ranker);
    ws_model_free(advisor->model);
    advisor->ranker = NULL;
    advisor->model = NULL;
}

void ws_advisor_free(ws_advisor *advisor)
{
    if (!advisor)
        return;
    stop_and_drop_model(advisor);
    pthread_mutex_destroy(&advisor->lock);
    free(advisor);
}

static ws_status start(ws_advisor *advisor, ws_error *err)
{
    const ws_segmenter_setup setup = {.weed_threshold = WS_MOST_LIKELY};
    WS_TRY(ws_segmenter_create_on(advisor->model, &setup, &advisor->ranker, err));
    advisor->ranked = 0;
    WS_TRY(ws_thread_start(&advisor->thread, "ws-ranking", rank, advisor, err));
    advisor->models++;
    return WS_OK;
}

ws_status ws_advisor_use(ws_advisor *advisor, const char *path, ws_error *err)
{
    ws_model *model = NULL;
    WS_TRY(ws_model_load(path, &model, err));
    WS_LOCKED(&advisor->lock);
    stop_and_drop_model(advisor);
    advisor->model = model;
    const ws_status status = start(advisor, err);
    if (status != WS_OK)
        stop_and_drop_model(advisor);
    return status;
}

ws_advice ws_advisor_status(const ws_advisor *advisor)
{
    return (ws_advice){advisor->models, advisor->ranked};
}

int ws_advisor_doubt(const ws_advisor *advisor, int picture)
{
    return advisor->doubts[picture];
}

ws_status ws_advisor_propose(ws_advisor *advisor, int picture, json_t **sheet, ws_error *err)
{
    WS_LOCKED(&advisor->lock);
    WS_SCOPED(ws_image_free) ws_image image = {0}, mask = {0};
    if (!advisor->model)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "there is no model yet; confirm a few pictures and fine-tune");
    WS_TRY(
        ws_label_folder_read(advisor->folder, picture, ws_proposal_short_side(advisor->model), &image, err));
    WS_TRY(ws_proposal_make(advisor->model, &image, &mask, err));
    if (advisor->models == 1 && ws_tapped_classes_cover(advisor->tapped, picture))
        ws_tapped_classes_apply(advisor->tapped, picture, &mask);
    return ws_worksheet_make(mask.pixels, mask.frame.width, mask.frame.height, json_array(), sheet, err);
}
