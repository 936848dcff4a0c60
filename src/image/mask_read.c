/* Reading masks, however an editor or an optimiser has stored them. */
#include <string.h>

#include "base/file.h"
#include "image/formats.h"
#include "image/mask.h"

#define REMEDY                                                                                               \
    "say what each value or colour is in a file classes.csv in the data set's folder, with lines such as "   \
    "0,soil and 128,weed or #00ff00,crop"
#define KNOWN_VALUES                                                                                         \
    "a mask holds 0 (soil), 1 (crop), 2 (weed) and 255 (not labelled), or black, pure green, pure red and "  \
    "white; " REMEDY

enum { UNKNOWN = WS_MASK_CLASSES };

static int class_of_number(int number)
{
    return number < WS_MASK_CLASSES || number == WS_MASK_UNLABELLED ? number : UNKNOWN;
}

static int class_of_colour(int red, int green, int blue)
{
    if (red == green && green == blue)
        return class_of_number(red);
    if (red == 0 && green == 255 && blue == 0)
        return WS_MASK_CROP;
    return red == 255 && green == 0 && blue == 0 ? WS_MASK_WEED : UNKNOWN;
}

static int class_of_entry(const ws_png *png, int index)
{
    const uint8_t *rgb = png->palette[index];
    return index < png->palette_size ? class_of_colour(rgb[0], rgb[1], rgb[2]) : UNKNOWN;
}

/* Whether the palette holds our colours only, with each one that is used appearing once: then it is ours,
 * though an optimiser may have trimmed or reordered it. */
static bool palette_is_ours(const ws_png *png, const bool used[256])
{
    bool seen[256] = {0};
    for (int index = 0; index < 256; index++) {
        const int meaning = class_of_entry(png, index);
        if (meaning == UNKNOWN ? index < png->palette_size || used[index] : used[index] && seen[meaning])
            return false;
        seen[meaning] = true;
    }
    return true;
}

/* What a palette entry looks like: crop if it is a plain green of any shade, and weed if a plain red. */
static int look_of_entry(const ws_png *png, int index)
{
    const uint8_t *rgb = png->palette[index];
    if (index >= png->palette_size || rgb[2] > 0 || (rgb[0] > 0) == (rgb[1] > 0))
        return UNKNOWN;
    return rgb[1] > 0 ? WS_MASK_CROP : WS_MASK_WEED;
}

/* Sets the class of each index: by colour in our palette, and by number in anybody else's. */
static ws_status interpret_palette(const ws_png *png, size_t count, uint8_t classes[256], ws_error *err)
{
    bool used[256] = {0};
    for (size_t i = 0; i < count; i++)
        used[png->samples[i]] = true;
    /* Black, red, green is as likely to be another tool's colours for 0, 1, 2 as ours sorted by brightness.
     */
    const bool swapped = class_of_entry(png, 0) == WS_MASK_SOIL && class_of_entry(png, 1) == WS_MASK_WEED &&
                         class_of_entry(png, 2) == WS_MASK_CROP;
    const bool by_colour = !swapped && palette_is_ours(png, used);
    for (int index = 0; index < 256; index++) {
        classes[index] = (uint8_t)(by_colour ? class_of_entry(png, index) : class_of_number(index));
        /* Pascal VOC's palette, which many tools use for classes in any order, is dark red and dark green. */
        const int colour = look_of_entry(png, index);
        if (used[index] && colour != UNKNOWN && classes[index] != UNKNOWN && classes[index] != colour)
            return WS_FAIL(err, WS_ERR_FORMAT,
                           "palette index %d has the colour of %s, so crop and weed could be swapped; say "
                           "which is which in a file classes.csv in the data set's folder, with lines such "
                           "as 0,soil and 1,weed and 2,crop",
                           index, colour == WS_MASK_CROP ? "crop" : "weed");
    }
    return WS_OK;
}

