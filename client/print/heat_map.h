/* A sweep's heat map, for the terminal and for the report. It is drawn over two knobs, with the
 * others at the pick's values. */
#pragma once

#include "client/cli/command.h"

void heat_map_draw(Document *doc, const Explanation *explanation, Setting recommended);
