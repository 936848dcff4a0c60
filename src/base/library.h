/* Functions of a library that is loaded when it is first needed. */
#ifndef WS_BASE_LIBRARY_H
#define WS_BASE_LIBRARY_H

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

typedef struct ws_library_function {
    const char *name;
    void *pointer; /* to the function pointer that takes its address */
} ws_library_function;

/* The library stays for the life of the process. After a failure, dlerror() says why. */
static inline bool ws_library_bind(const char *file, const ws_library_function *functions, int count)
{
    void *library = dlopen(file, RTLD_LAZY), *address = library;
    for (int i = 0; address && i < count; i++) {
        address = dlsym(library, functions[i].name);
        memcpy(functions[i].pointer, &address, sizeof address);
    }
    return address != NULL;
}

#endif
