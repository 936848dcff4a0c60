#include "image/bands.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/num.h"

enum { RED, GREEN, BLUE, UNSEEN, NAMELESS };

static int meaning_of_word(const char *word, size_t length)
{
    static const struct {
        const char *word;
        int meaning;
    } words[] = {{"red", RED},        {"green", GREEN},     {"blue", BLUE},      {"edge", UNSEEN},
                 {"rededge", UNSEEN}, {"re", UNSEEN},       {"nir", UNSEEN},     {"ir", UNSEEN},
                 {"infra", UNSEEN},   {"infrared", UNSEEN}, {"thermal", UNSEEN}, {"lwir", UNSEEN},
                 {"coastal", UNSEEN}};
    for (int i = 0; i < WS_COUNT(words); i++)
        if (strlen(words[i].word) == length && strncasecmp(word, words[i].word, length) == 0)
            return words[i].meaning;
    return NAMELESS;
}

static int meaning_of_name(const char *name)
{
    static const char letters[] = "rgb";
    const char *letter = *name && !name[1] ? strchr(letters, *name | 0x20) : NULL;
    int meaning = letter ? (int)(letter - letters) : NAMELESS;
    while (*name && meaning != UNSEEN) {
        size_t length = 0;
        while (isalpha((unsigned char)name[length]))
            length++;
        const int found = meaning_of_word(name, length);
        meaning = found == NAMELESS ? meaning : found;
        name += length > 0 ? length : 1;
    }
    return meaning;
}

ws_status ws_bands_choose(const char *const *names, int count, bool stated_rgb, ws_colour_bands *bands,
                          ws_error *err)
{
    static const char *const colours[] = {"red", "green", "blue"};
    *bands = (ws_colour_bands){0};
    if (count == 1)
        return WS_OK;
    int first[NAMELESS + 1] = {-1, -1, -1, -1, -1};
    for (int band = count - 1; band >= 0; band--)
        first[names[band] ? meaning_of_name(names[band]) : NAMELESS] = band;
    bands->multispectral = first[UNSEEN] >= 0;
    if (first[RED] < 0 && first[GREEN] < 0 && first[BLUE] < 0 && (first[UNSEEN] < 0 || first[UNSEEN] > 2)) {
        if (count < 3 || (count > 3 && !stated_rgb))
            return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                           "nothing says which of its %d bands are red, green and blue; name the bands, or "
                           "pick them as in 'gdal_translate -b 3 -b 2 -b 1'",
                           count);
        memcpy(first, (int[]){0, 1, 2}, sizeof(int[3]));
    }
    for (int colour = RED; colour <= BLUE; colour++) {
        if (first[colour] < 0)
            return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                           "it has no %s band, and the models need red, green and blue; use the pictures of "
                           "the colour camera",
                           colours[colour]);
        bands->rgb[colour] = first[colour];
    }
    return WS_OK;
}

float ws_white_level(float highest, bool fractions)
{
    static const float levels[] = {255, 1023, 4095, 16383, 65535};
    if (fractions && highest < 16)
        return 1;
    for (int i = 0; i < WS_COUNT(levels); i++)
        if (highest <= levels[i] + (fractions ? 1.0F : 0))
            return levels[i];
    return highest;
}
