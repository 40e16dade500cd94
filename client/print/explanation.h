/* How a sweep chose its setting. */
#pragma once

#include "client/cli/command.h"

void explanation_describe(Document *doc, const Explanation *explanation, Setting recommended);
