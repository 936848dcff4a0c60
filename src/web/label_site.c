#include "web/label_site.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/num.h"
#include "base/text.h"
#include "image/resample.h"
#include "label/store.h"
#include "label/tuner.h"
#include "label/worksheet.h"

enum { PICTURE_QUALITY = 95, THUMBNAIL_SIDE = 96, THUMBNAIL_QUALITY = 80, BALANCE_BYTES = 16 << 20 };

struct ws_labeller {
    ws_label_folder folder;
    char root[WS_TEXT_BYTES]; /* as the page knows it */
    ws_store *store;
    ws_tapped_classes *tapped;
    ws_advisor *advisor;
    ws_tuner *tuner;
    json_int_t started_ms; /* tells the page that pictures it has cached are from this run */
};

static ws_status find_picture(const ws_labeller *labeller, const ws_http_request *request,
                              ws_http_response *response, int *picture, ws_error *err)
{
    /* A name is only ever looked up, and never made into a path. */
    *picture = ws_label_folder_find(&labeller->folder, ws_http_find(request->query, "name"));
    if (*picture >= 0)
        return WS_OK;
    response->code = WS_HTTP_NOT_FOUND;
    return WS_FAIL(err, WS_ERR_ARGUMENT, "the folder has no picture of that name");
}

static ws_status get_folder(void *context, const ws_http_request *request, ws_http_response *response,
                            ws_error *err)
{
    (void)request;
    const ws_labeller *labeller = context;
    json_t *species = NULL;
    WS_TRY(ws_store_species(labeller->store, &species, err));
    json_t *names = json_array();
    for (int i = 0; i < labeller->folder.part.count; i++)
        json_array_append_new(names, json_string(labeller->folder.names[i]));
    return ws_http_send_json(response,
                             json_pack("{ss sI so so}", "root", labeller->root, "run", labeller->started_ms,
                                       "names", names, "species", species),
                             err);
}

static ws_status get_queue(void *context, const ws_http_request *request, ws_http_response *response,
                           ws_error *err)
{
    (void)request;
    const ws_labeller *labeller = context;
    json_t *states = json_array(), *doubts = json_array();
    for (int i = 0; i < labeller->folder.part.count; i++) {
        json_array_append_new(states, json_integer(ws_store_state(labeller->store, i)));
        json_array_append_new(doubts, json_integer(ws_advisor_doubt(labeller->advisor, i)));
    }
    return ws_http_send_json(response, json_pack("{so so}", "states", states, "doubts", doubts), err);
}

static ws_status get_status(void *context, const ws_http_request *request, ws_http_response *response,
                            ws_error *err)
{
    (void)request;
    const ws_labeller *labeller = context;
    /* First, so that a run is never seen to have ended before its model is in use. */
    json_t *tuning = ws_tuner_status(labeller->tuner);
    const ws_advice advice = ws_advisor_status(labeller->advisor);
    return ws_http_send_json(response,
                             json_pack("{sI sI si si so}", "run", labeller->started_ms, "changes",
                                       (json_int_t)ws_store_changes(labeller->store), "models", advice.models,
                                       "ranked", advice.ranked, "tuning", tuning),
                             err);
}

/* Encoded anew, so that any type of file shows, and upright in just the way that training sees it. */
static ws_status get_picture(void *context, const ws_http_request *request, ws_http_response *response,
                             ws_error *err)
{
    const ws_labeller *labeller = context;
    const bool small = ws_http_find(request->query, "thumbnail") != NULL;
    int picture = 0;
    WS_TRY(find_picture(labeller, request, response, &picture, err));
    WS_SCOPED(ws_image_free) ws_image image = {0}, thumbnail = {0};
    WS_TRY(ws_label_folder_read(&labeller->folder, picture, small ? THUMBNAIL_SIDE : 0, &image, err));
    response->cacheable = true;
    if (!small)
        return ws_http_send_jpeg(response, &image.frame, PICTURE_QUALITY, err);
    const int shorter = ws_max(ws_min(image.frame.width, image.frame.height), THUMBNAIL_SIDE);
    WS_TRY(ws_image_resize(&image.frame, ws_div_up(image.frame.width * THUMBNAIL_SIDE, shorter),
                           ws_div_up(image.frame.height * THUMBNAIL_SIDE, shorter), &thumbnail, err));
    return ws_http_send_jpeg(response, &thumbnail.frame, THUMBNAIL_QUALITY, err);
}

static ws_status get_proposal(void *context, const ws_http_request *request, ws_http_response *response,
                              ws_error *err)
{
    const ws_labeller *labeller = context;
    int picture = 0;
    json_t *sheet = NULL;
    WS_TRY(find_picture(labeller, request, response, &picture, err));
    WS_TRY(ws_advisor_propose(labeller->advisor, picture, &sheet, err));
    return ws_http_send_json(response, sheet, err);
}

static ws_status get_sheet(void *context, const ws_http_request *request, ws_http_response *response,
                           ws_error *err)
{
    const ws_labeller *labeller = context;
    int picture = 0;
    json_t *sheet = NULL;
    WS_TRY(find_picture(labeller, request, response, &picture, err));
    WS_TRY(ws_store_read(labeller->store, picture, &sheet, err));
    return ws_http_send_json(response,
                             json_pack("{si sI so}", "state", ws_store_state(labeller->store, picture),
                                       "revision", ws_worksheet_revision(sheet), "sheet", sheet),
                             err);
}

