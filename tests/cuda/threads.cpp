/* A block's threads as coroutines, which take turns at each barrier. The order turns round from block to
 * block, so that a missing barrier shows. */
#include "threads.h"

#include <cstdlib>
#include <ucontext.h>

uint3 threadIdx, blockIdx;
dim3 gridDim;

namespace
{

constexpr int MAX_THREADS = 256, STACK_BYTES = 1 << 16;

struct coroutine {
    ucontext_t context;
    bool done;
    char stack[STACK_BYTES];
} coroutines[MAX_THREADS], *running;
ucontext_t scheduler;
const std::function<void()> *body;

void enter()
{
    (*body)();
    running->done = true;
}

void resume(int thread)
{
    running = &coroutines[thread];
    threadIdx = {(unsigned)thread, 0, 0};
    swapcontext(&scheduler, &running->context);
    running = nullptr;
}

void start(int thread)
{
    coroutine &own = coroutines[thread];
    getcontext(&own.context);
    own.context.uc_stack = {own.stack, 0, STACK_BYTES};
    own.context.uc_link = &scheduler;
    own.done = false;
    makecontext(&own.context, enter, 0);
    resume(thread);
}

void run_block(int threads)
{
    static bool backwards;
    backwards = !backwards;
    const auto nth = [&](int i) { return backwards ? threads - 1 - i : i; };
    start(nth(0));
    const bool &done = coroutines[nth(0)].done;
    const bool meets = !done;
    for (int i = 1; i < threads; i++) {
        threadIdx = {(unsigned)nth(i), 0, 0};
        meets ? start(nth(i)) : (*body)();
    }
    for (bool more = meets; more; more = !done)
        for (int i = 0; i < threads; i++) {
            if (coroutines[nth(i)].done)
                abort(); /* it left out a barrier that the others reached */
            resume(nth(i));
        }
}

} // namespace

void __syncthreads()
{
    if (!running)
        abort();
    swapcontext(&running->context, &scheduler);
}

void emulate_launch(dim3 grid, int block, cudaStream_t stream, std::function<void()> thread)
{
    if (grid.x * grid.y * grid.z == 0 || grid.y > 65535 || grid.z > 65535 || block > MAX_THREADS)
        abort();
    emulate_enqueue(stream, [=] {
        body = &thread;
        gridDim = grid;
        for (unsigned i = 0; i < grid.x * grid.y * grid.z; i++) {
            blockIdx = {i % grid.x, i / grid.x % grid.y, i / grid.x / grid.y};
            run_block(block);
        }
    });
}