/* The palette of ws_mask_write, entry for entry. */
static bool written_by_us(const ws_png *png)
{
    for (int index = 0; index < 256; index++) {
        const int number = class_of_number(index);
        const uint8_t *rgb = png->palette[index];
        const bool black = (rgb[0] | rgb[1] | rgb[2]) == 0;
        const bool plain = number == UNKNOWN || number == WS_MASK_SOIL;
        if (plain ? !black : class_of_entry(png, index) != number || (rgb[0] | rgb[1]) != 255)
            return false;
    }
    return true;
}

/* Without branches, so that it vectorises. */
static bool holds_only_classes(const uint8_t *values, size_t count)
{
    uint8_t highest = 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t next = (uint8_t)(values[i] + 1); /* unlabelled wraps to 0 */
        highest = next > highest ? next : highest;
    }
    return highest <= WS_MASK_CLASSES;
}

/* One byte a pixel: grey values or palette indices. */
static ws_status translate_bytes(const ws_png *png, size_t count, uint8_t *mask, ws_error *err)
{
    if ((png->palette_size == 0 || written_by_us(png)) && holds_only_classes(png->samples, count)) {
        memcpy(mask, png->samples, count);
        return WS_OK;
    }
    uint8_t classes[256];
    for (int value = 0; value < 256; value++)
        classes[value] = (uint8_t)class_of_number(value);
    if (png->palette_size > 0)
        WS_TRY(interpret_palette(png, count, classes, err));
    for (size_t i = 0; i < count; i++)
        mask[i] = classes[png->samples[i]];
    const uint8_t *unknown = memchr(mask, UNKNOWN, count);
    if (!unknown)
        return WS_OK;
    const int at = (int)(unknown - mask);
    return WS_FAIL(err, WS_ERR_FORMAT, "unknown value %d at x=%d, y=%d; " KNOWN_VALUES, png->samples[at],
                   at % png->width, at / png->width);
}

/* A 16-bit sample holds the number itself, or 257 times it if an editor widened the file. */
static int sample_at(const ws_png *png, size_t pixel, int channel)
{
    const uint8_t *bytes =
        png->samples + (pixel * (size_t)png->channels + (size_t)channel) * (size_t)png->sample_bytes;
    return png->sample_bytes == 1 || bytes[0] == bytes[1] ? bytes[0] : bytes[0] << 8 | bytes[1];
}

static ws_status translate_pixel(const ws_png *png, size_t pixel, uint8_t *mask, ws_error *err)
{
    const int red = sample_at(png, pixel, 0);
    const int green = png->channels < 3 ? red : sample_at(png, pixel, 1);
    const int blue = png->channels < 3 ? red : sample_at(png, pixel, 2);
    const bool opaque = png->channels % 2 == 1 || sample_at(png, pixel, png->channels - 1) == 255;
    mask[pixel] = (uint8_t)class_of_colour(red, green, blue);
    if (mask[pixel] != UNKNOWN && (opaque || mask[pixel] == WS_MASK_SOIL))
        return WS_OK;
    const int x = (int)pixel % png->width, y = (int)pixel / png->width;
    /* An eraser leaves the old colour behind under its transparency. */
    if (mask[pixel] != UNKNOWN)
        return WS_FAIL(err, WS_ERR_FORMAT, "transparent label at x=%d, y=%d; flatten the mask onto black", x,
                       y);
    if (red == green && green == blue)
        return WS_FAIL(err, WS_ERR_FORMAT, "unknown value %d at x=%d, y=%d; " KNOWN_VALUES, red, x, y);
    return WS_FAIL(err, WS_ERR_FORMAT, "unknown colour (%d, %d, %d) at x=%d, y=%d; " KNOWN_VALUES, red, green,
                   blue, x, y);
}

static int meaning_of(const ws_mask_coding *coding, int32_t code)
{
    for (int i = 0; i < coding->count; i++)
        if (coding->codes[i].code == code)
            return coding->codes[i].meaning;
    return UNKNOWN;
}

static int32_t code_of_rgb(int red, int green, int blue)
{
    return red == green && green == blue ? red
                                         : ws_mask_colour_code((red << 16 | green << 8 | blue) & 0xFFFFFF);
}

