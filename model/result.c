#include "model/result.h"

#define MAX_GAIN 1e5

bool rate_is_sane(Rate rate, bool measured) {
    if (!measured)
        return rate.bytes_per_second == 0;
    return rate.bytes_per_second > 0 && rate.low <= rate.bytes_per_second &&
           rate.bytes_per_second <= rate.high && rate.peak >= 0 && rate.peak <= MAX_GAIN &&
           rate.peak_margin >= 0;
}

bool gain_is_sane(Ratio gain) {
    return gain.low >= 0 && gain.low <= gain.ratio && gain.ratio <= gain.high &&
           gain.ratio <= MAX_GAIN;
}

const Program *result_program(const Result *result) {
    static const Program none;
    const Consumer *consumer = consumer_of(&result->workload);
    return consumer->program_of ? consumer->program_of(result) : &none;
}

const char *result_find_fault(const Result *result) {
    const Consumer *consumer = consumer_find(result->workload.consumer);
    if (!consumer)
        return "workload.profile";
    if (!consumer_has_knobs(consumer, result->setting.knobs))
        return workload_has_aio(&result->workload) ? "aio" : "setting";
    FOR_EACH_CONSUMER(any) {
        const char *fault = any->find_fault ? any->find_fault(result) : NULL;
        if (fault)
            return fault;
    }
    return NULL;
}

uint64_t result_aio_events(const Result *result) {
    const Consumer *consumer = consumer_of(&result->workload);
    return consumer->aio_events ? consumer->aio_events(result) : 0;
}

void result_use_sustained(Result *result, const Sustained *sustained) {
    const Consumer *consumer = consumer_of(&result->workload);
    if (consumer->use_sustained)
        consumer->use_sustained(result, sustained);
}

Cell cell_of(Setting setting, Ratio of_best, uint32_t trials) {
    Aio aio = aio_from_setting(setting);
    return (Cell){.block_size = aio.block_size,
                  .queue_depth = aio.queue_depth,
                  .setting = setting_is_aio(setting) ? (Setting){0} : setting,
                  .of_best = of_best,
                  .trials = trials};
}

Setting cell_setting(const Cell *cell, Setting pick) {
    if (cell->setting.knobs)
        return cell->setting;
    Aio aio = aio_from_setting(pick);
    aio.block_size = cell->block_size;
    aio.queue_depth = cell->queue_depth;
    return setting_from_aio(aio);
}

bool warned(const WarningList *list, const char *code) {
    FOR_EACH(warning, *list)
        if (streq(warning->code, code))
            return true;
    return false;
}

int add_warning(WarningList *list, const char *code, const char *format, ...) {
    if (warned(list, code))
        return 0;
    Warning *warning = LIST_APPEND(*list);
    if (!warning)
        return -ENOMEM;
    TEXT_SET(warning->code, code);
    FORMAT_ARGUMENTS(warning->message, sizeof warning->message, format);
    return 0;
}

bool device_is_same_array(const Device *a, const Device *b) {
    if (!a->members[0] || strstr(a->members, UNNAMED_MEMBER))
        return false;
    return streq(a->members, b->members) && streq(a->layout, b->layout) &&
           a->size_bytes == b->size_bytes;
}
