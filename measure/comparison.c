#include "measure/comparison.h"

#include "render/contrast.h"
#include "render/tables.h"

static void add_row(Builder *out, const Runner *runner, const Compared *sides, size_t side,
                    size_t stream) {
    const Side *asked = &runner->job->sides.items[side];
    char label[PATH_MAX] = "";
    TEXT_APPEND(label, "%c: ", "AB"[side]);
    if (runner->job->paths.n > 1)
        TEXT_APPEND(label, "%s, ", runner->setup.input.locations[side].device.name);
    if (setting_is_aio(asked->setting))
        TEXT_APPEND(label, "%s, ", engine_names[asked->engine]);
    TEXT_APPEND(label, "%s", SETTING_TEXT(asked->setting));
    build_row(out, sides[side].workload->streams[stream].name, label, 0, "");
    build_figure(out, "bandwidth", figure_of_rate(sides[side].rates[stream]));
}

int comparison_run(Runner *runner, Compared sides[SIDE_END], Study *study, Error *error) {
    Ratios ratios;
    int r = gain_compare(runner, sides, &ratios, error);
    if (r < 0)
        return r;

    Builder out = {.study = study};
    build_table(&out, "In shuffled turns", setting_is_aio(sides->setting) ? "direction" : "stream",
                "side");
    for (size_t stream = 0; stream < sides->workload->n_streams; stream++) {
        add_row(&out, runner, sides, SIDE_A, stream);
        add_row(&out, runner, sides, SIDE_B, stream);
        build_figure(&out, "of A", figure_of_ratio(ratios.streams[stream]));
    }
    must_succeed(out.result);

    study->comparison = (Comparison){.verdict = contrast_of(ratios.whole), .ratio = ratios.whole};
    contrast_describe(study->comparison, "A", "B", study->advice, sizeof study->advice);
    const Location *locations = runner->setup.input.locations;
    must_succeed(list_differences(&locations[0].device, NULL,
                                  &locations[runner->job->paths.n - 1].device, NULL,
                                  &study->differences));
    return 0;
}
