#include "client/calls/holds.h"

#include "base/files.h"
#include "base/units.h"
#include "client/document/wrap.h"

void holds_print(const HoldList *holds) {
    FOR_EACH(hold, *holds) {
        const char *end =
            hold->remaining_usec
                ? PATH("ends in %s", DURATION_TEXT(roundup(hold->remaining_usec, SEC)))
                : "lasts until it is released";
        uint64_t age_usec = round_down(hold->age_usec, SEC);
        const char *start = age_usec ? PATH("%s ago", DURATION_TEXT(age_usec)) : "just now";
        print_labelled(stdout, "Held by", "%s (began %s, %s)", hold->name, start, end);
    }
}
