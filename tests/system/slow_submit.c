/* Preloaded into the daemon, this has each io_submit() block for 5 ms, as it does on some
 * filesystems. */
#include <dlfcn.h>
#include <libaio.h>
#include <unistd.h>

int io_submit(io_context_t ctx, long nr, struct iocb *ios[]) {
    __typeof__(io_submit) *real = dlsym(RTLD_NEXT, "io_submit");
    usleep(5000);
    return real(ctx, nr, ios);
}
