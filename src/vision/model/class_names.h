/* What other tools' class names, mask values and colours stand for. Mixing up crop and weed destroys a crop,
 * so whatever is not evident is asked for. */
#ifndef WS_VISION_MODEL_CLASS_NAMES_H
#define WS_VISION_MODEL_CLASS_NAMES_H

#include "base/memory.h"
#include "base/path.h"
#include "image/mask.h"

/* A role is one of a mask's values, or this. */
enum { WS_NO_ROLE = -1 };
enum { WS_MAX_CLASSES = 4096 };

typedef struct ws_class_role {
    const char *name; /* a class, a mask's value such as "128", or a colour such as "#ff8000" */
    int role;
} ws_class_role;

/* Start with {0}, and free `memory`. */
typedef struct ws_classes {
    ws_class_role *entries;
    int count;
    ws_region memory;
} ws_classes;

/* A name with its accents spelt in the usual way. macOS stores them as characters of their own. */
ws_path ws_name_composed(const char *name);
/* A class's name in that spelling, with plain spaces within it and none around it. */
ws_path ws_class_name_plain(const char *name);

/* "soil", "crop", "weed" or "unlabelled", and back. */
const char *ws_role_word(int role);
int ws_role_of_word(const char *word);

/* Copies the name. Refuses one that already has another role. */
ws_status ws_classes_add(ws_classes *classes, const char *name, int role, ws_error *err);
/* Adds the lines of FOLDER/classes.csv, if there is one. */
ws_status ws_classes_read(const char *folder, ws_classes *classes, ws_error *err);
ws_status ws_classes_write(const char *folder, const ws_classes *classes, ws_error *err);

bool ws_classes_given(const ws_classes *classes, const char *name);
/* The role that `classes` gives a name, or else the one that its file has `stated` or that the name itself
 * makes evident. */
int ws_classes_role(const ws_classes *classes, const char *name, int stated);
/* The length of "crop: " or "weed: " at the start of a WeedCOCO name, or 0. */
size_t ws_role_prefix_length(const char *name);

/* The code of a name that is a mask's value or colour, or -1. */
int32_t ws_code_of_name(const char *name);

/* The names whose roles are unknown, gathered for one question. Start with {0}. */
typedef struct ws_question {
    char names[400];
    int count;
} ws_question;

void ws_question_add(ws_question *question, const char *name);
/* Fails unless there is nothing to ask. `source` is the file that has the names. */
ws_status ws_question_ask(const ws_question *question, const char *source, ws_error *err);

static inline void ws_classes_free(ws_classes *classes)
{
    ws_region_free(&classes->memory);
}

#endif
