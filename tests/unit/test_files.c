/* Reading the files that people write, and replacing files. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/text_file.h"
#include "tests/unit/unit.h"

enum { NOBODY = 65534 };

static void assert_file_holds(const char *path, const char *expected) {
    AUTO_FREE char *text = NULL;
    assert_ok(file_read(path, MIB, &text, NULL));
    assert_string_equal(text, expected);
}

static int replace_as_nobody(const char *path, const char *content) {
    assert_int_equal(setegid(NOBODY), 0);
    assert_int_equal(seteuid(NOBODY), 0);
    int r = file_replace(path, content, 0600);
    assert_int_equal(seteuid(0), 0);
    assert_int_equal(setegid(0), 0);
    return r;
}

TEST(a_byte_order_mark_is_skipped_and_reported) {
    FOLDER(folder);
    put(folder, "marked", UTF8_MARK "a = 1\n");
    put(folder, "plain", "a = 1\n");
    CLEANUP(text_file_done) TextFile marked = {0};
    CLEANUP(text_file_done) TextFile plain = {0};
    Error error;
    assert_ok(text_file_read(PATH("%s/marked", folder), "it", KIB, &marked, &error));
    assert_ok(text_file_read(PATH("%s/plain", folder), "it", KIB, &plain, &error));
    assert_string_equal(marked.text, "a = 1\n");
    assert_string_equal(plain.text, "a = 1\n");
    assert_true(marked.had_mark);
    assert_false(plain.had_mark);
}

TEST(a_file_that_is_refused_is_named_with_the_cause) {
    FOLDER(folder);
    const char *path = PATH("%s/f", folder);
    CLEANUP(text_file_done) TextFile file = {0};
    Error error;
    assert_int_equal(text_file_read(path, "the list", 4, &file, &error), -ENOENT);
    assert_string_equal(error.message, "cannot read the list: No such file or directory");
    assert_int_equal(text_file_read(folder, "the list", 4, &file, &error), -EISDIR);

    AUTO_CLOSE int fd = open(path, O_CREAT | O_WRONLY | O_CLOEXEC, 0600);
    assert_ok(write_all(fd, "a\0b\0", 4));
    assert_int_equal(text_file_read(path, "the list", 4, &file, &error), -EILSEQ);
    assert_contains(error.message, "the list holds NUL bytes");
    assert_int_equal(text_file_read(path, "the list", 3, &file, &error), -EFBIG);
    assert_string_equal(error.message, "the list is larger than the limit of 3 B");
    assert_null(file.text);
}

TEST(an_owner_outside_the_files_group_can_replace_it) {
    if (geteuid() != 0)
        skip();
    FOLDER(folder);
    const char *path = PATH("%s/f", folder);
    put(folder, "f", "old text");
    enum { OTHER_GROUP = 4242 };
    assert_int_equal(chown(path, NOBODY, OTHER_GROUP), 0);
    assert_int_equal(chmod(path, 0640), 0);

    assert_int_equal(chmod(folder, 0777), 0);
    assert_int_equal(replace_as_nobody(path, "a text that is longer"), 1);
    assert_file_holds(path, "a text that is longer");
    assert_int_equal(chmod(folder, 0755), 0);
    assert_int_equal(replace_as_nobody(path, "short"), 1);
    assert_file_holds(path, "short");

    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_uid, NOBODY);
    assert_int_equal(status.st_gid, OTHER_GROUP);
    assert_int_equal(status.st_mode & ALLPERMS, 0640);

    assert_int_equal(chown(path, 0, 0), 0);
    assert_int_equal(replace_as_nobody(path, "not mine"), -EACCES);
    assert_file_holds(path, "short");
}

TEST(a_failed_write_in_place_keeps_the_old_text) {
    FOLDER(folder);
    /* The longest name leaves no room for a temporary file's suffix. */
    const char *name = PATH("%0*d", NAME_MAX, 0);
    put(folder, name, "old");
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    struct rlimit tiny = {.rlim_cur = 5, .rlim_max = usual.rlim_max};
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &tiny);
    int r = file_replace(PATH("%s/%s", folder, name), "more than five bytes", 0600);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_int_equal(r, -EFBIG);
    assert_file_holds(PATH("%s/%s", folder, name), "old");
}

TEST(a_bind_mounted_file_can_be_replaced) {
    if (unshare(CLONE_NEWNS) < 0 || mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        skip();
    FOLDER(folder);
    put(folder, "source", "old");
    put(folder, "target", "");
    const char *source = PATH("%s/source", folder);
    const char *target = PATH("%s/target", folder);
    assert_int_equal(mount(source, target, NULL, MS_BIND, NULL), 0);
    int r = file_replace(target, "new", 0600);
    assert_int_equal(umount(target), 0);
    assert_int_equal(r, 1);
    assert_file_holds(source, "new");
}

RUN_TESTS(T(a_byte_order_mark_is_skipped_and_reported),
          T(a_file_that_is_refused_is_named_with_the_cause),
          T(an_owner_outside_the_files_group_can_replace_it),
          T(a_failed_write_in_place_keeps_the_old_text), T(a_bind_mounted_file_can_be_replaced))
