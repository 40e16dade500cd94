#include "consumers/deepspeed/survey/table.h"

/* No drive takes this long for a file of a survey, or for a byte. */
#define MOST_SECONDS 1e6

static bool is_time(double seconds) {
    return seconds >= 0 && seconds <= MOST_SECONDS;
}

static bool curve_is_sane(const FileCurve *curve, bool may_be_empty) {
    if (curve->points.n == 0)
        return may_be_empty;
    FOR_EACH(point, curve->points)
        if (point->seconds <= 0 || !is_time(point->seconds) || point->lone_seconds <= 0 ||
            !is_time(point->lone_seconds) ||
            (point > curve->points.items && point->file_bytes <= point[-1].file_bytes))
            return false;
    return curve->seconds_per_byte > 0 && is_time(curve->seconds_per_byte);
}

bool survey_is_sane(const Survey *survey) {
    FOR_EACH(row, survey->rows)
        if (!curve_is_sane(&row->read, false) || !curve_is_sane(&row->write, false) ||
            !curve_is_sane(&row->overlapped_read, true) ||
            !curve_is_sane(&row->overlapped_write, row->overlapped_read.points.n == 0) ||
            !is_time(row->unaligned_seconds_per_byte) || !is_time(row->new_seconds_per_byte))
            return false;
    return survey->rows.n > 0 && survey->read_error >= 0 && survey->read_error <= 1 &&
           survey->write_error >= 0 && survey->write_error <= 1;
}

uint32_t survey_ranks(const Survey *survey) {
    uint32_t most = 0;
    FOR_EACH(row, survey->rows)
        most = MAX(most, row->ranks);
    return most;
}

RowPair survey_find(const Survey *survey, Aio setting, uint32_t ranks) {
    RowPair pair = {0};
    FOR_EACH(row, survey->rows) {
        if (!aio_equal(row->aio, setting))
            continue;
        if (row->ranks <= ranks && (!pair.fewer || row->ranks > pair.fewer->ranks))
            pair.fewer = row;
        if (row->ranks >= ranks && (!pair.more || row->ranks < pair.more->ranks))
            pair.more = row;
    }
    return pair.fewer && pair.more ? pair : (RowPair){0};
}

static SizeCurve unpack(const FileCurve *stored) {
    SizeCurve curve = {.seconds_per_byte = stored->seconds_per_byte};
    FOR_EACH(point, stored->points)
        curve.points[curve.n++] = *point;
    return curve;
}

StepCurves survey_row_curves(const SurveyRow *row) {
    return (StepCurves){
        .alone = {[DIRECTION_READ] = unpack(&row->read), [DIRECTION_WRITE] = unpack(&row->write)},
        .paired = {[DIRECTION_READ] = unpack(&row->overlapped_read),
                   [DIRECTION_WRITE] = unpack(&row->overlapped_write)}};
}
