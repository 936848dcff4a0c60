#include "fuzz/mutate.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/num.h"
#include "onnx.pb-c.h"

enum { LONGEST_NUMBER = 32 };

static const char *awkward_number(ws_random *random)
{
    static const char *const numbers[] = {"0",
                                          "1",
                                          "2",
                                          "3",
                                          "4",
                                          "7",
                                          "-1",
                                          "-2",
                                          "0.5",
                                          "65",
                                          "257",
                                          "1024",
                                          "65536",
                                          "2147483647",
                                          "-2147483648",
                                          "4294967296",
                                          "9223372036854775807",
                                          "-9223372036854775808",
                                          "1e9",
                                          "1e30",
                                          "1e308",
                                          "-1e308",
                                          "1e-9",
                                          "1e-320",
                                          "nan",
                                          "inf",
                                          "null",
                                          ""};
    return numbers[ws_random_below(random, WS_COUNT(numbers))];
}

size_t mutate_number(uint8_t *bytes, size_t size, size_t room, ws_random *random)
{
    size_t start = size ? (size_t)ws_random_below(random, (int)size) : 0;
    while (start < size && !isdigit(bytes[start]))
        start++;
    size_t end = start;
    while (end < size && (isdigit(bytes[end]) || bytes[end] == '.'))
        end++;
    const char *number = awkward_number(random);
    const size_t length = strlen(number), new_size = size - (end - start) + length;
    if (start == size || new_size > room)
        return 0;
    memmove(bytes + start + length, bytes + end, size - end);
    memcpy(bytes + start, number, length); /* NOLINT(bugprone-not-null-terminated-result) */
    return new_size;
}

/* One of all the values in a message, each as likely as the others. */
typedef struct choice {
    ws_random *random;
    int seen;
    ProtobufCType type;
    void *value;
    size_t *count; /* of its list, or NULL */
} choice;

static size_t size_of(ProtobufCType type)
{
    if (type == PROTOBUF_C_TYPE_BYTES)
        return sizeof(ProtobufCBinaryData);
    if (type == PROTOBUF_C_TYPE_STRING || type == PROTOBUF_C_TYPE_MESSAGE)
        return sizeof(void *);
    return type == PROTOBUF_C_TYPE_INT64 ? sizeof(int64_t) : sizeof(int32_t);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the schema */
static void choose(ProtobufCMessage *message, choice *chosen)
{
    for (unsigned f = 0; message && f < message->descriptor->n_fields; f++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[f];
        char *values = (char *)message + field->offset,
             *quantifier = (char *)message + field->quantifier_offset;
        size_t *count = field->label == PROTOBUF_C_LABEL_REPEATED ? (size_t *)quantifier : NULL;
        if (count)
            values = *(char **)values;
        else if (field->quantifier_offset && !*(protobuf_c_boolean *)quantifier)
            continue;
        for (size_t i = 0; i < (count ? *count : 1); i++) {
            void *value = values + i * size_of(field->type);
            if (ws_random_below(chosen->random, ++chosen->seen) == 0)
                *chosen = (choice){chosen->random, chosen->seen, field->type, value, count};
            if (field->type == PROTOBUF_C_TYPE_MESSAGE)
                choose(*(ProtobufCMessage **)value, chosen);
        }
    }
}

/* Names are mostly of a letter or two, so another letter often wires a node to another tensor. */
static void change_text(char **text, ws_region *memory, ws_random *random)
{
    const size_t length = *text ? strlen(*text) : 0;
    char *changed = length ? ws_region_alloc(memory, length + LONGEST_NUMBER + 1, 1) : NULL;
    if (!changed)
        return;
    memcpy(changed, *text, length + 1);
    const size_t new_length = mutate_number((uint8_t *)changed, length, length + LONGEST_NUMBER, random);
    if (new_length)
        changed[new_length] = 0;
    else
        changed[0] = (char)('a' + ws_random_below(random, 26));
    *text = changed;
}

/* `size` is that of an int64_t or a float. */
static void change_number(void *value, bool whole, size_t size, ws_random *random)
{
    const char *number = awkward_number(random);
    const int64_t integer = strtoll(number, NULL, 10);
    const float real = strtof(number, NULL);
    memcpy(value, whole ? (const void *)&integer : &real, size);
}

static void change(const choice *chosen, ws_region *memory, ws_random *random)
{
    if (chosen->count && ws_random_below(random, 8) == 0) {
        --*chosen->count;
    } else if (chosen->type == PROTOBUF_C_TYPE_STRING) {
        change_text(chosen->value, memory, random);
    } else if (chosen->type == PROTOBUF_C_TYPE_BYTES) {
        const ProtobufCBinaryData *raw = chosen->value;
        const bool whole = ws_random_below(random, 2);
        const size_t size = whole ? sizeof(int64_t) : sizeof(float);
        if (raw->len >= size)
            change_number(raw->data + size * (size_t)ws_random_below(random, (int)(raw->len / size)), whole,
                          size, random);
    } else if (chosen->type != PROTOBUF_C_TYPE_MESSAGE) {
        change_number(chosen->value, chosen->type != PROTOBUF_C_TYPE_FLOAT, size_of(chosen->type), random);
    }
}

static void *allocate(void *memory, size_t size)
{
    return ws_region_alloc(memory, 1, size);
}

static void keep(void *memory, void *block)
{
    (void)memory, (void)block;
}

size_t mutate_onnx(uint8_t *bytes, size_t size, size_t room, ws_random *random)
{
    ws_region memory = {0};
    ProtobufCMessage *model = protobuf_c_message_unpack(
        &ws__model__descriptor, &(ProtobufCAllocator){allocate, keep, &memory}, size, bytes);
    choice chosen = {.random = random};
    choose(model, &chosen);
    size_t new_size = 0;
    if (chosen.value) {
        change(&chosen, &memory, random);
        new_size =
            protobuf_c_message_get_packed_size(model) <= room ? protobuf_c_message_pack(model, bytes) : 0;
    }
    ws_region_free(&memory);
    return new_size;
}
