/* Scratch files, where the process is limited in what it may do. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "measure/engines/scratch.h"
#include "tests/unit/unit.h"

TEST(a_write_that_is_cut_short_fails_with_its_cause) {
    FOLDER(folder);
    AUTO_CLOSE int fd = open(PATH("%s/f", folder), O_CREAT | O_WRONLY | O_CLOEXEC, 0600);
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    struct rlimit tiny = {.rlim_cur = 2, .rlim_max = usual.rlim_max};
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &tiny);
    Error error;
    int r = scratch_write(fd, "data", 4, 0, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_int_equal(r, -EFBIG);
}

/* As a systemd unit's SystemCallFilter does. It lasts for the rest of the process. */
static void forbid_mincore(void) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mincore, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {.len = LENGTH(filter), .filter = filter};
    assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    assert_int_equal(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

TEST(a_probe_that_cannot_look_does_not_pass) {
    FOLDER(folder);
    AUTO_CLOSE int directory = open(folder, O_PATH | O_CLOEXEC);
    Scratch scratch;
    Error error;
    assert_ok(scratch_open(directory, MIB, &scratch, &error));
    close(scratch.fd);

    forbid_mincore();
    assert_int_equal(scratch_open(directory, MIB, &scratch, &error), -ENODATA);
    assert_contains(error.message, "mincore");
}

RUN_TESTS(T(a_write_that_is_cut_short_fails_with_its_cause),
          T(a_probe_that_cannot_look_does_not_pass))
