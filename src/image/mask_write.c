/* Writing masks. A general compressor spends about as long on a mask as the network does. But a mask is a
 * few long runs, and Deflate (RFC 1951) can state a run directly: a byte, then copies of the byte before. */
#include <stdlib.h>
#include <string.h>

#include <libdeflate.h>

#include "image/formats.h"
#include "image/mask.h"

enum { SHORTEST_COPY = 3, LONGEST_COPY = 258, END_OF_BLOCK = 256, DISTANCE_BITS = 5 };

typedef struct code {
    uint32_t bits;
    int count;
} code;

typedef struct bit_writer {
    uint8_t *next;
    uint64_t pending;
    int count;
} bit_writer;

/* Stores eight little-endian bytes each time, which saves a branch. */
static inline void put(bit_writer *w, code c)
{
    w->pending |= (uint64_t)c.bits << w->count;
    w->count += c.count;
    memcpy(w->next, &w->pending, sizeof w->pending);
    w->next += w->count >> 3;
    w->pending >>= w->count & ~7;
    w->count &= 7;
}

/* From Deflate's fixed Huffman table, whose codes are sent highest bit first. */
static code symbol_code(int symbol)
{
    const code plain = symbol < 144   ? (code){(uint32_t)symbol + 0x30, 8}
                       : symbol < 256 ? (code){(uint32_t)symbol - 144 + 0x190, 9}
                       : symbol < 280 ? (code){(uint32_t)symbol - 256, 7}
                                      : (code){(uint32_t)symbol - 280 + 0xC0, 8};
    code reversed = {0, plain.count};
    for (int i = 0; i < plain.count; i++)
        reversed.bits = reversed.bits << 1 | (plain.bits >> i & 1);
    return reversed;
}

/* A length's symbol and extra bits, and then the zeros that mean a distance of one. */
static code copy_code(int length)
{
    const int above = length - SHORTEST_COPY;
    const int extra = above < 8 || length == LONGEST_COPY ? 0 : 29 - __builtin_clz((unsigned)above);
    const code symbol = symbol_code(length == LONGEST_COPY ? 285 : 257 + 4 * extra + (above >> extra));
    return (code){symbol.bits | (uint32_t)(above & ((1 << extra) - 1)) << symbol.count,
                  symbol.count + extra + DISTANCE_BITS};
}

typedef struct code_book {
    code literals[256], copies[LONGEST_COPY + 1];
} code_book;

static inline void put_run(bit_writer *w, const code_book *book, uint8_t value, size_t length)
{
    put(w, book->literals[value]);
    for (length--; length > LONGEST_COPY; length -= LONGEST_COPY)
        put(w, book->copies[LONGEST_COPY]);
    if (length >= SHORTEST_COPY)
        put(w, book->copies[length]);
    else
        while (length-- > 0)
            put(w, book->literals[value]);
}

/* Reads up to seven bytes past the run's end. */
static inline size_t run_length(const uint8_t *bytes)
{
    const uint64_t same = bytes[0] * 0x0101010101010101U;
    for (size_t length = 0;; length += 8) {
        uint64_t eight;
        memcpy(&eight, bytes + length, 8);
        if (eight != same)
            return length + (size_t)__builtin_ctzll(eight ^ same) / 8;
    }
}

/* A zlib stream of one block. `row` has room for a filter byte, a row and eight more bytes, and `out` for
 * nine bits a byte and 32 bytes more. */
static size_t deflate_runs(const uint8_t *classes, size_t width, size_t height, uint8_t *row, uint8_t *out)
{
    code_book book;
    for (int value = 0; value < 256; value++) {
        book.literals[value] = symbol_code(value);
        book.copies[SHORTEST_COPY + value] = copy_code(SHORTEST_COPY + value);
    }
    bit_writer w = {.next = out};
    put(&w, (code){0x0178, 16}); /* zlib's header */
    put(&w, (code){3, 3});       /* the last block, with fixed codes */
    uint32_t checksum = 1;
    row[0] = WS_PNG_FILTER_NONE;
    for (size_t y = 0; y < height; y++) {
        memcpy(row + 1, classes + y * width, width);
        memset(row + 1 + width, ~row[width], 8); /* ends the last run */
        checksum = libdeflate_adler32(checksum, row, 1 + width);
        for (size_t done = 0, length = 0; done <= width; done += length) {
            length = run_length(row + done);
            put_run(&w, &book, row[done], length);
        }
    }
    put(&w, symbol_code(END_OF_BLOCK));
    put(&w, (code){0, -w.count & 7});
    put(&w, (code){__builtin_bswap32(checksum), 32});
    return (size_t)(w.next - out);
}

ws_status ws_mask_write(const char *path, const uint8_t *classes, int width, int height, ws_error *err)
{
    static const uint8_t palette[256][3] = {
        [WS_MASK_CROP] = {0, 255, 0}, [WS_MASK_WEED] = {255, 0, 0}, [WS_MASK_UNLABELLED] = {255, 255, 255}};
    WS_TRY(ws_size_check(width, height, err));
    const size_t row_bytes = 1 + (size_t)width, size = row_bytes * (size_t)height;
    uint8_t *row = malloc((row_bytes + 8) + (size + size / 8 + 32));
    if (!row)
        return WS_FAIL_MEMORY(err);
    uint8_t *deflated = row + row_bytes + 8;
    const ws_png_content png = {.width = width,
                                .height = height,
                                .palette = (const uint8_t *)palette,
                                .deflated = deflated,
                                .size = deflate_runs(classes, (size_t)width, (size_t)height, row, deflated)};
    const ws_status status = ws_png_write_content(path, &png, err);
    free(row);
    return status;
}
