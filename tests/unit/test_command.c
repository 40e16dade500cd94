/* Declared knobs, scores, and the layers that a drive's knobs act on in a made-up sysfs. */
#include "consumers/command/client/formats.h"
#include "consumers/command/client/output.h"
#include "proto/declared_knobs.h"
#include "tests/unit/unit.h"

static const KnobSet *declare(const char *declaration) {
    const KnobSet *knobs = NULL;
    Error error;
    check(knobs_declare(declaration, false, &knobs, &error) == 0, "%s", error.message);
    return knobs;
}

TEST(numbers_are_ordered_and_the_first_is_the_default) {
    const KnobSet *knobs = declare("SIZE=1M,0,64k,8G, FLAG=,-v,-V");
    assert_ptr_equal(knobs, declare("SIZE=1M,0,64k,8G, FLAG=,-v,-V"));
    assert_string_equal(SETTING_TEXT(knobs_defaults(knobs)), "SIZE=1M, FLAG=");
    assert_string_equal(knobs->items[0].choices[1], "64k");
    assert_near(knobs->items[0].positions[3], 33, 1e-9);
    assert_null(knobs->items[1].positions);
    uint32_t value = 0;
    assert_ok(knob_parse(&knobs->items[1], "-V", &value));
    assert_int_equal(value, 2);
}

TEST(a_stranger_cannot_make_the_daemon_keep_a_set) {
    const KnobSet *known = declare("A=1,2");
    const KnobSet *found = NULL;
    knobs_allow_new(false);
    assert_int_equal(knobs_declare("B=1,2", true, &found, &(Error){0}), -EDQUOT);
    assert_ok(knobs_declare("A=1,2", true, &found, &(Error){0}));
    knobs_allow_new(true);
    assert_ptr_equal(found, known);
}

TEST(scores_are_read_as_programs_print_them) {
    static const struct {
        const char *text;
        double score;
    } cases[] = {{"12.5", 12.5},
                 {"rate: 1,234,567 ops", 1234567},
                 {"900KiB", 900 * 1024},
                 {"1.5 GB/s", 1.5e9},
                 {"12.3k", 12300},
                 {"4 Tokens", 4},
                 {"1e-3 s", 0.001},
                 {".5", 0.5},
                 {"007", 7},
                 {"-3", -3}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        double score = 0;
        check(score_parse(cases[i].text, &score), "%s", cases[i].text);
        assert_near(score, cases[i].score, 1e-9);
    }
    assert_false(score_parse("none", &(double){0}));
}

TEST(the_last_match_counts_wherever_the_output_is_cut) {
    static const char text[] = "pass 1 rate 10\r\npass 2 rate 20\rdone\npass 3 rate 35";
    regex_t pattern;
    assert_int_equal(regcomp(&pattern, "rate ([0-9]+)$", REG_EXTENDED), 0);
    for (size_t cut = 0; cut < sizeof text; cut++) {
        Output output = {.pattern = &pattern};
        output_add(&output, text, cut);
        output_add(&output, text + cut, strlen(text) - cut);
        output_end_line(&output);
        assert_near(output.score, 35, 0);
        assert_string_equal(output.tail, text);
    }
    regfree(&pattern);
}

/* `below` is a block device's folder under devices/. */
static void link_block(const char *sys, const char *folder, const char *below) {
    assert_ok(directory_make(PATH("%s/%s", sys, folder), 0755));
    assert_int_equal(symlink(PATH("%s/devices/%s", sys, below),
                             PATH("%s/%s/%s", sys, folder, path_last_name(below))),
                     0);
}

static void add_disk(const char *sys, const char *name, const char *attribute, const char *value) {
    put(sys, PATH("devices/%s/%s", name, attribute), value);
    put(sys, PATH("devices/%s/queue/read_ahead_kb", name), "128\n");
    put(sys, PATH("devices/%s/queue/scheduler", name), "[none] kyber\n");
    link_block(sys, "class/block", name);
}

#define RULE "ACTION==\"add|change\", SUBSYSTEM==\"block\", ENV{DEVTYPE}==\"disk\", "

TEST(readahead_goes_to_the_top_of_a_stack_and_the_scheduler_to_its_drives) {
    FOLDER(sys);
    add_disk(sys, "dm-0", "dm/uuid", "LVM-abc\n");
    add_disk(sys, "md0", "md/uuid", "1234\n");
    add_disk(sys, "nvme0n1", "device/serial", "A\"*B   \n");
    put(sys, "devices/nvme0n1/nsid", "1\n");
    put(sys, "devices/nvme0n1/nvme0n1p1/partition", "1\n");
    add_disk(sys, "nvme1n1", "wwid", "eui.42\n");
    add_disk(sys, "nvme1c1n1", "wwid", "eui.43\n");
    link_block(sys, "devices/dm-0/slaves", "md0");
    link_block(sys, "devices/md0/slaves", "nvme0n1/nvme0n1p1");
    link_block(sys, "devices/md0/slaves", "nvme1n1");

    Result result = {.device.name = "dm-0",
                     .setting = knobs_defaults(declare("read_ahead_kb=512, scheduler=kyber"))};
    char rules[1024] = "";
    FILE *out = fmemopen(rules, sizeof rules, "w");
    udev_print_rules(out, sys, &result);
    fclose(out);
    /* clang-format off */
    assert_string_equal(rules,
        RULE "ATTR{device/serial}==\"A??B\", ATTR{nsid}==\"1\", ATTR{queue/scheduler}=\"kyber\"\n"
        RULE "ATTR{wwid}==\"eui.43\", ATTR{queue/scheduler}=\"kyber\"\n"
        RULE "ATTR{dm/uuid}==\"LVM-abc\", ATTR{queue/read_ahead_kb}=\"512\"\n");
    /* clang-format on */
}

RUN_TESTS(T(numbers_are_ordered_and_the_first_is_the_default),
          T(a_stranger_cannot_make_the_daemon_keep_a_set),
          T(scores_are_read_as_programs_print_them),
          T(the_last_match_counts_wherever_the_output_is_cut),
          T(readahead_goes_to_the_top_of_a_stack_and_the_scheduler_to_its_drives))
