/* cmocka, and what the unit tests share. */
#pragma once

#include <ftw.h>
#include <libgen.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/files.h"

/* cmocka has a fail() too, which the tests do without. */
#pragma push_macro("fail")
#undef fail
#include <cmocka.h>
#undef fail
#undef fail_msg
#pragma pop_macro("fail")

#define TEST(name) static void name(void **state __attribute__((unused)))
#define T(name) cmocka_unit_test(name)
#define RUN_TESTS(...)                                    \
    int main(void) {                                      \
        const struct CMUnitTest tests[] = {__VA_ARGS__};  \
        return cmocka_run_group_tests(tests, NULL, NULL); \
    }

/* As assert_true(), with a message that can name the seed or the case. */
#define check(condition, ...)                      \
    do {                                           \
        if (!(condition)) {                        \
            print_error(__VA_ARGS__);              \
            print_error(": not %s\n", #condition); \
            _fail(__FILE__, __LINE__);             \
            abort();                               \
        }                                          \
    } while (0)

#define assert_ok(result)                                           \
    do {                                                            \
        int result_ = (result);                                     \
        check(result_ >= 0, "%s: %s", #result, strerror(-result_)); \
    } while (0)

#define assert_contains(text, part) check(strstr((text), (part)), "\"%s\"", (text))

#define assert_near(value, wanted, share)                                                          \
    do {                                                                                           \
        double value_ = (double)(value), wanted_ = (double)(wanted);                               \
        check(__builtin_fabs(value_ / wanted_ - 1) <= (share), "%s is %g, for %g", #value, value_, \
              wanted_);                                                                            \
    } while (0)

static inline int remove_one(const char *path, const struct stat *status, int kind,
                             struct FTW *at) {
    (void)status, (void)kind, (void)at;
    return remove(path);
}

static inline void folder_remove(char **path) {
    nftw(*path, remove_one, 16, FTW_DEPTH | FTW_PHYS);
    free(*path);
}

/* On a real filesystem, and gone at the end of the block. */
#define FOLDER(name) CLEANUP(folder_remove) char *name = folder_make()

static inline char *folder_make(void) {
    const char *parent = getenv("AIOTUNE_TEST_DIR");
    char *path = strdup(PATH("%s/aiotune-XXXXXX", parent ? parent : "/var/tmp"));
    check(path && mkdtemp(path), "a scratch folder");
    return path;
}

/* Makes the file, and the folders above it. */
static inline void put(const char *folder, const char *name, const char *text) {
    assert_ok(directory_make(dirname((char *)PATH("%s/%s", folder, name)), 0755));
    FILE *file = fopen(PATH("%s/%s", folder, name), "we");
    check(file && fputs(text, file) >= 0 && fclose(file) == 0, "%s", name);
}
