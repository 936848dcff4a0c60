#include "label/tapped_classes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "image/mask.h"

/* A proposal's outline is drawn more carefully than a lesson's, and can lie this far outside it. */
enum { RIM_PX = 4 };

/* At the size that the lesson keeps the picture in. Where it says nothing, it is WS_MASK_UNLABELLED. */
typedef struct tapped_picture {
    uint8_t *classes;
    int width, height;
} tapped_picture;

struct ws_tapped_classes {
    ws_region memory;
    tapped_picture pictures[];
};

/* Each class spreads by one pixel into what has none. */
static void widen(const tapped_picture *picture, uint8_t *before)
{
    const int width = picture->width, height = picture->height;
    memcpy(before, picture->classes, (size_t)width * (size_t)height);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            const int at = y * width + x;
            const int near[] = {at - (x > 0), at + (x < width - 1), y > 0 ? at - width : at,
                                y < height - 1 ? at + width : at};
            for (int i = 0; i < WS_COUNT(near) && picture->classes[at] == WS_MASK_UNLABELLED; i++)
                picture->classes[at] = before[near[i]];
        }
}

static void clear_box(const tapped_picture *picture, ws_box box, float scale)
{
    const int right = ws_min((int)ceilf(box.right * scale), picture->width);
    const int bottom = ws_min((int)ceilf(box.bottom * scale), picture->height);
    for (int y = ws_max((int)(box.top * scale), 0); y < bottom; y++)
        for (int x = ws_max((int)(box.left * scale), 0); x < right; x++)
            if (picture->classes[y * picture->width + x] == WS_MASK_UNLABELLED)
                picture->classes[y * picture->width + x] = WS_MASK_SOIL;
}

static ws_status take_picture(const ws_lesson *lesson, const ws_lesson_picture *view, ws_region *memory,
                              tapped_picture *picture, ws_error *err)
{
    const size_t pixels = (size_t)view->frame.width * (size_t)view->frame.height;
    *picture = (tapped_picture){WS_TRY_ALLOC(ws_region_alloc(memory, pixels, 1), err), view->frame.width,
                                view->frame.height};
    WS_SCOPED_MEMORY uint8_t *before = WS_TRY_ALLOC(malloc(pixels), err);
    /* An unsure plant is more like a weed than like crop, and labels must not inherit the caution. */
    for (size_t i = 0; i < pixels; i++)
        picture->classes[i] = view->classes[i] == WS_SOIL   ? WS_MASK_UNLABELLED
                              : view->classes[i] == WS_CROP ? WS_MASK_CROP
                                                            : WS_MASK_WEED;
    ws_plant_question plant;
    for (int i = 0; i < view->plant_count; i++)
        if (ws_lesson_plant(lesson, view->first_plant + i, &plant) && plant.answer == WS_ANSWER_NOT_A_PLANT)
            clear_box(picture, plant.box, (float)picture->width / (float)view->full_width);
    for (int i = 0; i < RIM_PX; i++)
        widen(picture, before);
    return WS_OK;
}

static ws_status learn(const ws_label_folder *folder, ws_lesson *lesson, ws_tapped_classes *tapped,
                       ws_error *err)
{
    for (int i = 0; i < folder->part.count; i++) {
        WS_TRY(ws_label_folder_holds(folder, folder->part.examples[i].image, err));
        WS_TRY(ws_lesson_add(lesson, folder->part.examples[i].image, NULL, err));
    }
    WS_TRY(ws_lesson_study(lesson, err));
    const ws_lesson_state state = ws_lesson_describe(lesson);
    if (!state.can_train)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "the taps name %d crop plants and %d weeds in these pictures; both kinds are needed",
                       state.crop_answers, state.weed_answers);
    for (int i = 0; i < state.pictures; i++) {
        ws_lesson_picture view;
        WS_TRY(ws_lesson_view(lesson, i, &view, err));
        const int picture = ws_label_folder_find(folder, ws_path_stem(view.name).text);
        if (picture >= 0)
            WS_TRY(take_picture(lesson, &view, &tapped->memory, &tapped->pictures[picture], err));
    }
    return WS_OK;
}

ws_status ws_tapped_classes_learn(const ws_label_folder *folder, const ws_teach_options *options,
                                  ws_tapped_classes **tapped, ws_error *err)
{
    *tapped = NULL;
    *tapped =
        WS_TRY_ALLOC(calloc(1, sizeof **tapped + (size_t)folder->part.count * sizeof(tapped_picture)), err);
    if (!ws_is_file(options->taps))
        return WS_FAIL(err, WS_ERR_IO, "%s: there is no such taps file; 'weedsight teach' makes one",
                       options->taps);
    ws_lesson *lesson = NULL;
    ws_status status = ws_lesson_open(options, &lesson, err);
    if (status == WS_OK)
        status = learn(folder, lesson, *tapped, err);
    ws_lesson_free(lesson);
    return status;
}

void ws_tapped_classes_free(ws_tapped_classes *tapped)
{
    if (tapped)
        ws_region_free(&tapped->memory);
    free(tapped);
}

bool ws_tapped_classes_cover(const ws_tapped_classes *tapped, int picture)
{
    return tapped && tapped->pictures[picture].classes;
}

void ws_tapped_classes_apply(const ws_tapped_classes *tapped, int picture, ws_image *proposal)
{
    const tapped_picture *from = &tapped->pictures[picture];
    const int width = proposal->frame.width, height = proposal->frame.height;
    for (int y = 0; y < height; y++) {
        const uint8_t *said =
            from->classes + (size_t)((int64_t)y * from->height / height) * (size_t)from->width;
        uint8_t *row = ws_image_row(proposal, y);
        for (int x = 0; x < width; x++) {
            const uint8_t taught =
                row[x] == WS_MASK_SOIL ? WS_MASK_SOIL : said[(int64_t)x * from->width / width];
            row[x] = taught == WS_MASK_UNLABELLED ? row[x] : taught;
        }
    }
}
