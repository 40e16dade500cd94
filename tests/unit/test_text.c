/* Sizes, durations, and arbitrary bytes as text. */
#include "base/random.h"
#include "base/text.h"
#include "base/units.h"
#include "tests/unit/unit.h"

TEST(sizes_are_powers_of_1024) {
    static const struct {
        const char *text;
        uint64_t bytes;
    } cases[] = {{"4096", 4096},     {"128K", 131072},     {"128k", 131072},
                 {"1M", 1048576},    {"1MiB", 1048576},    {"1MB", 1048576},
                 {"1 mib", 1048576}, {"1.5G", 1610612736}, {"9007199254740993", 9007199254740993}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        uint64_t bytes = 0;
        check(parse_size(cases[i].text, &bytes) == 0 && bytes == cases[i].bytes, "%s",
              cases[i].text);
    }
}

TEST(malformed_sizes_leave_the_result_alone) {
    static const char *const cases[] = {"",     "M",     "-1",   "+1",  "1e3", "1.5", "1.",
                                        "1,5G", "1..5G", "0x10", "inf", "1MM", " 1",  "1 "};
    uint64_t bytes = 7;
    for (size_t i = 0; i < LENGTH(cases); i++)
        check(parse_size(cases[i], &bytes) == -EINVAL, "\"%s\"", cases[i]);
    assert_int_equal(parse_size("8388608T", &bytes), -ERANGE);
    assert_int_equal(parse_size("18446744073709551617", &bytes), -ERANGE);
    assert_int_equal(bytes, 7);
}

TEST(a_scan_stops_after_its_number) {
    const char *cursor = "16.0 GT/s";
    double real = 0;
    assert_ok(scan_real(&cursor, &real));
    assert_true(real == 16);
    assert_string_equal(cursor, " GT/s");

    cursor = "  12\t 7 max";
    assert_int_equal(next_count(&cursor), 12);
    assert_int_equal(next_count(&cursor), 7);
    assert_int_equal(next_count(&cursor), 0);
    assert_string_equal(cursor, "max");
}

TEST(a_real_number_is_decimal_and_finite) {
    static const char *const malformed[] = {"", "-", "+1", " 1", ".5", "0x10", "inf", "nan", "1,5"};
    double real = 7;
    for (size_t i = 0; i < LENGTH(malformed); i++)
        check(parse_real(malformed[i], &real) == -EINVAL, "\"%s\"", malformed[i]);
    assert_int_equal(parse_real("1e999", &real), -ERANGE);
    assert_true(real == 7);
    assert_ok(parse_real("-2.5e3", &real));
    assert_true(real == -2500);
}

TEST(durations) {
    uint64_t usec = 0;
    assert_true(parse_duration("20", &usec) == 0 && usec == 20000000);
    assert_true(parse_duration("1.5min", &usec) == 0 && usec == 90000000);
    assert_true(parse_duration("2ms", &usec) == 0 && usec == 2000);
    assert_int_equal(parse_duration("2 weeks", &usec), -EINVAL);
    assert_string_equal(DURATION_TEXT(1500000), "1.5 s");
}

TEST(a_printed_size_reads_back_within_its_rounding) {
    Random random = {1};
    for (int i = 0; i < 10000; i++) {
        uint64_t bytes = 1 + (random_next(&random) >> (15 + random_below(&random, 49))), back = 0;
        check(parse_size(SIZE_TEXT(bytes), &back) == 0, "%ju", (uintmax_t)bytes);
        assert_near(back, bytes, 0.006);
    }
}

TEST(any_bytes_survive_the_wire_and_cannot_steer_a_terminal) {
    static const char alphabet[] =
        "a\\\n\x1b\x7f\x80\x9b\x9e\x9f\xae\xbf\xc2\xc3\xe2\xed\xef\xf0\xff";
    for (uint64_t seed = 0; seed < 20000; seed++) {
        Random random = {seed};
        char text[12] = "";
        for (size_t i = random_below(&random, sizeof text); i-- > 0;)
            text[i] = alphabet[random_below(&random, sizeof alphabet - 1)];
        AUTO_FREE char *wire = text_to_wire(text);
        check(text_is_utf8(wire, strlen(wire)), "seed %ju", (uintmax_t)seed);
        text_from_wire(wire);
        check(streq(wire, text), "seed %ju", (uintmax_t)seed);
        const char *shown = PRINTABLE(text);
        check(text_is_utf8(shown, strlen(shown)) && !strpbrk(shown, "\n\x1b\x7f") &&
                  !strstr(shown, "\xc2\x9b"),
              "seed %ju", (uintmax_t)seed);
    }
    assert_string_equal(PRINTABLE("café"), "café");
}

TEST(malformed_utf8_travels_byte_by_byte) {
    static const char *const cases[][2] = {
        {"é€😀", "é€😀"},
        {"caf\xe9", "caf\uf7e9"},
        {"\xc0\xaf", "\uf7c0\uf7af"},                     /* Overlong. */
        {"\xed\xa0\x80", "\uf7ed\uf7a0\uf780"},           /* A surrogate. */
        {"\xf4\x90\x80\x80", "\uf7f4\uf790\uf780\uf780"}, /* Past U+10FFFF. */
        {"\xe2\x82", "\uf7e2\uf782"},                     /* Cut short. */
        {"\uf780", "\uf7ef\uf79e\uf780"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        AUTO_FREE char *wire = text_to_wire(cases[i][0]);
        assert_string_equal(wire, cases[i][1]);
    }
    assert_false(text_is_utf8("é", 1));
}

TEST(a_long_message_keeps_its_cause) {
    Error error;
    assert_int_equal(fail(&error, ENOSPC, "cannot sweep %4000s: it is full", "x"), -ENOSPC);
    assert_true(starts_with(error.message, "cannot sweep"));
    assert_contains(error.message, "x: it is full");
}

RUN_TESTS(T(sizes_are_powers_of_1024), T(malformed_sizes_leave_the_result_alone), T(durations),
          T(a_scan_stops_after_its_number), T(a_real_number_is_decimal_and_finite),
          T(a_printed_size_reads_back_within_its_rounding),
          T(any_bytes_survive_the_wire_and_cannot_steer_a_terminal),
          T(malformed_utf8_travels_byte_by_byte), T(a_long_message_keeps_its_cause))
