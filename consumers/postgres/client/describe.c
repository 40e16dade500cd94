#include "consumers/postgres/client/describe.h"

#include "base/units.h"
#include "render/tables.h"

static void describe_scans(const Result *found, Lines *lines) {
    const char *label = "Scans";
    FOR_EACH(scan, found->postgres.scans) {
        const char *rate = RATE_TEXT(scan->rate.bytes_per_second);
        Ratio gain = scan->gain;
        if (gain.low == gain.high)
            lines_add(lines, label, "%s: %s  (95%% interval: %s to %s)", scan->name, rate,
                      RATE_TEXT(scan->rate.low), RATE_TEXT(scan->rate.high));
        else
            lines_add(lines, label, "%s: %s, %.2fx the defaults  (95%%: %.2fx to %.2fx)",
                      scan->name, rate, gain.ratio, gain.low, gain.high);
        label = "";
    }
}

static void describe_commits(const PostgresResult *result, Lines *lines) {
    const char *label = "Commits";
    FOR_EACH(commit, result->commits) {
        const char *time = FIGURE_TEXT(UNIT_MICROSECONDS, commit->usec);
        Ratio gain = commit->gain;
        if (commit == result->commits.items)
            lines_add(lines, label, "%s: %s each, the default", commit->method, time);
        else
            lines_add(lines, label, "%s: %s each, %.2fx as fast  (95%%: %.2fx to %.2fx)",
                      commit->method, time, gain.ratio, gain.low, gain.high);
        label = "";
    }
}

void postgres_describe(const Result *found, Lines *ret) {
    const PostgresResult *result = &found->postgres;
    ret->n = 0;
    if (result->server.major == 0)
        return;
    lines_add(ret, "Server", "PostgreSQL %s, from %s", result->server.version,
              result->server.bindir);
    describe_scans(found, ret);
    describe_commits(result, ret);
    if (result->readahead_known)
        lines_add(ret, "Readahead", "%s; the gains hold for that kernel setting",
                  SIZE_TEXT(result->readahead_bytes));
    else
        lines_add(ret, "Readahead", "unknown for this filesystem");
}
