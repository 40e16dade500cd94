/* A light client for bench/service. It sends the bytes on its stdin again and again, and takes a
 * reply to be whole at a NUL or a newline, so it serves for Varlink and for Redis alike. */
#include <stdio.h>
#include <sys/epoll.h>

#include "base/files.h"
#include "base/histogram.h"
#include "base/units.h"
#include "proto/varlink.h"

static char *request;
static size_t request_size;

static void need(bool condition, const char *what) {
    if (!condition) {
        perror(what);
        exit(1);
    }
}

static bool reply_is_whole(int fd) {
    char data[16 * KIB];
    ssize_t got = read(fd, data, sizeof data);
    need(got > 0 && !memmem(data, (size_t)got, "\"error\"", 7), "reply");
    return data[got - 1] == '\0' || data[got - 1] == '\n';
}

/* Prints the calls each second. */
static void one_after_another(const char *socket, uint64_t calls) {
    int fd = varlink_connect(socket);
    uint64_t start_usec = now_usec();
    for (uint64_t i = 0; i < calls; i++) {
        need(write_all(fd, request, request_size) == 0, "write");
        while (!reply_is_whole(fd))
            continue;
    }
    printf("%.0f\n", (double)calls * SEC / (double)(now_usec() - start_usec));
}

/* Each calls once a second, whether or not the others have their replies. Prints the median and
 * the p99 in microseconds. */
static void many_pollers(const char *socket, uint64_t n, uint64_t seconds) {
    AUTO_FREE int *fds = calloc(n, sizeof *fds);
    AUTO_FREE uint32_t *sent_ticks = calloc(n, sizeof *sent_ticks);
    int epoll = epoll_create1(EPOLL_CLOEXEC);
    for (uint64_t i = 0; i < n; i++) {
        fds[i] = varlink_connect(socket);
        need(epoll_ctl(epoll, EPOLL_CTL_ADD, fds[i], &(struct epoll_event){EPOLLIN, {.u64 = i}}) ==
                 0,
             "connect");
    }
    Histogram latency = {0};
    for (uint64_t sent = 0, start_usec = now_usec(); latency.n < (double)(n * seconds);) {
        for (; sent < n * seconds && now_usec() >= start_usec + sent * SEC / n; sent++) {
            sent_ticks[sent % n] = now_ticks();
            need(write_all(fds[sent % n], request, request_size) == 0, "write");
        }
        struct epoll_event event;
        if (epoll_wait(epoll, &event, 1, 1) == 1 && reply_is_whole(fds[event.data.u64]))
            histogram_add(&latency, now_ticks() - sent_ticks[event.data.u64]);
    }
    printf("%.0f %.0f\n", histogram_quantile(&latency, 0.5), histogram_quantile(&latency, 0.99));
}

int main(int argc, char **argv) {
    uint64_t count = 0, seconds = 0;
    if (argc < 3 || parse_count(argv[2], &count) < 0 || count == 0 ||
        (argc > 3 && parse_count(argv[3], &seconds) < 0)) {
        fputs("usage: poll SOCKET CALLS | poll SOCKET POLLERS SECONDS\n", stderr);
        return 2;
    }
    need(fd_read(STDIN_FILENO, MIB, &request, &request_size) == 0, "stdin");
    if (seconds)
        many_pollers(argv[1], count, seconds);
    else
        one_after_another(argv[1], count);
    return 0;
}
