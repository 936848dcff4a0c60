/* Writing masks: ours, in a coding of the user's, and as CVAT imports them. */
#include <string.h>

#include "base/num.h"
#include "base/text.h"
#include "data/sets/export_parts.h"

typedef struct mask_writer {
    const ws_output_part *part;
    ws_path folder;
    int32_t codes[256]; /* -1 where there is none */
    int pixel_bytes;    /* 0 for our own masks */
    bool species;       /* whether outlines are painted as WS_FIRST_SPECIES + their category */
    atomic_bool used[256];
    ws_image scratch[WS_MAX_THREADS][2];
} mask_writer;

/* The mask has the last word on what is crop and weed, and the outlines only say which. */
static ws_status paint_species(const ws_annotations *plants, const ws_annotated_image *image, ws_image *mask,
                               ws_image *spare, ws_error *err)
{
    const size_t count = (size_t)image->width * (size_t)image->height;
    WS_TRY(ws_image_reserve(spare, WS_PIXEL_GREY, image->width, image->height, err));
    for (int role = WS_MASK_CROP; role <= WS_MASK_WEED; role++) {
        memset(spare->pixels, role, count);
        for (int n = 0; n < image->count; n++) {
            const ws_annotation *plant = &image->plants[n];
            if (plants->categories[plant->category].role == role)
                WS_TRY(ws_outline_paint(&plant->outline, image->width, image->height,
                                        (uint8_t)(WS_FIRST_SPECIES + plant->category), spare->pixels, err));
        }
        for (size_t i = 0; i < count; i++)
            mask->pixels[i] = mask->pixels[i] == role ? spare->pixels[i] : mask->pixels[i];
    }
    return WS_OK;
}

static ws_status write_mask(void *context, int index, int worker, ws_error *err)
{
    mask_writer *w = context;
    const ws_example *example = w->part->items[index]->example;
    const ws_annotated_image *image = &w->part->plants.images[index];
    ws_image *mask = &w->scratch[worker][0];
    if (!example->mask)
        return WS_OK;
    WS_TRY(ws_example_read_mask(example, image->width, image->height, mask, err));
    const ws_path path = ws_path_of("%s/%s.png", w->folder.text, image->stem);
    if (w->pixel_bytes == 0)
        return ws_mask_write(path.text, mask->pixels, image->width, image->height, err);
    if (w->species)
        WS_TRY(paint_species(&w->part->plants, image, mask, &w->scratch[worker][1], err));
    static const uint8_t roles[] = {WS_MASK_CROP, WS_MASK_WEED, WS_MASK_UNLABELLED};
    for (int i = 0; i < WS_COUNT(roles); i++) {
        if (!memchr(mask->pixels, roles[i], (size_t)image->width * (size_t)image->height))
            continue;
        if (w->codes[roles[i]] < 0)
            return WS_FAIL(err, WS_ERR_ARGUMENT,
                           "%s: it has unlabelled pixels; add a fourth value to the coding", example->mask);
        w->used[roles[i]] = true;
    }
    return ws_mask_write_coded(path.text, mask, w->codes, w->pixel_bytes, err);
}

static ws_status write_masks(mask_writer *w, const char *folder, ws_error *err)
{
    w->folder = ws_path_join(w->part->folder.text, folder);
    WS_TRY(ws_make_folder(w->folder.text, err));
    const ws_status status =
        ws_job_run(w->part->job, "masks written", w->part->plants.image_count, write_mask, w, err);
    for (int i = 0; i < 2 * WS_MAX_THREADS; i++)
        ws_image_free(&w->scratch[i / 2][i % 2]);
    return status;
}

ws_status ws_write_our_masks(ws_output_part *part, ws_error *err)
{
    for (int i = 0; i < part->plants.image_count; i++)
        if (part->items[i]->example->mask)
            return write_masks(&(mask_writer){.part = part}, "masks", err);
    return WS_OK;
}