/* A palette is read by its colours if the coding has any, or if they are all grey, and else by its indices.
 */
static bool goes_by_colour(const ws_png *png, const ws_mask_coding *coding)
{
    bool grey = true;
    for (int i = 0; i < png->palette_size; i++)
        grey &= png->palette[i][0] == png->palette[i][1] && png->palette[i][1] == png->palette[i][2];
    for (int i = 0; i < coding->count; i++)
        if (coding->codes[i].code > UINT16_MAX)
            return true;
    return grey;
}

static int32_t code_at(const ws_png *png, size_t pixel, bool by_colour)
{
    const int first = sample_at(png, pixel, 0);
    if (png->palette_size > 0 && by_colour)
        return code_of_rgb(png->palette[first][0], png->palette[first][1], png->palette[first][2]);
    /* A 16-bit id such as 257 or 65535 is meant as it stands. */
    if (png->channels == 1 && png->sample_bytes == 2)
        return png->samples[2 * pixel] << 8 | png->samples[2 * pixel + 1];
    if (png->channels % 2 == 0 && sample_at(png, pixel, png->channels - 1) == 0)
        return 0; /* erased */
    return png->channels < 3 ? first : code_of_rgb(first, sample_at(png, pixel, 1), sample_at(png, pixel, 2));
}

static ws_status translate_coded(const ws_png *png, const ws_mask_coding *coding, size_t count, uint8_t *mask,
                                 ws_error *err)
{
    const bool by_colour = goes_by_colour(png, coding);
    int32_t last = -1;
    int meaning = UNKNOWN;
    for (size_t pixel = 0; pixel < count; pixel++) {
        const int32_t code = code_at(png, pixel, by_colour);
        meaning = code == last ? meaning : meaning_of(coding, code);
        last = code;
        mask[pixel] = (uint8_t)meaning;
        if (meaning == UNKNOWN)
            return WS_FAIL(err, WS_ERR_FORMAT,
                           code > UINT16_MAX ? "unknown colour #%06x at x=%d, y=%d; " REMEDY
                                             : "unknown value %d at x=%d, y=%d; " REMEDY,
                           code & 0xFFFFFF, (int)pixel % png->width, (int)pixel / png->width);
    }
    return WS_OK;
}

static ws_status translate(const ws_png *png, const ws_mask_coding *coding, ws_image *mask, ws_error *err)
{
    WS_TRY(ws_image_reserve(mask, WS_PIXEL_GREY, png->width, png->height, err));
    const size_t count = (size_t)png->width * (size_t)png->height;
    if (coding->count > 0 && !written_by_us(png))
        WS_TRY(translate_coded(png, coding, count, mask->pixels, err));
    else if (png->channels == 1 && png->sample_bytes == 1)
        WS_TRY(translate_bytes(png, count, mask->pixels, err));
    else
        for (size_t pixel = 0; pixel < count; pixel++)
            WS_TRY(translate_pixel(png, pixel, mask->pixels, err));
    return ws_image_make_upright(mask, png->orientation, err);
}

ws_status ws_mask_read(const char *path, ws_image *mask, ws_error *err)
{
    return ws_mask_read_coded(path, &(ws_mask_coding){0}, mask, err);
}

ws_status ws_mask_read_coded(const char *path, const ws_mask_coding *coding, ws_image *mask, ws_error *err)
{
    WS_SCOPED_MEMORY uint8_t *data = NULL;
    size_t size = 0;
    WS_TRY(ws_file_read(path, WS_MAX_IMAGE_FILE_BYTES, &data, &size, err));
    if (ws_type_of_bytes(data, size) != WS_TYPE_PNG)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: not a PNG; masks must be PNG, which keeps values exact",
                       path);
    WS_SCOPED(ws_png_free) ws_png png = {0};
    WS_TRY(WS_WITHIN(ws_png_decode_samples(data, size, &png, err), err, "%s", path));
    return WS_WITHIN(translate(&png, coding, mask, err), err, "%s", path);
}