static ws_status read_save(const ws_labeller *labeller, json_t *body, ws_save *save, ws_error *err)
{
    static const char *const kinds[] = {[WS_SAVE_DRAFT] = "draft",
                                        [WS_SAVE_CONFIRM] = "confirm",
                                        [WS_SAVE_WITHDRAW] = "withdraw",
                                        [WS_SAVE_DISCARD] = "discard"};
    const char *root = "", *kind = "";
    json_unpack(body, "{ss ss sI so}", "root", &root, "kind", &kind, "revision", &save->revision, "sheet",
                &save->sheet);
    /* A page can outlive its run, and another folder's pictures can have the same names. */
    if (strcmp(root, labeller->root) != 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "Weedsight now has another folder open");
    for (int i = 0; save->sheet && i < WS_COUNT(kinds); i++)
        if (strcmp(kind, kinds[i]) == 0) {
            save->kind = (ws_save_kind)i;
            return WS_OK;
        }
    return WS_FAIL(err, WS_ERR_ARGUMENT, "a save needs a kind, a revision and a sheet");
}

static ws_status post_sheet(void *context, const ws_http_request *request, ws_http_response *response,
                            ws_error *err)
{
    const ws_labeller *labeller = context;
    ws_save save = {0};
    json_auto_t *body = NULL;
    WS_TRY(find_picture(labeller, request, response, &save.picture, err));
    WS_TRY(ws_http_read_json(request, &body, err));
    WS_TRY(read_save(labeller, body, &save, err));
    const ws_status status = ws_store_save(labeller->store, &save, err);
    if (save.conflict)
        response->code = WS_HTTP_CONFLICT;
    WS_TRY(status);
    return ws_http_send_json(response,
                             json_pack("{si sI}", "state", ws_store_state(labeller->store, save.picture),
                                       "revision", save.revision),
                             err);
}

static ws_status post_balance(void *context, const ws_http_request *request, ws_http_response *response,
                              ws_error *err)
{
    const ws_labeller *labeller = context;
    WS_SCOPED(ws_weights_free) ws_weights balance = {0};
    json_t *outcome = NULL;
    WS_TRY(ws_weights_parse(request->body, request->body_size, "the balance's file", WS_WEIGHTS_BY_TAG,
                            &balance, err));
    WS_TRY(ws_balance_join(labeller->store, &balance, ws_http_find(request->query, "replace") != NULL,
                           &outcome, err));
    return ws_http_send_json(response, outcome, err);
}

static ws_status post_tune(void *context, const ws_http_request *request, ws_http_response *response,
                           ws_error *err)
{
    const ws_labeller *labeller = context;
    if (ws_labeller_counts(labeller).confirmed == 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "confirm a few pictures first: only those are learnt from");
    WS_TRY(ws_tuner_start(labeller->tuner, err));
    return get_status(context, request, response, err);
}

static ws_status post_cancel(void *context, const ws_http_request *request, ws_http_response *response,
                             ws_error *err)
{
    ws_tuner_cancel(((const ws_labeller *)context)->tuner);
    return get_status(context, request, response, err);
}

ws_site ws_labeller_site(ws_labeller *labeller)
{
    enum { SMALL_BODY = 64 };
    static const ws_http_route routes[] = {{"GET", "/api/folder", get_folder, 0},
                                           {"GET", "/api/queue", get_queue, 0},
                                           {"GET", "/api/status", get_status, 0},
                                           {"GET", "/api/picture", get_picture, 0},
                                           {"GET", "/api/proposal", get_proposal, 0},
                                           {"GET", "/api/sheet", get_sheet, 0},
                                           {"POST", "/api/sheet", post_sheet, WS_WORKSHEET_BYTES},
                                           {"POST", "/api/balance", post_balance, BALANCE_BYTES},
                                           {"POST", "/api/tune", post_tune, SMALL_BODY},
                                           {"POST", "/api/cancel", post_cancel, SMALL_BODY}};
    return (ws_site){
        .pages = "label", .routes = routes, .route_count = WS_COUNT(routes), .context = labeller};
}

ws_label_counts ws_labeller_counts(const ws_labeller *labeller)
{
    ws_label_counts counts = {.pictures = labeller->folder.part.count};
    for (int i = 0; i < counts.pictures; i++) {
        const int state = ws_store_state(labeller->store, i);
        counts.confirmed += (state & WS_HAS_LABEL) != 0;
        counts.drafts += (state & WS_HAS_DRAFT) != 0;
    }
    return counts;
}

ws_status ws_labeller_open(const ws_labelling *labelling, ws_labeller **labeller, ws_error *err)
{
    *labeller = NULL;
    ws_labeller *made = *labeller = WS_TRY_ALLOC(calloc(1, sizeof *made), err);
    made->started_ms = ws_http_run_number();
    WS_TRY(ws_label_folder_open(labelling->dir, &made->folder, err));
    ws_text_printable(made->folder.root, made->root, sizeof made->root);
    WS_TRY(ws_store_open(&made->folder, &made->store, err));
    if (labelling->lesson.taps)
        WS_TRY(ws_tapped_classes_learn(&made->folder, &labelling->lesson, &made->tapped, err));
    WS_TRY(ws_advisor_create(&made->folder, made->store, made->tapped, &made->advisor, err));
    WS_TRY(ws_tuner_create(&made->folder, made->advisor, &labelling->tuning, labelling->threads, &made->tuner,
                           err));
    const ws_path tuned = ws_label_work_path(&made->folder, WS_TUNED_MODEL);
    if (labelling->vegetation)
        return WS_OK;
    return ws_advisor_use(made->advisor,
                          !labelling->model && ws_is_file(tuned.text) ? tuned.text : labelling->model, err);
}

void ws_labeller_free(ws_labeller *labeller)
{
    if (!labeller)
        return;
    ws_tuner_free(labeller->tuner);
    ws_advisor_free(labeller->advisor);
    ws_tapped_classes_free(labeller->tapped);
    ws_store_free(labeller->store);
    ws_label_folder_free(&labeller->folder);
    free(labeller);
}