static ws_status read_coding(const ws_export_options *options, mask_writer *w, ws_classes *classes,
                             ws_error *err)
{
    static const char *const usual[] = {"0", "1", "2", "255"};
    const char *const *names = options->coding_count ? options->coding : usual;
    const int count = options->coding_count ? options->coding_count : WS_COUNT(usual);
    if (count != WS_MASK_CLASSES && count != WS_MASK_CLASSES + 1)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "a coding is the values of soil, crop, weed and perhaps unlabelled");
    w->codes[WS_MASK_UNLABELLED] = -1;
    w->pixel_bytes = options->sixteen_bits ? 2 : 1;
    for (int i = 0; i < count; i++) {
        const int role = i < WS_MASK_CLASSES ? i : WS_MASK_UNLABELLED;
        const int32_t code = ws_code_of_name(names[i]);
        const bool colour = names[i][0] == '#';
        if (code < 0 ||
            (colour ? options->sixteen_bits : code > (options->sixteen_bits ? UINT16_MAX : UINT8_MAX)))
            return WS_FAIL(
                err, WS_ERR_ARGUMENT,
                "'%s' does not fit: 8 bits hold 0 to 255 or a colour such as #ff8000, and 16 bits 0 to 65535",
                names[i]);
        for (int before = 0; before < i; before++)
            if (w->codes[before] == code)
                return WS_FAIL(err, WS_ERR_ARGUMENT, "the coding has '%s' twice", names[i]);
        w->codes[role] = code;
        w->pixel_bytes = colour ? 3 : w->pixel_bytes;
        WS_TRY(ws_classes_add(classes, names[i], role, err));
    }
    return WS_OK;
}

ws_status ws_write_coded_masks(ws_output_part *part, ws_error *err)
{
    mask_writer w = {.part = part};
    WS_TRY(read_coding(part->options, &w, part->classes, err));
    return write_masks(&w, "masks", err);
}

static ws_status put_label(FILE *stream, const char *name, int role, int32_t code, ws_classes *classes,
                           ws_error *err)
{
    char safe[WS_TEXT_BYTES];
    ws_text_printable(name, safe, sizeof safe);
    for (char *c = safe; (c = strpbrk(c, ":#"));)
        *c = '_';
    const int32_t rgb = code <= UINT8_MAX ? code * 0x010101 : code;
    fprintf(stream, "%s:%d,%d,%d::\n", safe, rgb >> 16 & 255, rgb >> 8 & 255, rgb & 255);
    return ws_classes_add(classes, safe, role, err);
}

static ws_status put_labels(FILE *stream, const mask_writer *w, ws_error *err)
{
    static const uint8_t roles[] = {WS_MASK_CROP, WS_MASK_WEED, WS_MASK_UNLABELLED};
    const ws_annotations *plants = &w->part->plants;
    bool listed[256] = {0};
    fputs("# label:color_rgb:parts:actions\nbackground:0,0,0::\n", stream);
    for (int i = 0; i < plants->category_count; i++) {
        const ws_category *kind = &plants->categories[i];
        listed[kind->role] |= w->codes[WS_FIRST_SPECIES + i] == w->codes[kind->role];
        WS_TRY(
            put_label(stream, kind->name, kind->role, w->codes[WS_FIRST_SPECIES + i], w->part->classes, err));
    }
    for (int i = 0; i < WS_COUNT(roles); i++)
        if (w->used[roles[i]] && !listed[roles[i]])
            WS_TRY(put_label(stream, ws_role_word(roles[i]), roles[i], w->codes[roles[i]], w->part->classes,
                             err));
    return WS_OK;
}

ws_status ws_write_cvat(ws_output_part *part, ws_error *err)
{
    if (part->plants.category_count > WS_MASK_SPECIES)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "masks hold at most %d species", WS_MASK_SPECIES);
    mask_writer w = {.part = part, .pixel_bytes = 3, .species = true};
    w.codes[WS_MASK_CROP] = ws_mask_colour_code(0x00FF00);
    w.codes[WS_MASK_WEED] = ws_mask_colour_code(0xFF0000);
    w.codes[WS_MASK_UNLABELLED] = ws_mask_colour_code(0xFFFFFF);
    /* Greenish crops and reddish weeds, each with a blue of its own. */
    for (int i = 0; i < part->plants.category_count; i++) {
        const ws_category *kind = &part->plants.categories[i];
        const int32_t colour =
            (kind->role == WS_MASK_CROP ? 0x20C800 : 0xE64000 + (i % 3) * 0x4000) + i * 67 % 256;
        w.codes[WS_FIRST_SPECIES + i] = strcmp(kind->name, ws_role_word(kind->role)) == 0
                                            ? w.codes[kind->role]
                                            : ws_mask_colour_code(colour);
    }
    WS_TRY(write_masks(&w, "SegmentationClass", err));
    WS_TRY(ws_write_image_set(part, "Segmentation", err));
    ws_file file;
    WS_TRY(ws_file_begin(&file, ws_path_join(part->folder.text, "labelmap.txt").text, err));
    return ws_file_finish(&file, put_labels(file.stream, &w, err), WS_FILE_REMAKEABLE, err);
}
