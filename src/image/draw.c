#include "image/draw.h"

#include <math.h>
#include <string.h>
#include <unistr.h>

#include "base/num.h"

enum { GLYPH_WIDTH = 5, GLYPH_HEIGHT = 9, GLYPH_OTHER = 0x7F - ' ', GLYPH_MICRO, GLYPH_PLUS_MINUS };

/* ASCII from the space on, and the three above. A glyph's dots are its bits in reading order, the last dot
 * lowest. Two of its rows lie below the baseline. */
static const uint64_t glyphs[] = {
    0x000000000000, 0x042108401000, 0x0A5280000000, 0x0A57D5F52800, 0x047D1C5F1000, 0x19C88889CC00,
    0x0C9511593400, 0x042100000000, 0x022210820800, 0x082084222000, 0x00255D520000, 0x00213E420000,
    0x000000021100, 0x00001C000000, 0x000000063000, 0x010888884000, 0x0E8C6318B800, 0x046108423800,
    0x0E8844447C00, 0x0E884C18B800, 0x0232A5F10800, 0x1F878218B800, 0x06443D18B800, 0x1F0888421000,
    0x0E8C5D18B800, 0x0E8C5E113000, 0x000100020000, 0x000100021100, 0x022220820800, 0x0007C1F00000,
    0x082082222000, 0x0E8844401000, 0x0E8DEB783800, 0x0E8C7F18C400, 0x1E8C7D18F800, 0x0E8C2108B800,
    0x1E8C6318F800, 0x1F843D087C00, 0x1F843D084000, 0x0E8C2718BC00, 0x118C7F18C400, 0x0E2108423800,
    0x01084218B800, 0x119531494400, 0x108421087C00, 0x11DD6B18C400, 0x11CE6B39C400, 0x0E8C6318B800,
    0x1E8C7D084000, 0x0E8C63593400, 0x1E8C7D494400, 0x0E8C1C18B800, 0x1F2108421000, 0x118C6318B800,
    0x118C62A51000, 0x118C6B5DC400, 0x118A88A8C400, 0x118A88421000, 0x1F0888887C00, 0x0E4210843800,
    0x108208208400, 0x0E1084213800, 0x045440000000, 0x0000000003E0, 0x082000000000, 0x000382F8BC00,
    0x1087A318F800, 0x0003E1083C00, 0x010BE318BC00, 0x0003A3F83800, 0x064790842000, 0x0003E318BC2E,
    0x1087A318C400, 0x040308423800, 0x020184210A4C, 0x1084A98A4800, 0x0C2108423800, 0x0006AB5AD400,
    0x0007A318C400, 0x0003A318B800, 0x0007A318FA10, 0x0003E318BC21, 0x0005B3084000, 0x0003E0E0F800,
    0x084790849800, 0x00046318BC00, 0x000463151000, 0x0004635AA800, 0x000454454400, 0x00046318BC2E,
    0x0007C4447C00, 0x032110420C00, 0x042108421000, 0x182104426000, 0x00022A200000, 0x00FC6318FC00,
    0x00046319F610, 0x0427C8407C00};

/* The letters from U+00C0 to U+017F without their accents. */
static const char plain_letters[] =
    "AAAAAAACEEEEIIIIDNOOOOOxOUUUUYPsaaaaaaaceeeeiiiidnooooo/ouuuuypyAaAaAaCcCcCcCcDdDdEeEeEeEeEeGgGg"
    "GgGgHhHhIiIiIiIiIiIiJjKkkLlLlLlLlLlNnNnNnnNnOoOoOoOoRrRrRrSsSsSsSsTtTtTtUuUuUuUuUuUuWwYyYZzZzZzs";

ws_ink ws_ink_for(bool crop, int species)
{
    static const ws_ink weeds[] = {{255, 64, 48},  {255, 200, 0},   {230, 90, 255}, {190, 150, 100},
                                   {255, 135, 30}, {255, 160, 190}, {220, 70, 130}, {240, 240, 240}};
    return crop ? (ws_ink){40, 220, 70} : weeds[(unsigned)species % WS_COUNT(weeds)];
}

