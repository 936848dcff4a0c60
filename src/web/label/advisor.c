#include "web/label/advisor.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "vision/segmenter.h"
#include "web/label/worksheet.h"

/* Neighbours show much the same, so ranking strides through the folder, and its first results span it. */
enum { STRIDE = 61 };

struct ws_advisor {
    const ws_label_folder *folder;
    const ws_store *store;
    pthread_mutex_t lock; /* of the model and the segmenter that proposes */
    ws_model *model;
    ws_segmenter *proposer, *ranker; /* two, so that a person never waits for the ranking */
    pthread_t thread;
    atomic_bool stop;
    atomic_int models, ranked, *doubts;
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

static ws_status read_picture(const ws_advisor *advisor, int picture, ws_image *image, ws_error *err)
{
    return ws_label_folder_read(advisor->folder, picture, ws_model_describe(advisor->model)->working_size,
                                image, err);
}

static void *rank(void *context)
{
    ws_advisor *advisor = context;
    ws_image image = {0};
    for (int first = 0; first < STRIDE; first++)
        for (int i = first; i < advisor->folder->part.count && !advisor->stop; i += STRIDE) {
            ws_segmentation result;
            /* A picture that cannot be read goes last, and tells why when it is opened. */
            if (!(ws_store_state(advisor->store, i) & WS_HAS_LABEL) &&
                read_picture(advisor, i, &image, NULL) == WS_OK &&
                ws_segment_frame_to_size(advisor->ranker, &image.frame, 1, 1, &result, NULL) == WS_OK)
                advisor->doubts[i] = doubt_of(&result.probabilities);
            advisor->ranked++;
        }
    ws_image_free(&image);
    return NULL;
}

ws_status ws_advisor_create(const ws_label_folder *folder, const ws_store *store, ws_advisor **advisor,
                            ws_error *err)
{
    ws_advisor *made = calloc(1, sizeof *made);
    atomic_int *doubts = calloc((size_t)folder->part.count, sizeof *doubts);
    if (!made || !doubts) {
        free(made);
        free(doubts);
        return WS_FAIL_MEMORY(err);
    }
    for (int i = 0; i < folder->part.count; i++)
        doubts[i] = -1;
    made->folder = folder;
    made->store = store;
    made->doubts = doubts;
    pthread_mutex_init(&made->lock, NULL);
    *advisor = made;
    return WS_OK;
}

static void drop_model(ws_advisor *advisor)
{
    ws_segmenter_free(advisor->proposer);
    ws_segmenter_free(advisor->ranker);
    ws_model_free(advisor->model);
    advisor->proposer = advisor->ranker = NULL;
    advisor->model = NULL;
}

/* There is a thread for as long as there is a model. */
static void stop_and_drop_model(ws_advisor *advisor)
{
    advisor->stop = true;
    if (advisor->model)
        pthread_join(advisor->thread, NULL);
    advisor->stop = false;
    drop_model(advisor);
}

void ws_advisor_free(ws_advisor *advisor)
{
    if (!advisor)
        return;
    stop_and_drop_model(advisor);
    pthread_mutex_destroy(&advisor->lock);
    free(advisor->doubts);
    free(advisor);
}

static ws_status start(ws_advisor *advisor, ws_error *err)
{
    /* The model's own threshold spares the crop by missing weeds, which a person would then have to paint. */
    const ws_segmenter_setup setup = {.weed_threshold = WS_MOST_LIKELY};
    WS_TRY(ws_segmenter_create_on(advisor->model, &setup, &advisor->proposer, err));
    WS_TRY(ws_segmenter_create_on(advisor->model, &setup, &advisor->ranker, err));
    advisor->ranked = 0;
    if (pthread_create(&advisor->thread, NULL, rank, advisor) != 0)
        return WS_FAIL(err, WS_ERR_MEMORY, "cannot start a thread");
    advisor->models++;
    return WS_OK;
}

ws_status ws_advisor_use(ws_advisor *advisor, const char *path, ws_error *err)
{
    ws_model *model = NULL;
    WS_TRY(ws_model_load(path, &model, err));
    pthread_mutex_lock(&advisor->lock);
    stop_and_drop_model(advisor);
    advisor->model = model;
    const ws_status status = start(advisor, err);
    if (status != WS_OK)
        drop_model(advisor);
    pthread_mutex_unlock(&advisor->lock);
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

static ws_status propose(ws_advisor *advisor, int picture, ws_image *image, json_t **sheet, ws_error *err)
{
    if (!advisor->model)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "there is no model yet; confirm a few pictures and fine-tune");
    ws_segmentation result;
    WS_TRY(read_picture(advisor, picture, image, err));
    WS_TRY(ws_segment_image(advisor->proposer, image, &result, err));
    return ws_worksheet_make(result.classes, result.width, result.height, json_array(), sheet, err);
}

ws_status ws_advisor_propose(ws_advisor *advisor, int picture, json_t **sheet, ws_error *err)
{
    ws_image image = {0};
    pthread_mutex_lock(&advisor->lock);
    const ws_status status = propose(advisor, picture, &image, sheet, err);
    pthread_mutex_unlock(&advisor->lock);
    ws_image_free(&image);
    return status;
}
