#include "label/tuner.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/thread.h"

/* The shipped float model. The build names the file. */
__asm__(".pushsection .rodata\n"
        ".global ws_float_model, ws_float_model_bytes\n"
        ".hidden ws_float_model, ws_float_model_bytes\n"
        ".balign 4\n"
        "ws_float_model_bytes: .4byte 1f - ws_float_model\n"
        "ws_float_model: .incbin \"" WS_FLOAT_MODEL "\"\n"
        "1:\n"
        ".popsection\n");
extern const uint32_t ws_float_model_bytes;
extern const uint8_t ws_float_model[];

struct ws_tuner {
    const ws_label_folder *folder;
    ws_advisor *advisor;
    const ws_training *recipe;
    int threads;
    atomic_bool stop;
    pthread_mutex_t lock; /* of what follows */
    ws_thread thread;
    bool running;
    double fraction;
    char text[256];
    ws_error failure;
};

/* The callback has no context, but it is called on the thread that trains. */
static _Thread_local ws_tuner *running;

static void note_progress(double fraction, const char *text)
{
    WS_LOCKED(&running->lock);
    running->fraction = fraction;
    ws_text_printable(text, running->text, sizeof running->text);
}

static ws_status train(ws_tuner *tuner, ws_training *training, ws_error *err)
{
    ws_pool *pool = NULL;
    WS_TRY(ws_pool_create(tuner->threads, &pool, err));
    const ws_progress progress = {.show = note_progress, .stop = &tuner->stop};
    ws_trained trained;
    const ws_status status = ws_train_segment(training, pool, &progress, &trained, err);
    ws_region_free(&trained.memory);
    ws_pool_free(pool);
    return status;
}

static ws_status tune(ws_tuner *tuner, ws_error *err)
{
    const ws_path output = ws_label_work_path(tuner->folder, WS_TUNED_MODEL);
    const ws_path checkpoint = ws_label_work_path(tuner->folder, WS_TUNED_MODEL WS_CHECKPOINT_SUFFIX);
    const ws_path start = ws_label_work_path(tuner->folder, "start.onnx");
    ws_training training = *tuner->recipe;
    training.data.data = &tuner->folder->root;
    training.data.count = 1;
    training.output = output.text;
    WS_TRY(ws_make_folder(ws_label_work_path(tuner->folder, "").text, err));
    if (!training.from) {
        WS_TRY(ws_file_write(start.text, ws_float_model, ws_float_model_bytes, WS_FILE_REMAKEABLE, err));
        training.from = start.text;
    }
    /* That of a run that was stopped is for other labels. */
    unlink(checkpoint.text);
    const ws_status status = train(tuner, &training, err);
    if (training.from == start.text)
        unlink(start.text);
    return status == WS_OK ? ws_advisor_use(tuner->advisor, output.text, err) : status;
}

static void *run(void *context)
{
    ws_tuner *tuner = running = context;
    ws_error err = {0};
    const ws_status status = tune(tuner, &err);
    WS_LOCKED(&tuner->lock);
    if (status != WS_OK && status != WS_ERR_INTERRUPTED)
        tuner->failure = err;
    tuner->running = false;
    return NULL;
}

ws_status ws_tuner_create(const ws_label_folder *folder, ws_advisor *advisor, const ws_training *recipe,
                          int threads, ws_tuner **tuner, ws_error *err)
{
    *tuner = WS_TRY_ALLOC(malloc(sizeof **tuner), err);
    **tuner = (ws_tuner){.folder = folder, .advisor = advisor, .recipe = recipe, .threads = threads};
    pthread_mutex_init(&(*tuner)->lock, NULL);
    return WS_OK;
}

void ws_tuner_free(ws_tuner *tuner)
{
    if (!tuner)
        return;
    ws_tuner_cancel(tuner);
    ws_thread_join(&tuner->thread);
    pthread_mutex_destroy(&tuner->lock);
    free(tuner);
}

ws_status ws_tuner_start(ws_tuner *tuner, ws_error *err)
{
    WS_LOCKED(&tuner->lock);
    if (tuner->running)
        return WS_OK;
    ws_thread_join(&tuner->thread);
    tuner->stop = false;
    tuner->fraction = 0;
    tuner->text[0] = tuner->failure.message[0] = 0;
    WS_TRY(ws_thread_start(&tuner->thread, "ws-tuning", run, tuner, err));
    tuner->running = true;
    return WS_OK;
}

void ws_tuner_cancel(ws_tuner *tuner)
{
    tuner->stop = true;
}

json_t *ws_tuner_status(ws_tuner *tuner)
{
    char error[WS_TEXT_BYTES];
    WS_LOCKED(&tuner->lock);
    return json_pack("{sb sf ss ss}", "running", tuner->running, "fraction", tuner->fraction, "text",
                     tuner->text, "error", ws_text_printable(tuner->failure.message, error, sizeof error));
}
