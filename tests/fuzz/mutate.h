/* Changes that leave an input well formed. Each returns its new size, at most `room`, or 0 if it made none.
 */
#ifndef WS_TESTS_FUZZ_MUTATE_H
#define WS_TESTS_FUZZ_MUTATE_H

#include <stddef.h>

#include "base/random.h"

/* Puts an awkward number in place of one that is written out. */
size_t mutate_number(uint8_t *bytes, size_t size, size_t room, ws_random *random);
/* Changes one value of an ONNX file, or the length of one list. */
size_t mutate_onnx(uint8_t *bytes, size_t size, size_t room, ws_random *random);

#endif