/* The width of a line, and of a glyph's dot. */
static int dot_size(const ws_image *image)
{
    return 1 + ws_min(image->frame.width, image->frame.height) / 640;
}

/* Safe to add to, whatever `position` is. */
static int to_pixel(float position)
{
    return (int)lrintf(fminf(fmaxf(position, -1e6F), 1e6F));
}

static void fill(ws_image *image, int left, int top, int width, int height, ws_ink ink)
{
    const int right = ws_min(left + width, image->frame.width),
              bottom = ws_min(top + height, image->frame.height);
    for (int y = ws_max(top, 0); y < bottom; y++)
        for (int x = ws_max(left, 0); x < right; x++)
            memcpy(ws_image_row(image, y) + 4 * (size_t)x, (uint8_t[]){ink.r, ink.g, ink.b}, 3);
}

void ws_draw_box(ws_image *image, float left, float top, float width, float height, ws_ink ink)
{
    const int line = dot_size(image), x = to_pixel(left), y = to_pixel(top);
    const int across = ws_max(to_pixel(left + width) - x, line),
              down = ws_max(to_pixel(top + height) - y, line);
    fill(image, x, y, across, line, ink);
    fill(image, x, y + down - line, across, line, ink);
    fill(image, x, y, line, down, ink);
    fill(image, x + across - line, y, line, down, ink);
}

void ws_draw_mark(ws_image *image, float x, float y, ws_ink ink)
{
    const int line = dot_size(image), arm = 4 * line;
    const int left = to_pixel(x - (float)line / 2), top = to_pixel(y - (float)line / 2);
    for (int rim = 1; rim >= 0; rim--) { /* a dark rim keeps it visible on a leaf of its own colour */
        const ws_ink colour = rim ? (ws_ink){0, 0, 0} : ink;
        const int thickness = line + 2 * rim, length = thickness + 2 * arm;
        fill(image, left - arm - rim, top - rim, length, thickness, colour);
        fill(image, left - rim, top - arm - rim, thickness, length, colour);
    }
}

static int glyph_of(uint32_t code)
{
    if (code >= 0xC0 && code < 0x180)
        code = (uint8_t)plain_letters[code - 0xC0];
    if (code == 0xB5 || code == 0x3BC)
        return GLYPH_MICRO;
    if (code == 0xB1)
        return GLYPH_PLUS_MINUS;
    return code >= ' ' && code < 0x7F ? (int)code - ' ' : GLYPH_OTHER;
}

/* Returns how many of `most` were set. */
static int spell(const uint8_t *text, uint8_t *spelled, int most)
{
    int count = 0;
    for (const uint8_t *end = text + u8_strlen(text); text < end && count < most;) {
        ucs4_t code = 0;
        text += u8_mbtouc(&code, text, (size_t)(end - text));
        if (code < 0x300 || code >= 0x370) /* not an accent by itself, as macOS writes them */
            spelled[count++] = (uint8_t)glyph_of(code);
    }
    return count;
}

void ws_draw_label(ws_image *image, float left, float bottom, const char *text, ws_ink ink)
{
    uint8_t spelled[256];
    const int count = spell((const uint8_t *)text, spelled, WS_COUNT(spelled));
    const int dot = dot_size(image), advance = (GLYPH_WIDTH + 1) * dot;
    const int width = count * advance + dot, height = (GLYPH_HEIGHT + 2) * dot;
    const int x = ws_max(ws_min(to_pixel(left), image->frame.width - width), 0);
    const int y = ws_max(ws_min(to_pixel(bottom), image->frame.height) - height, 0);
    const uint8_t level = 3 * ink.r + 6 * ink.g + ink.b > 1000 ? 0 : 255;
    fill(image, x, y, width, height, ink);
    for (int i = 0; i < count; i++)
        for (int bit = 0; bit < GLYPH_WIDTH * GLYPH_HEIGHT; bit++)
            if (glyphs[spelled[i]] >> bit & 1)
                fill(image, x + i * advance + (GLYPH_WIDTH - bit % GLYPH_WIDTH) * dot,
                     y + (GLYPH_HEIGHT - bit / GLYPH_WIDTH) * dot, dot, dot, (ws_ink){level, level, level});
}
